// Package api serves Airflow 3's REST API under /api/v2, and what Airflow has no words for under
// /api/medusa/v1.
//
// A handler gives a value or an error. Who may call it, and how either becomes a response, is settled
// here, for every route alike.
package api

import (
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/medusa-scheduler/medusa/internal/broker"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/roles"
	"github.com/medusa-scheduler/medusa/internal/service"
	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/internal/tasklog"
	"github.com/medusa-scheduler/medusa/web/auth"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

// API is the REST API.
type API struct {
	Store  *store.Store
	Broker broker.Broker
	Auth   *auth.Authenticator
	Logs   *tasklog.Reader
	Logger *slog.Logger
	// Stopping is closed when the server shuts down, which ends the logs that are being followed.
	Stopping <-chan struct{}

	audience audience
	// facts holds definitionFacts by DAG, so that a list need not decode every definition.
	facts    sync.Map
	lastLive atomic.Pointer[map[string]*flow.DAGSnapshot]
}

// access is what a route asks of its caller. The store keeps a call to the DAGs in which the caller has the role.
type access struct {
	role roles.Role
	// sitewide is for what belongs to no team, so that a role which is limited to one does not count.
	sitewide bool
}

var (
	anybody      = access{}
	viewer       = access{role: roles.Viewer}
	operator     = access{role: roles.Operator}
	admin        = access{role: roles.Admin}
	siteOperator = access{roles.Operator, true}
	siteAdmin    = access{roles.Admin, true}
)

type route struct {
	pattern string
	access  access
	handle  func(*call) (any, error)
}

// The results of a handler that do not become a 200 with JSON.
type (
	created   struct{ body any }
	noContent struct{}
	streamed  struct{}
)

// Register adds the routes.
func (a *API) Register(mux service.Mux) {
	for _, route := range slices.Concat(a.routes(), a.onCallRoutes(), a.accessRoutes()) {
		mux.HandleFunc(route.pattern, func(w http.ResponseWriter, r *http.Request) {
			if err := a.serve(route, newCall(w, r)); err != nil && strings.HasPrefix(r.URL.Path, airflow2Root+"/") {
				writeAirflow2Error(w, edge.Refusal(a.Logger, r, err))
			} else if err != nil {
				edge.WriteError(w, edge.Refusal(a.Logger, r, err))
			}
		})
	}
}

// admit refuses a caller who lacks the route's role, and keeps any other to the DAGs in which they have it.
func (a *API) admit(route route, c *call) error {
	caller, err := a.Auth.Identify(c.w, c.r)
	if err == nil {
		err = caller.Need(route.access.role, route.access.sitewide)
	}
	if err != nil {
		return err
	}
	c.user = caller.Name
	c.ctx = caller.Within(c.ctx, route.access.role)
	return nil
}

func (a *API) serve(route route, c *call) error {
	if route.access != anybody {
		if err := a.admit(route, c); err != nil {
			return err
		}
		c.audit(route)
	}
	if c.fault != nil {
		return c.fault
	}
	result, err := route.handle(c)
	if c.r.Method != http.MethodGet && route.access.role.Includes(roles.Operator) {
		a.Broker.Wake(broker.Schedulers) // even an error may have followed a commit
		a.tell(c)
	}
	if err != nil {
		return err
	}
	switch result := result.(type) {
	case streamed:
		return nil
	case noContent:
		c.w.WriteHeader(http.StatusNoContent)
		return nil
	case created:
		return edge.WriteJSON(c.w, http.StatusCreated, result.body)
	default:
		return edge.WriteJSON(c.w, http.StatusOK, result)
	}
}
