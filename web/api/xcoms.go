package api

import (
	"cmp"
	"encoding/json"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/python"
	"github.com/medusa-scheduler/medusa/internal/store"
)

type xcomBody struct {
	Key         string  `json:"key"`
	PushedAt    *string `json:"timestamp"`
	DAGID       string  `json:"dag_id"`
	DAGTitle    string  `json:"dag_display_name"`
	RunName     string  `json:"run_id"`
	LogicalDate *string `json:"logical_date"`
	RunAfter    *string `json:"run_after"`
	TaskID      string  `json:"task_id"`
	TaskTitle   string  `json:"task_display_name"`
	MapIndex    int     `json:"map_index"`
}

func (a *API) xcoms(c *call, filter store.XComFilter, page store.Page) ([]xcomBody, int, error) {
	found, total, err := a.Store.ListXComs(c.ctx, filter, page)
	if err != nil {
		return nil, 0, err
	}
	bodies := make([]xcomBody, len(found))
	for i, x := range found {
		bodies[i] = xcomBody{x.Name, stamp(&x.PushedAt), x.DAGName, x.DAGTitle, x.RunName, stamp(x.LogicalDate), stamp(&x.RunAfter), x.TaskID, x.TaskID, x.MapIndex}
		version, err := a.Store.Version(c.ctx, x.VersionID)
		if err != nil {
			return nil, 0, err
		}
		if task := version.Graph.Node(x.TaskID); task != nil {
			bodies[i].TaskTitle = cmp.Or(task.DisplayName, task.ID)
		}
	}
	return bodies, total, nil
}

func (a *API) listXComs(c *call) (any, error) {
	runs, err := a.runsOfPath(c)
	runs.NamePattern, runs.LogicalDate, runs.RunAfter = c.pattern("run_id_pattern"), c.span("logical_date"), c.span("run_after")
	filter := store.XComFilter{
		Runs: runs, TaskID: unlessEvery(c.r.PathValue("task")), Key: c.text("xcom_key"),
		TaskPattern: c.pattern("task_id_pattern"), KeyPattern: c.pattern("xcom_key_pattern"), DAGTitlePattern: c.pattern("dag_display_name_pattern"),
		MapIndexes: append(c.numbers("map_index", flow.Unmapped), c.numbers("map_index_filter", flow.Unmapped)...),
	}
	page := c.page()
	page.OrderBy = nil // Airflow's list has one order
	if err = cmp.Or(c.fault, err); err != nil {
		return nil, err
	}
	bodies, total, err := a.xcoms(c, filter, page)
	return collection("xcom_entries", bodies, total), err
}

func (a *API) getXCom(c *call) (any, error) {
	key, stringify := c.r.PathValue("key"), valueOr(c.flag("stringify"), false)
	instance, err := a.instance(c)
	if err != nil {
		return nil, err
	}
	runs := store.RunFilter{DAGID: instance.Run.DAGID, Name: instance.Run.Name}
	bodies, _, err := a.xcoms(c, store.XComFilter{Runs: runs, TaskID: instance.TaskID, Key: key, MapIndexes: []int{instance.MapIndex}}, store.Page{Limit: 1})
	if err != nil {
		return nil, err
	}
	values, err := a.Store.XComs(c.ctx, instance.RunID, flow.XComQuery{TaskIDs: []string{instance.TaskID}, MapIndexes: []int{instance.MapIndex}, Key: key})
	if err != nil {
		return nil, err
	}
	if key == "" || len(bodies) == 0 || len(values) == 0 {
		return nil, flow.NotFoundf("task %q has no XCom %q in run %q", instance.TaskID, key, instance.Run.Name)
	}
	plain := python.PlainXCom(values[0].Value)
	var value any = plain
	if stringify {
		value = asText(plain)
	}
	return struct {
		xcomBody
		Value any `json:"value"`
	}{bodies[0], value}, nil
}

// asText gives a JSON string's content, and any other value's JSON.
func asText(value json.RawMessage) string {
	var text *string
	if json.Unmarshal(value, &text) != nil || text == nil {
		return string(value)
	}
	return *text
}
