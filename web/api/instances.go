package api

import (
	"cmp"
	"encoding/json"
	"maps"
	"net"
	"slices"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store/instancedb"
	"github.com/medusa-scheduler/medusa/internal/tasklog"
	"github.com/medusa-scheduler/medusa/web/internal/attempts"
)

// instanceStates are Airflow's, some of which no instance has here. The first three all mean no state.
var instanceStates = []string{
	"none", "no_status", "null", "scheduled", "queued", "running", "success", "failed", "skipped", "upstream_failed", "up_for_retry",
	"removed", "restarting", "up_for_reschedule", "deferred",
}

// tryBody is what a task instance and each of its tries have in common.
type tryBody struct {
	TaskID         string        `json:"task_id"`
	DAGID          string        `json:"dag_id"`
	RunName        string        `json:"dag_run_id"`
	MapIndex       int           `json:"map_index"`
	State          *flow.State   `json:"state"`
	StartedAt      *string       `json:"start_date"`
	EndedAt        *string       `json:"end_date"`
	Duration       *float64      `json:"duration"`
	TryNumber      int           `json:"try_number"`
	MaxTries       int           `json:"max_tries"`
	TaskTitle      string        `json:"task_display_name"`
	DAGTitle       string        `json:"dag_display_name"`
	Hostname       string        `json:"hostname"`
	Unixname       null          `json:"unixname"`
	Pool           string        `json:"pool"`
	PoolSlots      int           `json:"pool_slots"`
	Queue          *string       `json:"queue"`
	Priority       *int          `json:"priority_weight"`
	Operator       *string       `json:"operator"`
	OperatorName   *string       `json:"operator_name"`
	QueuedAt       *string       `json:"queued_when"`
	ScheduledAt    null          `json:"scheduled_when"`
	PID            null          `json:"pid"`
	Executor       null          `json:"executor"`
	ExecutorConfig string        `json:"executor_config"`
	Version        *versionBody  `json:"dag_version"`
	Runtime        *flow.Runtime `json:"runtime"`
}

type instanceBody struct {
	ID string `json:"id"`
	tryBody
	LogicalDate      *string                    `json:"logical_date"`
	RunAfter         *string                    `json:"run_after"`
	Note             *string                    `json:"note"`
	RenderedMapIndex *string                    `json:"rendered_map_index"`
	RenderedFields   map[string]json.RawMessage `json:"rendered_fields"`
	Trigger          null                       `json:"trigger"`
	TriggererJob     null                       `json:"triggerer_job"`
}

func newTryBody(i *instancedb.Listed) tryBody {
	start, end := i.Times()
	body := tryBody{
		TaskID: i.TaskID, DAGID: i.Run.DAGName, RunName: i.Run.Name, MapIndex: i.MapIndex, State: orNull(i.State),
		StartedAt: stamp(start), EndedAt: stamp(end), Duration: secondsBetween(start, end), TryNumber: i.TryNumber, MaxTries: i.MaxTries,
		TaskTitle: i.TaskID, DAGTitle: i.Run.DAGTitle, Pool: flow.DefaultPool, PoolSlots: 1, ExecutorConfig: "{}", Version: versionOf(i.Run),
	}
	if task := i.Task; task != nil {
		body.TaskTitle = cmp.Or(task.DisplayName, task.ID)
		body.Operator = &task.Operator
		body.OperatorName = &task.Operator
		body.Queue = &task.Queue
		body.Pool = task.Pool
		body.PoolSlots = task.PoolSlots
		body.Priority = &task.Priority
	}
	if attempt := i.Attempt; attempt != nil {
		body.Queue = &attempt.Queue
		body.Pool = attempt.Pool
		body.PoolSlots = attempt.PoolSlots
		body.QueuedAt = stamp(&attempt.QueuedAt)
		body.Runtime = attempt.Runtime
		body.Hostname, _, _ = net.SplitHostPort(attempts.Worker(attempt)) // empty until a worker claims it
	}
	return body
}

func newInstanceBody(i *instancedb.Listed) instanceBody {
	return instanceBody{
		ID: asUUID(i.ID), tryBody: newTryBody(i), LogicalDate: stamp(i.Run.LogicalDate), RunAfter: stamp(&i.Run.RunAfter),
		RenderedMapIndex: renderedMapIndex(&i.Instance), RenderedFields: map[string]json.RawMessage{},
	}
}

