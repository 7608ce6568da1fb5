package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
)

func textWork(l *lab) []trial {
	file := l.generate(".txt", func(w io.Writer) {
		random := rand.New(rand.NewPCG(1, 2))
		words := numbered(20_000, func(int) string {
			return strings.Join(numbered(2+random.IntN(9), func(int) string { return string(rune('a' + random.IntN(26))) }), "")
		})
		for size := 0; size < tenMB; {
			line := strings.Join(numbered(10, func(int) string { return words[random.IntN(len(words))] }), " ")
			fmt.Fprintln(w, line)
			size += len(line) + 1
		}
	})
	const words = `local words, n = {}, 0
for word in text:gmatch("%a+") do n = n + 1; words[n] = word end
`
	var trials []trial
	for _, work := range [][2]string{
		{"gsub", `local out, n = text:gsub("(%a+) (%a+)", "%2 %1")
print(n, #out, out:sub(-60))`},
		{"gmatch", `local n, letters = 0, 0
for word in text:gmatch("%a+") do n = n + 1; letters = letters + #word end
print(n, letters)`},
		{"split, table.concat", words + `local out = table.concat(words, ",")
print(#out, out:sub(-60))`},
		{"split, table.sort", words + `table.sort(words)
for i = 1, n, 50000 do print(i, words[i]) end`},
	} {
		trials = append(trials, trial{
			name:  "10 MB of text, " + work[0],
			floor: program("lua5.1", l.write(".lua", fmt.Sprintf("local text = io.open(%q):read(\"*a\")\n%s", file, work[1]))),
			wfa:   l.workflow(fmt.Sprintf("local text = fs.read(%q)\n%s", file, work[1])),
			ratio: 2, effects: 1,
		})
	}
	return trials
}
