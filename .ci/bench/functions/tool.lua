workflow { inputs = { scale = { type = "int", default = 1 } } }

local sweep = require("lib.sweep")
local case, calls, scale = sweep.case, sweep.calls, inputs.scale
local orders = sweep.orders(500 * scale)

calls("tool.call", 20 * scale, "tea", function() return tool.call("bench.echo", { name = "tea" }).name end)
case("tool.call, large", #orders, function() return #tool.call("bench.echo", { orders = orders }).orders end)

return sweep.times
