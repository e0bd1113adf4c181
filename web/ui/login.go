package ui

import (
	"log/slog"
	"net/http"
	"net/url"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/i18n"
	"github.com/medusa-scheduler/medusa/internal/service"
	"github.com/medusa-scheduler/medusa/web/auth"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

// logins serves the forms and redirects with which a visitor logs in and out.
type logins struct {
	auth     *auth.Authenticator
	renderer *renderer
	links    links
	logger   *slog.Logger
}

func (s *logins) register(mux service.Mux) {
	mux.HandleFunc("GET /login", s.showLogin)
	mux.HandleFunc("POST /login", s.logIn)
	mux.HandleFunc("POST /logout", s.logOut)
	mux.HandleFunc("GET /auth/oidc/login", s.toProvider)
	mux.HandleFunc("GET "+auth.CallbackPath, s.fromProvider)
}

type loginForm struct {
	Name, Next string
	Refusal    i18n.Text
}

func (s *logins) renderLogin(w http.ResponseWriter, r *http.Request, status int, form loginForm) {
	s.renderer.render(w, r, status, &view{template: "login", Title: phrase("Log in"), Still: true, Content: form})
}

func (s *logins) showLogin(w http.ResponseWriter, r *http.Request) {
	s.renderLogin(w, r, http.StatusOK, loginForm{Next: r.URL.Query().Get("next")})
}

func (s *logins) logIn(w http.ResponseWriter, r *http.Request) {
	fields, err := readForm(w, r)
	if err != nil {
		s.refuseLogin(w, r, loginForm{}, err)
		return
	}
	form := loginForm{Name: strings.TrimSpace(fields.Get("username")), Next: fields.Get("next")}
	token, err := s.auth.Login(w, r, form.Name, fields.Get("password"))
	s.finishLogin(w, r, token, form, err)
}

func (s *logins) finishLogin(w http.ResponseWriter, r *http.Request, token string, form loginForm, err error) {
	if err != nil {
		s.refuseLogin(w, r, form, err)
		return
	}
	s.auth.SetSession(w, r, token)
	http.Redirect(w, r, s.auth.OwnPage(form.Next), http.StatusSeeOther)
}

func (s *logins) refuseLogin(w http.ResponseWriter, r *http.Request, form loginForm, err error) {
	refusal := edge.Refusal(s.logger, r, err)
	form.Refusal = refusal.Message
	s.renderLogin(w, r, refusal.Status, form)
}

func (s *logins) toProvider(w http.ResponseWriter, r *http.Request) {
	next := r.URL.Query().Get("next")
	address, err := s.auth.ToProvider(w, r, next)
	if err != nil {
		s.refuseLogin(w, r, loginForm{Next: next}, err)
		return
	}
	http.Redirect(w, r, address, http.StatusSeeOther)
}

func (s *logins) fromProvider(w http.ResponseWriter, r *http.Request) {
	token, next, err := s.auth.FromProvider(w, r)
	s.finishLogin(w, r, token, loginForm{Next: next}, err)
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

func (s *logins) logOut(w http.ResponseWriter, r *http.Request) {
	if err := s.auth.LogOut(w, r); err != nil {
		s.refuseLogin(w, r, loginForm{}, err)
		return
	}
	http.Redirect(w, r, s.links.url("/login"), http.StatusSeeOther)
}
