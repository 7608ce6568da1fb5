package workflows

import (
	"path/filepath"

	"github.com/workflow-automator/wfa/workflows/internal/manual"
)

// Reference returns, as Markdown, the reference of all that the engine's scripts can use.
func (e *Engine) Reference() string { return manual.Page(e.parts.Lua.Modules) }

// Guide returns, as Markdown, the advice for agents that write workflows, with the [Engine.Reference].
func (e *Engine) Guide() string { return manual.Guide(e.parts.Lua.Modules) }

// InstallStubs writes definitions for the Lua language server below dir, and
// settings for it if dir has none. It returns the definitions' folder, and
// whether the settings name that.
func (e *Engine) InstallStubs(dir string) (stubs string, configured bool, err error) {
	configured, err = manual.InstallStubs(e.parts.Lua.Modules, e.parts.Absolute(dir))
	return filepath.Join(dir, manual.StubsFolder), configured, err
}
