workflow { inputs = { scale = { type = "int", default = 1 } } }

local sweep = require("lib.sweep")
local case, calls, scale = sweep.case, sweep.calls, inputs.scale
local n = 2000 * scale
local orders = sweep.orders(n)
local rows = '{{range .}}<tr><td><a href="mailto:{{.email}}">{{.customer | upper}}</a><td>{{.amount | commas 2}}\n{{end}}'
local function lines(text) return select(2, text:gsub("\n", "")) end

case("template.text", n, function() return lines(template.text(rows, orders)) end)
calls("template.text, small", n, "Dear Customer 7", function() return template.text("Dear {{.customer}}", orders[1]) end)
case("template.html", n, function() return lines(template.html(rows, orders)) end)
calls("template.html, small", n, "<b>Customer 7</b>", function() return template.html("<b>{{.customer}}</b>", orders[1]) end)

return sweep.times
