package learn

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/workflows/internal/timing"
)

func (sv *Service) records() (*records, error) {
	zone, err := timing.LoadZone(sv.parts.Zone())
	if err != nil {
		return nil, err
	}
	return load(sv.parts.Store, dateOf(sv.parts.Now().In(zone)))
}

// Lessons lists every lesson, the last seen first.
func (sv *Service) Lessons() ([]*Lesson, error) {
	r, err := sv.records()
	if err != nil {
		return nil, err
	}
	return r.pick(func(*Lesson) bool { return true }), nil
}

// Weeks lists the weeks that were reviewed, newest first.
func (sv *Service) Weeks() ([]*Weekly, error) {
	r, err := sv.records()
	if err != nil {
		return nil, err
	}
	all := []*Weekly{}
	for _, key := range slices.Sorted(maps.Keys(r.books)) {
		for week, record := range r.books[key].Weeks {
			if record.Written {
				all = append(all, r.weekly(strings.TrimPrefix(key, bookKey), week))
			}
		}
	}
	slices.SortStableFunc(all, func(a, b *Weekly) int { return cmp.Compare(b.Week, a.Week) })
	return all, nil
}

// Lesson returns a lesson, given by its id or a unique start of that.
func (sv *Service) Lesson(id string) (*Lesson, error) {
	lesson, err := sv.findLesson(id)
	if lesson == nil && err == nil {
		err = noLesson(id)
	}
	return lesson, err
}

func noLesson(id string) error {
	return effect.Faultf(effect.KindUsage, "there is no lesson %q", id).Hintf("see them with: wfa learn list")
}

func (sv *Service) findLesson(id string) (*Lesson, error) {
	lessons, err := sv.Lessons()
	lessons = slices.DeleteFunc(lessons, func(l *Lesson) bool { return id == "" || !strings.HasPrefix(l.ID, id) })
	switch len(lessons) {
	case 0:
		return nil, err
	case 1:
		return lessons[0], nil
	}
	return nil, effect.Faultf(effect.KindUsage, "%d lessons start with %q", len(lessons), id).Hintf("give more of the id")
}
