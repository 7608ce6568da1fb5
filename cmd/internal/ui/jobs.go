package ui

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/workflow-automator/wfa/guard"
	"github.com/workflow-automator/wfa/guard/effect"
)

const (
	maxJobs = 16
	// settling is how long a request waits for a child's next word, so that the next page has it.
	settling = time.Second
	// keptFor is how long the outcome of a job can be looked at.
	keptFor = time.Hour
)

// jobs are the child processes that pages have started.
type jobs struct {
	child func() *exec.Cmd

	mu      sync.Mutex
	byID    map[string]*job
	running int
}

type job struct {
	id    string
	order order
	// back leads to the form that started it.
	back string
	in   io.WriteCloser
	// news sums up what the child has said, and heard gets a value whenever it says more.
	news
	heard chan struct{}
}

func (js *jobs) start(o order, back string) (*job, error) {
	js.mu.Lock()
	defer js.mu.Unlock()
	if js.running >= maxJobs {
		return nil, effect.Faultf(effect.KindLimit, "%d runs that were started here are still going", maxJobs).Hintf("answer or cancel one first")
	}
	child := js.child()
	in, inErr := child.StdinPipe()
	out, outErr := child.StdoutPipe()
	if err := cmp.Or(inErr, outErr, child.Start()); err != nil {
		return nil, effect.Faultf(effect.KindCommand, "cannot start a process for the run: %v", err)
	}
	j := &job{id: rand.Text(), order: o, back: back, in: in, heard: make(chan struct{}, 1)}
	js.byID[j.id] = j
	js.running++
	go js.follow(j, child, out)
	return j, nil
}

func (js *jobs) follow(j *job, child *exec.Cmd, out io.Reader) {
	_ = json.NewEncoder(j.in).Encode(j.order) // a child that cannot read it ends
	n := news{}
	for lines := json.NewDecoder(out); !n.Ended; {
		if n = (news{}); lines.Decode(&n) != nil {
			n = news{Ended: true, Fault: effect.Faultf(effect.KindInterrupted, "the run's process died")}
		}
		if n.Ask != nil {
			n.Ask.Job = j.id
		}
		js.mu.Lock()
		n.Run = cmp.Or(n.Run, j.Run)
		j.news = n
		js.mu.Unlock()
		select {
		case j.heard <- struct{}{}:
		default:
		}
	}
	j.in.Close()
	_ = child.Wait() // it has said how it ended
	js.mu.Lock()
	defer js.mu.Unlock()
	js.running--
	time.AfterFunc(keptFor, func() {
		js.mu.Lock()
		defer js.mu.Unlock()
		delete(js.byID, j.id)
	})
}

// leave tells every child that no answer will come.
func (js *jobs) leave() {
	js.mu.Lock()
	defer js.mu.Unlock()
	for _, j := range js.byID {
		j.in.Close()
	}
}

// asking lists the open questions.
func (js *jobs) asking() (open []news) {
	js.mu.Lock()
	defer js.mu.Unlock()
	for _, j := range js.byID {
		if j.Ask != nil {
			open = append(open, j.news)
		}
	}
	slices.SortFunc(open, func(a, b news) int { return strings.Compare(a.Ask.Job, b.Ask.Job) })
	return open
}

func (js *jobs) askedBy(run string) *ask {
	for _, n := range js.asking() {
		if n.Run == run {
			return n.Ask
		}
	}
	return nil
}

func (js *jobs) look(id string) (job, bool) {
	js.mu.Lock()
	defer js.mu.Unlock()
	if j := js.byID[id]; j != nil {
		return *j, true
	}
	return job{}, false
}

// answer passes a reply on, if its question is still the open one.
func (js *jobs) answer(id string, r reply) (*job, error) {
	js.mu.Lock()
	defer js.mu.Unlock()
	j := js.byID[id]
	if j == nil || j.Ask == nil || j.Ask.ID != r.Ask {
		return nil, effect.Faultf(effect.KindDeclined, "that question is no longer open, so your answer did not count")
	}
	if !slices.Contains(j.Ask.Choices, r.Answer) && j.Ask.Topic != guard.AskUnreached {
		return nil, effect.Faultf(effect.KindDeclined, "%q does not answer the question, which is still open", r.Answer).Hintf("CONFIRM is typed in full, in capitals")
	}
	select {
	case <-j.heard:
	default:
	}
	j.Ask = nil
	return j, json.NewEncoder(j.in).Encode(r)
}

func (s *Server) launch(r *http.Request, o order) (outcome, error) {
	j, err := s.jobs.start(o, refill(r))
	if err != nil {
		return outcome{}, err
	}
	return j.visit(), nil
}

func (s *Server) answer(r *http.Request) (outcome, error) {
	answer, typed := guard.Answer(r.FormValue("answer")), guard.Answer(r.FormValue("typed"))
	if answer == "" || answer == guard.Confirm { // no button can say CONFIRM
		answer = typed
	} else if typed != "" && typed != guard.Confirm && (answer == guard.Yes || answer == guard.Wider) {
		return outcome{}, effect.Faultf(effect.KindUsage, "you typed %q and also chose %s, so the question is still open", typed, answer).Hintf("give one of the two")
	}
	j, err := s.jobs.answer(r.PathValue("id"), reply{r.FormValue("ask"), answer})
	if err != nil {
		return outcome{}, err
	}
	return j.visit(), nil
}

// visit leads to the job's page, once that has something to show.
func (j *job) visit() outcome {
	select {
	case <-j.heard:
	case <-time.After(settling):
	}
	return outcome{to: "/jobs/" + j.id}
}

// job shows a child until it has a run to show.
func (s *Server) job(w http.ResponseWriter, r *http.Request) error {
	j, ok := s.jobs.look(r.PathValue("id"))
	switch {
	case !ok:
		return errNoPage
	case j.Run != "":
		http.Redirect(w, r, "/runs/"+j.Run, http.StatusSeeOther)
	case j.Ended && j.Fault == nil:
		s.acts.tell(w, r, outcome{Notice: "Run " + short(j.order.Subject) + " has left nothing to undo.", to: "/runs/" + j.order.Subject})
	default:
		p := page{Title: "Before it starts", Section: "overview", Data: map[string]any{"Ask": j.Ask, "Fault": j.Fault, "Back": j.back}}
		if !j.Ended {
			p.Refresh = liveRefresh
		}
		return s.show(w, r, "job", p)
	}
	return nil
}
