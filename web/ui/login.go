package ui

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/i18n"
	"github.com/medusa-scheduler/medusa/web/auth"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

type loginForm struct {
	Name, Next string
	Refusal    i18n.Text
}

func (u *UI) renderLogin(w http.ResponseWriter, r *http.Request, status int, form loginForm) {
	u.render(w, r, status, &view{template: "login", Title: phrase("Log in"), Still: true, Content: form})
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
	u.finishLogin(w, r, token, form, err)
}

func (u *UI) finishLogin(w http.ResponseWriter, r *http.Request, token string, form loginForm, err error) {
	if err != nil {
		u.refuseLogin(w, r, form, err)
		return
	}
	u.Auth.SetSession(w, r, token)
	http.Redirect(w, r, u.Auth.OwnPage(form.Next), http.StatusSeeOther)
}

func (u *UI) refuseLogin(w http.ResponseWriter, r *http.Request, form loginForm, err error) {
	refusal := edge.Refusal(u.Logger, r, err)
	form.Refusal = refusal.Message
	u.renderLogin(w, r, refusal.Status, form)
}

func (u *UI) toProvider(w http.ResponseWriter, r *http.Request) {
	next := r.URL.Query().Get("next")
	address, err := u.Auth.ToProvider(w, r, next)
	if err != nil {
		u.refuseLogin(w, r, loginForm{Next: next}, err)
		return
	}
	http.Redirect(w, r, address, http.StatusSeeOther)
}

func (u *UI) fromProvider(w http.ResponseWriter, r *http.Request) {
	token, next, err := u.Auth.FromProvider(w, r)
	u.finishLogin(w, r, token, loginForm{Next: next}, err)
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
	if err := u.Auth.LogOut(w, r); err != nil {
		u.refuseLogin(w, r, loginForm{}, err)
		return
	}
	http.Redirect(w, r, u.Prefix+"/login", http.StatusSeeOther)
}
