// Package accounts serves logins, users and API tokens.
package accounts

import (
	"github.com/medusa-scheduler/medusa/internal/rest"
	"github.com/medusa-scheduler/medusa/internal/store/accountdb"
	"github.com/medusa-scheduler/medusa/web/api/route"
	"github.com/medusa-scheduler/medusa/web/auth"
)

// Handler serves the routes of accounts.
type Handler struct {
	Accounts *accountdb.Store
	Auth     *auth.Authenticator
}

// Routes lists the routes of accounts.
func (h *Handler) Routes() []route.Route {
	return []route.Route{
		route.WithBody(rest.LogIn, route.Anybody, h.logIn),
		route.New(rest.GetMe, route.Viewer, getMe),
		route.WithBody(rest.ChangeOwnPassword, route.Viewer, h.changeOwnPassword).AuditedAs("change_password"),
		route.New(rest.ListTokens, route.Viewer, h.listTokens),
		route.WithBody(rest.CreateToken, route.Viewer, h.createToken),
		route.New(rest.RevokeToken, route.Viewer, h.revokeToken).AuditedAs("revoke_token"),
		route.New(rest.ListUsers, route.SiteAdmin, h.listUsers),
		route.WithBody(rest.CreateUser, route.SiteAdmin, h.createUser),
		route.New(rest.GetUser, route.SiteAdmin, h.getUser),
		route.WithBody(rest.PatchUser, route.SiteAdmin, h.patchUser),
		route.New(rest.DeleteUser, route.SiteAdmin, h.deleteUser),
	}
}

func (h *Handler) logIn(c *route.Call, body route.Body[rest.Login]) (rest.AccessToken, error) {
	login, err := body.ReadUnaudited(auth.MaxLoginBytes)
	switch {
	case err != nil:
		return rest.AccessToken{}, err
	case login.Username == "":
		return rest.AccessToken{}, route.Missing("username")
	case login.Password == "":
		return rest.AccessToken{}, route.Missing("password")
	}
	token, err := h.Auth.Login(c.Writer, c.Request, login.Username, login.Password)
	return rest.AccessToken{Token: token}, err
}
