package web

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/roles"
	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/internal/store/accountdb"
	"github.com/medusa-scheduler/medusa/internal/store/paging"
	"github.com/medusa-scheduler/medusa/web/auth"
)

// AdminName is the name of the first user.
const AdminName = "admin"

// EnsureAdmin makes the first user. A password that is given always becomes admin's. With none given and no
// user yet, it generates one and returns it, this once.
func EnsureAdmin(ctx context.Context, s *store.Store, password string) (generated string, err error) {
	admin, err := s.Accounts.User(ctx, AdminName)
	switch {
	case errors.Is(err, flow.ErrNotFound):
		if password == "" {
			if _, others, err := s.Accounts.ListUsers(ctx, paging.Page{Limit: 1}); err != nil || others > 0 {
				return "", err
			}
			generated = strings.ToLower(rand.Text()[:20])
		}
	case err != nil:
		return "", err
	case password == "" || auth.PasswordMatches(admin.PasswordHash, password):
		return "", nil
	}
	everything := roles.Grants{{Role: roles.Admin}}
	hash, err := auth.HashPassword(cmp.Or(password, generated))
	if err != nil {
		return "", err
	}
	if admin != nil {
		_, err := s.Accounts.ChangeUser(ctx, AdminName, func(user *accountdb.User) error {
			user.PasswordHash = hash
			user.Subject = ""
			user.Grants = everything
			return nil
		})
		return "", err
	}
	if err := s.Accounts.AddUser(ctx, &accountdb.User{Name: AdminName, PasswordHash: hash, Grants: everything}); errors.Is(err, flow.ErrConflict) {
		return EnsureAdmin(ctx, s, password) // another replica was first
	} else if err != nil {
		return "", err
	}
	return generated, nil
}
