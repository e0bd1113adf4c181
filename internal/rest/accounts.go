package rest

import (
	"github.com/medusa-scheduler/medusa/internal/roles"
)

// The routes of logins, users and API tokens.
var (
	LogIn             = create[Login, AccessToken]("/auth/token")
	GetMe             = get[User](MedusaRoot + "/me")
	ChangeOwnPassword = post[PasswordChange, User](MedusaRoot + "/me/password")
	ListUsers         = get[UserList](MedusaRoot + "/users")
	CreateUser        = create[NewUser, User](MedusaRoot + "/users")
	GetUser           = get[User](MedusaRoot + "/users/{name}")
	PatchUser         = patch[UserPatch, User](MedusaRoot + "/users/{name}")
	DeleteUser        = remove(MedusaRoot + "/users/{name}")
	ListTokens        = get[TokenList](MedusaRoot + "/tokens")
	CreateToken       = create[NewToken, Token](MedusaRoot + "/tokens")
	RevokeToken       = remove(MedusaRoot + "/tokens/{id}")
)

// Login trades a password for an AccessToken.
type Login struct {
	Username string `json:"username"`
	Password string `json:"password"`
}

// AccessToken is the bearer token of a login.
type AccessToken struct {
	Token string `json:"access_token"`
}

// User is a person who may log in.
type User struct {
	Name  string       `json:"username"`
	Roles roles.Grants `json:"roles"`
	// Login is password or oidc.
	Login     string `json:"login"`
	CreatedAt Time   `json:"created_at"`
}

// UserList is a page of users.
type UserList struct {
	Users []User `json:"users"`
	Total int    `json:"total_entries"`
}

// NewUser adds a user who logs in with a password.
type NewUser struct {
	Name     string `json:"username"`
	Password string `json:"password"`
	// Roles are spelt "operator" or "operator:TEAM".
	Roles []string `json:"roles"`
}

// UserPatch changes a user's password, roles, or both.
type UserPatch struct {
	Password *string  `json:"password,omitzero"`
	Roles    []string `json:"roles,omitzero"`
}

// PasswordChange changes the caller's own password.
type PasswordChange struct {
	Current  string `json:"current_password"`
	Password string `json:"password"`
}

// Token is an API token.
type Token struct {
	ID        int64      `json:"id"`
	UserName  string     `json:"username"`
	Name      string     `json:"name"`
	Role      roles.Role `json:"role"`
	CreatedAt Time       `json:"created_at"`
	ExpiresAt *Time      `json:"expires_at"`
	// Secret is given once, when the token is made.
	Secret string `json:"token,omitzero"`
}

// TokenList is a page of API tokens.
type TokenList struct {
	Tokens []Token `json:"tokens"`
	Total  int     `json:"total_entries"`
}

// NewToken makes an API token for the caller.
type NewToken struct {
	Name string `json:"name"`
	// Role is the most that the token may do. By default that is all that the caller may do.
	Role string `json:"role,omitzero"`
	// Days is nil for a token that does not expire.
	Days *int `json:"expires_in_days,omitzero"`
}
