package api

import (
	"cmp"
	"errors"
	"unicode/utf8"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/roles"
	"github.com/medusa-scheduler/medusa/internal/store/accountdb"
	"github.com/medusa-scheduler/medusa/web/auth"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

const (
	minPasswordRunes = 8
	maxPasswordBytes = 1000
	maxRoles         = 100
)

func (a *API) accessRoutes() []route {
	const v1 = "/api/medusa/v1"
	return []route{
		{"GET " + v1 + "/events", viewer, a.streamEvents},

		{"GET " + v1 + "/me", viewer, getMe},
		{"POST " + v1 + "/me/password", viewer, a.changeOwnPassword},
		{"GET " + v1 + "/tokens", viewer, a.listTokens},
		{"POST " + v1 + "/tokens", viewer, a.issueToken},
		{"DELETE " + v1 + "/tokens/{id}", viewer, a.revokeToken},

		{"GET " + v1 + "/users", siteAdmin, a.listUsers},
		{"POST " + v1 + "/users", siteAdmin, a.createUser},
		{"GET " + v1 + "/users/{name}", siteAdmin, a.getUser},
		{"PATCH " + v1 + "/users/{name}", siteAdmin, a.patchUser},
		{"DELETE " + v1 + "/users/{name}", siteAdmin, a.deleteUser},
	}
}

type userBody struct {
	Name  string       `json:"username"`
	Roles roles.Grants `json:"roles"`
	// Login is password or oidc.
	Login     string  `json:"login"`
	CreatedAt *string `json:"created_at"`
}

func newUserBody(user *accountdb.User) userBody {
	return userBody{user.Name, orEmpty(user.Grants), map[bool]string{true: "password", false: "oidc"}[user.Subject == ""], stamp(&user.CreatedAt)}
}

func getMe(c *call) (any, error) { return newUserBody(auth.CallerOf(c.ctx).User), nil }

func (a *API) listUsers(c *call) (any, error) {
	users, total, err := a.Store.Accounts.ListUsers(c.ctx, c.page())
	return collection("users", convert(users, newUserBody), total), cmp.Or(c.fault, err)
}

func (a *API) getUser(c *call) (any, error) {
	user, err := a.Store.Accounts.User(c.ctx, c.r.PathValue("name"))
	if err != nil {
		return nil, err
	}
	return newUserBody(user), nil
}

func hashOfPassword(password string) (string, error) {
	if utf8.RuneCountInString(password) < minPasswordRunes || len(password) > maxPasswordBytes {
		return "", edge.BadField("body", "password", "must have at least %d characters, and %d bytes at most", minPasswordRunes, maxPasswordBytes)
	}
	return auth.HashPassword(password)
}

func grantsOf(texts []string) (roles.Grants, error) {
	if len(texts) == 0 || len(texts) > maxRoles {
		return nil, edge.BadField("body", "roles", `must name 1 to %d roles, such as ["viewer", "operator:TEAM"]`, maxRoles)
	}
	grants := make(roles.Grants, len(texts))
	for i, role := range texts {
		var err error
		grants[i], err = roles.ParseGrant(role)
		if err != nil {
			return nil, edge.BadField("body", "roles", "is wrong: %v", err)
		}
	}
	return grants, nil
}

func (a *API) createUser(c *call) (any, error) {
	var body struct {
		Name     string   `json:"username"`
		Password string   `json:"password"`
		Roles    []string `json:"roles"`
	}
	if err := c.decode(&body); err != nil {
		return nil, err
	}
	grants, rolesErr := grantsOf(body.Roles)
	hash, passwordErr := hashOfPassword(body.Password)
	if err := cmp.Or(auth.CheckName(body.Name), rolesErr, passwordErr); err != nil {
		return nil, err
	}
	user := &accountdb.User{Name: body.Name, PasswordHash: hash, Grants: grants}
	err := a.Store.Accounts.AddUser(c.ctx, user)
	return created{newUserBody(user)}, err
}

func (a *API) patchUser(c *call) (any, error) {
	var body struct {
		Password *string  `json:"password"`
		Roles    []string `json:"roles"`
	}
	var hash string
	var grants roles.Grants
	err := c.decode(&body)
	if err == nil && body.Password != nil {
		hash, err = hashOfPassword(*body.Password)
	}
	if err == nil && (body.Roles != nil || body.Password == nil) {
		grants, err = grantsOf(body.Roles)
	}
	if err != nil {
		return nil, err
	}
	return a.changeUser(c, c.r.PathValue("name"), hash, grants)
}

// changeUser leaves what is empty as it is.
func (a *API) changeUser(c *call, name, passwordHash string, grants roles.Grants) (any, error) {
	user, err := a.Store.Accounts.ChangeUser(c.ctx, name, func(user *accountdb.User) error {
		if user.Subject != "" {
			return flow.Conflictf("%s logs in through OIDC, so their password and groups are changed at the provider", name)
		}
		user.PasswordHash = cmp.Or(passwordHash, user.PasswordHash)
		if grants != nil {
			user.Grants = grants
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return newUserBody(user), nil
}

func (a *API) changeOwnPassword(c *call) (any, error) {
	var body struct {
		Current  string `json:"current_password"`
		Password string `json:"password"`
	}
	if err := c.decode(&body); err != nil {
		return nil, err
	}
	hash, err := hashOfPassword(body.Password)
	if err != nil {
		return nil, err
	}
	if _, err := a.Auth.Login(c.w, c.r, c.user, body.Current); errors.Is(err, auth.ErrWrongLogin) {
		return nil, edge.BadField("body", "current_password", "is wrong")
	} else if err != nil {
		return nil, err
	}
	return a.changeUser(c, c.user, hash, nil)
}

func (a *API) deleteUser(c *call) (any, error) {
	return noContent{}, a.Store.Accounts.DeleteUser(c.ctx, c.r.PathValue("name"))
}
