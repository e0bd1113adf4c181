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

// idlePool has the children that have imported a file and can render another of its tasks; see serve/copies.py.
type idlePool struct {
	mu       sync.Mutex
	children []*idleChild
}

type idleChild struct {
	*Process
	setup request
	// repeatable says that a later import of the file would give the same.
	repeatable bool
}

// serves says whether the child's import is as good as a new one for the conversation. An import that read something
// which may change, such as the clock, still serves the attempts that were ready before it began.
func (c *idleChild) serves(conv *conversation) bool {
	wasReady := !conv.readyAt.IsZero() && conv.readyAt.Before(c.began)
	isFreshEnough := c.repeatable || wasReady
	return isFreshEnough && conv.output == nil && reflect.DeepEqual(c.setup, conv.request.setup())
}

// setup is the part of a request that decides how its file is imported.
func (r request) setup() request {
	if task := r.Context; task != nil {
		r.Context = &flow.TaskContext{
			File:           task.File,
			DAGID:          task.DAGID,
			AirflowVersion: task.AirflowVersion,
			Loading:        task.Loading,
			LoadVariables:  task.LoadVariables,
		}
	}
	return r
}

// remove takes the first child that matches out of the pool, or gives nil.
func (p *idlePool) remove(matches func(*idleChild) bool) *Process {
	p.mu.Lock()
	defer p.mu.Unlock()
	at := slices.IndexFunc(p.children, matches)
	if at < 0 {
		return nil
	}
	found := p.children[at].Process
	p.children = slices.Delete(p.children, at, at+1)
	return found
}

// keep adds a child that has answered, and ends it if nobody wants it within idleLife.
func (p *idlePool) keep(process *Process, conv *conversation) {
	kept := &idleChild{Process: process, setup: conv.request.setup(), repeatable: conv.repeatable}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.children = append(p.children, kept)
	time.AfterFunc(idleLife, func() {
		unwanted := p.remove(func(child *idleChild) bool { return child == kept })
		if unwanted != nil {
			close(unwanted.next)
		}
	})
}

// handOver gives the conversation to a child that was set up alike, or gives nil.
func (p *idlePool) handOver(conv *conversation) *Process {
	process := p.remove(func(child *idleChild) bool { return child.serves(conv) })
	if process != nil {
		process.next <- conv
	}
	return process
}
