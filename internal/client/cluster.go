package client

import (
	"context"

	"github.com/medusa-scheduler/medusa/internal/rest"
)

// Cluster describes the processes of an installation.
type Cluster struct{ client *Client }

// Cluster gives the routes of the scheduler and the workers.
func (c *Client) Cluster() Cluster { return Cluster{c} }

// Get gives the leader, the live deploy and the workers.
func (c Cluster) Get(ctx context.Context) (rest.Cluster, error) {
	return ask(ctx, c.client, rest.GetCluster, at())
}

// JobFilter selects jobs. Its zero value selects all.
type JobFilter struct {
	OnlyAlive bool
	// Type is SchedulerJob or WorkerJob.
	Type     string
	Hostname string
}

// Jobs gives the leading scheduler and the workers.
func (c Cluster) Jobs(ctx context.Context, filter JobFilter) (rest.JobList, error) {
	to := at().with("job_type", filter.Type).with("hostname", filter.Hostname)
	if filter.OnlyAlive {
		to = to.withFlag("is_alive", true)
	}
	parts := func(page *rest.JobList) (*[]rest.Job, int) { return &page.Jobs, page.Total }
	return list(ctx, c.client, rest.ListJobs, to, 0, parts)
}
