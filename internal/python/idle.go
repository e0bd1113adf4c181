package python

import (
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// idleLife is long enough for the next of a run's tasks to come.
const idleLife = 200 * time.Millisecond

// idle holds the children that have imported a file and can render another of its tasks; see serve/copies.py.
type idle struct {
	mu       sync.Mutex
	children []*idleChild
}

type idleChild struct {
	*Process
	setting    request
	repeatable bool
}

// serves says whether the child's import is as good as a new one for the conversation. An import that read something
// which may change, such as the clock, still serves the attempts that were ready before it began.
func (c *idleChild) serves(talk *conversation) bool {
	wasReady := !talk.readyAt.IsZero() && talk.readyAt.Before(c.began)
	return (c.repeatable || wasReady) && talk.output == nil && reflect.DeepEqual(c.setting, talk.request.setting())
}

// setting is what a child is set up for.
func (r request) setting() request {
	if task := r.Context; task != nil {
		r.Context = &flow.TaskContext{
			File: task.File, DAGID: task.DAGID, AirflowVersion: task.AirflowVersion, Loading: task.Loading, LoadVariables: task.LoadVariables,
		}
	}
	return r
}

func (i *idle) remove(matches func(*idleChild) bool) *Process {
	i.mu.Lock()
	defer i.mu.Unlock()
	at := slices.IndexFunc(i.children, matches)
	if at < 0 {
		return nil
	}
	found := i.children[at].Process
	i.children = slices.Delete(i.children, at, at+1)
	return found
}

func (i *idle) keep(process *Process, talk *conversation) {
	kept := &idleChild{process, talk.request.setting(), talk.repeatable}
	i.mu.Lock()
	defer i.mu.Unlock()
	i.children = append(i.children, kept)
	time.AfterFunc(idleLife, func() {
		if i.remove(func(child *idleChild) bool { return child == kept }) != nil {
			close(process.next)
		}
	})
}

// handOver gives the conversation to a child that was set up alike, or gives nil.
func (i *idle) handOver(talk *conversation) *Process {
	process := i.remove(func(child *idleChild) bool { return child.serves(talk) })
	if process != nil {
		process.next <- talk
	}
	return process
}
