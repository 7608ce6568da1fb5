workflow { inputs = { scale = { type = "int", default = 1 } } }

local sweep = require("lib.sweep")
local case, calls, scale = sweep.case, sweep.calls, inputs.scale
local n, log = 2000 * scale, sweep.log(10000 * scale)
local base64, hex, escaped = encoding.base64(log), encoding.hex(log), encoding.url(log)
local latin = ("caf\233 au lait "):rep(50000 * scale)

case("encoding.base64", base64, function() return encoding.base64(log) end)
case("encoding.base64_decode", log, function() return encoding.base64_decode(base64) end)
case("encoding.hex", hex, function() return encoding.hex(log) end)
case("encoding.hex_decode", log, function() return encoding.hex_decode(hex) end)
case("encoding.url", escaped, function() return encoding.url(log) end)
case("encoding.url_decode", log, function() return encoding.url_decode(escaped) end)
case("encoding.decode", "café", function() return encoding.decode(latin, "windows-1252"):sub(1, 5) end)
case("encoding.sha256", 64, function() return #encoding.sha256(log) end)
case("encoding.sha512", 128, function() return #encoding.sha512(log) end)
case("encoding.sha1", 40, function() return #encoding.sha1(log) end)
case("encoding.md5", 32, function() return #encoding.md5(log) end)
calls("encoding.hmac", n, "5bdcc146", function() return encoding.hmac("what do ya want for nothing?", "Jefe"):sub(1, 8) end)
calls("encoding.totp", n, "287082", function() return encoding.totp("GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ", { at = 59 }) end)
calls("encoding.url_parse", n, "2", function() return encoding.url_parse("https://example.com/a%20b?page=2#top").query.page end)
calls("encoding.query", n, "q=a%20b&tag=1&tag=2", function() return encoding.query({ q = "a b", tag = { 1, 2 } }) end)

return sweep.times
