// Fails with a chain of causes, each too long for an alert.
Error.stackTraceLimit = 1000;

function first(depth) {
  return depth ? first(depth - 1) : new Error("ledger is corrupt");
}

function second(depth, cause) {
  return depth ? second(depth - 1, cause) : new Error("payout failed", { cause });
}

throw second(200, first(200));
