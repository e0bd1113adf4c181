package audit

import (
	"encoding/json"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/jsontext"
	"github.com/medusa-scheduler/medusa/internal/rest"
	"github.com/medusa-scheduler/medusa/internal/store/auditdb"
	"github.com/medusa-scheduler/medusa/internal/store/paging"
	"github.com/medusa-scheduler/medusa/web/api/route"
	"github.com/medusa-scheduler/medusa/web/api/wire"
	"github.com/medusa-scheduler/medusa/web/internal/masking"
)

// Handler serves the audit.
type Handler struct {
	Audit *auditdb.Store
}

// Routes lists the routes of the audit.
func (h *Handler) Routes() []route.Route {
	return []route.Route{
		route.New(rest.ListAudit, route.Viewer, h.list),
		route.New(rest.GetAuditEntry, route.Viewer, h.get),
	}
}

func (h *Handler) list(c *route.Call) (rest.AuditList, error) {
	c.Unsupported("map_index", "try_number")
	filter := auditdb.Filter{
		UserName:      c.Text("owner"),
		DAGName:       c.Text("dag_id"),
		RunName:       c.Text("run_id"),
		TaskID:        c.Text("task_id"),
		Actions:       c.Names("included_events"),
		NotActions:    c.Names("excluded_events"),
		UserPattern:   c.Pattern("owner_pattern"),
		DAGPattern:    c.Pattern("dag_id_pattern"),
		RunPattern:    c.Pattern("run_id_pattern"),
		TaskPattern:   c.Pattern("task_id_pattern"),
		ActionPattern: c.Pattern("event_pattern"),
		Created:       paging.Span{After: c.Time("after"), Before: c.Time("before")},
	}
	event := c.Text("event")
	page := c.Page()
	if err := c.Fault(); err != nil {
		return rest.AuditList{}, err
	}
	if event != "" {
		if len(filter.Actions) > 0 && !slices.Contains(filter.Actions, event) {
			return rest.AuditList{Entries: []rest.AuditEntry{}}, nil
		}
		filter.Actions = []string{event}
	}
	entries, total, err := h.Audit.List(c.Ctx, filter, page)
	masking.Of(c.Ctx).Entries(entries)
	return rest.AuditList{Entries: wire.List(entries, entryBody), Total: total}, err
}

func (h *Handler) get(c *route.Call) (rest.AuditEntry, error) {
	id := c.PathID("event_log_id")
	entries, _, err := h.Audit.List(c.Ctx, auditdb.Filter{ID: id}, paging.Page{Limit: 1})
	if err := c.FaultOr(err); err != nil {
		return rest.AuditEntry{}, err
	}
	if len(entries) == 0 {
		return rest.AuditEntry{}, flow.NotFoundf("there is no event log %d", id)
	}
	masking.Of(c.Ctx).Entries(entries)
	return entryBody(&entries[0]), nil
}

// entryExtra is what Airflow's fields have no place for.
type entryExtra struct {
	Request string `json:"request,omitempty"`
	Body    any    `json:"body,omitempty"`
	Note    string `json:"note,omitempty"`
}

func entryBody(entry *auditdb.Entry) rest.AuditEntry {
	extra := entryExtra{Request: entry.Request, Body: jsontext.Parse(entry.Detail), Note: entry.Note}
	extraText, _ := json.Marshal(extra) // Each field is text, or was read from JSON.
	return rest.AuditEntry{
		ID: entry.ID, When: wire.Time(entry.CreatedAt), Event: entry.Action, Owner: entry.UserName,
		DAGID: wire.OrNull(entry.DAGName), RunID: wire.OrNull(entry.RunName), TaskID: wire.OrNull(entry.TaskID),
		Extra: string(extraText),
	}
}
