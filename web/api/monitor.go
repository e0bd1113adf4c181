package api

import (
	"context"
	"time"

	"github.com/medusa-scheduler/medusa/internal/store/callers"
	"github.com/medusa-scheduler/medusa/internal/store/termdb"
	"github.com/medusa-scheduler/medusa/internal/version"
	"github.com/medusa-scheduler/medusa/web/auth"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

// healthTimeout keeps a database that hangs from hanging a probe.
const healthTimeout = 3 * time.Second

func (a *API) createToken(c *call) (any, error) {
	body, err := edge.ReadBody(c.w, c.r, auth.MaxLoginBytes)
	if err != nil {
		return nil, err
	}
	var login struct {
		Username string `json:"username"`
		Password string `json:"password"`
	}
	switch err := edge.Decode(body, &login); {
	case err != nil:
		return nil, err
	case login.Username == "":
		return nil, missingField("username")
	case login.Password == "":
		return nil, missingField("password")
	}
	token, err := a.Auth.Login(c.w, c.r, login.Username, login.Password)
	return created{map[string]string{"access_token": token}}, err
}

// health answers 200 whatever it finds, as Airflow's does. The scheduler is also the DAG processor.
func (a *API) health(c *call) (any, error) {
	// Anybody may ask this, so Medusa reads the leadership on its own behalf.
	ctx, cancel := context.WithTimeout(callers.With(c.ctx, callers.System()), healthTimeout)
	defer cancel()
	leader, err := a.Store.Terms.Leadership(ctx)
	if err != nil {
		edge.LogFault(a.Logger, c.r, err)
		leader = &termdb.Leadership{}
	}
	status := map[bool]string{true: "healthy", false: "unhealthy"}
	scheduler := status[leader.Alive()]
	heartbeat := stamp(leader.HeartbeatAt)
	return map[string]map[string]any{
		"metadatabase":  {"status": status[err == nil]},
		"scheduler":     {"status": scheduler, "latest_scheduler_heartbeat": heartbeat},
		"dag_processor": {"status": scheduler, "latest_dag_processor_heartbeat": heartbeat},
		"triggerer":     {"status": nil, "latest_triggerer_heartbeat": nil},
	}, nil
}

func getVersion(*call) (any, error) {
	return map[string]any{"version": version.Version, "git_version": nil}, nil
}

type workerBody struct {
	Address     string   `json:"address"`
	Queues      []string `json:"queues"`
	Runner      string   `json:"runner"`
	Slots       int      `json:"slots"`
	Busy        int      `json:"busy_slots"`
	HeartbeatAt *string  `json:"latest_heartbeat"`
}

func (a *API) listWorkers(c *call) (any, error) {
	workers, err := a.workers(c)
	return collection("workers", workers, len(workers)), err
}

func (a *API) workers(c *call) ([]workerBody, error) {
	workers, err := a.Store.Workers.All(c.ctx)
	if err != nil {
		return nil, err
	}
	open, err := a.Store.Attempts.Open(c.ctx)
	if err != nil {
		return nil, err
	}
	busy := map[int64]int{}
	for _, attempt := range open {
		busy[attempt.WorkerID]++
	}
	bodies := make([]workerBody, len(workers))
	for i, w := range workers {
		bodies[i] = workerBody{w.Address, orEmpty(w.Queues), w.Runner, w.Slots, busy[w.ID], stamp(&w.HeartbeatAt)}
	}
	return bodies, nil
}
