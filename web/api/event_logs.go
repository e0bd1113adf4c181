package api

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/store/auditdb"
	"github.com/medusa-scheduler/medusa/internal/store/paging"
)

type eventLogBody struct {
	ID          int64   `json:"event_log_id"`
	When        *string `json:"when"`
	Event       string  `json:"event"`
	Owner       string  `json:"owner"`
	DAGID       *string `json:"dag_id"`
	RunName     *string `json:"run_id"`
	TaskID      *string `json:"task_id"`
	MapIndex    null    `json:"map_index"`
	TryNumber   null    `json:"try_number"`
	LogicalDate null    `json:"logical_date"`
	// Extra is the text of a JSON object.
	Extra string `json:"extra"`
}

func newEventLogBody(entry *auditdb.Entry) eventLogBody {
	extra, _ := json.Marshal(struct { // all of it is text, or was read from JSON
		Request string `json:"request,omitempty"`
		Body    any    `json:"body,omitempty"`
		Note    string `json:"note,omitempty"`
	}{entry.Request, parseJSON(entry.Detail), entry.Note})
	return eventLogBody{
		ID: entry.ID, When: stamp(&entry.CreatedAt), Event: entry.Action, Owner: entry.UserName,
		DAGID: orNull(entry.DAGName), RunName: orNull(entry.RunName), TaskID: orNull(entry.TaskID), Extra: string(extra),
	}
}

func (a *API) listEventLogs(c *call) (any, error) {
	c.lacks("map_index", "try_number")
	filter := auditdb.Filter{
		UserName: c.text("owner"), DAGName: c.text("dag_id"), RunName: c.text("run_id"), TaskID: c.text("task_id"),
		Actions: c.fields("included_events"), NotActions: c.fields("excluded_events"),
		UserPattern: c.pattern("owner_pattern"), DAGPattern: c.pattern("dag_id_pattern"), RunPattern: c.pattern("run_id_pattern"),
		TaskPattern: c.pattern("task_id_pattern"), ActionPattern: c.pattern("event_pattern"),
		Created: paging.Span{After: c.moment("after"), Before: c.moment("before")},
	}
	event, page := c.text("event"), c.page()
	if c.fault != nil || event != "" && len(filter.Actions) > 0 && !slices.Contains(filter.Actions, event) {
		return nothing("event_logs"), c.fault
	} else if event != "" {
		filter.Actions = []string{event}
	}
	entries, total, err := a.Store.Audit.List(c.ctx, filter, page)
	return collection("event_logs", convert(entries, newEventLogBody), total), err
}

func (a *API) getEventLog(c *call) (any, error) {
	id := c.pathID("event_log_id")
	entries, _, err := a.Store.Audit.List(c.ctx, auditdb.Filter{ID: int64(id)}, paging.Page{Limit: 1})
	return only(convert(entries, newEventLogBody), cmp.Or(c.fault, err), "event log", id)
}
