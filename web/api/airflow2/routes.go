// Package airflow2 serves a part of Airflow 2's API. It turns each request into Airflow 3's, hands it to the subject
// that serves Airflow 3's route, and turns the answer into Airflow 2's fields.
package airflow2

import (
	"encoding/json"
	"net/http"
	"strconv"

	"github.com/medusa-scheduler/medusa/internal/rest"
	"github.com/medusa-scheduler/medusa/web/api/changes"
	"github.com/medusa-scheduler/medusa/web/api/cluster"
	"github.com/medusa-scheduler/medusa/web/api/dags"
	"github.com/medusa-scheduler/medusa/web/api/deploys"
	"github.com/medusa-scheduler/medusa/web/api/instances"
	"github.com/medusa-scheduler/medusa/web/api/logs"
	"github.com/medusa-scheduler/medusa/web/api/route"
	"github.com/medusa-scheduler/medusa/web/api/runs"
	"github.com/medusa-scheduler/medusa/web/api/settings"
	"github.com/medusa-scheduler/medusa/web/api/xcoms"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

// Root is where Airflow 2's routes are.
const Root = "/api/v1"

// Handler has the subjects that do the work.
type Handler struct {
	DAGs      *dags.Handler
	Runs      *runs.Handler
	Instances *instances.Handler
	Changes   *changes.Handler
	XComs     *xcoms.Handler
	Logs      *logs.Handler
	Pools     *settings.Pools
	Variables *settings.Variables
	Cluster   *cluster.Handler
	Deploys   *deploys.Handler
}

// Routes lists Airflow 2's routes.
func (h *Handler) Routes() []route.Route {
	const (
		dag      = Root + rest.DAGPath
		run      = Root + rest.RunPath
		instance = Root + rest.InstancePath
		variable = Root + "/variables/{name...}"
		pages    = "limit offset order_by "
		dates    = "execution_date_gte execution_date_lte start_date_gte start_date_lte end_date_gte end_date_lte updated_at_gte updated_at_lte "
	)
	return []route.Route{
		route.Untyped("GET "+Root+"/health", route.Anybody, h.Cluster.Health),
		route.Untyped("GET "+Root+"/version", route.Anybody, cluster.Version),
		translate("GET "+Root+"/dags", route.Viewer, pages+"tags only_active paused dag_id_pattern", h.listDAGs),
		translate("GET "+dag, route.Viewer, "", h.getDAG),
		translate("PATCH "+dag, route.Operator, "update_mask", h.patchDAG),
		translate("GET "+dag+"/tasks", route.Viewer, "order_by", h.DAGs.ListTasks),
		translate("POST "+dag+"/clearTaskInstances", route.Operator, "", h.clearInstances, dropSubDAGs).AuditedAs("clear"),
		translate("GET "+dag+"/dagRuns", route.Viewer, pages+dates+"state", h.listRuns),
		translate("POST "+dag+"/dagRuns", route.Operator, "", h.triggerRun, settleLogicalDate).AuditedAs("trigger"),
		translate("GET "+run, route.Viewer, "", h.getRun),
		translate("PATCH "+run, route.Operator, "", h.patchRun).AuditedAs("change_run"),
		translate("POST "+run+"/clear", route.Operator, "", h.clearRun),
		translate("GET "+run+"/taskInstances", route.Viewer, pages+dates+"duration_gte duration_lte state pool queue", h.listInstances),
		translate("GET "+instance, route.Viewer, "", h.getInstance),
		route.Untyped("GET "+instance+"/logs/{try_number}", route.Viewer, h.getLog),
		translate("GET "+instance+"/xcomEntries/{key...}", route.Viewer, "map_index deserialize stringify", h.getXCom),
		translate("GET "+Root+"/importErrors", route.Viewer, pages, h.Deploys.ListImportErrors),
		translate("GET "+Root+"/pools", route.Viewer, pages, h.Pools.List),
		translate("GET "+Root+"/variables", route.SiteOperator, pages, h.Variables.List),
		translate("POST "+Root+"/variables", route.SiteOperator, "", h.setVariable),
		translate("GET "+variable, route.SiteOperator, "", h.Variables.Get),
		translate("PATCH "+variable, route.SiteOperator, "update_mask", h.patchVariable),
		withoutContent(translate("DELETE "+variable, route.SiteOperator, "", h.Variables.Delete)),
		route.Untyped(Root+"/", route.Viewer, route.NotImplemented),
	}
}

func withoutContent(served route.Route) route.Route {
	served.Status = http.StatusNoContent
	return served
}

// setVariable overwrites a Variable that exists.
func (h *Handler) setVariable(c *route.Call) (rest.Variable, error) {
	c.Overwrite = true
	return h.Variables.Create(c, route.BodyOf[rest.VariableFields](c))
}

func (h *Handler) patchVariable(c *route.Call) (rest.Variable, error) {
	return h.Variables.Patch(c, route.BodyOf[rest.VariableFields](c))
}

// getLog gives the log as text, unless the client asks for JSON.
func (h *Handler) getLog(c *route.Call) (rest.Stream, error) {
	c.Query = translateQuery(c, "full_content map_index token")
	c.Query.Set("try_number", strconv.FormatInt(c.PathID("try_number"), 10))
	if c.Accepts("application/json") {
		return h.Logs.GetAsString(c)
	}
	return h.Logs.GetRaw(c)
}

// problem is the body of an error.
type problem struct {
	Type   string `json:"type"`
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
}

// WriteError answers with a problem document.
func WriteError(w http.ResponseWriter, refusal *edge.Error) {
	code := refusal.Status
	if code == http.StatusUnprocessableEntity {
		code = http.StatusBadRequest // Airflow 2 has 400 for a bad field.
	}
	if code == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Basic realm="Medusa"`)
	}
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(code)
	body := problem{Type: "about:blank", Title: http.StatusText(code), Status: code, Detail: refusal.Error()}
	_ = json.NewEncoder(w).Encode(body) // A write fails only if the client has gone.
}
