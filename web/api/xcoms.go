package api

import (
	"cmp"
	"encoding/json"
	"strconv"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/python"
	"github.com/medusa-scheduler/medusa/internal/store/paging"
	"github.com/medusa-scheduler/medusa/internal/store/rundb"
	"github.com/medusa-scheduler/medusa/internal/store/xcomdb"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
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

type xcomValueBody struct {
	xcomBody
	Value any `json:"value"`
}

func (a *API) xcoms(c *call, filter xcomdb.Filter, page paging.Page) ([]xcomBody, int, error) {
	found, total, err := a.Store.XComs.List(c.ctx, filter, page)
	if err != nil {
		return nil, 0, err
	}
	bodies := make([]xcomBody, len(found))
	for i, x := range found {
		bodies[i] = xcomBody{x.Name, stamp(&x.PushedAt), x.DAGName, x.DAGTitle, x.RunName, stamp(x.LogicalDate), stamp(&x.RunAfter), x.TaskID, x.TaskID, x.MapIndex}
		version, err := a.Store.Versions.Get(c.ctx, x.VersionID)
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
	runs.NamePattern = c.pattern("run_id_pattern")
	runs.LogicalDate = c.span("logical_date")
	runs.RunAfter = c.span("run_after")
	filter := xcomdb.Filter{
		Runs: runs, TaskID: unlessEvery(c.r.PathValue("task")), Key: c.text("xcom_key"),
		TaskPattern: c.pattern("task_id_pattern"), KeyPattern: c.pattern("xcom_key_pattern"), DAGTitlePattern: c.pattern("dag_display_name_pattern"),
		MapIndexes: append(c.numbers("map_index", flow.Unmapped), c.numbers("map_index_filter", flow.Unmapped)...),
	}
	page := c.page()
	page.OrderBy = nil // Airflow's list has one order
	err = cmp.Or(c.fault, err)
	if err != nil {
		return nil, err
	}
	bodies, total, err := a.xcoms(c, filter, page)
	return collection("xcom_entries", bodies, total), err
}

func (a *API) getXCom(c *call) (any, error) {
	key := c.r.PathValue("key")
	stringify := valueOr(c.flag("stringify"), false)
	c.flag("deserialize") // a value is plain JSON either way
	instance, err := a.instance(c)
	if err != nil {
		return nil, err
	}
	runs := rundb.Filter{DAGID: instance.Run.DAGID, Name: instance.Run.Name}
	bodies, _, err := a.xcoms(c, xcomdb.Filter{Runs: runs, TaskID: instance.TaskID, Key: key, MapIndexes: []int{instance.MapIndex}}, paging.Page{Limit: 1})
	if err != nil {
		return nil, err
	}
	values, err := a.Store.XComs.Pull(c.ctx, instance.RunID, flow.XComQuery{TaskIDs: []string{instance.TaskID}, MapIndexes: []int{instance.MapIndex}, Key: key})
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
	return xcomValueBody{bodies[0], value}, nil
}

type xcomFields struct {
	Value    json.RawMessage `json:"value"`
	MapIndex int             `json:"map_index"`
}

func (a *API) createXCom(c *call) (any, error) {
	body := struct {
		Key string `json:"key"`
		xcomFields
	}{xcomFields: xcomFields{MapIndex: flow.Unmapped}}
	if err := c.decode(&body); err != nil || body.Key == "" {
		return nil, cmp.Or(err, missingField("key"))
	}
	c.r.SetPathValue("key", body.Key)
	xcom, err := a.putXCom(c, body.xcomFields, false)
	return created{xcom}, err
}

func (a *API) patchXCom(c *call) (any, error) {
	body := xcomFields{MapIndex: flow.Unmapped}
	if err := c.decode(&body); err != nil {
		return nil, err
	}
	return a.putXCom(c, body, true)
}

func (a *API) putXCom(c *call, fields xcomFields, exists bool) (any, error) {
	if fields.Value == nil {
		return nil, missingField("value")
	} else if fields.MapIndex < flow.Unmapped {
		return nil, edge.BadField("body", "map_index", "must be -1 or more")
	}
	c.r.SetPathValue("map_index", strconv.Itoa(fields.MapIndex))
	instance, err := a.instance(c)
	if err == nil {
		err = a.Store.XComs.Set(c.ctx, instance, flow.Push{Key: c.r.PathValue("key"), Value: fields.Value, Length: flow.JSONLength(fields.Value)}, exists)
	}
	if err != nil {
		return nil, err
	}
	return a.getXCom(c)
}

// asText gives a JSON string's content, and any other value's JSON.
func asText(value json.RawMessage) string {
	var text *string
	if json.Unmarshal(value, &text) != nil || text == nil {
		return string(value)
	}
	return *text
}
