package ui

import (
	"context"
	"errors"
	"html/template"
	"log/slog"
	"net/http"
	"strconv"

	"github.com/medusa-scheduler/medusa/internal/roles"
	"github.com/medusa-scheduler/medusa/internal/store/secretdb"
	"github.com/medusa-scheduler/medusa/internal/store/termdb"
	"github.com/medusa-scheduler/medusa/web/auth"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
	"github.com/medusa-scheduler/medusa/web/internal/masking"
)

// access is what a page asks of its visitor. The store limits the page to the DAGs in which the visitor has the role.
type access struct {
	role roles.Role
	// sitewide is for what belongs to no team, so that a role which is limited to a team does not count.
	sitewide bool
}

var (
	viewer       = access{role: roles.Viewer}
	operator     = access{role: roles.Operator}
	siteOperator = access{role: roles.Operator, sitewide: true}
	siteAdmin    = access{role: roles.Admin, sitewide: true}
)

// operates reports whether the visitor may change a DAG with these owners.
func operates(ctx context.Context, owners ...string) bool {
	return auth.CallerOf(ctx).Grants.Purview(roles.Operator).Covers(owners)
}

func has(ctx context.Context, needs access) bool {
	return auth.CallerOf(ctx).Need(needs.role, needs.sitewide) == nil
}

// view is a page before it is rendered.
type view struct {
	template string
	// Section is the entry of the menu.
	Section string
	// The page's title is Name, or else Title in the reader's language.
	Name    string
	Title   phrase
	Content any
	// Watch has the DAGs whose changes the page follows. If it is empty, the page follows all.
	Watch []string
	// Still is set for a page that follows no changes.
	Still bool
	// bare leaves the layout out.
	bare bool

	// The rest are filled in after the builder has returned.
	Main                  template.HTML
	User, Theme, Language string
	// Tag is the page's ETag.
	Tag         string
	NoScheduler bool
}

// builder reads what a page shows.
type builder func(*http.Request) (*view, error)

// page is an address that shows data.
type page struct {
	pattern string
	needs   access
	build   builder
}

func pageAt(pattern string, needs access, build builder) page {
	return page{pattern: pattern, needs: needs, build: build}
}

// pageServer serves a page to a visitor who has logged in and has its role.
type pageServer struct {
	auth     *auth.Authenticator
	terms    *termdb.Store
	secrets  *secretdb.Store
	renderer *renderer
	links    links
	logger   *slog.Logger
}

func (s *pageServer) handler(p page) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		visitor, err := s.auth.Identify(w, r)
		if errors.Is(err, auth.ErrAnonymous) {
			login := s.links.url("/login") + query("next", unless(r.URL.RequestURI(), "/"))
			http.Redirect(w, r, login, http.StatusSeeOther)
			return
		}
		if err != nil {
			s.refuse(w, r, "", err)
			return
		}
		v, err := s.build(r, visitor, p)
		if err != nil {
			s.refuse(w, r, visitor.Name, err)
			return
		}
		s.renderer.render(w, r, http.StatusOK, v)
	}
}

func (s *pageServer) build(r *http.Request, visitor *auth.Caller, p page) (*view, error) {
	if err := visitor.Need(p.needs.role, p.needs.sitewide); err != nil {
		return nil, err
	}
	ctx, err := masking.Attach(visitor.Within(r.Context(), p.needs.role), s.secrets)
	if err != nil {
		return nil, err
	}
	leader, err := s.terms.Leadership(ctx)
	if err != nil {
		return nil, err
	}
	v, err := p.build(r.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	v.User = visitor.Name
	v.NoScheduler = !leader.Alive()
	return v, nil
}

func (s *pageServer) refuse(w http.ResponseWriter, r *http.Request, user string, err error) {
	refusal := edge.Refusal(s.logger, r, err)
	v := &view{template: "error", Title: phrase("This page cannot be shown"), Content: refusal.Message, Still: true, User: user}
	s.renderer.render(w, r, refusal.Status, v)
}

// listPage is a page of any list, with times in the reader's zone.
type listPage[Row any] struct {
	Rows  []Row
	Pager pager
	Query params
	Zone  zone
	// Operates and Administers are the visitor's roles over the whole site.
	Operates, Administers bool
	// Tab is the page's name in its section.
	Tab string
}

func newListPage[Row any](r *http.Request, tab string) *listPage[Row] {
	q := paramsOf(r)
	return &listPage[Row]{
		Pager: newPager(q, rowsPerPage), Query: q, Zone: readersZone(r), Tab: tab,
		Operates: has(r.Context(), siteOperator), Administers: has(r.Context(), siteAdmin),
	}
}

// pathID gives the path's {id}, and whether it can be a key.
func pathID(r *http.Request) (int64, bool) {
	id, err := strconv.ParseInt(r.PathValue("id"), 10, 64)
	return id, err == nil && id >= 1
}