// notedBodies gives instances with their notes.
func (a *API) notedBodies(c *call, instances []instancedb.Listed) ([]instanceBody, error) {
	notes, err := a.Store.Instances.Notes(c.ctx, instances)
	return convert(instances, func(instance *instancedb.Listed) instanceBody {
		body := newInstanceBody(instance)
		body.Note = orNull(notes[instance.ID])
		return body
	}), err
}

// fullBodies adds the rendered fields. It decrypts something for each instance, so it is for one page.
func (a *API) fullBodies(c *call, instances []instancedb.Listed) ([]instanceBody, error) {
	rendered, renderedErr := a.Store.Attempts.RenderedFields(c.ctx, instances, tasklog.Mask)
	bodies, err := a.notedBodies(c, instances)
	for i, instance := range instances {
		maps.Copy(bodies[i].RenderedFields, rendered[instance.AttemptID])
	}
	return bodies, cmp.Or(renderedErr, err)
}

// instance gives the task instance that the path names. It gives any fault of the call so far.
func (a *API) instance(c *call) (*instancedb.Listed, error) {
	mapIndex := c.mapIndex()
	run, err := a.run(c)
	err = cmp.Or(c.fault, err)
	if err != nil {
		return nil, err
	}
	return a.Store.Instances.Listed(c.ctx, run, c.r.PathValue("task"), mapIndex)
}

// instanceHistory also gives its attempts, oldest first.
func (a *API) instanceHistory(c *call) (*instancedb.Listed, []flow.Attempt, error) {
	instance, err := a.instance(c)
	if err != nil {
		return nil, nil, err
	}
	history, err := a.Store.Attempts.OfInstance(c.ctx, instance.ID)
	return instance, history, err
}

func (a *API) getInstance(c *call) (any, error) {
	instance, err := a.instance(c)
	if err != nil {
		return nil, err
	}
	bodies, err := a.fullBodies(c, []instancedb.Listed{*instance})
	return bodies[0], err
}

func (a *API) listInstances(c *call) (any, error) {
	runs, err := a.runsOfPath(c)
	runs.RunAfter = c.span("run_after")
	runs.LogicalDate = c.span("logical_date")
	runs.VersionNumbers = c.numbers("version_number", 0)
	runs.DAGNames = c.texts("dag_ids")
	runs.Names = c.texts("dag_run_ids")
	filter := instancedb.Filter{
		Runs: runs, TaskID: cmp.Or(c.r.PathValue("task"), c.text("task_id")), TaskIDs: c.texts("task_ids"),
		TryNumbers: c.numbers("try_number", 0), MapIndexes: c.numbers("map_index", flow.Unmapped),
		Started: c.span("start_date"), Ended: c.span("end_date"), Updated: c.span("updated_at"), Duration: c.bounds("duration"),
		Pools: c.texts("pool"), Queues: c.texts("queue"), Operators: c.texts("operator"),
		TitlePattern: c.pattern("task_display_name_pattern"), Group: c.text("task_group_id"),
		States: convert(c.choices("state", instanceStates...), func(state *string) flow.State {
			if slices.Contains(instanceStates[:3], *state) {
				return flow.None
			}
			return flow.State(*state)
		}),
	}
	executors := c.texts("executor")
	page := c.page("map_index")
	err = cmp.Or(c.fault, err)
	if err != nil || len(executors) > 0 { // no instance has one
		return nothing("task_instances"), err
	}
	instances, total, err := a.Store.Instances.List(c.ctx, filter, page)
	if err != nil {
		return nil, err
	}
	bodies, err := a.fullBodies(c, instances)
	return collection("task_instances", bodies, total), err
}

func (a *API) getLinks(c *call) (any, error) {
	instance, err := a.instance(c)
	if err != nil {
		return nil, err
	}
	links, err := a.Store.Attempts.ExtraLinks(c.ctx, instance)
	urls := map[string]*string{}
	for name, link := range links {
		if strings.HasPrefix(link, flow.DAGPages) {
			link = a.Auth.BaseURL.String() + link
		}
		urls[name] = orNull(link)
	}
	return collection("extra_links", urls, len(urls)), err
}

func (a *API) getDependencies(c *call) (any, error) {
	instance, err := a.instance(c)
	if err != nil {
		return nil, err
	}
	unmet := []map[string]string{}
	if reason := instance.Reason(); reason.Code != "" && !instance.State.Done() {
		unmet = append(unmet, map[string]string{"name": string(reason.Code), "reason": reason.Text.String()})
	}
	return map[string]any{"dependencies": unmet}, nil
}
