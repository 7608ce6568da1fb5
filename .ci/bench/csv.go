package main

import (
	"fmt"
	"io"
	"os/exec"
	"strings"
)

const pythonSums = `
import csv, sys

def main():
    sums = {}
    with open(sys.argv[1], newline="") as file:
        for row in csv.DictReader(file):
            region = row["region"]
            sums[region] = sums.get(region, 0) + int(row["amount"])
    for region, total in sums.items():
        print(region, total)

main()
`

const luaSums = `
local sums = {}
for row in csv.rows(%q) do
  local region = row.region
  sums[region] = (sums[region] or 0) + tonumber(row.amount)
end
for region, total in pairs(sums) do print(region .. " " .. total) end
`

func csvSums(l *lab) []trial {
	// The python3 on PATH may be a version manager's script, which would slow the floor.
	python, err := exec.CommandContext(l.ctx, "python3", "-c", "import sys; print(sys.executable)").Output()
	l.keep(err)
	var trials []trial
	for _, millions := range []int{1, 3} {
		file := l.generate(".csv", func(w io.Writer) {
			fmt.Fprintln(w, "id,day,region,product,amount")
			for id := range millions * 1_000_000 {
				fmt.Fprintf(w, "%d,2026-01-%02d,region-%d,\"Widget, size %d\",%d\n", id, id%28+1, id*7%20, id%500, id*37%1000)
			}
		})
		trials = append(trials, trial{
			name:  fmt.Sprint(millions, " million CSV rows"),
			floor: program(strings.TrimSpace(string(python)), l.write(".py", pythonSums), file),
			wfa:   l.workflow(fmt.Sprintf(luaSums, file)),
			ratio: 1, mib: 40, effects: 1,
		})
	}
	return trials
}
