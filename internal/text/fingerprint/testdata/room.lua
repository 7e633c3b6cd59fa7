function seat(n) error("no seat " .. n) end
function join(n) seat(n) end
function swap(n) seat(n) end
_G[arg[1]](arg[2])
