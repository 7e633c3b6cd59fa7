function seat(n) { throw new Error(`no seat ${n}`); }
function join(n) { seat(n); }
function swap(n) { seat(n); }
function tick(action, n) {
  try {
    ({ join, swap })[action](n);
  } catch (cause) {
    throw new Error("tick failed", { cause });
  }
}
tick(process.argv[2], process.argv[3]);
