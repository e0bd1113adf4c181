package api

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store/auditdb"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

const (
	noteHeader     = "Medusa-Note"
	maxDetailBytes = 4000
)

// audit has the store record whatever the call changes, in the transaction that does so.
func (c *call) audit(route route) {
	note, err := url.PathUnescape(c.r.Header.Get(noteHeader))
	if err != nil || len(note) > flow.MaxNoteBytes {
		c.fail(edge.BadField("header", noteHeader, "must be percent-encoded text of %d bytes at most", flow.MaxNoteBytes))
	}
	c.ctx = auditdb.Audited(c.ctx, func() auditdb.Entry {
		body := fieldsOf(parseJSON(strings.TrimPrefix(string(c.body), "\uFEFF")))
		field := func(name string) string { text, _ := body[name].(string); return text }
		entry := auditdb.Entry{
			UserName: c.user, Action: actionOf(route.pattern, body), Request: c.r.Method + " " + c.r.URL.Path,
			DAGName: cmp.Or(unlessEvery(c.r.PathValue("dag")), field("dag_id")), RunName: cmp.Or(c.r.PathValue("run"), field("dag_run_id")),
			TaskID: cmp.Or(c.r.PathValue("task"), field("task_id")), Note: cmp.Or(note, field("note")),
		}
		if !flow.ValidName(entry.DAGName) {
			entry.DAGName = ""
		}
		if targets, has := body["targets"].([]any); has { // its team may not be allowed to know of the others
			body["targets"] = slices.DeleteFunc(targets, func(target any) bool { return fieldsOf(target)["dag_id"] != entry.DAGName })
		}
		entry.Detail = detailOf(body)
		return entry
	})
}

// fieldsOf gives an object's fields in lower case, since decoding takes them in any.
func fieldsOf(object any) map[string]any {
	given, _ := object.(map[string]any)
	fields := map[string]any{}
	for name, value := range given {
		fields[strings.ToLower(name)] = value
	}
	return fields
}

// detailOf keeps of a body what cannot be a secret.
func detailOf(body map[string]any) string {
	delete(body, "note")
	if len(body) == 0 {
		return ""
	}
	maskFields(body)
	hideValues(body)
	text, _ := json.Marshal(body) // it was read from JSON
	if len(text) > maxDetailBytes {
		text, _ = json.Marshal(map[string]string{"start": strings.ToValidUTF8(string(text[:maxDetailBytes]), "")})
	}
	return string(text)
}

// hideValues hides what a Variable, an XCom or a Connection's extra holds, whatever its name is.
func hideValues(value any) {
	switch value := value.(type) {
	case map[string]any:
		for name, field := range value {
			if (strings.EqualFold(name, "value") || strings.EqualFold(name, "extra")) && field != nil {
				value[name] = flow.Hidden
			}
			hideValues(field)
		}
	case []any:
		for _, item := range value {
			hideValues(item)
		}
	}
}

// actions name a change by the last fixed part of its route, with the method where that tells two apart.
var actions = map[string]string{
	"POST dagRuns": "trigger", "PATCH dagRuns": "change_run", "DELETE dagRuns": "delete_run", "DELETE dags": "delete_dag",
	"clearTaskInstances": "clear", "PATCH taskInstances": "change_task", "holds": "hold", "run": "run_ad_hoc", "start": "start_stream", "stop": "stop_stream",
	"backfills": "backfill", "pause": "pause_backfill", "unpause": "unpause_backfill", "cancel": "cancel_backfill", "retry": "retry_backfill",
	"history": "import_history", "cursor": "import_history", "events": "create_asset_event", "DELETE tokens": "revoke_token", "password": "change_password",
	"GET variables": "export_variables", "GET connections": "export_connections", "POST xcomEntries": "create_xcom", "PATCH xcomEntries": "change_xcom",
	"queuedEvents": "drop_asset_events",
}

var verbs = map[string]string{http.MethodPost: "create_", http.MethodPatch: "change_", http.MethodDelete: "delete_"}

func actionOf(pattern string, body map[string]any) string {
	method, path, _ := strings.Cut(pattern, " ")
	subject := ""
	for part := range strings.SplitSeq(path, "/") {
		if !strings.HasPrefix(part, "{") {
			subject = part
		}
	}
	switch paused, given := body["is_paused"].(bool); {
	case given:
		return map[bool]string{true: "pause", false: "unpause"}[paused]
	case method == http.MethodPatch && (body["state"] != nil || body["new_state"] != nil):
		return "mark"
	case strings.HasSuffix(subject, "s"):
		return cmp.Or(actions[method+" "+subject], actions[subject], verbs[method]+strings.TrimSuffix(subject, "s"))
	default:
		return cmp.Or(actions[subject], subject)
	}
}
