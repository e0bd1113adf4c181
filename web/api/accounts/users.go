package accounts

import (
	"cmp"
	"errors"
	"unicode/utf8"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/rest"
	"github.com/medusa-scheduler/medusa/internal/roles"
	"github.com/medusa-scheduler/medusa/internal/store/accountdb"
	"github.com/medusa-scheduler/medusa/web/api/route"
	"github.com/medusa-scheduler/medusa/web/api/wire"
	"github.com/medusa-scheduler/medusa/web/auth"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

const (
	minPasswordRunes = 8
	maxPasswordBytes = 1000
	maxRoles         = 100
)

func userBody(user *accountdb.User) rest.User {
	login := "password"
	if user.Subject != "" {
		login = "oidc"
	}
	return rest.User{Name: user.Name, Roles: wire.OrEmpty(user.Grants), Login: login, CreatedAt: wire.Time(user.CreatedAt)}
}

func getMe(c *route.Call) (rest.User, error) { return userBody(auth.CallerOf(c.Ctx).User), nil }

func (h *Handler) listUsers(c *route.Call) (rest.UserList, error) {
	page := c.Page()
	if err := c.Fault(); err != nil {
		return rest.UserList{}, err
	}
	users, total, err := h.Accounts.ListUsers(c.Ctx, page)
	return rest.UserList{Users: wire.List(users, userBody), Total: total}, err
}

func (h *Handler) getUser(c *route.Call) (rest.User, error) {
	user, err := h.Accounts.User(c.Ctx, c.Path("name"))
	if err != nil {
		return rest.User{}, err
	}
	return userBody(user), nil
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
	for i, text := range texts {
		grant, err := roles.ParseGrant(text)
		if err != nil {
			return nil, edge.BadField("body", "roles", "is wrong: %v", err)
		}
		grants[i] = grant
	}
	return grants, nil
}

func (h *Handler) createUser(c *route.Call, body route.Body[rest.NewUser]) (rest.User, error) {
	request, err := body.Read()
	if err != nil {
		return rest.User{}, err
	}
	if err := auth.CheckName(request.Name); err != nil {
		return rest.User{}, err
	}
	grants, err := grantsOf(request.Roles)
	if err != nil {
		return rest.User{}, err
	}
	hash, err := hashOfPassword(request.Password)
	if err != nil {
		return rest.User{}, err
	}
	user := &accountdb.User{Name: request.Name, PasswordHash: hash, Grants: grants}
	if err := h.Accounts.AddUser(c.Ctx, user); err != nil {
		return rest.User{}, err
	}
	return userBody(user), nil
}

func (h *Handler) patchUser(c *route.Call, body route.Body[rest.UserPatch]) (rest.User, error) {
	patch, err := body.Read()
	if err != nil {
		return rest.User{}, err
	}
	var hash string
	if patch.Password != nil {
		hash, err = hashOfPassword(*patch.Password)
		if err != nil {
			return rest.User{}, err
		}
	}
	var grants roles.Grants
	if patch.Roles != nil || patch.Password == nil { // A patch with neither field is refused for its roles.
		grants, err = grantsOf(patch.Roles)
		if err != nil {
			return rest.User{}, err
		}
	}
	return h.changeUser(c, c.Path("name"), hash, grants)
}

// changeUser keeps the password if passwordHash is empty, and the roles if grants is nil.
func (h *Handler) changeUser(c *route.Call, name, passwordHash string, grants roles.Grants) (rest.User, error) {
	user, err := h.Accounts.ChangeUser(c.Ctx, name, func(user *accountdb.User) error {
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
		return rest.User{}, err
	}
	return userBody(user), nil
}

func (h *Handler) changeOwnPassword(c *route.Call, body route.Body[rest.PasswordChange]) (rest.User, error) {
	request, err := body.Read()
	if err != nil {
		return rest.User{}, err
	}
	hash, err := hashOfPassword(request.Password)
	if err != nil {
		return rest.User{}, err
	}
	_, err = h.Auth.Login(c.Writer, c.Request, c.User, request.Current)
	if errors.Is(err, auth.ErrWrongLogin) {
		return rest.User{}, edge.BadField("body", "current_password", "is wrong")
	}
	if err != nil {
		return rest.User{}, err
	}
	return h.changeUser(c, c.User, hash, nil)
}

func (h *Handler) deleteUser(c *route.Call) (rest.None, error) {
	return rest.None{}, h.Accounts.DeleteUser(c.Ctx, c.Path("name"))
}
