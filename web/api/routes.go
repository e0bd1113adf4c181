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

		{"GET /api/v2/dags", reader, a.listDAGs},
		{"GET /api/v2" + dag, reader, a.getDAG},
		{"PATCH /api/v2" + dag, editor, a.patchDAG},
		{"GET /api/v2" + dag + "/details", reader, a.getDAGDetails},
		{"GET /api/v2" + dag + "/tasks", reader, a.listTasks},
		{"GET /api/v2" + dag + "/tasks/{task}", reader, a.getTask},
		{"POST /api/v2" + dag + "/clearTaskInstances", editor, a.clearInstances},
		{"GET /api/v2/importErrors", reader, a.listImportErrors},
		{"GET /api/v2/importErrors/{id}", reader, a.getImportError},

		{"GET /api/v2" + dag + "/dagRuns", reader, a.listRuns},
		{"POST /api/v2" + dag + "/dagRuns", editor, a.triggerRun},
		{"GET /api/v2" + run, reader, a.getRun},
		{"PATCH /api/v2" + run, editor, a.patchRun},
		{"POST /api/v2" + run + "/clear", editor, a.clearRun},

		{"GET /api/v2" + run + "/taskInstances", reader, a.listInstances},
		{"GET /api/v2" + instance, reader, a.getInstance},
		{"PATCH /api/v2" + instance, editor, a.markInstance(false)},
		{"PATCH /api/v2" + instance + "/dry_run", editor, a.markInstance(true)},
		{"GET /api/v2" + instance + "/dependencies", reader, a.getDependencies},
		{"GET /api/v2" + instance + "/tries", reader, a.listTries},
		{"GET /api/v2" + instance + "/tries/{try_number}", reader, a.getTry},
		{"GET /api/v2" + instance + "/logs/{try_number}", reader, a.getLogEvents},
		{"GET /api/v2" + instance + "/xcomEntries", reader, a.listXComs},
		{"GET /api/v2" + instance + "/xcomEntries/{key...}", reader, a.getXCom},

		{"GET /api/v2/pools", reader, a.listPools},
		{"POST /api/v2/pools", editor, a.createPool},
		{"GET /api/v2/pools/{name...}", reader, a.getPool},
		{"PATCH /api/v2/pools/{name...}", editor, a.patchPool},
		{"DELETE /api/v2/pools/{name...}", editor, a.deletePool},
		{"GET /api/v2/variables", reader, a.listVariables},
		{"POST /api/v2/variables", editor, a.createVariable},
		{"GET /api/v2/variables/{name...}", reader, a.getVariable},
		{"PATCH /api/v2/variables/{name...}", editor, a.patchVariable},
		{"DELETE /api/v2/variables/{name...}", editor, a.deleteVariable},
		{"GET /api/v2/connections", reader, a.listConnections},
		{"POST /api/v2/connections", editor, a.createConnection},
		{"GET /api/v2/connections/{name}", reader, a.getConnection},
		{"PATCH /api/v2/connections/{name}", editor, a.patchConnection},
		{"DELETE /api/v2/connections/{name}", editor, a.deleteConnection},

		{"GET /api/medusa/v1" + dag, reader, a.explainDAG},
		{"GET /api/medusa/v1" + run, reader, a.explainRun},
		{"GET /api/medusa/v1" + instance, reader, a.explainInstance},
		{"GET /api/medusa/v1" + instance + "/log", reader, a.getRawLog},
		{"GET /api/medusa/v1" + instance + "/log/window", reader, a.getLogWindow},
		{"GET /api/medusa/v1" + run + "/callbacks/{callback}/log", reader, a.getRawLog},
		{"GET /api/medusa/v1/problems", reader, a.listProblems},
		{"GET /api/medusa/v1/workers", reader, a.listWorkers},
		{"GET /api/medusa/v1/cluster", reader, a.getCluster},
		{"GET /api/medusa/v1/deploys", reader, a.listDeploys},
		{"POST /api/medusa/v1/deploys/rollback", editor, a.rollBack},
		{"POST /api/medusa/v1/deploys/resume", editor, a.resume},
		{"GET /api/medusa/v1" + dag + "/history", reader, a.listHistory},
		{"POST /api/medusa/v1" + dag + "/history", editor, a.importHistory},
		{"POST /api/medusa/v1" + dag + "/history/cursor", editor, a.advanceSchedule},
		{"GET /api/medusa/v1/export/variables", editor, a.exportVariables},
		{"GET /api/medusa/v1/export/connections", editor, a.exportConnections},

		// Without the first two the mux would redirect Airflow's bulk calls to the routes for one item.
		{"PATCH /api/v2/pools", reader, notImplemented},
		{"PATCH /api/v2/variables", reader, notImplemented},
		{"/api/v2/", reader, notImplemented},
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
