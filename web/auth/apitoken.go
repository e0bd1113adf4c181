package auth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/medusa-scheduler/medusa/internal/store/accountdb"
)

// apiTokenPrefix tells an API token from a login's, and lets a scanner find one that has leaked.
const apiTokenPrefix = "medusa_"

// A secret is random, so it needs no slow hash.
func hashOfToken(secret string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(secret))) }

// IssueToken stores an API token and gives its secret, which cannot be had again.
func (a *Authenticator) IssueToken(ctx context.Context, token *accountdb.Token) (string, error) {
	secret := apiTokenPrefix + rand.Text()
	token.Hash = hashOfToken(secret)
	err := a.store.Accounts.AddToken(ctx, token)
	return secret, err
}

func (a *Authenticator) identifyAPIToken(ctx context.Context, secret string) (*Caller, error) {
	token, err := a.store.Accounts.Token(ctx, hashOfToken(secret))
	if err != nil {
		return nil, err
	}
	if token.ExpiresAt != nil && !time.Now().Before(*token.ExpiresAt) {
		return nil, ErrAnonymous
	}
	user, err := a.store.Accounts.User(ctx, token.UserName)
	if err != nil {
		return nil, err
	}
	user.Grants = user.Grants.Capped(token.Role)
	return &Caller{user, token}, nil
}
