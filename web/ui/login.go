package ui

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/web/auth"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

type loginForm struct {
	Name, Next, Refusal string
}

func (u *UI) renderLogin(w http.ResponseWriter, r *http.Request, status int, form loginForm) {
	u.render(w, r, status, &view{template: "login", Title: "Log in", Content: form})
}

func (u *UI) showLogin(w http.ResponseWriter, r *http.Request) {
	u.renderLogin(w, r, http.StatusOK, loginForm{Next: r.URL.Query().Get("next")})
}

func (u *UI) logIn(w http.ResponseWriter, r *http.Request) {
	var token string
	fields, err := readForm(w, r)
	form := loginForm{Name: strings.TrimSpace(fields.Get("username")), Next: fields.Get("next")}
	if err == nil {
		token, err = u.Auth.Login(w, r, form.Name, fields.Get("password"))
	}
	if err != nil {
		refusal := edge.Refusal(u.Logger, r, err)
		form.Refusal = refusal.Message
		u.renderLogin(w, r, refusal.Status, form)
		return
	}
	u.Auth.SetSession(w, r, token)
	http.Redirect(w, r, ownPage(form.Next), http.StatusSeeOther)
}

func readForm(w http.ResponseWriter, r *http.Request) (url.Values, error) {
	body, err := edge.ReadBody(w, r, auth.MaxLoginBytes)
	if err != nil {
		return nil, err
	}
	fields, err := url.ParseQuery(string(body))
	if err != nil {
		return nil, flow.Invalidf("the form cannot be read")
	}
	return fields, nil
}

func (u *UI) logOut(w http.ResponseWriter, r *http.Request) {
	u.Auth.SetSession(w, r, "")
	http.Redirect(w, r, "/login", http.StatusSeeOther)
}

// ownPage keeps a login from leading to another site. Browsers read a backslash as a slash, and skip tabs.
func ownPage(next string) string {
	if _, err := url.Parse(next); err != nil || !strings.HasPrefix(next, "/") || strings.HasPrefix(next, "//") || strings.Contains(next, `\`) {
		return "/"
	}
	return next
}
