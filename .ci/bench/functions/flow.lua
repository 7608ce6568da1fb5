local start = os.clock()
workflow { inputs = { scale = { type = "int", default = 1 } } }
local header = os.clock() - start

local sweep = require("lib.sweep")
local case, calls, scale = sweep.case, sweep.calls, inputs.scale
sweep.times["workflow"] = math.floor(header * 1000 + 0.5)

calls("require", 20000 * scale, sweep, function() return require("lib.sweep") end)
calls("step", 500 * scale, 3, function(i) return step("Step " .. i, function() return 3 end) end)
calls("step, same name", 500 * scale, 3, function() return step("Again", function() return 3 end) end)
calls("when", 500 * scale, true, function(i) return when("it is positive", i > 0) end)

local orders = sweep.orders(2000 * scale)
case("step, large result", #orders, function() return #step("Orders", function() return orders end) end)
case("parallel.map", #orders, function()
  return parallel.map(orders, function(order) return order.id end)[#orders]
end)
local waits = list.take(orders, 200 * scale)
case("parallel.map, waiting", #waits, function()
  return #parallel.map(waits, function() time.sleep("1ms") end, { limit = 100 })
end)

return sweep.times
