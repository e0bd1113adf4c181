// Package history serves the routes that bring a DAG's history over from Airflow.
package history

import (
	"context"
	"net/http"
	"time"

	"github.com/medusa-scheduler/medusa/internal/broker"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/flow/imported"
	"github.com/medusa-scheduler/medusa/internal/ops"
	"github.com/medusa-scheduler/medusa/internal/rest"
	"github.com/medusa-scheduler/medusa/internal/service"
	"github.com/medusa-scheduler/medusa/internal/store/dagdb"
	"github.com/medusa-scheduler/medusa/internal/store/inboxdb"
	"github.com/medusa-scheduler/medusa/internal/store/rundb"
	"github.com/medusa-scheduler/medusa/internal/store/versiondb"
	"github.com/medusa-scheduler/medusa/internal/timetable"
	"github.com/medusa-scheduler/medusa/web/api/route"
	"github.com/medusa-scheduler/medusa/web/api/wire"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

const (
	// maxImportBytes has room for one run of some hundred thousand mapped instances.
	maxImportBytes = 64 << 20
	// schedulerTimeout is how long a request waits for the scheduler to take a change in.
	schedulerTimeout = 20 * time.Second
	longestPause     = 200 * time.Millisecond
)

// Handler serves the routes of an import.
type Handler struct {
	DAGs     *dagdb.Store
	Inbox    *inboxdb.Store
	Runs     *rundb.Store
	Versions *versiondb.Store
	Ops      *ops.Ops
	Broker   broker.Broker
}

// Routes lists the routes of an import.
func (h *Handler) Routes() []route.Route {
	return []route.Route{
		route.New(rest.ListHistory, route.Viewer, h.list),
		route.WithBody(rest.ImportHistory, route.Admin, h.importRuns).AuditedAs("import_history"),
		route.WithBody(rest.AdvanceSchedule, route.Admin, h.advanceSchedule).AuditedAs("import_history"),
	}
}

func (h *Handler) list(c *route.Call) (rest.History, error) {
	dag, err := h.DAGs.Get(c.Ctx, c.Path("dag"))
	if err != nil {
		return rest.History{}, err
	}
	known, err := h.Runs.Known(c.Ctx, dag)
	return rest.History{Runs: wire.OrEmpty(known), Total: len(known)}, err
}

func (h *Handler) importRuns(c *route.Call, body route.Body[rest.HistoryImport]) (imported.Result, error) {
	dag, err := h.DAGs.Get(c.Ctx, c.Path("dag"))
	if err != nil {
		return imported.Result{}, err
	}
	request, err := body.ReadUnaudited(maxImportBytes)
	if err != nil {
		return imported.Result{}, err
	}
	return h.Ops.ImportRuns(c.Ctx, dag, request.Runs, request.DryRun)
}

// advanceSchedule answers once the scheduler goes on from the given interval, or from a later one.
func (h *Handler) advanceSchedule(c *route.Call, body route.Body[rest.ScheduleAdvance]) (rest.ScheduleAdvanced, error) {
	request, err := body.Read()
	if err != nil {
		return rest.ScheduleAdvanced{}, err
	}
	start := c.BodyTime("data_interval_start", request.Start)
	end := c.BodyTime("data_interval_end", request.End)
	if start == nil || end == nil || end.Before(*start) {
		c.Fail(edge.BadField("body", "data_interval_start", "is required, with a data_interval_end that is not before it"))
	}
	if err := c.Fault(); err != nil {
		return rest.ScheduleAdvanced{}, err
	}
	dag, err := h.DAGs.Get(c.Ctx, c.Path("dag"))
	if err != nil {
		return rest.ScheduleAdvanced{}, err
	}
	version, err := h.Versions.Get(c.Ctx, dag.VersionID)
	if err != nil {
		return rest.ScheduleAdvanced{}, err
	}
	// Airflow 2 reads a cron as intervals, and Airflow 3 as instants. Mixing the two would skip or repeat a period.
	last := timetable.Interval{Start: *start, End: *end}
	next, found := version.Timetable.Next(&last, timetable.Bounds{Start: start, Catchup: true}, flow.Now())
	lastIsInstant := last.Start.Equal(last.End)
	nextIsInstant := next.Start.Equal(next.End)
	answer := rest.ScheduleAdvanced{Differs: found && lastIsInstant != nextIsInstant}
	if request.DryRun {
		return answer, nil
	}
	return answer, h.advance(c.Ctx, dag, last)
}

// advance moves the schedule until it stays moved, since a scheduler that has yet to see the change may move it back.
func (h *Handler) advance(ctx context.Context, dag *dagdb.Row, last timetable.Interval) error {
	for {
		moved, err := h.DAGs.AdvanceSchedule(ctx, dag, last)
		if err != nil {
			return err
		}
		if err := h.awaitScheduler(ctx, dag); err != nil {
			return err
		}
		if !moved {
			return nil
		}
	}
}

func (h *Handler) awaitScheduler(ctx context.Context, dag *dagdb.Row) error {
	h.Broker.Wake(broker.Schedulers)
	deadline := time.Now().Add(schedulerTimeout)
	for pause := time.Millisecond; time.Now().Before(deadline); pause = min(2*pause, longestPause) {
		pending, err := h.Inbox.HasDAGChange(ctx, dag.ID)
		if !pending {
			return err
		}
		service.Sleep(ctx, pause)
	}
	return edge.Errorf(http.StatusServiceUnavailable, "no scheduler has taken the change in; start one, and try again")
}
