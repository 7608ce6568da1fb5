workflow { inputs = { scale = { type = "int", default = 1 } } }

local sweep = require("lib.sweep")
local case, calls, scale = sweep.case, sweep.calls, inputs.scale
local n = 500 * scale
local orders, wide, sections = { orders = sweep.orders(n) }, sweep.wide(4 * n), {}
for i, order in ipairs(orders.orders) do sections["order" .. i] = order end
local text, wide_text, section_text = toml.encode(orders), toml.encode(wide), toml.encode(sections)

case("toml.encode", text, function() return toml.encode(orders) end)
case("toml.encode, wide", wide_text, function() return toml.encode(wide) end)
case("toml.decode", n, function() return toml.decode(text).orders[n].id end)
case("toml.decode, wide", n, function() return toml.decode(wide_text)["field" .. n] end)
case("toml.decode, sections", n, function() return toml.decode(section_text)["order" .. n].id end)
calls("toml.decode, small", n, 8080, function() return toml.decode("[server]\nport = 8080").server.port end)

return sweep.times
