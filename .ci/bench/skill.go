package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// skillGets has row 4 in Lua as its floor.
func skillGets(l *lab) []trial {
	url, header, served := l.serve(0)
	floor := l.workflow(header + luaGets(url)).named("Lua")
	file := l.write(".yaml", fmt.Sprintf(`
inputs:
  ids: { type: array, default: [%s] }
outputs:
  bodies: { type: array, value: $steps.get.output }
steps:
  - id: get
    type: tool
    tool: workflowskill_fetch_raw
    each: $inputs.ids
    inputs:
      url: { type: string, value: "%s${item}" }
    outputs:
      path: { type: string, value: $result.body.path }
`, strings.Join(numbered(requests, strconv.Itoa), ", "), url))
	direct := l.approved(file).with("run", file, "--headless", "--json")
	return []trial{
		{name: "200 GETs as a WorkflowSkill file", floor: floor, wfa: direct, ratio: 1.2, effects: requests, agree: sameBodies, after: served},
		{name: "the same through an MCP server", floor: floor, wfa: l.throughMCP(file), ratio: 1.2, effects: requests, agree: sameBodies, after: served},
	}
}

// throughMCP starts a server for the row, and returns the call that has it run a file.
func (l *lab) throughMCP(file string) command {
	c := l.approved(file)
	agent := l.connect(c)
	c.call = func() (string, error) {
		return callTool(l.ctx, agent, "workflowskill_run", object{"workflow_name": file})
	}
	return c
}

// sameBodies compares the lines that Lua printed with the outputs of a run.
func sameBodies(floor, wfa string) error {
	var run struct {
		Outputs struct{ Bodies []json.RawMessage }
	}
	err := json.Unmarshal([]byte(wfa), &run)
	var lines bytes.Buffer
	for _, body := range run.Outputs.Bodies {
		err = errors.Join(err, json.Compact(&lines, body), lines.WriteByte('\n'))
	}
	return errors.Join(err, sameLines(floor, lines.String()))
}
