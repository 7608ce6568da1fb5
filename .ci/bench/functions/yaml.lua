workflow { inputs = { scale = { type = "int", default = 1 } } }

local sweep = require("lib.sweep")
local case, calls, scale = sweep.case, sweep.calls, inputs.scale
local n = 500 * scale
local orders, wide = sweep.orders(n), sweep.wide(4 * n)
local text, documents, wide_text = yaml.encode(orders), yaml.encode_all(orders), yaml.encode(wide)

case("yaml.encode", text, function() return yaml.encode(orders) end)
case("yaml.encode, wide", wide_text, function() return yaml.encode(wide) end)
case("yaml.encode_all", documents, function() return yaml.encode_all(orders) end)
case("yaml.decode", n, function() return yaml.decode(text)[n].id end)
case("yaml.decode, wide", n, function() return yaml.decode(wide_text)["field" .. n] end)
calls("yaml.decode, small", n, 8080, function() return yaml.decode("server:\n  port: 8080").server.port end)
case("yaml.decode_all", n, function() return yaml.decode_all(documents)[n].id end)

return sweep.times
