package api

import (
	"cmp"
	"net"
	"slices"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store/termdb"
)

type jobBody struct {
	ID        int64   `json:"id"`
	Type      string  `json:"job_type"`
	State     string  `json:"state"`
	Hostname  string  `json:"hostname"`
	Executor  *string `json:"executor_class"`
	Heartbeat *string `json:"latest_heartbeat"`
	DAGID     null    `json:"dag_id"`
	StartedAt null    `json:"start_date"`
	EndedAt   null    `json:"end_date"`
	Unixname  null    `json:"unixname"`
}

var jobOrders = orders[jobBody]{
	"id":               by(func(j jobBody) int64 { return j.ID }),
	"job_type":         by(func(j jobBody) string { return j.Type }),
	"state":            by(func(j jobBody) string { return j.State }),
	"hostname":         by(func(j jobBody) string { return j.Hostname }),
	"executor_class":   by(func(j jobBody) string { return valueOr(j.Executor, "") }),
	"latest_heartbeat": by(func(j jobBody) string { return valueOr(j.Heartbeat, "") }),
}

var jobStates = map[bool]string{true: "running", false: "failed"}

func newJobBody(id int64, kind, address string, heartbeat *time.Time) jobBody {
	alive := heartbeat != nil && flow.Now().Sub(*heartbeat) < termdb.LeaderSilence
	host, _, _ := net.SplitHostPort(address) // a leader may go by a name alone
	return jobBody{ID: id, Type: kind, State: jobStates[alive], Hostname: cmp.Or(host, address), Heartbeat: stamp(heartbeat)}
}

// listJobs gives the leading scheduler, under its term, and the workers.
func (a *API) listJobs(c *call) (any, error) {
	c.lacks("start_date", "end_date")
	alive := c.flag("is_alive")
	state := c.text("job_state")
	kind := c.text("job_type")
	host := c.text("hostname")
	executor := c.text("executor_class")
	page := c.page()
	leader, leaderErr := a.Store.Terms.Leadership(c.ctx)
	workers, err := a.Store.Workers.All(c.ctx)
	err = cmp.Or(c.fault, leaderErr, err)
	if err != nil {
		return nil, err
	}
	var jobs []jobBody
	if leader.Term > 0 {
		jobs = append(jobs, newJobBody(leader.Term, "SchedulerJob", leader.Holder, leader.HeartbeatAt))
	}
	for _, worker := range workers {
		job := newJobBody(worker.ID, "WorkerJob", worker.Address, &worker.HeartbeatAt)
		job.Executor = &worker.Runner
		jobs = append(jobs, job)
	}
	differs := func(wanted, has string) bool { return wanted != "" && wanted != has }
	jobs = slices.DeleteFunc(jobs, func(job jobBody) bool {
		return alive != nil && job.State != jobStates[*alive] || differs(state, job.State) || differs(kind, job.Type) ||
			differs(host, job.Hostname) || differs(executor, valueOr(job.Executor, ""))
	})
	shown, err := jobOrders.page(jobs, page)
	return collection("jobs", shown, len(jobs)), err
}
