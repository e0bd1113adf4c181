package ui

import (
	"net/http"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/service"
	"github.com/medusa-scheduler/medusa/web/auth"
)

// access is what a page asks of its visitor. The store keeps the page to the DAGs in which they have the role.
type access struct {
	role flow.Role
	// sitewide is for what belongs to no team, so that a role which is limited to one does not count.
	sitewide bool
}

var viewer = access{role: flow.Viewer}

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
		{"GET /dags/{dag}/runs/{run}", openPanel},
		{"GET /dags/{dag}/runs/{run}/tasks/{task}", openPanel},
		{"GET /dags/{dag}/runs/{run}/tasks/{task}/mapped/{index}", openPanel},

		{"GET /{$}", u.page(viewer, u.dagList)},
		{"GET /dags/{dag}", u.page(viewer, u.dagPage)},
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
