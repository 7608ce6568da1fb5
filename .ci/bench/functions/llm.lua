workflow { inputs = { scale = { type = "int", default = 1 } } }

local sweep = require("lib.sweep")
-- The model answers with its prompt.
local case, calls, scale = sweep.case, sweep.calls, inputs.scale
local orders = json.encode({ orders = sweep.orders(500 * scale) })
local order = { type = "object", properties = { id = { type = "integer" } }, required = { "id" } }
local schema = { type = "object", properties = { orders = { type = "array", items = order } } }

calls("llm.ask", 20 * scale, "Is this spam?", function() return llm.ask("Is this spam?") end)
case("llm.ask, with a schema", 500 * scale, function() return #llm.ask(orders, { schema = schema }).orders end)

return sweep.times
