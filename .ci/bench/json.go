package main

import (
	"fmt"
	"io"
)

const tenMB = 10_000_000

func jsonSums(l *lab) []trial {
	file := l.generate(".json", func(w io.Writer) {
		separator := "["
		for id, size := 0, 0; size < tenMB; id++ {
			n, _ := fmt.Fprintf(w, `%s{"id":%d,"status":%q,"amount":%d,"customer":{"name":"Customer %d","email":"user%[5]d@example.com"},`+
				`"tags":["web","batch-%d"],"created":"2026-01-%02dT09:30:00Z"}`,
				separator, id, [...]string{"paid", "open", "void"}[id%3], id*37%1000, id*7%9973, id%50, id%28+1)
			// A failed write counts too, so that the loop ends and the flush reports it.
			separator, size = ",", size+max(n, 1)
		}
		fmt.Fprint(w, "]")
	})
	const query = `[.[] | select(.status == "paid") | .amount] | add`
	floor := program("jq", query, file)
	return []trial{{
		name: "10 MB of JSON, json.query", floor: floor, ratio: 0.5, mib: 70, effects: 1,
		wfa: l.workflow(fmt.Sprintf("print(json.query(fs.read(%q), %q))", file, query)),
	}, {
		name: "10 MB of JSON, json.decode and loop", floor: floor, ratio: 0.75, mib: 110, effects: 1,
		wfa: l.workflow(fmt.Sprintf(`
local sum = 0
for _, order in ipairs(json.decode(fs.read(%q))) do
  if order.status == "paid" then sum = sum + order.amount end
end
print(sum)`, file)),
	}}
}
