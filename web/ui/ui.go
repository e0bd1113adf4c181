// Package ui serves the pages that people use.
//
// The server renders every page whole, from its URL alone. The browser keeps a page live by fetching it again when
// it hears of a change, and changing only what differs. It makes its own changes through the REST API.
package ui

import (
	"context"
	"errors"
	"html/template"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/medusa-scheduler/medusa/internal/oncall"
	"github.com/medusa-scheduler/medusa/internal/oncall/forecast"
	"github.com/medusa-scheduler/medusa/internal/roles"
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

	// templates holds a set for each language that has been asked for.
	templates  sync.Map
	lastSurvey atomic.Pointer[oncall.Survey]
	plans      memo[[]*forecast.Run]
	colourings memo[[]template.HTML]
}

// view is a page before it is rendered.
type view struct {
	template string
	// Section is the entry of the menu. The title is Name, or else Title in the reader's language.
	Section, Name string
	Title         phrase
	Content       any
	// A page follows the changes of the DAGs in Watch, or of all, unless it is Still.
	Watch []string
	Still bool
	// bare leaves the layout out.
	bare bool

	Main                  template.HTML
	User, Theme, Language string
	// Tag is the page's ETag.
	Tag         string
	NoScheduler bool
}

type builder func(*http.Request) (*view, error)

// page serves a view to somebody who has logged in and has the role.
func (u *UI) page(needs access, build builder) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		user, err := u.Auth.Identify(w, r)
		if errors.Is(err, auth.ErrAnonymous) {
			http.Redirect(w, r, u.Prefix+"/login"+query("next", unless(r.URL.RequestURI(), "/")), http.StatusSeeOther)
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
			status = refusal.Status
			v = &view{template: "error", Title: phrase("This page cannot be shown"), Content: refusal.Message, Still: true}
		}
		if user != nil {
			v.User = user.Name
		}
		u.render(w, r, status, v)
	}
}

func (u *UI) build(r *http.Request, build builder) (*view, error) {
	leader, err := u.Store.Terms.Leadership(r.Context())
	if err != nil {
		return nil, err
	}
	v, err := build(r)
	if err != nil {
		return nil, err
	}
	v.NoScheduler = !leader.Alive()
	return v, nil
}

// operates reports whether the visitor may change a DAG with these owners.
func operates(ctx context.Context, owners ...string) bool {
	return auth.CallerOf(ctx).Grants.Purview(roles.Operator).Covers(owners)
}

func has(ctx context.Context, needs access) bool {
	return auth.CallerOf(ctx).Need(needs.role, needs.sitewide) == nil
}

func collect[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func first[T any](items []T, most int) []T { return items[:min(len(items), most)] }
