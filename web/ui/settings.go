package ui

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store/accountdb"
	"github.com/medusa-scheduler/medusa/internal/store/pooldb"
	"github.com/medusa-scheduler/medusa/internal/store/valuedb"
	"github.com/medusa-scheduler/medusa/web/auth"
	"github.com/medusa-scheduler/medusa/web/internal/masking"
)

func settingsView(name string, title phrase, content any) *view {
	return &view{template: name, Section: "settings", Title: title, Content: content}
}

type poolRow struct {
	flow.Pool
	pooldb.Use
	Used int
}

func (u *UI) pools(r *http.Request) (*view, error) {
	page := newListPage[poolRow](r, "pools")
	pools, poolsErr := u.Store.Pools.All(r.Context())
	uses, err := u.Store.Pools.Uses(r.Context())
	page.Rows = collect(pageOf(&page.Pager, pools), func(pool flow.Pool) poolRow {
		return poolRow{pool, uses[pool.Name], uses[pool.Name].Running + uses[pool.Name].Queued}
	})
	return settingsView("pools", phrase("Pools"), page), cmp.Or(poolsErr, err)
}

func (u *UI) variables(r *http.Request) (v *view, err error) {
	const shownRunes = 200
	page := newListPage[valuedb.Setting](r, "variables")
	page.Rows, page.Pager.Total, err = u.Store.Values.ListVariables(r.Context(), page.Asked.Get("q"), page.Pager.page("key"))
	for i, variable := range page.Rows {
		page.Rows[i].Value = string(first([]rune(masking.Text(variable.Name, variable.Value)), shownRunes))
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

func (u *UI) connections(r *http.Request) (*view, error) {
	page := newListPage[connectionRow](r, "connections")
	sought := strings.ToLower(askedOf(r).Get("q"))
	stored, err := u.Store.Values.Connections(r.Context())
	stored = slices.DeleteFunc(stored, func(setting valuedb.Setting) bool { return !holds(setting.Name, sought) })
	page.Rows = collect(pageOf(&page.Pager, stored), func(setting valuedb.Setting) connectionRow {
		row := connectionRow{ID: setting.Name}
		_ = json.Unmarshal([]byte(setting.Value), &row) // one that cannot be read is still listed, so that it can be deleted
		return row
	})
	return settingsView("connections", phrase("Connections"), page), err
}

func (u *UI) users(r *http.Request) (v *view, err error) {
	page := newListPage[accountdb.User](r, "users")
	page.Rows, page.Pager.Total, err = u.Store.Accounts.ListUsers(r.Context(), page.Pager.page())
	return settingsView("users", phrase("Users"), page), err
}

type accountPage struct {
	*listPage[accountdb.Token]
	User *accountdb.User
	// Everybody is set when an admin looks at the tokens of all users.
	Everybody bool
}

func (u *UI) account(r *http.Request) (v *view, err error) {
	page := &accountPage{listPage: newListPage[accountdb.Token](r, "account"), User: auth.CallerOf(r.Context()).User}
	owner := page.User.ID
	page.Everybody = page.Administers && page.Asked.Get("all") != ""
	if page.Everybody {
		owner = 0
	}
	page.Rows, page.Pager.Total, err = u.Store.Accounts.ListTokens(r.Context(), owner, page.Pager.page())
	return settingsView("account", phrase("Account and tokens"), page), err
}
