-- Fails between much output.
for i = 1, 3000 do io.stderr:write("payout failed for batch ", i, "\n") end
local _, trace = xpcall(function() error("ledger is corrupt") end, debug.traceback)
io.stderr:write(trace, "\n")
for i = 1, 3000 do io.stderr:write("closing batch ", i, "\n") end
os.exit(1)
