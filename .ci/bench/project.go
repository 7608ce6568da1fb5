package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/workflow-automator/wfa/guard/runner"
	"github.com/workflow-automator/wfa/workflows"
)

const (
	// A project of the usual size has so many workflows, and as many steps and tests in the one that is used.
	usualSize = 20
	// yearOfRuns is one about every five minutes.
	yearOfRuns = 100_000
)

// project is a site as a user might have it: scheduled workflows, one of them long, and perhaps a past.
type project struct {
	*site
	server string // the address of the sweep's services
	size   int
	// The paths of the long workflow and its tests, and of one that fails unless a file is ready.
	report, tests, flaky string
	source               string // of report
	// name is new for each call, for what can be made only once. subject is what the call's preparation made.
	name, subject string
	calls         int
}

func (l *lab) newProject(s sweep, size, runs int) *project {
	o := &project{site: l.newSite(s), server: "http://" + s.host, size: size}
	if l.err != nil {
		return o
	}
	dir := l.folder()
	save := func(name, text string) string {
		l.keep(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
		path, err := filepath.EvalSymlinks(filepath.Join(dir, name))
		l.keep(err)
		return path
	}
	o.source = fmt.Sprintf("workflow { name = 'report', schedule = %q, on = { webhook = { token_secret = 'token' } } }\n", farOff(0)) +
		strings.Join(numbered(size, func(i int) string {
			return fmt.Sprintf("step('Step %d', function() %s end)\n", i, []string{
				fmt.Sprintf("shell.run{ %q, '%d' }", doNothing(), i),
				fmt.Sprintf("http.get('%s/orders?n=%d')", o.server, i%7),
				fmt.Sprintf("fs.write('out/%d.txt', 'line')", i),
				fmt.Sprintf("state.set('step %d', os.time())", i),
			}[i%4])
		}), "") + "return 'reported'"
	o.report = save("report.lua", o.source)
	o.tests = save("report_test.lua", strings.Join(numbered(size, func(i int) string {
		return fmt.Sprintf("test('case %d', function()\n  test.stub('http.get', { body = '%[1]d' })\n  test.equal(test.run('item.lua').outputs, '%[1]d')\nend)\n", i)
	}), ""))
	save("item.lua", "return http.get('https://api.example.com/item').body")
	o.flaky = save("flaky.lua", fmt.Sprintf("workflow { on = { webhook = { token_secret = 'token' } }, inputs = { body = { default = '' } } }\n"+
		"for i = 1, %d do shell.run{ %q } end\nfs.read('ready')\nfs.remove('ready')\nreturn 'mended'", size, doNothing()))
	paths := []string{o.report, o.flaky}
	for i := len(paths); i < size; i++ {
		paths = append(paths, save(fmt.Sprintf("flow-%d.lua", i), fmt.Sprintf("workflow { schedule = %q }\nshell.run{ %q, '%d' }", farOff(i), doNothing(), i)))
	}
	if runs > 0 {
		l.fillHistory(o.wfa, past{runs: runs, every: 365 * 24 * time.Hour / yearOfRuns, paths: paths, failEvery: 53}, time.Now(), io.Discard)
	}
	for _, path := range paths {
		l.keep(o.approveHere(path))
	}
	return o
}

func (s *site) approveHere(path string) error {
	plan, err := s.engine.Plan(path, nil)
	if err == nil {
		_, _, err = s.engine.Approve(s.ctx, path, workflows.ApproveOptions{Terms: runner.Terms{Seal: plan.Seal, Yes: true, Force: true}})
	}
	return err
}

// run runs a workflow as a preparation, and makes the run the subject.
func (o *project) run(path string) error {
	run, err := o.engine.Run(o.ctx, path, workflows.RunOptions{Headless: true})
	if run != nil {
		o.subject = run.ID
	}
	return err
}

// fill puts the project's paths and names in a text.
func (o *project) fill(text string) string {
	return strings.NewReplacer("{report}", o.report, "{tests}", o.tests, "{source}", o.source, "{dir}", filepath.Dir(o.report),
		"{name}", o.name, "{subject}", o.subject, "{server}", o.server, "{size}", fmt.Sprint(o.size),
		"{lesson}", strings.Repeat("Use when cutting a release. Group the commits by area.\n", o.size)).Replace(text)
}
