workflow { inputs = { scale = { type = "int", default = 1 } } }

local sweep = require("lib.sweep")
local calls = sweep.calls

calls("math.round", 2000 * inputs.scale, 0.3, function() return math.round(0.1 + 0.2, 2) end)

return sweep.times
