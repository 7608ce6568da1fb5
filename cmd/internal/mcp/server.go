// Package mcp offers wfa to AI agents as a server of the Model Context Protocol.
// It is a thin caller of package workflows. No tool approves anything: the
// guard's questions go to the person, through the client's elicitation.
package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/workflows"
)

// maxMessage is the size of the largest request.
const maxMessage = 32 << 20

const instructions = "wfa runs workflows that you write once and a person approves; they then run with no agent. " +
	"Before you write one, read the resource wfa://guide (Lua) or wfa://workflowskill (YAML). " +
	"Then validate it, plan it, and run it. You cannot approve anything: " +
	`when a result has the status "waiting", give its command to the person, and never run that command yourself.`

type server struct {
	sdk    *mcp.Server
	engine *workflows.Engine
	// agent owns the proposals and the pauses that are made here.
	agent string
	// alive ends with the server, which then waits for its jobs to finish their records.
	alive context.Context
	jobs  sync.WaitGroup
	// parked holds, by their request state, the jobs that wait for the client to call again with an answer.
	parked sync.Map
}

// Serve speaks MCP on stdin and stdout until the client leaves or ctx ends.
// The engine must have no approver, and print nothing to stdout.
func Serve(ctx context.Context, engine *workflows.Engine, version, agent string) error {
	ctx, cancel := context.WithCancelCause(ctx)
	s := &server{engine: engine, agent: agent, alive: ctx}
	defer s.jobs.Wait()
	defer cancel(effect.Faultf(effect.KindInterrupted, "the agent's client has gone"))
	s.sdk = mcp.NewServer(&mcp.Implementation{Name: "wfa", Version: version}, &mcp.ServerOptions{Instructions: instructions})
	for _, offer := range []func(){s.offerWorkflows, s.offerHistory, s.offerDirect, s.offerSchedules, s.offerWorkshop, s.offerGuides} {
		offer()
	}
	return s.sdk.Run(ctx, &mcp.StdioTransport{MaxLineLength: maxMessage})
}

// handler is the work of a tool. The person is nil if the client cannot ask one. The result, which is sent
// as JSON, may come with an error that it tells of. An error alone is sent as a [trouble].
type handler[A any] func(ctx context.Context, person guard.Approver, args A) (result any, err error)

// Whether a tool changes anything, as a hint for the client.
const reads, acts = true, false

// addTool offers a tool, whose arguments are described by the json and jsonschema tags of A.
func addTool[A any](s *server, name string, readOnly bool, description string, handle handler[A]) {
	tool := &mcp.Tool{Name: name, Description: description, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: readOnly}}
	mcp.AddTool(s.sdk, tool, func(ctx context.Context, req *mcp.CallToolRequest, args A) (*mcp.CallToolResult, any, error) {
		return s.serve(ctx, req, func(ctx context.Context, person guard.Approver) *mcp.CallToolResult {
			return reply(handle(ctx, person, args))
		}), nil, nil
	})
}

func reply(result any, failure error) *mcp.CallToolResult {
	if result == nil && failure != nil {
		result = troubleOf(failure, nil)
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(result); err != nil {
		return reply(nil, err)
	}
	data := bytes.TrimSpace(text.Bytes())
	res := &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(data)}}, IsError: failure != nil}
	if data[0] == '{' { // older versions of the protocol take nothing else here
		res.StructuredContent = json.RawMessage(data)
	}
	return res
}

// either makes a handler's return of a call whose result counts only without an error.
func either[R any](result R, err error) (any, error) {
	if err != nil {
		return nil, err
	}
	return result, nil
}
