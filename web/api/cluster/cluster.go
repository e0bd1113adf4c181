// Package cluster serves what is known of an installation's processes: their health, the leader and the workers.
package cluster

import (
	"context"
	"log/slog"
	"time"

	"github.com/medusa-scheduler/medusa/internal/rest"
	"github.com/medusa-scheduler/medusa/internal/store/attemptdb"
	"github.com/medusa-scheduler/medusa/internal/store/callers"
	"github.com/medusa-scheduler/medusa/internal/store/deploydb"
	"github.com/medusa-scheduler/medusa/internal/store/termdb"
	"github.com/medusa-scheduler/medusa/internal/store/workerdb"
	"github.com/medusa-scheduler/medusa/internal/version"
	"github.com/medusa-scheduler/medusa/web/api/deploys"
	"github.com/medusa-scheduler/medusa/web/api/route"
	"github.com/medusa-scheduler/medusa/web/api/wire"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

// healthTimeout keeps a database that hangs from hanging a probe.
const healthTimeout = 3 * time.Second

// Handler serves the routes of the cluster.
type Handler struct {
	Attempts *attemptdb.Store
	Deploys  *deploydb.Store
	Terms    *termdb.Store
	Workers  *workerdb.Store
	Logger   *slog.Logger
}

// Routes lists the routes of the cluster.
func (h *Handler) Routes() []route.Route {
	return []route.Route{
		route.New(rest.GetHealth, route.Anybody, h.Health),
		route.New(rest.GetVersion, route.Anybody, Version),
		route.New(rest.ListJobs, route.Viewer, h.listJobs),
		route.New(rest.ListWorkers, route.Viewer, h.listWorkers),
		route.New(rest.GetCluster, route.Viewer, h.get),
	}
}

func healthStatus(healthy bool) string {
	if healthy {
		return "healthy"
	}
	return "unhealthy"
}

// Health answers 200 whatever it finds, as Airflow does.
func (h *Handler) Health(c *route.Call) (rest.Health, error) {
	// Anybody may ask this, so Medusa reads the leadership on its own behalf.
	ctx, cancel := context.WithTimeout(callers.With(c.Ctx, callers.System()), healthTimeout)
	defer cancel()
	leader, err := h.Terms.Leadership(ctx)
	if err != nil {
		edge.LogFault(h.Logger, c.Request, err)
		leader = &termdb.Leadership{}
	}
	scheduler := rest.SchedulerHealth{Status: healthStatus(leader.Alive()), HeartbeatAt: wire.TimeOrNull(leader.HeartbeatAt)}
	return rest.Health{
		Database:     rest.DatabaseHealth{Status: healthStatus(err == nil)},
		Scheduler:    scheduler,
		DAGProcessor: rest.DAGProcessorHealth(scheduler),
	}, nil
}

// Version gives Medusa's release.
func Version(*route.Call) (rest.Version, error) { return rest.Version{Version: version.Version}, nil }

func (h *Handler) listWorkers(c *route.Call) (rest.WorkerList, error) {
	workers, err := h.Workers.All(c.Ctx)
	if err != nil {
		return rest.WorkerList{}, err
	}
	open, err := h.Attempts.Open(c.Ctx)
	if err != nil {
		return rest.WorkerList{}, err
	}
	busy := map[int64]int{}
	for _, attempt := range open {
		busy[attempt.WorkerID]++
	}
	bodies := make([]rest.Worker, len(workers))
	for i, worker := range workers {
		bodies[i] = rest.Worker{
			Address: worker.Address, Queues: wire.OrEmpty(worker.Queues), Runner: worker.Runner,
			Slots: worker.Slots, Busy: busy[worker.ID], HeartbeatAt: wire.Time(worker.HeartbeatAt),
		}
	}
	return rest.WorkerList{Workers: bodies, Total: len(bodies)}, nil
}

func (h *Handler) get(c *route.Call) (rest.Cluster, error) {
	leader, err := h.Terms.Leadership(c.Ctx)
	if err != nil {
		return rest.Cluster{}, err
	}
	live, err := h.Deploys.Live(c.Ctx)
	if err != nil {
		return rest.Cluster{}, err
	}
	rollback, err := h.Deploys.CurrentRollback(c.Ctx)
	if err != nil {
		return rest.Cluster{}, err
	}
	workers, err := h.listWorkers(c)
	if err != nil {
		return rest.Cluster{}, err
	}
	body := rest.Cluster{
		Leader:  rest.Leader{Identity: leader.Holder, Term: leader.Term, HeartbeatAt: wire.TimeOrNull(leader.HeartbeatAt), Healthy: leader.Alive()},
		Pinned:  deploys.PinBody(rollback),
		Workers: workers.Workers,
	}
	if live != nil {
		body.Deploy = new(deploys.Body(live, live))
	}
	return body, nil
}
