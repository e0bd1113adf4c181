package ui

import (
	"net/http"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/roles"
	"github.com/medusa-scheduler/medusa/internal/service"
	"github.com/medusa-scheduler/medusa/web/auth"
)

// access is what a page asks of its visitor. The store keeps the page to the DAGs in which they have the role.
type access struct {
	role roles.Role
	// sitewide is for what belongs to no team, so that a role which is limited to one does not count.
	sitewide bool
}

var (
	viewer       = access{role: roles.Viewer}
	operator     = access{role: roles.Operator}
	siteOperator = access{roles.Operator, true}
	siteAdmin    = access{roles.Admin, true}
)

type route struct {
	pattern string
	handler http.HandlerFunc
}

// routes holds every address. One that is not a page needs no login, and shows no data.
func (u *UI) routes() []route {
	return []route{
		{"GET /static/{edition}/{file...}", serveStatic},
		{"GET /login", u.showLogin},
		{"POST /login", u.logIn},
		{"POST /logout", u.logOut},
		{"GET /auth/oidc/login", u.toProvider},
		{"GET " + auth.CallbackPath, u.fromProvider},
		{"GET /dags/{dag}/runs/{run}", u.fromAirflow},
		{"GET /dags/{dag}/runs/{run}/tasks/{task}", u.fromAirflow},
		{"GET /dags/{dag}/runs/{run}/tasks/{task}/mapped/{index}", u.fromAirflow},

		{"GET /{$}", u.page(viewer, u.home)},
		{"GET /search", u.page(viewer, u.search)},
		{"GET /dags", u.page(viewer, u.dagList)},
		{"GET /dags/{dag}", u.page(viewer, u.dagTab("grid", u.gridTab))},
		{"GET /dags/{dag}/hours", u.page(viewer, u.dagTab("hours", u.hoursTab))},
		{"GET /dags/{dag}/graph", u.page(viewer, u.dagTab("graph", u.graphTab))},
		{"GET /dags/{dag}/gantt", u.page(viewer, u.dagTab("gantt", u.ganttTab))},
		{"GET /dags/{dag}/code", u.page(viewer, u.dagTab("code", u.codeTab))},
		{"GET /dags/{dag}/docs", u.page(viewer, u.dagTab("docs", docsTab))},
		{"GET /dags/{dag}/trigger", u.page(operator, u.dagTab("trigger", triggerTab))},
		{"GET /dags/{dag}/backfill", u.page(operator, u.dagTab("backfill", backfillTab))},
		{"GET /instances", u.page(viewer, u.instances)},
		{"GET /tonight", u.page(viewer, u.tonight)},
		{"GET /backfills", u.page(viewer, u.backfills)},
		{"GET /backfills/{id}", u.page(viewer, u.backfill)},
		{"GET /assets", u.page(viewer, u.assets)},
		{"GET /health", u.page(viewer, u.health)},
		{"GET /deploys", u.page(viewer, u.deploys)},
		{"GET /deploys/{id}", u.page(viewer, u.deploy)},
		{"GET /audit", u.page(viewer, u.audit)},
		{"GET /pools", u.page(viewer, u.pools)},
		{"GET /variables", u.page(siteOperator, u.variables)},
		{"GET /connections", u.page(siteOperator, u.connections)},
		{"GET /users", u.page(siteAdmin, u.users)},
		{"GET /account", u.page(viewer, u.account)},
		{"/", u.page(viewer, noPage)},
	}
}

// Register adds the pages, and takes every path that nothing else has.
func (u *UI) Register(mux service.Mux) {
	for _, route := range u.routes() {
		mux.Handle(route.pattern, route.handler)
	}
}

// Patterns lists what Register adds.
func Patterns() (patterns []string) {
	for _, route := range new(UI).routes() {
		patterns = append(patterns, route.pattern)
	}
	return patterns
}

func noPage(r *http.Request) (*view, error) {
	return nil, flow.NotFoundf("there is no page %s", r.URL.Path)
}

// fromAirflow follows the addresses of Airflow's UI, which ti.log_url gives.
func (u *UI) fromAirflow(w http.ResponseWriter, r *http.Request) {
	panel := query("run", r.PathValue("run"), "task", r.PathValue("task"), "map_index", r.PathValue("index"))
	http.Redirect(w, r, u.dagURL(r.PathValue("dag"))+panel, http.StatusFound)
}
