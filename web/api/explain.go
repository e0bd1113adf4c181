package api

import (
	"cmp"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/reasons"
	"github.com/medusa-scheduler/medusa/internal/store/instancedb"
	"github.com/medusa-scheduler/medusa/internal/store/paging"
	"github.com/medusa-scheduler/medusa/internal/store/rundb"
	"github.com/medusa-scheduler/medusa/internal/tasklog"
	"github.com/medusa-scheduler/medusa/web/internal/attempts"
)

// standingBody is where a task instance stands, and why.
type standingBody struct {
	TaskID    string          `json:"task_id"`
	MapIndex  int             `json:"map_index"`
	State     *flow.State     `json:"state"`
	Reason    *reasons.Reason `json:"reason"`
	TryNumber int             `json:"try_number"`
	RetryAt   *string         `json:"retry_at"`
	Stale     bool            `json:"stale"`
	Selected  bool            `json:"selected"`
}

func newStandingBody(i *instancedb.Listed) standingBody {
	return standingBody{i.TaskID, i.MapIndex, orNull(i.State), orNull(i.Reason()), i.TryNumber, stamp(i.RetryAt), i.Stale && i.State == flow.Success, !i.Unselected}
}

type attemptBody struct {
	ID          int64           `json:"id"`
	TryNumber   int             `json:"try_number"`
	State       flow.State      `json:"state"`
	Reason      *reasons.Reason `json:"reason"`
	Queue       string          `json:"queue"`
	Pool        string          `json:"pool"`
	Worker      *string         `json:"worker"`
	QueuedAt    *string         `json:"queued_at"`
	StartedAt   *string         `json:"start_date"`
	EndedAt     *string         `json:"end_date"`
	Cause       *flow.Cause     `json:"cause"`
	ExitCode    *int            `json:"exit_code"`
	Message     *string         `json:"message"`
	LastLines   *string         `json:"last_lines"`
	StopReason  *string         `json:"stop_reason"`
	LogURL      *string         `json:"log_url"`
	LogBytes    int64           `json:"log_bytes"`
	ImageDigest *string         `json:"image_digest"`
	Runtime     *flow.Runtime   `json:"runtime"`
	Commit      *string         `json:"commit"`
	DeployID    int64           `json:"deploy"`
	// Command is what a shell or container task ran, with its secrets masked.
	Command  *commandBody `json:"command,omitempty"`
	Callback flow.Event   `json:"callback,omitempty"`
}

// maxCommandsShown is how many of an instance's latest attempts have theirs read.
const maxCommandsShown = 20

type commandBody struct {
	Image  string `json:"image"`
	Script string `json:"script"`
}

func newAttemptBody(a *flow.Attempt) attemptBody {
	return attemptBody{
		ID: a.ID, TryNumber: a.TryNumber, State: attempts.State(a), Reason: orNull(a.Wait), Queue: a.Queue, Pool: a.Pool,
		Worker: orNull(attempts.Worker(a)), QueuedAt: stamp(&a.QueuedAt), StartedAt: stamp(a.StartedAt), EndedAt: stamp(a.EndedAt),
		Cause: orNull(a.Cause), ExitCode: a.ExitCode, Message: orNull(a.Message.String()), LastLines: orNull(a.LastLines),
		StopReason: orNull(a.StopReason.String()), LogURL: orNull(a.LogURL), LogBytes: a.LogBytes, ImageDigest: orNull(a.ImageDigest),
		Commit: orNull(a.CommitHash), DeployID: a.DeployID, Callback: a.Callback, Runtime: a.Runtime,
	}
}

func (a *API) explainDAG(c *call) (any, error) {
	dag, err := a.Store.DAGs.Listed(c.ctx, c.r.PathValue("dag"))
	if err != nil {
		return nil, err
	}
	return map[string]any{
		"dag_id": dag.Name, "is_paused": dag.Paused, "is_stale": dag.Removed, "has_import_errors": dag.Broken, "timezone": dag.Timezone,
		"airflow_version": dag.AirflowVersion, "next_run_after": stamp(dag.NextRunAfter), "reason": orNull(dag.Wait),
	}, nil
}

func (a *API) explainRun(c *call) (any, error) {
	run, err := a.run(c)
	if err != nil {
		return nil, err
	}
	callbacks, err := a.Store.Attempts.Callbacks(c.ctx, run.ID, 0)
	if err != nil {
		return nil, err
	}
	instances, _, err := a.Store.Instances.List(c.ctx, instancedb.Filter{Runs: rundb.Filter{DAGID: run.DAGID, Name: run.Name}},
		paging.Page{Limit: flow.MaxMapLength})
	return map[string]any{
		"dag_id": run.DAGName, "dag_run_id": run.Name, "state": run.State, "reason": orNull(run.Wait),
		"version_number": run.Version.Number, "commit": orNull(run.Version.CommitHash), "task_instances": convert(instances, newStandingBody),
		"callbacks": convert(callbacks, newAttemptBody),
	}, err
}

func (a *API) explainInstance(c *call) (any, error) {
	instance, history, err := a.instanceHistory(c)
	if err != nil {
		return nil, err
	}
	callbacks, err := a.Store.Attempts.Callbacks(c.ctx, instance.RunID, instance.ID)
	if err != nil {
		return nil, err
	}
	version, err := a.Store.Versions.Get(c.ctx, instance.Run.VersionID)
	if err != nil {
		return nil, err
	}
	tries := convert(history, newAttemptBody)
	for i := max(0, len(tries)-maxCommandsShown); i < len(tries); i++ {
		if _, spec, err := a.Store.Attempts.WithSpec(c.ctx, tries[i].ID); err == nil && spec.Command != nil { // the rest is worth showing without it
			tries[i].Command = &commandBody{tasklog.Mask(spec.Command.Image, spec.Secrets), tasklog.Mask(spec.Command.Script, spec.Secrets)}
		}
	}
	span := version.Span(version.Calendar(flow.Cursor{}).PeriodOf(&instance.Run.Run))
	return struct {
		DAGID   string `json:"dag_id"`
		RunName string `json:"dag_run_id"`
		// The period is the time that the instance stands for, in Timezone.
		PeriodStart string  `json:"period_start"`
		PeriodEnd   string  `json:"period_end"`
		Timezone    string  `json:"timezone"`
		LogicalDate *string `json:"logical_date"`
		File        string  `json:"file"`
		Version     int     `json:"version_number"`
		standingBody
		Attempts  []attemptBody `json:"attempts"`
		Callbacks []attemptBody `json:"callbacks"`
	}{
		instance.Run.DAGName, instance.Run.Name, version.LocalDate(span.Start), version.LocalDate(span.End), version.Zone.String(), stamp(instance.Run.LogicalDate),
		version.DAG.File, version.Number, newStandingBody(instance), tries, convert(callbacks, newAttemptBody),
	}, nil
}

// callback gives the attempt that the path names, if it called a callback of that run.
func (a *API) callback(c *call) (*flow.Attempt, error) {
	id := c.pathNumber("callback")
	run, err := a.run(c)
	err = cmp.Or(c.fault, err)
	if err != nil {
		return nil, err
	}
	attempt, err := a.Store.Attempts.Get(c.ctx, int64(id))
	if err == nil && (attempt.RunID != run.ID || attempt.Callback == "") {
		return nil, flow.NotFoundf("run %q has no callback %d", run.Name, id)
	}
	return attempt, err
}
