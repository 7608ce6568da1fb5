workflow {
  inputs = { scale = { type = "int", default = 1 }, url = { type = "string", default = "http://127.0.0.1:8080" } },
  allowed_sites = { "127.0.0.1:8080" },
}

local sweep = require("lib.sweep")
local case, calls, scale = sweep.case, sweep.calls, inputs.scale
local report = sweep.log(1000 * scale)
local function last() return http.get(inputs.url .. "/hook"):json().text end

calls("notify.send", 20 * scale, nil, function(i) return notify.send("Backup " .. i .. " is done", { to = "team" }) end)
assert(last() == "Backup " .. 20 * scale .. " is done")
case("notify.send, long", nil, function() return notify.send(report, { to = "team", markup = "markdown" }) end)
assert(last():find("/items/" .. 1000 * scale, 1, true))

return sweep.times
