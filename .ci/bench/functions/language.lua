workflow { inputs = { scale = { type = "int", default = 1 } } }

local sweep = require("lib.sweep")
local case, calls, scale = sweep.case, sweep.calls, inputs.scale
local n = 10000 * scale
local log = sweep.log(n)

case("string.gmatch", n, function() return sweep.count(log:gmatch("[^\n]+")) end)
case("string.gsub", n, function() return select(2, log:gsub("/items/(%d+)", "/%1")) end)
calls("string.format", n, "  7 tea", function() return ("%3d %s"):format(7, "tea") end)
case("string.find", n, function()
  local lines, at = 0, log:find("\n", 1, true)
  while at do lines, at = lines + 1, log:find("\n", at + 1, true) end
  return lines
end)
calls("pcall", n, true, function(i) return pcall(type, i) end)
calls("error", n, false, function() return pcall(error, "no") end)
calls("os.date", n, "1970-01-01", function() return os.date("!%Y-%m-%d", 5) end)
calls("os.time", n, true, function() return os.time() > 0 end)
calls("math.random", n, true, function() return math.random(6) <= 6 end)
case("coroutine.wrap", n, function()
  return sweep.count(coroutine.wrap(function() for i = 1, n do coroutine.yield(i) end end))
end)

local queue = {}
case("table.insert", n, function()
  for i = 1, n do table.insert(queue, i * 7919 % n) end
  return #queue
end)
case("table.sort", n - 1, function()
  table.sort(queue, function(a, b) return a > b end)
  return queue[1]
end)
case("table.concat", "0", function() return table.concat(queue, ","):sub(-1) end)
case("table.remove", n, function() return sweep.count(function() return table.remove(queue, 1) end) end)

local function drain(t)
  return sweep.count(function()
    local key = next(t)
    if key then t[key] = nil end
    return key
  end)
end
local items, record = sweep.list(n, tostring), sweep.wide(n)
local decoded = json.decode(json.encode(record))
case("pairs", n, function()
  local fields = 0
  for _ in pairs(decoded) do fields = fields + 1 end
  return fields
end)
case("next, draining a list", n, function() return drain(items) end)
local stale = sweep.list(n, tostring)
case("pairs, clearing and refilling", n, function()
  for i in pairs(stale) do stale[i] = nil end
  for i = 1, n do stale[#stale + 1] = i end
  return #stale
end)
case("next, draining a record", n, function() return drain(record) end)
case("next, draining decoded JSON", n, function() return drain(decoded) end)

return sweep.times
