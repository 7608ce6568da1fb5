workflow { inputs = { scale = { type = "int", default = 1 } } }

local sweep = require("lib.sweep")
local case, calls, scale = sweep.case, sweep.calls, inputs.scale
local n = 2000 * scale
local log, lines = sweep.log(n), nil
local request = [["(?<method>[A-Z]+) (\S+) [^"]*" (\d+)]]

case("re.split", n + 1, function()
  lines = re.split(log, [[\r?\n]])
  return #lines
end)
case("re.test", false, function() return re.test(log, "(?i)error|fatal") end)
calls("re.test, each line", n, true, function(i) return re.test(lines[i], [[ (200|500) \d+$]]) end)
calls("re.match", n, "GET", function(i) return re.match(lines[i], request) end)
calls("re.find", n, "GET", function(i) return re.find(lines[i], request).named.method end)
case("re.find_all", n, function() return #re.find_all(log, request) end)
case("re.replace", "x.0.1.1 ", function() return re.replace(log, [[(?m)^\d+(\.\S+)]], "x$1"):sub(1, 8) end)
case("re.replace, a function", #log, function() return #re.replace(log, [[/items/\d+]], string.upper) end)
calls("re.escape", n, [[10\.]], function(i) return re.escape(lines[i]):sub(1, 4) end)

return sweep.times
