package api

import (
	"cmp"
	"net"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/web/internal/attempts"
)

// instanceStates are Airflow's, some of which no instance has here. The first two both mean no state.
var instanceStates = []string{
	"none", "no_status", "scheduled", "queued", "running", "success", "failed", "skipped", "upstream_failed", "up_for_retry",
	"removed", "restarting", "up_for_reschedule", "deferred",
}

// tryBody is what a task instance and each of its tries have in common.
type tryBody struct {
	TaskID         string       `json:"task_id"`
	DAGID          string       `json:"dag_id"`
	RunName        string       `json:"dag_run_id"`
	MapIndex       int          `json:"map_index"`
	State          *flow.State  `json:"state"`
	StartedAt      *string      `json:"start_date"`
	EndedAt        *string      `json:"end_date"`
	Duration       *float64     `json:"duration"`
	TryNumber      int          `json:"try_number"`
	MaxTries       int          `json:"max_tries"`
	TaskTitle      string       `json:"task_display_name"`
	DAGTitle       string       `json:"dag_display_name"`
	Hostname       string       `json:"hostname"`
	Unixname       null         `json:"unixname"`
	Pool           string       `json:"pool"`
	PoolSlots      int          `json:"pool_slots"`
	Queue          *string      `json:"queue"`
	Priority       *int         `json:"priority_weight"`
	Operator       *string      `json:"operator"`
	OperatorName   *string      `json:"operator_name"`
	QueuedAt       *string      `json:"queued_when"`
	ScheduledAt    null         `json:"scheduled_when"`
	PID            null         `json:"pid"`
	Executor       null         `json:"executor"`
	ExecutorConfig string       `json:"executor_config"`
	Version        *versionBody `json:"dag_version"`
}

type instanceBody struct {
	ID string `json:"id"`
	tryBody
	LogicalDate      *string  `json:"logical_date"`
	RunAfter         *string  `json:"run_after"`
	Note             null     `json:"note"`
	RenderedMapIndex *string  `json:"rendered_map_index"`
	RenderedFields   struct{} `json:"rendered_fields"`
	Trigger          null     `json:"trigger"`
	TriggererJob     null     `json:"triggerer_job"`
}

func newTryBody(i *store.ListedInstance) tryBody {
	start, end := i.Times()
	body := tryBody{
		TaskID: i.TaskID, DAGID: i.Run.DAGName, RunName: i.Run.Name, MapIndex: i.MapIndex, State: orNull(i.State),
		StartedAt: stamp(start), EndedAt: stamp(end), Duration: secondsBetween(start, end), TryNumber: i.TryNumber, MaxTries: i.MaxTries,
		TaskTitle: i.TaskID, DAGTitle: i.Run.DAGTitle, Pool: flow.DefaultPool, PoolSlots: 1, ExecutorConfig: "{}", Version: versionOf(i.Run),
	}
	if task := i.Task; task != nil {
		body.TaskTitle, body.Operator, body.OperatorName = cmp.Or(task.DisplayName, task.ID), &task.Operator, &task.Operator
		body.Queue, body.Pool, body.PoolSlots, body.Priority = &task.Queue, task.Pool, task.PoolSlots, &task.Priority
	}
	if attempt := i.Attempt; attempt != nil {
		body.Queue, body.Pool, body.PoolSlots, body.QueuedAt = &attempt.Queue, attempt.Pool, attempt.PoolSlots, stamp(&attempt.QueuedAt)
		body.Hostname, _, _ = net.SplitHostPort(attempts.Worker(attempt)) // empty until a worker claims it
	}
	return body
}

func newInstanceBody(i *store.ListedInstance) instanceBody {
	return instanceBody{
		ID: asUUID(i.ID), tryBody: newTryBody(i), LogicalDate: stamp(i.Run.LogicalDate), RunAfter: stamp(&i.Run.RunAfter),
		RenderedMapIndex: renderedMapIndex(&i.Instance),
	}
}

