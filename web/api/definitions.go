package api

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store/dagdb"
	"github.com/medusa-scheduler/medusa/internal/store/paging"
	"github.com/medusa-scheduler/medusa/internal/store/versiondb"
)

type versionBody struct {
	ID            string  `json:"id"`
	Number        int     `json:"version_number"`
	DAGID         string  `json:"dag_id"`
	DAGTitle      string  `json:"dag_display_name"`
	BundleName    string  `json:"bundle_name"`
	BundleVersion *string `json:"bundle_version"`
	BundleURL     null    `json:"bundle_url"`
	CreatedAt     *string `json:"created_at"`
}

func newVersionBody(id int64, label *versiondb.Label, dagName, dagTitle string) *versionBody {
	return &versionBody{
		ID: asUUID(id), Number: label.Number, DAGID: dagName, DAGTitle: dagTitle,
		BundleName: bundleName, BundleVersion: orNull(label.CommitHash), CreatedAt: stamp(&label.CreatedAt),
	}
}

type dagDetailsBody struct {
	dagBody
	Catchup          bool                 `json:"catchup"`
	RunTimeout       *string              `json:"dag_run_timeout"`
	AssetExpression  map[string]any       `json:"asset_expression"`
	Doc              *string              `json:"doc_md"`
	StartDate        *string              `json:"start_date"`
	EndDate          *string              `json:"end_date"`
	PausedAtCreation *bool                `json:"is_paused_upon_creation"`
	Params           map[string]paramBody `json:"params"`
	NativeTemplates  bool                 `json:"render_template_as_native_obj"`
	TemplatePath     null                 `json:"template_search_path"`
	Timezone         string               `json:"timezone"`
	LastParsed       *string              `json:"last_parsed"`
	DefaultArgs      null                 `json:"default_args"`
	Favorite         bool                 `json:"is_favorite"`
	Concurrency      int                  `json:"concurrency"`
	Version          *versionBody         `json:"latest_dag_version"`
}

type paramBody struct {
	Value       json.RawMessage `json:"value"`
	Description *string         `json:"description"`
	Schema      json.RawMessage `json:"schema"`
}

func paramBodies(version *flow.Version) map[string]paramBody {
	bodies := map[string]paramBody{}
	for _, param := range version.DAG.Params {
		body := paramBody{param.Default, orNull(param.Description), param.Schema}
		if HoldsSecret(version, param) {
			body.Value = json.RawMessage(`"` + flow.Hidden + `"`)
			body.Schema = nil
		}
		if body.Schema == nil {
			body.Schema = json.RawMessage("{}")
		}
		bodies[param.Name] = body
	}
	return bodies
}

// liveVersion gives the DAG that the path names, with its latest definition.
func (a *API) liveVersion(c *call) (*dagdb.Listed, *flow.Version, error) {
	dag, err := a.Store.DAGs.Listed(c.ctx, c.r.PathValue("dag"))
	if err != nil {
		return nil, nil, err
	}
	version, err := a.Store.Versions.Get(c.ctx, dag.VersionID)
	return dag, version, err
}

func (a *API) getDAGDetails(c *call) (any, error) {
	dag, version, err := a.liveVersion(c)
	if err != nil {
		return nil, err
	}
	label, err := a.Store.Versions.Label(c.ctx, version.ID)
	if err != nil {
		return nil, err
	}
	definition := version.DAG
	details := dagDetailsBody{
		Catchup: definition.Catchup, Doc: orNull(definition.Doc), StartDate: stamp(definition.StartDate), EndDate: stamp(definition.EndDate),
		PausedAtCreation: definition.PausedAtCreation, Params: paramBodies(version), Timezone: definition.Timezone,
		LastParsed: stamp(&dag.LoadedAt), Concurrency: definition.MaxActiveTasks, Version: newVersionBody(version.ID, label, dag.Name, dag.Title()),
	}
	if timeout := definition.RunTimeout; timeout != nil {
		details.RunTimeout = new("PT" + strconv.FormatFloat(float64(*timeout), 'f', -1, 64) + "S")
	}
	details.Favorite, err = a.Store.DAGs.IsFavorite(c.ctx, c.user, &dag.Row)
	if err != nil {
		return nil, err
	}
	details.AssetExpression = assetExpression(definition.Assets)
	details.dagBody, err = a.dagBody(c.ctx, dag)
	return details, err
}

