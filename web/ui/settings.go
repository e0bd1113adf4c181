package ui

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/internal/store/accountdb"
	"github.com/medusa-scheduler/medusa/internal/store/pooldb"
	"github.com/medusa-scheduler/medusa/internal/store/valuedb"
	"github.com/medusa-scheduler/medusa/web/auth"
	"github.com/medusa-scheduler/medusa/web/internal/masking"
)

// settingsPages builds the lists of pools, Variables, Connections, users and tokens.
type settingsPages struct{ store *store.Store }

func (s *settingsPages) pages() []page {
	return []page{
		pageAt("GET /pools", viewer, s.pools),
		pageAt("GET /variables", siteOperator, s.variables),
		pageAt("GET /connections", siteOperator, s.connections),
		pageAt("GET /users", siteAdmin, s.users),
		pageAt("GET /account", viewer, s.account),
	}
}

func settingsView(name string, title phrase, content any) *view {
	return &view{template: name, Section: "settings", Title: title, Content: content}
}

type poolRow struct {
	flow.Pool
	pooldb.Use
	Used int
}

func (s *settingsPages) pools(r *http.Request) (*view, error) {
	page := newListPage[poolRow](r, "pools")
	pools, err := s.store.Pools.All(r.Context())
	if err != nil {
		return nil, err
	}
	uses, err := s.store.Pools.Uses(r.Context())
	page.Rows = collect(pageOf(&page.Pager, pools), func(pool flow.Pool) poolRow {
		use := uses[pool.Name]
		return poolRow{Pool: pool, Use: use, Used: use.Running + use.Queued}
	})
	return settingsView("pools", phrase("Pools"), page), err
}

func (s *settingsPages) variables(r *http.Request) (v *view, err error) {
	const shownRunes = 200
	page := newListPage[valuedb.Setting](r, "variables")
	page.Rows, page.Pager.Total, err = s.store.Values.ListVariables(r.Context(), page.Query.Get("q"), page.Pager.page("key"))
	screen := masking.Of(r.Context())
	for i, variable := range page.Rows {
		page.Rows[i].Value = string(first([]rune(screen.Variable(&variable)), shownRunes))
		page.Rows[i].Description = screen.Note(variable.Description)
	}
	return settingsView("variables", phrase("Variables"), page), err
}

// connectionRow has none of the fields that may be secret.
type connectionRow struct {
	ID                               string `json:"-"`
	Type                             string `json:"conn_type"`
	Host, Login, Schema, Description string
	Port                             int
}

func (s *settingsPages) connections(r *http.Request) (*view, error) {
	page := newListPage[connectionRow](r, "connections")
	sought := strings.ToLower(paramsOf(r).Get("q"))
	stored, err := s.store.Values.Connections(r.Context())
	stored = slices.DeleteFunc(stored, func(setting valuedb.Setting) bool { return !containsFold(setting.Name, sought) })
	page.Rows = collect(pageOf(&page.Pager, stored), func(setting valuedb.Setting) connectionRow {
		row := connectionRow{ID: setting.Name}
		shown := masking.Of(r.Context()).Shown("", setting.Value)
		_ = json.Unmarshal([]byte(shown), &row) // A Connection that cannot be read is listed, so that it can be deleted.
		return row
	})
	return settingsView("connections", phrase("Connections"), page), err
}

func (s *settingsPages) users(r *http.Request) (v *view, err error) {
	page := newListPage[accountdb.User](r, "users")
	page.Rows, page.Pager.Total, err = s.store.Accounts.ListUsers(r.Context(), page.Pager.page())
	return settingsView("users", phrase("Users"), page), err
}

type accountPage struct {
	*listPage[accountdb.Token]
	User *accountdb.User
	// Everybody is set when an admin looks at the tokens of all users.
	Everybody bool
}

func (s *settingsPages) account(r *http.Request) (v *view, err error) {
	page := &accountPage{listPage: newListPage[accountdb.Token](r, "account"), User: auth.CallerOf(r.Context()).User}
	owner := page.User.ID
	page.Everybody = page.Administers && page.Query.Get("all") != ""
	if page.Everybody {
		owner = 0
	}
	page.Rows, page.Pager.Total, err = s.store.Accounts.ListTokens(r.Context(), owner, page.Pager.page())
	return settingsView("account", phrase("Account and tokens"), page), err
}
