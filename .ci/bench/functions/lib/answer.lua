-- The workflow that stubs_test.lua runs.
return http.get("https://api.example.com/items/1").body