// instance gives the task instance that the path names. It gives any fault of the call so far.
func (a *API) instance(c *call) (*store.ListedInstance, error) {
	mapIndex := c.mapIndex()
	run, err := a.run(c)
	if err = cmp.Or(c.fault, err); err != nil {
		return nil, err
	}
	return a.Store.ListedInstance(c.ctx, run, c.r.PathValue("task"), mapIndex)
}

// instanceHistory also gives its attempts, oldest first.
func (a *API) instanceHistory(c *call) (*store.ListedInstance, []flow.Attempt, error) {
	instance, err := a.instance(c)
	if err != nil {
		return nil, nil, err
	}
	history, err := a.Store.AttemptsOf(c.ctx, instance.ID)
	return instance, history, err
}

func (a *API) getInstance(c *call) (any, error) {
	instance, err := a.instance(c)
	if err != nil {
		return nil, err
	}
	return newInstanceBody(instance), nil
}

func (a *API) listInstances(c *call) (any, error) {
	c.lacks("updated_at", "duration", "task_display_name_pattern", "task_group_id", "pool", "queue", "executor", "operator")
	runs, err := a.runsOfPath(c)
	runs.RunAfter, runs.LogicalDate, runs.VersionNumbers = c.span("run_after"), c.span("logical_date"), c.numbers("version_number", 0)
	filter := store.InstanceFilter{
		Runs: runs, TaskID: cmp.Or(c.r.PathValue("task"), c.text("task_id")),
		TryNumbers: c.numbers("try_number", 0), MapIndexes: c.numbers("map_index", flow.Unmapped),
		Started: c.span("start_date"), Ended: c.span("end_date"),
		States: convert(c.choices("state", instanceStates...), func(state *string) flow.State {
			if slices.Contains(instanceStates[:2], *state) {
				return flow.None
			}
			return flow.State(*state)
		}),
	}
	page := c.page("map_index")
	if err = cmp.Or(c.fault, err); err != nil {
		return nil, err
	}
	instances, total, err := a.Store.ListInstances(c.ctx, filter, page)
	return collection("task_instances", convert(instances, newInstanceBody), total), err
}

func (a *API) getDependencies(c *call) (any, error) {
	instance, err := a.instance(c)
	if err != nil {
		return nil, err
	}
	unmet := []map[string]string{}
	if reason := instance.Reason(); reason.Code != "" && !instance.State.Done() {
		unmet = append(unmet, map[string]string{"name": string(reason.Code), "reason": reason.Text})
	}
	return map[string]any{"dependencies": unmet}, nil
}

// tries gives one entry for each try number. Of the attempts that share one, the latest counts.
func (a *API) tries(c *call) ([]tryBody, error) {
	instance, history, err := a.instanceHistory(c)
	if err != nil {
		return nil, err
	}
	var tries []tryBody
	for i := range history {
		attempt := &history[i]
		if i+1 < len(history) && history[i+1].TryNumber == attempt.TryNumber {
			continue
		}
		then := *instance
		if attempt.ID != instance.AttemptID || !instance.State.Done() {
			then.Attempt, then.TryNumber, then.State, then.EndedAt = attempt, attempt.TryNumber, attempts.State(attempt), attempt.EndedAt
		}
		try := newTryBody(&then)
		if attempt.DeployID != instance.Run.DeployID {
			try.Version = nil // a clear has moved the run to other code since
		}
		tries = append(tries, try)
	}
	if len(tries) == 0 || tries[len(tries)-1].TryNumber < instance.TryNumber {
		tries = append(tries, newTryBody(instance)) // it has had no attempt, or needs none
	}
	return tries, nil
}

func (a *API) listTries(c *call) (any, error) {
	tries, err := a.tries(c)
	return collection("task_instances", tries, len(tries)), err
}

func (a *API) getTry(c *call) (any, error) {
	number := c.pathNumber("try_number")
	tries, err := a.tries(c)
	if err != nil {
		return nil, err
	}
	for _, try := range tries {
		if try.TryNumber == number {
			return try, nil
		}
	}
	return nil, noSuchTry(c, number)
}

func noSuchTry(c *call, number int) error {
	return flow.NotFoundf("task %q has no try %d in run %q", c.r.PathValue("task"), number, c.r.PathValue("run"))
}
