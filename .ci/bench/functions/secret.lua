workflow {
  inputs = { scale = { type = "int", default = 1 } },
  allowed_secrets = { token = {}, wrapped = {} },
}

local sweep = require("lib.sweep")
local case, calls, scale = sweep.case, sweep.calls, inputs.scale

calls("secret", 2000 * scale, "userdata", function() return type("Bearer " .. secret("token")) end)
calls("secret.wrap", 20 * scale, "userdata", function(i) return type(secret.wrap("fetched-token-" .. i * 7919)) end)

local log = sweep.log(20000 * scale)
case("secret.redact", true, function() return secret.redact(log .. secret("token")) == log .. "[secret token]" end)

return sweep.times
