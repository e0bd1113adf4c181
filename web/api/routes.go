package api

import (
	"net/http"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

func (a *API) routes() []route {
	const (
		dag      = "/dags/{dag}"
		run      = dag + "/dagRuns/{run}"
		instance = run + "/taskInstances/{task}"
	)
	return append(a.mappedRoutes("/api/v2"+instance), []route{
		{"POST /auth/token", anybody, a.createToken},
		{"GET /api/v2/monitor/health", anybody, a.health},
		{"GET /api/v2/version", anybody, getVersion},

		{"GET /api/v2/dags", viewer, a.listDAGs},
		{"GET /api/v2" + dag, viewer, a.getDAG},
		{"PATCH /api/v2" + dag, operator, a.patchDAG},
		{"GET /api/v2" + dag + "/details", viewer, a.getDAGDetails},
		{"GET /api/v2" + dag + "/tasks", viewer, a.listTasks},
		{"GET /api/v2" + dag + "/tasks/{task}", viewer, a.getTask},
		{"POST /api/v2" + dag + "/clearTaskInstances", operator, a.clearInstances},
		{"GET /api/v2/importErrors", viewer, a.listImportErrors},
		{"GET /api/v2/importErrors/{id}", viewer, a.getImportError},

		{"GET /api/v2" + dag + "/dagRuns", viewer, a.listRuns},
		{"POST /api/v2" + dag + "/dagRuns", operator, a.triggerRun},
		{"GET /api/v2" + run, viewer, a.getRun},
		{"PATCH /api/v2" + run, operator, a.patchRun},
		{"POST /api/v2" + run + "/clear", operator, a.clearRun},

		{"GET /api/v2" + run + "/taskInstances", viewer, a.listInstances},
		{"GET /api/v2" + instance, viewer, a.getInstance},
		{"PATCH /api/v2" + instance, operator, a.markInstance(false)},
		{"PATCH /api/v2" + instance + "/dry_run", operator, a.markInstance(true)},
		{"GET /api/v2" + instance + "/dependencies", viewer, a.getDependencies},
		{"GET /api/v2" + instance + "/tries", viewer, a.listTries},
		{"GET /api/v2" + instance + "/tries/{try_number}", viewer, a.getTry},
		{"GET /api/v2" + instance + "/logs/{try_number}", viewer, a.getLogEvents},
		{"GET /api/v2" + instance + "/xcomEntries", viewer, a.listXComs},
		{"GET /api/v2" + instance + "/xcomEntries/{key...}", viewer, a.getXCom},

		{"GET /api/v2/pools", viewer, a.listPools},
		{"POST /api/v2/pools", siteOperator, a.createPool},
		{"GET /api/v2/pools/{name...}", viewer, a.getPool},
		{"PATCH /api/v2/pools/{name...}", siteOperator, a.patchPool},
		{"DELETE /api/v2/pools/{name...}", siteOperator, a.deletePool},
		{"GET /api/v2/variables", siteOperator, a.listVariables},
		{"POST /api/v2/variables", siteOperator, a.createVariable},
		{"GET /api/v2/variables/{name...}", siteOperator, a.getVariable},
		{"PATCH /api/v2/variables/{name...}", siteOperator, a.patchVariable},
		{"DELETE /api/v2/variables/{name...}", siteOperator, a.deleteVariable},
		{"GET /api/v2/connections", siteOperator, a.listConnections},
		{"POST /api/v2/connections", siteAdmin, a.createConnection},
		{"GET /api/v2/connections/{name}", siteOperator, a.getConnection},
		{"PATCH /api/v2/connections/{name}", siteAdmin, a.patchConnection},
		{"DELETE /api/v2/connections/{name}", siteAdmin, a.deleteConnection},

		{"GET /api/medusa/v1" + dag, viewer, a.explainDAG},
		{"GET /api/medusa/v1" + run, viewer, a.explainRun},
		{"GET /api/medusa/v1" + instance, viewer, a.explainInstance},
		{"GET /api/medusa/v1" + instance + "/log", viewer, a.getRawLog},
		{"GET /api/medusa/v1" + instance + "/log/window", viewer, a.getLogWindow},
		{"GET /api/medusa/v1" + instance + "/log/search", viewer, a.searchLog},
		{"GET /api/medusa/v1" + run + "/callbacks/{callback}/log", viewer, a.getRawLog},
		{"GET /api/medusa/v1/problems", viewer, a.listProblems},
		{"GET /api/medusa/v1/workers", viewer, a.listWorkers},
		{"GET /api/medusa/v1/cluster", viewer, a.getCluster},
		{"GET /api/medusa/v1/deploys", viewer, a.listDeploys},
		{"POST /api/medusa/v1/deploys/rollback", siteOperator, a.rollBack},
		{"POST /api/medusa/v1/deploys/resume", siteOperator, a.resume},
		{"GET /api/medusa/v1" + dag + "/history", viewer, a.listHistory},
		{"POST /api/medusa/v1" + dag + "/history", admin, a.importHistory},
		{"POST /api/medusa/v1" + dag + "/history/cursor", admin, a.advanceSchedule},
		{"GET /api/medusa/v1/export/variables", siteAdmin, a.exportVariables},
		{"GET /api/medusa/v1/export/connections", siteAdmin, a.exportConnections},

		// Without the first two the mux would redirect Airflow's bulk calls to the routes for one item.
		{"PATCH /api/v2/pools", viewer, notImplemented},
		{"PATCH /api/v2/variables", viewer, notImplemented},
		{"/api/v2/", viewer, notImplemented},
		{"/api/", anybody, unknownRoute},
		{"/auth/", anybody, unknownRoute},
	}...)
}

func notImplemented(c *call) (any, error) {
	return nil, edge.Errorf(http.StatusNotImplemented, "Medusa does not have %s %s; docs/api.md lists what it has", c.r.Method, c.r.URL.Path)
}

func unknownRoute(c *call) (any, error) {
	return nil, flow.NotFoundf("there is no %s %s; the API is under /api/v2 and /api/medusa/v1, with POST /auth/token to log in", c.r.Method, c.r.URL.Path)
}
