package api

import (
	"net/http"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/rules/edits"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

func (a *API) routes() []route {
	const (
		dag      = "/dags/{dag}"
		run      = dag + "/dagRuns/{run}"
		instance = run + "/taskInstances/{task}"
	)
	return slices.Concat(a.mappedRoutes("/api/v2"+instance), a.assetRoutes(), a.airflow2Routes(), []route{
		{"POST /auth/token", anybody, a.createToken},
		{"GET /api/v2/monitor/health", anybody, a.health},
		{"GET /api/v2/version", anybody, getVersion},

		{"GET /api/v2/dags", viewer, a.listDAGs},
		{"PATCH /api/v2/dags", operator, a.patchDAGs},
		{"GET /api/v2/dagTags", viewer, a.listTags},
		{"GET /api/v2/dagStats", viewer, a.listStats},
		{"GET /api/v2/dagWarnings", viewer, a.listWarnings},
		{"GET /api/v2/dagSources/{dag}", viewer, a.getSource},
		{"GET /api/v2" + dag, viewer, a.getDAG},
		{"PATCH /api/v2" + dag, operator, a.patchDAG},
		{"DELETE /api/v2" + dag, admin, a.deleteDAG},
		{"POST /api/v2" + dag + "/favorite", viewer, a.setFavorite(true)},
		{"POST /api/v2" + dag + "/unfavorite", viewer, a.setFavorite(false)},
		{"GET /api/v2" + dag + "/dagVersions", viewer, a.listVersions},
		{"GET /api/v2" + dag + "/dagVersions/{version_number}", viewer, a.getDAGVersion},
		{"GET /api/v2" + dag + "/details", viewer, a.getDAGDetails},
		{"GET /api/v2" + dag + "/tasks", viewer, a.listTasks},
		{"GET /api/v2" + dag + "/tasks/{task}", viewer, a.getTask},
		{"POST /api/v2" + dag + "/clearTaskInstances", operator, a.clearInstances},
		{"GET /api/v2/importErrors", viewer, a.listImportErrors},
		{"GET /api/v2/importErrors/{id}", viewer, a.getImportError},
		{"GET /api/v2/eventLogs", viewer, a.listEventLogs},
		{"GET /api/v2/eventLogs/{event_log_id}", viewer, a.getEventLog},
		{"GET /api/v2/jobs", viewer, a.listJobs},

		{"GET /api/v2" + dag + "/dagRuns", viewer, a.listRuns},
		{"POST /api/v2" + dag + "/dagRuns/list", viewer, batch(runBatch, a.listRuns)},
		{"POST /api/v2" + dag + "/dagRuns", operator, a.triggerRun},
		{"GET /api/v2" + run, viewer, a.getRun},
		{"PATCH /api/v2" + run, operator, a.patchRun},
		{"DELETE /api/v2" + run, operator, a.deleteRun},
		{"GET /api/v2" + run + "/wait", viewer, a.waitForRun},
		{"GET /api/v2" + run + "/upstreamAssetEvents", viewer, a.listUpstreamEvents},
		{"POST /api/v2" + run + "/clear", operator, a.clearRun},

		{"GET /api/v2" + run + "/taskInstances", viewer, a.listInstances},
		{"POST /api/v2" + run + "/taskInstances/list", viewer, batch(instanceBatch, a.listInstances)},
		{"PATCH /api/v2" + run + "/taskInstances", operator, a.bulk(a.bulkInstances())},
		{"GET /api/v2" + instance, viewer, a.getInstance},
		{"PATCH /api/v2" + instance, operator, a.markInstance(false)},
		{"PATCH /api/v2" + instance + "/dry_run", operator, a.markInstance(true)},
		{"GET /api/v2" + instance + "/dependencies", viewer, a.getDependencies},
		{"GET /api/v2" + instance + "/links", viewer, a.getLinks},
		{"GET /api/v2" + instance + "/tries", viewer, a.listTries},
		{"GET /api/v2" + instance + "/tries/{try_number}", viewer, a.getTry},
		{"GET /api/v2" + instance + "/logs/{try_number}", viewer, a.getLogEvents},
		{"GET /api/v2" + instance + "/xcomEntries", viewer, a.listXComs},
		{"GET /api/v2" + instance + "/xcomEntries/{key...}", viewer, a.getXCom},
		{"POST /api/v2" + instance + "/xcomEntries", operator, a.createXCom},
		{"PATCH /api/v2" + instance + "/xcomEntries/{key...}", operator, a.patchXCom},

		{"GET /api/v2/backfills", viewer, a.listAirflowBackfills},
		{"POST /api/v2/backfills", operator, a.createAirflowBackfill},
		{"POST /api/v2/backfills/dry_run", operator, a.tryAirflowBackfill},
		{"GET /api/v2/backfills/{id}", viewer, a.getAirflowBackfill},
		{"PUT /api/v2/backfills/{id}/pause", operator, a.changeAirflowBackfill(edits.PauseBackfill)},
		{"PUT /api/v2/backfills/{id}/unpause", operator, a.changeAirflowBackfill(edits.UnpauseBackfill)},
		{"PUT /api/v2/backfills/{id}/cancel", operator, a.changeAirflowBackfill(edits.CancelBackfill)},

		{"GET /api/v2/pools", viewer, a.listPools},
		{"POST /api/v2/pools", siteOperator, a.createPool},
		{"PATCH /api/v2/pools", siteOperator, a.bulk(a.bulkPools())},
		{"GET /api/v2/pools/{name...}", viewer, a.getPool},
		{"PATCH /api/v2/pools/{name...}", siteOperator, a.patchPool},
		{"DELETE /api/v2/pools/{name...}", siteOperator, a.deletePool},
		{"GET /api/v2/variables", siteOperator, a.listVariables},
		{"POST /api/v2/variables", siteOperator, a.createVariable},
		{"PATCH /api/v2/variables", siteOperator, a.bulk(a.bulkVariables())},
		{"GET /api/v2/variables/{name...}", siteOperator, a.getVariable},
		{"PATCH /api/v2/variables/{name...}", siteOperator, a.patchVariable},
		{"DELETE /api/v2/variables/{name...}", siteOperator, a.deleteVariable},
		{"GET /api/v2/connections", siteOperator, a.listConnections},
		{"POST /api/v2/connections", siteAdmin, a.createConnection},
		{"PATCH /api/v2/connections", siteAdmin, a.bulk(a.bulkConnections())},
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
		{"GET /api/medusa/v1/openapi.json", anybody, describeAPI},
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

		{"/api/v2/", viewer, notImplemented},
		{"/api/", anybody, unknownRoute},
		{"/auth/", anybody, unknownRoute},
	})
}

func (a *API) assetRoutes() []route {
	const assets, ofDAG = "/api/v2/assets", "/api/v2/dags/{dag}/assets"
	return []route{
		{"GET " + assets, viewer, a.listAssets},
		{"GET " + assets + "/{asset_id}", viewer, a.getAsset},
		{"POST " + assets + "/{asset_id}/materialize", operator, a.materialize},
		{"GET " + assets + "/aliases", viewer, a.listAliases},
		{"GET " + assets + "/aliases/{asset_alias_id}", viewer, a.getAlias},
		{"GET " + assets + "/events", viewer, a.listAssetEvents},
		{"POST " + assets + "/events", operator, a.createAssetEvent},
		{"GET " + assets + "/{asset_id}/{part}", viewer, a.listQueuedEvents},
		{"DELETE " + assets + "/{asset_id}/queuedEvents", operator, a.dropQueuedEvents},
		{"GET " + ofDAG + "/queuedEvents", viewer, a.listQueuedEvents},
		{"DELETE " + ofDAG + "/queuedEvents", operator, a.dropQueuedEvents},
		{"GET " + ofDAG + "/{asset_id}/queuedEvents", viewer, a.getQueuedEvent},
		{"DELETE " + ofDAG + "/{asset_id}/queuedEvents", operator, a.dropQueuedEvents},
	}
}

func notImplemented(c *call) (any, error) {
	return nil, edge.Errorf(http.StatusNotImplemented, "Medusa does not have %s %s; docs/api.md lists what it has", c.r.Method, c.r.URL.Path)
}

func unknownRoute(c *call) (any, error) {
	return nil, flow.NotFoundf("there is no %s %s; the API is under /api/v2 and /api/medusa/v1, with POST /auth/token to log in", c.r.Method, c.r.URL.Path)
}
