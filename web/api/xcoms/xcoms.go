// Package xcoms serves the values that tasks have pushed.
package xcoms

import (
	"cmp"
	"context"
	"encoding/json"
	"strconv"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/rest"
	"github.com/medusa-scheduler/medusa/internal/store/paging"
	"github.com/medusa-scheduler/medusa/internal/store/rundb"
	"github.com/medusa-scheduler/medusa/internal/store/versiondb"
	"github.com/medusa-scheduler/medusa/internal/store/xcomdb"
	"github.com/medusa-scheduler/medusa/web/api/lookup"
	"github.com/medusa-scheduler/medusa/web/api/route"
	"github.com/medusa-scheduler/medusa/web/api/wire"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
	"github.com/medusa-scheduler/medusa/web/internal/masking"
)

// Handler serves the routes of XComs.
type Handler struct {
	Versions *versiondb.Store
	XComs    *xcomdb.Store
	Find     *lookup.Finder
}

// Routes lists the routes of XComs.
func (h *Handler) Routes() []route.Route {
	return []route.Route{
		route.New(rest.ListXComs, route.Viewer, h.list),
		route.New(rest.GetXCom, route.Viewer, h.Get),
		route.WithBody(rest.CreateXCom, route.Operator, h.create).AuditedAs("create_xcom"),
		route.WithBody(rest.PatchXCom, route.Operator, h.patch).AuditedAs("change_xcom"),
	}
}

func (h *Handler) entries(ctx context.Context, filter xcomdb.Filter, page paging.Page) (rest.XComList, error) {
	found, total, err := h.XComs.List(ctx, filter, page)
	if err != nil {
		return rest.XComList{}, err
	}
	entries := make([]rest.XComEntry, len(found))
	for i, xcom := range found {
		version, err := h.Versions.Get(ctx, xcom.VersionID)
		if err != nil {
			return rest.XComList{}, err
		}
		entries[i] = rest.XComEntry{
			Key: xcom.Name, PushedAt: wire.Time(xcom.PushedAt), DAGID: xcom.DAGName, DAGTitle: xcom.DAGTitle,
			RunID: xcom.RunName, LogicalDate: wire.TimeOrNull(xcom.LogicalDate), RunAfter: wire.Time(xcom.RunAfter),
			TaskID: xcom.TaskID, TaskTitle: xcom.TaskID, MapIndex: xcom.MapIndex,
		}
		if task := version.Graph.Node(xcom.TaskID); task != nil {
			entries[i].TaskTitle = cmp.Or(task.DisplayName, task.ID)
		}
	}
	return rest.XComList{Entries: entries, Total: total}, nil
}

func (h *Handler) list(c *route.Call) (rest.XComList, error) {
	ofRuns, err := h.Find.RunFilter(c)
	ofRuns.NamePattern = c.Pattern("run_id_pattern")
	ofRuns.LogicalDate = c.Span("logical_date")
	ofRuns.RunAfter = c.Span("run_after")
	filter := xcomdb.Filter{
		Runs:            ofRuns,
		TaskID:          c.PathUnlessEvery("task"),
		Key:             c.Text("xcom_key"),
		TaskPattern:     c.Pattern("task_id_pattern"),
		KeyPattern:      c.Pattern("xcom_key_pattern"),
		DAGTitlePattern: c.Pattern("dag_display_name_pattern"),
		MapIndexes:      append(c.Numbers("map_index", flow.Unmapped), c.Numbers("map_index_filter", flow.Unmapped)...),
	}
	page := c.Page()
	page.OrderBy = nil // Airflow's list has one order.
	if err := c.FaultOr(err); err != nil {
		return rest.XComList{}, err
	}
	return h.entries(c.Ctx, filter, page)
}

// Get gives the XCom that the path names.
func (h *Handler) Get(c *route.Call) (rest.XCom, error) {
	key := c.Path("key")
	stringify := c.Flag("stringify", false)
	c.Flag("deserialize", false) // This is only checked, since a value is plain JSON either way.
	instance, err := h.Find.Instance(c)
	if err != nil {
		return rest.XCom{}, err
	}
	indexes := []int{instance.MapIndex}
	ofRun := rundb.Filter{DAGID: instance.Run.DAGID, Name: instance.Run.Name}
	found, err := h.entries(c.Ctx, xcomdb.Filter{Runs: ofRun, TaskID: instance.TaskID, Key: key, MapIndexes: indexes}, paging.Page{Limit: 1})
	if err != nil {
		return rest.XCom{}, err
	}
	values, err := h.XComs.Pull(c.Ctx, instance.RunID, flow.XComQuery{TaskIDs: []string{instance.TaskID}, MapIndexes: indexes, Key: key})
	if err != nil {
		return rest.XCom{}, err
	}
	if key == "" || len(found.Entries) == 0 || len(values) == 0 {
		return rest.XCom{}, flow.NotFoundf("task %q has no XCom %q in run %q", instance.TaskID, key, instance.Run.Name)
	}
	value := masking.Of(c.Ctx).XCom(values[0])
	if stringify {
		value, _ = json.Marshal(wire.Text(value)) // A string always marshals.
	}
	return rest.XCom{XComEntry: found.Entries[0], Value: value}, nil
}

func (h *Handler) create(c *route.Call, body route.Body[rest.NewXCom]) (rest.XCom, error) {
	request, err := body.Read()
	if err != nil {
		return rest.XCom{}, err
	}
	if request.Key == "" {
		return rest.XCom{}, route.Missing("key")
	}
	c.SetPath("key", request.Key)
	return h.put(c, request.XComPatch, false)
}

func (h *Handler) patch(c *route.Call, body route.Body[rest.XComPatch]) (rest.XCom, error) {
	request, err := body.Read()
	if err != nil {
		return rest.XCom{}, err
	}
	return h.put(c, request, true)
}

func (h *Handler) put(c *route.Call, request rest.XComPatch, mustExist bool) (rest.XCom, error) {
	mapIndex := wire.ValueOr(request.MapIndex, flow.Unmapped)
	if request.Value == nil {
		return rest.XCom{}, route.Missing("value")
	}
	if mapIndex < flow.Unmapped {
		return rest.XCom{}, edge.BadField("body", "map_index", "must be -1 or more")
	}
	c.SetPath("map_index", strconv.Itoa(mapIndex))
	instance, err := h.Find.Instance(c)
	if err != nil {
		return rest.XCom{}, err
	}
	push := flow.Push{Key: c.Path("key"), Value: request.Value, Length: flow.JSONLength(request.Value)}
	if err := h.XComs.Set(c.Ctx, instance, push, mustExist); err != nil {
		return rest.XCom{}, err
	}
	return h.Get(c)
}
