workflow {
  inputs = { scale = { type = "int", default = 1 } },
  allowed_reads = { "scratch" },
  allowed_writes = { "scratch" },
}

local sweep = require("lib.sweep")
local case, calls, scale = sweep.case, sweep.calls, inputs.scale
local n = 5000 * scale
local orders, wide, deep = sweep.orders(n), sweep.wide(n), sweep.deep(50 * scale)
local text, lines, wide_text, deep_text = json.encode(orders), json.encode_lines(orders), json.encode(wide), json.encode(deep)
local one = json.encode(orders[1])
fs.write("scratch/orders.jsonl", lines)

case("json.encode", text, function() return json.encode(orders) end)
case("json.encode, sorted", true, function() return #json.encode(orders, { pretty = true, sort_keys = true }) > #text end)
case("json.encode, wide", wide_text, function() return json.encode(wide) end)
calls("json.encode, deep", 100, deep_text, function() return json.encode(deep) end)
calls("json.encode, small", n, one, function() return json.encode(orders[1]) end)
case("json.decode", n, function() return json.decode(text)[n].id end)
case("json.decode, wide", n, function() return json.decode(wide_text)["field" .. n] end)
calls("json.decode, deep", 100, 2, function() return json.decode(deep_text).child.level end)
calls("json.decode, small", n, 1, function() return json.decode(one).id end)
case("json.query", n * 49.5, function() return json.query(text, "map(.amount) | add") end)
case("json.query, a table", 4, function() return #json.query(orders, "group_by(.status) | map(length)") end)
case("json.query, INDEX", n, function() return json.query(text, "INDEX(.email) | length") end)
calls("json.query, small", n, 1, function() return json.query(one, ".id") end)
calls("json.array", 10, n, function() return #json.array(orders) end)
case("json.object", n, function() return json.object(wide)["field" .. n] end)
case("json.write", nil, function() return json.write("scratch/orders.json", orders) end)
case("json.read", n, function() return #json.read("scratch/orders.json") end)
case("json.encode_lines", lines, function() return json.encode_lines(orders) end)
case("json.decode_lines", n, function() return #json.decode_lines(lines) end)
case("json.lines", n, function() return sweep.count(json.lines("scratch/orders.jsonl")) end)

return sweep.times