type taskBody struct {
	ID                string               `json:"task_id"`
	Title             string               `json:"task_display_name"`
	Owner             string               `json:"owner"`
	StartDate         *string              `json:"start_date"`
	EndDate           *string              `json:"end_date"`
	TriggerRule       flow.TriggerRule     `json:"trigger_rule"`
	DependsOnPast     bool                 `json:"depends_on_past"`
	WaitForDownstream bool                 `json:"wait_for_downstream"`
	Retries           int                  `json:"retries"`
	Queue             string               `json:"queue"`
	Pool              string               `json:"pool"`
	PoolSlots         int                  `json:"pool_slots"`
	ExecutionTimeout  *deltaBody           `json:"execution_timeout"`
	RetryDelay        *deltaBody           `json:"retry_delay"`
	RetryBackoff      bool                 `json:"retry_exponential_backoff"`
	PriorityWeight    int                  `json:"priority_weight"`
	WeightRule        flow.WeightRule      `json:"weight_rule"`
	Color             null                 `json:"ui_color"`
	TextColor         null                 `json:"ui_fgcolor"`
	TemplateFields    null                 `json:"template_fields"`
	Downstream        []string             `json:"downstream_task_ids"`
	Doc               *string              `json:"doc_md"`
	Operator          string               `json:"operator_name"`
	Params            map[string]paramBody `json:"params"`
	Class             map[string]*string   `json:"class_ref"`
	Mapped            bool                 `json:"is_mapped"`
	ExtraLinks        []string             `json:"extra_links"`
}

type deltaBody struct {
	Type         string `json:"__type"`
	Days         int64  `json:"days"`
	Seconds      int64  `json:"seconds"`
	Microseconds int64  `json:"microseconds"`
}

func newDeltaBody(seconds *flow.Seconds) *deltaBody {
	if seconds == nil {
		return nil
	}
	const day = 24 * time.Hour
	d := seconds.Duration().Round(time.Microsecond)
	return &deltaBody{"TimeDelta", int64(d / day), int64(d % day / time.Second), (d % time.Second).Microseconds()}
}

func newTaskBody(task *flow.Node, params map[string]paramBody) taskBody {
	return taskBody{
		ID: task.ID, Title: cmp.Or(task.DisplayName, task.ID), Owner: task.Owner, StartDate: stamp(task.StartDate), EndDate: stamp(task.EndDate),
		TriggerRule: task.TriggerRule, DependsOnPast: task.DependsOnPast, WaitForDownstream: task.WaitForDownstream,
		Retries: task.Retries, Queue: task.Queue, Pool: task.Pool, PoolSlots: task.PoolSlots,
		ExecutionTimeout: newDeltaBody(task.ExecutionTimeout), RetryDelay: newDeltaBody(&task.RetryDelay), RetryBackoff: task.RetryBackoff > 0,
		PriorityWeight: task.PriorityWeight, WeightRule: task.WeightRule, Downstream: orEmpty(task.Downstream), Doc: orNull(task.Doc),
		Operator: task.Operator, Params: params, Class: map[string]*string{"module_path": nil, "class_name": &task.Operator}, ExtraLinks: orEmpty(slices.Collect(maps.Keys(task.ExtraLinks()))),
		Mapped: task.Expansion != nil,
	}
}

var taskOrders = orders[taskBody]{
	"task_id":           by(func(t taskBody) string { return t.ID }),
	"task_display_name": by(func(t taskBody) string { return t.Title }),
	"owner":             by(func(t taskBody) string { return t.Owner }),
	"start_date":        by(func(t taskBody) string { return valueOr(t.StartDate, "") }),
	"queue":             by(func(t taskBody) string { return t.Queue }),
	"pool":              by(func(t taskBody) string { return t.Pool }),
	"retries":           by(func(t taskBody) int { return t.Retries }),
	"priority_weight":   by(func(t taskBody) int { return t.PriorityWeight }),
}

// listTasks has no pages, as in Airflow.
func (a *API) listTasks(c *call) (any, error) {
	order := c.page().OrderBy
	_, version, err := a.liveVersion(c)
	err = cmp.Or(c.fault, err)
	if err != nil {
		return nil, err
	}
	params := paramBodies(version)
	tasks := convert(version.DAG.Tasks, func(task *flow.Task) taskBody { return newTaskBody(version.Graph.Node(task.ID), params) })
	tasks, err = taskOrders.page(tasks, paging.Page{Limit: len(tasks), OrderBy: order})
	return collection("tasks", tasks, len(tasks)), err
}

func (a *API) getTask(c *call) (any, error) {
	dag, version, err := a.liveVersion(c)
	if err != nil {
		return nil, err
	}
	node := version.Graph.Node(c.r.PathValue("task"))
	if node == nil {
		return nil, flow.NotFoundf("DAG %q has no task %q", dag.Name, c.r.PathValue("task"))
	}
	return newTaskBody(node, paramBodies(version)), nil
}
