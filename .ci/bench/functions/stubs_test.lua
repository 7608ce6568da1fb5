-- The functions that only wfa test has, and confirm, which no headless run gets past. A test takes
-- no inputs, so there is one for each scale, which prints its times as JSON.
local sweep = require("lib.sweep")
local case, calls = sweep.case, sweep.calls

for _, scale in ipairs({ 1, 10 }) do
  local n, orders, same = 50 * scale, sweep.orders(1000 * scale), sweep.orders(1000 * scale)
  calls("test", n, nil, function(i) return test("empty " .. i, function() end) end)
  test("at the scale " .. scale, function()
    calls("test.http", n, "tea", function(i)
      test.http("https://api.example.com/items/" .. i, "tea")
      return http.get("https://api.example.com/items/" .. i).body
    end)
    calls("test.shell", n, "main\n", function(i)
      test.shell("git show " .. i, "main\n")
      return shell.run({ "git", "show", i }).stdout
    end)
    calls("test.file", n, "one\n", function(i)
      test.file("notes/" .. i, "one\n")
      return fs.read("notes/" .. i)
    end)
    calls("test.write", n, nil, function(i)
      test.write("reports/" .. i)
      return fs.write("reports/" .. i, "done")
    end)
    calls("test.stub", n, nil, function() return test.stub("confirm", true) end)
    calls("confirm", n, true, function() return confirm("Go on?") end)
    calls("test.effects", 10, n, function() return #test.effects("fs.write") end)
    calls("test.run", 5 * scale, "tea", function() return test.run("lib/answer.lua").outputs end)
    case("test.equal", nil, function() return test.equal(orders, same) end)
    case("test.contains", nil, function() return test.contains(orders, same[#same]) end)
    print(json.encode(sweep.times))
  end)
end
