workflow {
  inputs = { scale = { type = "int", default = 1 } },
  allowed_reads = { "scratch" },
  allowed_writes = { "scratch" },
}

local sweep = require("lib.sweep")
local case, calls, scale = sweep.case, sweep.calls, inputs.scale
local n = 5000 * scale
local orders, wide = sweep.orders(n), { sweep.wide(n / 5), sweep.wide(n / 5) }
local text, wide_text = csv.encode(orders), csv.encode(wide)
local typed = { types = { amount = "number", day = "date" } }

case("csv.write", nil, function() return csv.write("scratch/orders.csv", orders) end)
case("csv.read", tostring(n), function() return csv.read("scratch/orders.csv")[n].id end)
case("csv.read, typed", 37, function() return csv.read("scratch/orders.csv", typed)[1].amount end)
case("csv.rows", n, function() return sweep.count(csv.rows("scratch/orders.csv")) end)
case("csv.parse", n, function() return #csv.parse(text) end)
case("csv.parse, wide", "7", function() return csv.parse(wide_text)[2].field7 end)
calls("csv.parse, small", n / 10, "Alby", function() return csv.parse("zip,town\n00420,Alby\n")[1].town end)
case("csv.encode", text, function() return csv.encode(orders) end)
case("csv.encode, wide", wide_text, function() return csv.encode(wide) end)
calls("csv.encode, small", n / 10, "zip\n420\n", function() return csv.encode({ { zip = 420 } }) end)

return sweep.times
