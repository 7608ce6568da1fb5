workflow { inputs = { scale = { type = "int", default = 1 } } }

local sweep = require("lib.sweep")
local case, calls, scale = sweep.case, sweep.calls, inputs.scale
local n = 10000 * scale
local orders, wide = sweep.orders(n), sweep.wide(n)
local customers = sweep.list(500, function(i) return { customer = "Customer " .. i - 1, city = "City " .. i } end)

case("list.filter", n / 4, function() return #list.filter(orders, function(order) return order.status == "paid" end) end)
case("list.find", orders[n], function() return list.find(orders, function(order) return order.id == n end) end)
calls("list.find, early", n / 10, orders[1], function() return list.find(orders, "id") end)
case("list.map", n, function() return list.map(orders, "id")[n] end)
case("list.sort_by", 99, function() return list.sort_by(orders, "amount")[n].amount end)
case("list.sort_by, two keys", "void", function()
  return list.sort_by(orders, function(order) return { order.status, -order.amount } end)[n].status
end)
case("list.min_by", 0, function() return list.min_by(orders, "amount").amount end)
case("list.max_by", 99, function() return list.max_by(orders, "amount").amount end)
case("list.group_by", 500, function() return #list.group_by(orders, "customer") end)
case("list.count_by", n / 4, function() return list.count_by(orders, "status")[1].count end)
case("list.unique", n, function() return #list.unique(orders, "email") end)
case("list.unique, whole items", n, function() return #list.unique(orders) end)
case("list.sum", n * 49.5, function() return list.sum(orders, "amount") end)
case("list.join", n, function() return #list.join(orders, customers, "customer") end)
calls("list.take", n / 10, 10, function() return #list.take(orders, 10) end)
case("list.keys", n, function() return #list.keys(wide) end)

return sweep.times
