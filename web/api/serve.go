package api

import (
	"log/slog"
	"net/http"
	"slices"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/broker"
	"github.com/medusa-scheduler/medusa/internal/roles"
	"github.com/medusa-scheduler/medusa/internal/store/auditdb"
	"github.com/medusa-scheduler/medusa/internal/store/secretdb"
	"github.com/medusa-scheduler/medusa/web/api/airflow2"
	"github.com/medusa-scheduler/medusa/web/api/audit"
	"github.com/medusa-scheduler/medusa/web/api/route"
	"github.com/medusa-scheduler/medusa/web/auth"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
	"github.com/medusa-scheduler/medusa/web/internal/masking"
)

// server does for every route what comes before and after its handler.
type server struct {
	auth    *auth.Authenticator
	broker  broker.Broker
	secrets *secretdb.Store
	logger  *slog.Logger
}

func (s *server) handler(served route.Route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		err := s.serve(served, route.NewCall(w, r))
		if err == nil {
			return
		}
		refusal := edge.Refusal(s.logger, r, err)
		if strings.HasPrefix(r.URL.Path, airflow2.Root+"/") {
			airflow2.WriteError(w, refusal)
		} else {
			edge.WriteError(w, r, refusal)
		}
	}
}

func (s *server) serve(served route.Route, c *route.Call) error {
	if served.Access != route.Anybody {
		if err := s.admit(served.Access, c); err != nil {
			return err
		}
		audit.Record(c, served)
	}
	if err := c.Fault(); err != nil {
		return err
	}
	result, err := served.Handle(c)
	mayHaveChanged := c.Request.Method != http.MethodGet && served.Access.Role.Includes(roles.Operator)
	if mayHaveChanged { // Even an error may have followed a commit.
		s.broker.Wake(broker.Schedulers)
		s.tellPages(c)
	}
	if err != nil {
		return err
	}
	return c.Answer(served.Status, result)
}

// admit refuses a caller who lacks the route's role, and limits any other to the DAGs in which they have it.
func (s *server) admit(access route.Access, c *route.Call) error {
	caller, err := s.auth.Identify(c.Writer, c.Request)
	if err != nil {
		return err
	}
	if err := caller.Need(access.Role, access.Sitewide); err != nil {
		return err
	}
	c.User = caller.Name
	c.Ctx, err = masking.Attach(caller.Within(c.Ctx, access.Role), s.secrets)
	return err
}

// tellPages lets the open pages know of a person's change, which the scheduler may never hear of.
func (s *server) tellPages(c *route.Call) {
	dagIDs := auditdb.ChangedDAGs(c.Ctx)
	switch {
	case slices.Contains(dagIDs, 0):
		s.broker.Tell(broker.News{})
	case len(dagIDs) > 0:
		s.broker.Tell(broker.News{DAGs: dagIDs})
	}
}
