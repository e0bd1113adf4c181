package web

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/web/auth"
)

// AdminName is the name of the first user.
const AdminName = "admin"

// EnsureAdmin makes the first user. A password that is given always becomes admin's. With none given and no
// admin yet, it generates one and returns it, this once.
func EnsureAdmin(ctx context.Context, s *store.Store, password string) (generated string, err error) {
	admin, err := s.User(ctx, AdminName)
	switch {
	case errors.Is(err, flow.ErrNotFound):
		if password == "" {
			generated = strings.ToLower(rand.Text()[:20])
		}
	case err != nil:
		return "", err
	case password == "" || auth.PasswordMatches(admin.PasswordHash, password):
		return "", nil
	}
	hash, err := auth.HashPassword(cmp.Or(password, generated))
	if err != nil {
		return "", err
	}
	if admin != nil {
		return "", s.SetPasswordHash(ctx, AdminName, hash)
	}
	if err := s.AddUser(ctx, AdminName, hash); errors.Is(err, flow.ErrConflict) {
		return EnsureAdmin(ctx, s, password) // another replica was first
	} else if err != nil {
		return "", err
	}
	return generated, nil
}
