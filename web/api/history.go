package api

import (
	"context"
	"net/http"
	"time"

	"github.com/medusa-scheduler/medusa/internal/broker"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/flow/imported"
	"github.com/medusa-scheduler/medusa/internal/ops"
	"github.com/medusa-scheduler/medusa/internal/service"
	"github.com/medusa-scheduler/medusa/internal/store/dagdb"
	"github.com/medusa-scheduler/medusa/internal/timetable"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

const (
	// maxHistoryBytes has room for one run of some hundred thousand mapped instances.
	maxHistoryBytes = 64 << 20
	// schedulerPatience is how long a request waits for the scheduler to take a change in.
	schedulerPatience = 20 * time.Second
)

func (a *API) listHistory(c *call) (any, error) {
	dag, err := a.Store.DAGs.Get(c.ctx, c.r.PathValue("dag"))
	if err != nil {
		return nil, err
	}
	runs, err := a.Store.Runs.Known(c.ctx, dag)
	return collection("runs", append([]imported.KnownRun{}, runs...), len(runs)), err
}

func (a *API) importHistory(c *call) (any, error) {
	dag, err := a.Store.DAGs.Get(c.ctx, c.r.PathValue("dag"))
	if err != nil {
		return nil, err
	}
	text, err := edge.ReadBody(c.w, c.r, maxHistoryBytes)
	if err != nil {
		return nil, err
	}
	var body struct {
		Runs   []imported.Run `json:"runs"`
		DryRun bool           `json:"dry_run"`
	}
	if err := edge.Decode(text, &body); err != nil {
		return nil, err
	}
	return ops.New(a.Store).ImportRuns(c.ctx, dag, body.Runs, body.DryRun)
}

// advanceSchedule answers once the scheduler goes on from the given interval, or from a later one.
func (a *API) advanceSchedule(c *call) (any, error) {
	var body struct {
		Start  *string `json:"data_interval_start"`
		End    *string `json:"data_interval_end"`
		DryRun bool    `json:"dry_run"`
	}
	if err := c.decode(&body); err != nil {
		return nil, err
	}
	start := c.bodyTime("data_interval_start", body.Start)
	end := c.bodyTime("data_interval_end", body.End)
	if c.fault != nil {
		return nil, c.fault
	} else if start == nil || end == nil || end.Before(*start) {
		return nil, edge.BadField("body", "data_interval_start", "is required, with a data_interval_end that is not before it")
	}
	dag, err := a.Store.DAGs.Get(c.ctx, c.r.PathValue("dag"))
	if err != nil {
		return nil, err
	}
	version, err := a.Store.Versions.Get(c.ctx, dag.VersionID)
	if err != nil {
		return nil, err
	}
	// Airflow 2 and 3 read one cron as intervals and as instants. Going on by the other would skip or repeat a period.
	last := timetable.Interval{Start: *start, End: *end}
	next, found := version.Timetable.Next(&last, timetable.Bounds{Start: start, Catchup: true}, flow.Now())
	answer := map[string]bool{"schedule_differs": found && next.Start.Equal(next.End) != start.Equal(*end)}
	for moved := !body.DryRun; moved && err == nil; {
		moved, err = a.Store.DAGs.AdvanceSchedule(c.ctx, dag, last)
		if err == nil {
			err = a.awaitScheduler(c.ctx, dag)
		}
	}
	return answer, err
}

func (a *API) awaitScheduler(ctx context.Context, dag *dagdb.Row) error {
	a.Broker.Wake(broker.Schedulers)
	deadline := time.Now().Add(schedulerPatience)
	for pause := time.Millisecond; time.Now().Before(deadline); pause = min(2*pause, 200*time.Millisecond) {
		if pending, err := a.Store.Inbox.HasDAGChange(ctx, dag.ID); !pending {
			return err
		}
		service.Sleep(ctx, pause)
	}
	return edge.Errorf(http.StatusServiceUnavailable, "no scheduler has taken the change in; start one, and try again")
}
