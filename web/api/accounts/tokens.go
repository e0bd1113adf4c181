package accounts

import (
	"cmp"
	"time"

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
	maxTokenDays = 3650
	// anyUser takes the place of a user's key when the tokens of every user are meant.
	anyUser = 0
)

func tokenBody(token *accountdb.Token) rest.Token {
	return rest.Token{
		ID: token.ID, UserName: token.UserName, Name: token.Name, Role: token.Role,
		CreatedAt: wire.Time(token.CreatedAt), ExpiresAt: wire.TimeOrNull(token.ExpiresAt),
	}
}

func (h *Handler) listTokens(c *route.Call) (rest.TokenList, error) {
	caller := auth.CallerOf(c.Ctx)
	page := c.Page()
	userID := caller.ID
	if c.Flag("all", false) {
		userID = anyUser
		c.Fail(caller.Need(roles.Admin, true))
	}
	if err := c.Fault(); err != nil {
		return rest.TokenList{}, err
	}
	tokens, total, err := h.Accounts.ListTokens(c.Ctx, userID, page)
	return rest.TokenList{Tokens: wire.List(tokens, tokenBody), Total: total}, err
}

func (h *Handler) createToken(c *route.Call, body route.Body[rest.NewToken]) (rest.Token, error) {
	request, err := body.Read()
	if err != nil {
		return rest.Token{}, err
	}
	caller := auth.CallerOf(c.Ctx)
	asked, roleErr := roles.ParseGrant(cmp.Or(request.Role, string(roles.Admin)))
	switch {
	case caller.Token != nil: // Otherwise a token could outlive its own revocation.
		return rest.Token{}, flow.Forbiddenf("an API token cannot make another; log in with a password or through OIDC")
	case auth.CheckName(request.Name) != nil:
		return rest.Token{}, edge.BadField("body", "name", "must say in 1 to 250 bytes what the token is for")
	case roleErr != nil || asked.Team != "":
		return rest.Token{}, edge.BadField("body", "role", "must be viewer, operator or admin")
	case request.Days != nil && (*request.Days < 1 || *request.Days > maxTokenDays):
		return rest.Token{}, edge.BadField("body", "expires_in_days", "must be from 1 to %d", maxTokenDays)
	}
	token := &accountdb.Token{
		UserID: caller.ID, UserName: caller.Name, Name: request.Name,
		Role: highestRoleUpTo(asked.Role, caller.Grants), CreatedAt: flow.Instant(time.Now()),
	}
	if request.Days != nil {
		token.ExpiresAt = new(token.CreatedAt.AddDate(0, 0, *request.Days))
	}
	secret, err := h.Auth.IssueToken(c.Ctx, token)
	if err != nil {
		return rest.Token{}, err
	}
	answer := tokenBody(token)
	answer.Secret = secret
	return answer, nil
}

// highestRoleUpTo lowers a role until it is one that the grants give somewhere.
func highestRoleUpTo(role roles.Role, grants roles.Grants) roles.Role {
	for _, lesser := range []roles.Role{roles.Operator, roles.Viewer} {
		if grants.Purview(role).Empty() && role.Includes(lesser) {
			role = lesser
		}
	}
	return role
}

func (h *Handler) revokeToken(c *route.Call) (rest.None, error) {
	id := c.PathNumber("id")
	if err := c.Fault(); err != nil {
		return rest.None{}, err
	}
	caller := auth.CallerOf(c.Ctx)
	userID := caller.ID
	if isSiteAdmin := caller.Need(roles.Admin, true) == nil; isSiteAdmin {
		userID = anyUser
	}
	limit := roles.Admin
	if caller.Token != nil {
		limit = caller.Token.Role
	}
	return rest.None{}, h.Accounts.RevokeToken(c.Ctx, int64(id), userID, limit)
}
