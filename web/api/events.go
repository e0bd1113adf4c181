package api

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/medusa-scheduler/medusa/internal/broker"
	"github.com/medusa-scheduler/medusa/internal/roles"
	"github.com/medusa-scheduler/medusa/internal/service"
	"github.com/medusa-scheduler/medusa/internal/store/auditdb"
	"github.com/medusa-scheduler/medusa/internal/store/callers"
	"github.com/medusa-scheduler/medusa/internal/store/dagdb"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

const (
	// eventPulse keeps a proxy from closing a quiet stream, and bounds how long one outlasts its caller's roles.
	eventPulse   = 15 * time.Second
	maxListeners = 2000
)

// audience is the open event streams. It hears the broker only while there are some.
type audience struct {
	mu        sync.Mutex
	listeners map[*listener]bool
	stop      context.CancelFunc
}

type listener struct {
	purview roles.Purview
	// dagIDs, if any, are all that it wants to hear of.
	dagIDs []string
	bell   service.Bell
}

func (l *listener) wants(dag dagdb.Named) bool {
	return l.purview.Covers(dag.Owners) && (len(l.dagIDs) == 0 || slices.Contains(l.dagIDs, dag.Name))
}

func (a *API) join(l *listener) (leave func(), err error) {
	all := &a.audience
	all.mu.Lock()
	defer all.mu.Unlock()
	if len(all.listeners) >= maxListeners {
		return nil, edge.Errorf(http.StatusTooManyRequests, "this replica has %d event streams open, which is the limit", maxListeners)
	}
	if len(all.listeners) == 0 {
		var hearing context.Context
		// The relay serves every listener, and each listener picks the DAGs that it may see.
		hearing, all.stop = context.WithCancel(callers.With(context.Background(), callers.System()))
		all.listeners = map[*listener]bool{}
		go a.relay(hearing, a.Broker.Hear(hearing))
	}
	all.listeners[l] = true
	return func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		delete(all.listeners, l)
		if len(all.listeners) == 0 {
			all.stop()
		}
	}, nil
}

func (a *API) relay(ctx context.Context, heard <-chan broker.News) {
	for news := range heard {
		dags, _ := a.Store.DAGs.Names(ctx, news.DAGs, news.Runs) // a page that misses news still polls
		a.audience.mu.Lock()
		for l := range a.audience.listeners {
			if news.Empty() || slices.ContainsFunc(dags, l.wants) {
				l.bell.Ring()
			}
		}
		a.audience.mu.Unlock()
	}
}

// tell lets the pages know of a person's change, which the scheduler may never hear of.
func (a *API) tell(c *call) {
	if dagIDs := auditdb.ChangedDAGs(c.ctx); slices.Contains(dagIDs, 0) {
		a.Broker.Tell(broker.News{})
	} else if len(dagIDs) > 0 {
		a.Broker.Tell(broker.News{DAGs: dagIDs})
	}
}

// streamEvents sends `change` whenever something that the caller may see has changed. It says nothing of what.
func (a *API) streamEvents(c *call) (any, error) {
	l := &listener{a.Store.Purview(c.ctx), c.texts("dag_id"), make(service.Bell, 1)}
	if c.fault != nil {
		return nil, c.fault
	}
	leave, err := a.join(l)
	if err != nil {
		return nil, err
	}
	defer leave()
	c.w.Header().Set("Content-Type", "text/event-stream")
	c.w.Header().Set("X-Accel-Buffering", "no") // nginx would hold the events back
	control := http.NewResponseController(c.w)
	pulse := time.NewTicker(eventPulse)
	defer pulse.Stop()
	for message := "retry: 1000"; ; {
		_ = control.SetWriteDeadline(time.Now().Add(2 * eventPulse)) // it fails only on a connection that is closed
		if _, err := fmt.Fprint(c.w, message, "\n\n"); err != nil || control.Flush() != nil {
			return streamed{}, nil //nolint:nilerr // the client has gone
		}
		select {
		case <-l.bell:
			message = "event: change\ndata: {}"
		case <-pulse.C:
			message = ":"
			if !a.stillHas(c, l.purview) {
				return streamed{}, nil
			}
		case <-c.ctx.Done():
			return streamed{}, nil
		case <-a.Stopping:
			return streamed{}, nil
		}
	}
}

func (a *API) stillHas(c *call, purview roles.Purview) bool {
	caller, err := a.Auth.Identify(c.w, c.r)
	if err != nil {
		return false
	}
	now := caller.Grants.Purview(roles.Viewer)
	return now.All == purview.All && slices.Equal(now.Teams, purview.Teams)
}
