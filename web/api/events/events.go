// Package events tells open pages, by server-sent events, that something which they may see has changed.
package events

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/medusa-scheduler/medusa/internal/broker"
	"github.com/medusa-scheduler/medusa/internal/rest"
	"github.com/medusa-scheduler/medusa/internal/roles"
	"github.com/medusa-scheduler/medusa/internal/service"
	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/internal/store/callers"
	"github.com/medusa-scheduler/medusa/internal/store/dagdb"
	"github.com/medusa-scheduler/medusa/web/api/route"
	"github.com/medusa-scheduler/medusa/web/auth"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

const (
	// pulse keeps a proxy from closing a quiet stream, and bounds how long a stream outlasts its caller's roles.
	pulse        = 15 * time.Second
	maxListeners = 2000
)

// Handler serves the event streams. It listens to the broker only while a stream is open.
type Handler struct {
	Store  *store.Store
	Broker broker.Broker
	Auth   *auth.Authenticator
	// Stopping is closed when the server shuts down, which ends the streams.
	Stopping <-chan struct{}

	mu        sync.Mutex
	listeners map[*listener]bool
	stopRelay context.CancelFunc
}

// Routes lists the one route of events.
func (h *Handler) Routes() []route.Route {
	return []route.Route{route.New(rest.StreamEvents, route.Viewer, h.stream)}
}

// listener is one open stream.
type listener struct {
	purview roles.Purview
	// dagIDs are the only DAGs that the listener wants to hear of, unless there are none.
	dagIDs []string
	bell   service.Bell
}

func (l *listener) wants(dag dagdb.Named) bool {
	chosen := len(l.dagIDs) == 0 || slices.Contains(l.dagIDs, dag.Name)
	return chosen && l.purview.Covers(dag.Owners)
}

func (h *Handler) join(l *listener) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	limit := min(maxListeners, service.MaxDescriptors()/4) // Streams take half of the server's connections at most.
	if len(h.listeners) >= limit {
		return edge.Errorf(http.StatusTooManyRequests, "this replica has %d event streams open, which is the limit", limit)
	}
	if len(h.listeners) == 0 {
		// The relay serves every listener, and each listener picks the DAGs that it may see.
		ctx, stop := context.WithCancel(callers.With(context.Background(), callers.System()))
		h.stopRelay = stop
		h.listeners = map[*listener]bool{}
		go h.relay(ctx, h.Broker.Hear(ctx))
	}
	h.listeners[l] = true
	return nil
}

func (h *Handler) leave(l *listener) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.listeners, l)
	if len(h.listeners) == 0 {
		h.stopRelay()
	}
}

func (h *Handler) relay(ctx context.Context, heard <-chan broker.News) {
	for news := range heard {
		changed, _ := h.Store.DAGs.Names(ctx, news.DAGs, news.Runs) // A page that misses news still polls.
		h.mu.Lock()
		for l := range h.listeners {
			if news.Empty() || slices.ContainsFunc(changed, l.wants) {
				l.bell.Ring()
			}
		}
		h.mu.Unlock()
	}
}

// stream sends the event "change" whenever something that the caller may see has changed. It does not say what.
func (h *Handler) stream(c *route.Call) (rest.Stream, error) {
	l := &listener{purview: h.Store.Purview(c.Ctx), dagIDs: c.Texts("dag_id"), bell: make(service.Bell, 1)}
	if err := c.Fault(); err != nil {
		return rest.Stream{}, err
	}
	if err := h.join(l); err != nil {
		c.Writer.Header().Set("Connection", "close")
		return rest.Stream{}, err
	}
	defer h.leave(l)
	c.Stream("text/event-stream")
	c.Writer.Header().Set("X-Accel-Buffering", "no") // Otherwise nginx would keep the events back.
	ticker := time.NewTicker(pulse)
	defer ticker.Stop()
	open := send(c.Writer, "retry: 1000")
	for open {
		select {
		case <-l.bell:
			open = send(c.Writer, "event: change\ndata: {}")
		case <-ticker.C:
			open = h.stillHas(c, l.purview) && send(c.Writer, ":")
		case <-c.Ctx.Done():
			open = false
		case <-h.Stopping:
			open = false
		}
	}
	return rest.Stream{}, nil
}

// send reports whether the client is still there.
func send(w http.ResponseWriter, message string) bool {
	control := http.NewResponseController(w)
	_ = control.SetWriteDeadline(time.Now().Add(2 * pulse)) // This fails only on a connection that is closed.
	if _, err := fmt.Fprint(w, message, "\n\n"); err != nil {
		return false
	}
	return control.Flush() == nil
}

func (h *Handler) stillHas(c *route.Call, purview roles.Purview) bool {
	caller, err := h.Auth.Identify(c.Writer, c.Request)
	if err != nil {
		return false
	}
	now := caller.Grants.Purview(roles.Viewer)
	return now.All == purview.All && slices.Equal(now.Teams, purview.Teams)
}
