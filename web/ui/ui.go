// Package ui serves the pages that people use.
//
// The server renders every page whole, from its URL alone. The browser keeps a page live by fetching it again
// and changing only what differs, and makes its changes through the REST API.
package ui

import (
	"errors"
	"log/slog"
	"net/http"
	"net/url"

	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/web/auth"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

// UI is the web UI.
type UI struct {
	Store  *store.Store
	Auth   *auth.Authenticator
	Logger *slog.Logger
	// Prefix starts every address that a page gives, such as "/medusa". The mux sees paths without it.
	Prefix string
}

// view is a page before it is rendered.
type view struct {
	template string
	Title    string
	Content  any
	// Live pages refresh themselves.
	Live bool

	User        string
	Theme       string
	NoScheduler bool
}

// openPanel follows the addresses of Airflow's UI, which ti.log_url gives.
func openPanel(w http.ResponseWriter, r *http.Request) {
	panel := query("run", r.PathValue("run"), "task", r.PathValue("task"), "map_index", r.PathValue("index"))
	http.Redirect(w, r, "/dags/"+url.PathEscape(r.PathValue("dag"))+panel, http.StatusFound)
}

// page serves a view to somebody who has logged in.
func (u *UI) page(needs access, build func(*http.Request) (*view, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		user, err := u.Auth.Identify(w, r)
		if errors.Is(err, auth.ErrAnonymous) {
			http.Redirect(w, r, "/login"+query("next", unless(r.URL.RequestURI(), "/")), http.StatusSeeOther)
			return
		}
		if err == nil {
			err = user.Need(needs.role, needs.sitewide)
		}
		var v *view
		if err == nil {
			v, err = u.build(r.WithContext(user.Within(r.Context(), needs.role)), build)
		}
		status := http.StatusOK
		if err != nil {
			refusal := edge.Refusal(u.Logger, r, err)
			status, v = refusal.Status, &view{template: "error", Title: http.StatusText(refusal.Status), Content: refusal.Message}
		}
		if user != nil {
			v.User = user.Name
		}
		u.render(w, r, status, v)
	}
}

func (u *UI) build(r *http.Request, build func(*http.Request) (*view, error)) (*view, error) {
	leader, err := u.Store.Leadership(r.Context())
	if err != nil {
		return nil, err
	}
	v, err := build(r)
	if err != nil {
		return nil, err
	}
	v.Live, v.NoScheduler = true, !leader.Alive()
	return v, nil
}

// query spells pairs of names and values, leaving out those whose value is empty.
func query(pairs ...string) string {
	values := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			values.Set(pairs[i], pairs[i+1])
		}
	}
	if len(values) == 0 {
		return ""
	}
	return "?" + values.Encode()
}

// unless keeps a default out of a URL.
func unless(value, usual string) string {
	if value == usual {
		return ""
	}
	return value
}
