workflow { inputs = { scale = { type = "int", default = 1 } } }

local sweep = require("lib.sweep")
local case, calls, scale = sweep.case, sweep.calls, inputs.scale
local n, orders = 200 * scale, sweep.orders(2000 * scale)

calls("state.set", n, nil, function(i) return state.set("price " .. i, 4.5) end)
calls("state.get", n, 4.5, function(i) return state.get("price " .. i) end)
calls("state.changed", n, true, function(i) return state.changed("price " .. i, 5) end)
calls("state.set, in steps", n, nil, function(i) return step("Keep", function() state.set("price " .. i, nil) end) end)
case("state.set, large", nil, function() return state.set("orders", orders) end)
case("state.get, large", #orders, function() return #state.get("orders") end)
case("state.changed, large", false, function() return state.changed("orders", orders) end)
state.unseen("seen", list.take(orders, #orders / 2))
case("state.unseen", #orders / 2, function() return #state.unseen("seen", orders) end)
state.set("orders", nil)
state.set("seen", nil)

return sweep.times
