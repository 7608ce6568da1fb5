workflow {
  inputs = { scale = { type = "int", default = 1 } },
  allowed_commands = { "echo", "cat", "wc" },
}

local sweep = require("lib.sweep")
local case, calls, scale = sweep.case, sweep.calls, inputs.scale
local log = sweep.log(10000 * scale)

calls("shell.run", 20 * scale, "hi\n", function() return shell.run({ "echo", "hi" }, { quiet = true }).stdout end)
calls("shell.run, a line", 10 * scale, "hi\n", function() return shell.run("echo hi | cat", { quiet = true }).stdout end)
case("shell.run, much output", log, function() return shell.run({ "cat" }, { stdin = log, quiet = true }).stdout end)
case("shell.pipe", 10000 * scale, function()
  return tonumber(shell.pipe({ { "cat" }, { "wc", "-l" } }, { stdin = log, quiet = true }).stdout)
end)

return sweep.times
