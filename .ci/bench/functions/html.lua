workflow { inputs = { scale = { type = "int", default = 1 } } }

local sweep = require("lib.sweep")
local case, calls, scale = sweep.case, sweep.calls, inputs.scale
local n = 1000 * scale
local page, rows = sweep.page(n), nil

-- The first call parses the page for all.
case("html.select", n, function()
  rows = html.select(page, "tr.order")
  return #rows
end)
case("html.select, by place", n / 2, function() return #html.select(page, "tr.order:nth-child(even)") end)
calls("html.select, small", n, "Tea", function(i) return html.select("<ul id=" .. i .. "><li>Tea<li>Milk</ul>", "li")[1].text end)
calls("html.first", n, "Orders", function() return html.first(page, "h1").text end)
case("html.text", n .. ".50", function() return html.text(page):match("\t([^\t]*)$") end)
case("html.table", "Item " .. n, function() return html.table(page)[n].Item end)
case("html.links", "https://example.com/items/" .. n, function() return html.links(page, { base = "https://example.com/" })[n].url end)
case("html.escape", "&lt;", function() return html.escape(page):sub(1, 4) end)

calls("Node:select", n, 2, function(i) return #rows[i]:select("td") end)
calls("Node:first", n, "a", function(i) return rows[i]:first("a").tag end)
calls("Node:attr", n, "order", function(i) return rows[i]:attr("class") end)
calls("Node:children", n, 2, function(i) return #rows[i]:children() end)
calls("Node:parent", n, "tbody", function(i) return rows[i]:parent().tag end)
calls("Node:next", n - 1, "tr", function(i) return rows[i]:next().tag end)

return sweep.times
