package ui

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/workflow-automator/wfa/guard/effect"
)

// rememberFor is how long a form is known to have been sent, and its notice can be shown.
const rememberFor = 24 * time.Hour

// outcome is what came of a form.
type outcome struct {
	// Notice names the item, and says what became of it.
	Notice string
	// Restore is the run whose dismissal the notice offers to take back, if any.
	Restore string
	// to is the next page, or "" for the one that the form was on.
	to string
}

func noticef(format string, args ...any) outcome {
	return outcome{Notice: fmt.Sprintf(format, args...)}
}

// acts remembers what forms have done. An address carries only the id of a notice, so no link can put words in wfa's mouth.
type acts struct {
	// sent has a func() (outcome, error) for each form, and notices an outcome for each id.
	sent, notices sync.Map
}

// once calls act, unless the very same form of the very same page has done so. It then waits for that outcome.
func (a *acts) once(r *http.Request, act func(*http.Request) (outcome, error)) (outcome, error) {
	if r.PostFormValue(onceField) == "" { // a program needs no page
		return act(r)
	}
	form := sha256.Sum256([]byte(r.URL.Path + "?" + r.Form.Encode()))
	first, repeated := a.sent.LoadOrStore(form, sync.OnceValues(func() (outcome, error) { return act(r) }))
	o, err := first.(func() (outcome, error))()
	switch {
	case repeated && o.Notice != "":
		o.Notice = "That was done already. " + o.Notice
	case repeated:
	case err != nil:
		a.sent.Delete(form)
	default:
		time.AfterFunc(rememberFor, func() { a.sent.Delete(form) })
	}
	return o, err
}

// handle makes a handler of what a button does.
func (a *acts) handle(act func(*http.Request) (outcome, error)) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		if err := r.ParseForm(); err != nil {
			return effect.Faultf(effect.KindUsage, "the form cannot be read: %v", err)
		}
		// A browser drops the first request when it sends a second, or reloads.
		o, err := a.once(r.WithContext(context.WithoutCancel(r.Context())), act)
		if err == nil {
			a.tell(w, r, o)
		}
		return err
	}
}

// tell leads to the next page, which shows the notice.
func (a *acts) tell(w http.ResponseWriter, r *http.Request, o outcome) {
	to := origin(r)
	if o.to != "" {
		to = &url.URL{Path: o.to}
	}
	if o.Notice != "" {
		id, query := rand.Text(), to.Query()
		a.notices.Store(id, o)
		time.AfterFunc(rememberFor, func() { a.notices.Delete(id) })
		query.Set("done", id)
		to.RawQuery = query.Encode()
	}
	http.Redirect(w, r, to.String(), http.StatusSeeOther)
}

// notice returns the outcome that a page is to tell of, which may be empty.
func (a *acts) notice(r *http.Request) outcome {
	kept, _ := a.notices.Load(r.URL.Query().Get("done"))
	o, _ := kept.(outcome)
	return o
}
