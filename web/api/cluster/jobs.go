package cluster

import (
	"cmp"
	"net"
	"slices"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/rest"
	"github.com/medusa-scheduler/medusa/internal/store/termdb"
	"github.com/medusa-scheduler/medusa/web/api/route"
	"github.com/medusa-scheduler/medusa/web/api/wire"
)

var jobOrders = route.Orders[rest.Job]{
	"id":               route.By(func(j rest.Job) int64 { return j.ID }),
	"job_type":         route.By(func(j rest.Job) string { return j.Type }),
	"state":            route.By(func(j rest.Job) string { return j.State }),
	"hostname":         route.By(func(j rest.Job) string { return j.Hostname }),
	"executor_class":   route.By(func(j rest.Job) string { return wire.ValueOr(j.Executor, "") }),
	"latest_heartbeat": route.ByTime(func(j rest.Job) *rest.Time { return j.HeartbeatAt }),
}

func jobState(alive bool) string {
	if alive {
		return "running"
	}
	return "failed"
}

func jobBody(id int64, jobType, address string, heartbeat *time.Time) rest.Job {
	alive := heartbeat != nil && flow.Now().Sub(*heartbeat) < termdb.LeaderSilence
	host, _, _ := net.SplitHostPort(address) // A leader may go by a name with no port.
	return rest.Job{ID: id, Type: jobType, State: jobState(alive), Hostname: cmp.Or(host, address), HeartbeatAt: wire.TimeOrNull(heartbeat)}
}

// jobFilter selects jobs. An empty field selects all.
type jobFilter struct {
	alive                              *bool
	state, jobType, hostname, executor string
}

func (f jobFilter) excludes(job rest.Job) bool {
	differs := func(wanted, actual string) bool { return wanted != "" && wanted != actual }
	switch {
	case f.alive != nil && job.State != jobState(*f.alive):
		return true
	case differs(f.state, job.State), differs(f.jobType, job.Type):
		return true
	default:
		return differs(f.hostname, job.Hostname) || differs(f.executor, wire.ValueOr(job.Executor, ""))
	}
}

// listJobs gives the workers, and the leading scheduler with its term for an id.
func (h *Handler) listJobs(c *route.Call) (rest.JobList, error) {
	c.Unsupported("start_date", "end_date")
	filter := jobFilter{
		alive:    c.OptionalFlag("is_alive"),
		state:    c.Text("job_state"),
		jobType:  c.Text("job_type"),
		hostname: c.Text("hostname"),
		executor: c.Text("executor_class"),
	}
	page := c.Page()
	leader, err := h.Terms.Leadership(c.Ctx)
	if err := c.FaultOr(err); err != nil {
		return rest.JobList{}, err
	}
	workers, err := h.Workers.All(c.Ctx)
	if err != nil {
		return rest.JobList{}, err
	}
	var jobs []rest.Job
	if leader.Term > 0 {
		jobs = append(jobs, jobBody(leader.Term, "SchedulerJob", leader.Holder, leader.HeartbeatAt))
	}
	for _, worker := range workers {
		job := jobBody(worker.ID, "WorkerJob", worker.Address, &worker.HeartbeatAt)
		job.Executor = &worker.Runner
		jobs = append(jobs, job)
	}
	jobs = slices.DeleteFunc(jobs, filter.excludes)
	shown, err := jobOrders.Page(jobs, page)
	return rest.JobList{Jobs: shown, Total: len(jobs)}, err
}
