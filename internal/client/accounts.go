package client

import (
	"context"

	"github.com/medusa-scheduler/medusa/internal/rest"
)

// Users reads and changes users.
type Users struct{ client *Client }

// Users gives the routes of users.
func (c *Client) Users() Users { return Users{c} }

// List gives every user.
func (u Users) List(ctx context.Context) (rest.UserList, error) {
	parts := func(page *rest.UserList) (*[]rest.User, int) { return &page.Users, page.Total }
	return list(ctx, u.client, rest.ListUsers, at(), 0, parts)
}

// Get gives one user.
func (u Users) Get(ctx context.Context, name string) (rest.User, error) {
	return ask(ctx, u.client, rest.GetUser, at(name))
}

// Create adds a user.
func (u Users) Create(ctx context.Context, user rest.NewUser) (rest.User, error) {
	return send(ctx, u.client, rest.CreateUser, at(), user)
}

// Patch changes a user's password or roles.
func (u Users) Patch(ctx context.Context, name string, patch rest.UserPatch) (rest.User, error) {
	return send(ctx, u.client, rest.PatchUser, at(name), patch)
}

// Delete removes a user.
func (u Users) Delete(ctx context.Context, name string) error {
	return do(ctx, u.client, rest.DeleteUser, at(name))
}

// Tokens makes and revokes API tokens.
type Tokens struct{ client *Client }

// Tokens gives the routes of API tokens.
func (c *Client) Tokens() Tokens { return Tokens{c} }

// List gives the caller's tokens, or those of every user.
func (t Tokens) List(ctx context.Context, everyUser bool) (rest.TokenList, error) {
	parts := func(page *rest.TokenList) (*[]rest.Token, int) { return &page.Tokens, page.Total }
	return list(ctx, t.client, rest.ListTokens, at().withFlag("all", everyUser), 0, parts)
}

// Create gives a new token with its secret.
func (t Tokens) Create(ctx context.Context, token rest.NewToken) (rest.Token, error) {
	return send(ctx, t.client, rest.CreateToken, at(), token)
}

// Revoke ends a token.
func (t Tokens) Revoke(ctx context.Context, id int64) error {
	return do(ctx, t.client, rest.RevokeToken, atID(id))
}
