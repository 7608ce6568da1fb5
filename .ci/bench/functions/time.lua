workflow { inputs = { scale = { type = "int", default = 1 } } }

local sweep = require("lib.sweep")
local calls, scale = sweep.calls, inputs.scale
local n, at, paris = 2000 * scale, 1704164645, { zone = "Europe/Paris" }

calls("time.now", n, true, function() return time.now() > at end)
calls("time.sleep", 5 * scale, nil, function() return time.sleep("1ms") end)
calls("time.parse", n, at, function() return time.parse("2024-01-02T03:04:05Z") end)
calls("time.parse, a log's date", n, at, function() return time.parse("02/Jan/2024:03:04:05 +0000") end)
calls("time.parse, in words", n, at - 14645, function() return time.parse("January 2, 2024", paris) end)
calls("time.parse, with a format", n, at - 5, function() return time.parse("02/01/2024 04:04", "%d/%m/%Y %H:%M", paris) end)
calls("time.format", n, "2 January 2024", function() return time.format(at, "%-d %B %Y", paris) end)
calls("time.add", n, at + 31 * 86400, function() return time.add(at, { months = 1 }, paris) end)
calls("time.diff", n, 2, function() return time.diff(at + 2 * 86400, at, { unit = "days", zone = "Europe/Paris" }) end)
calls("time.since", n, true, function() return time.since(at) > 0 end)
calls("time.start_of", n, at - 14645, function() return time.start_of(at, "day", paris) end)
calls("time.parts", n, 4, function() return time.parts(at, paris).hour end)
calls("time.duration", n, 5400, function() return time.duration("1h30m") end)

return sweep.times
