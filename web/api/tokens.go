package api

import (
	"cmp"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/roles"
	"github.com/medusa-scheduler/medusa/internal/store/accountdb"
	"github.com/medusa-scheduler/medusa/web/auth"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

const maxTokenDays = 3650

type tokenBody struct {
	ID        int64      `json:"id"`
	UserName  string     `json:"username"`
	Name      string     `json:"name"`
	Role      roles.Role `json:"role"`
	CreatedAt *string    `json:"created_at"`
	ExpiresAt *string    `json:"expires_at"`
	// Secret is given once, when the token is made.
	Secret string `json:"token,omitempty"`
}

func newTokenBody(t *accountdb.Token) tokenBody {
	return tokenBody{t.ID, t.UserName, t.Name, t.Role, stamp(&t.CreatedAt), stamp(t.ExpiresAt), ""}
}

func (a *API) listTokens(c *call) (any, error) {
	caller, page := auth.CallerOf(c.ctx), c.page()
	userID := caller.ID
	if valueOr(c.flag("all"), false) {
		userID = 0
		c.fail(caller.Need(roles.Admin, true))
	}
	if c.fault != nil {
		return nil, c.fault
	}
	tokens, total, err := a.Store.Accounts.ListTokens(c.ctx, userID, page)
	return collection("tokens", convert(tokens, newTokenBody), total), err
}

func (a *API) issueToken(c *call) (any, error) {
	var body struct {
		Name string `json:"name"`
		Role string `json:"role"`
		Days *int   `json:"expires_in_days"`
	}
	if err := c.decode(&body); err != nil {
		return nil, err
	}
	caller := auth.CallerOf(c.ctx)
	most, err := roles.ParseGrant(cmp.Or(body.Role, string(roles.Admin)))
	switch {
	case caller.Token != nil: // it could outlive its own revocation
		return nil, flow.Forbiddenf("an API token cannot make another; log in with a password or through OIDC")
	case auth.CheckName(body.Name) != nil:
		return nil, edge.BadField("body", "name", "must say in 1 to 250 bytes what the token is for")
	case err != nil || most.Team != "":
		return nil, edge.BadField("body", "role", "must be viewer, operator or admin")
	case body.Days != nil && (*body.Days < 1 || *body.Days > maxTokenDays):
		return nil, edge.BadField("body", "expires_in_days", "must be from 1 to %d", maxTokenDays)
	}
	for _, lesser := range []roles.Role{roles.Operator, roles.Viewer} {
		if caller.Grants.Purview(most.Role).Empty() && most.Role.Includes(lesser) {
			most.Role = lesser
		}
	}
	token := &accountdb.Token{UserID: caller.ID, UserName: caller.Name, Name: body.Name, Role: most.Role, CreatedAt: flow.Instant(time.Now())}
	if body.Days != nil {
		token.ExpiresAt = new(token.CreatedAt.AddDate(0, 0, *body.Days))
	}
	secret, err := a.Auth.IssueToken(c.ctx, token)
	answer := newTokenBody(token)
	answer.Secret = secret
	return created{answer}, err
}

func (a *API) revokeToken(c *call) (any, error) {
	id, caller := c.pathNumber("id"), auth.CallerOf(c.ctx)
	if c.fault != nil {
		return nil, c.fault
	}
	userID := caller.ID
	if caller.Need(roles.Admin, true) == nil {
		userID = 0
	}
	return noContent{}, a.Store.Accounts.RevokeToken(c.ctx, int64(id), userID)
}
