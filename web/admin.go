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
		return createAdmin(ctx, s, password)
	case err != nil:
		return "", err
	case password == "" || auth.PasswordMatches(admin.PasswordHash, password):
		return "", nil
	default:
		return "", resetAdmin(ctx, s.Accounts, password)
	}
}

func createAdmin(ctx context.Context, s *store.Store, password string) (generated string, err error) {
	if password == "" {
		_, others, err := s.Accounts.ListUsers(ctx, paging.Page{Limit: 1})
		if err != nil || others > 0 {
			return "", err
		}
		generated = strings.ToLower(rand.Text()[:20])
	}
	hash, err := auth.HashPassword(cmp.Or(password, generated))
	if err != nil {
		return "", err
	}
	err = s.Accounts.AddUser(ctx, &accountdb.User{Name: AdminName, PasswordHash: hash, Grants: roles.Grants{{Role: roles.Admin}}})
	if errors.Is(err, flow.ErrConflict) { // Another replica was first.
		return EnsureAdmin(ctx, s, password)
	}
	if err != nil {
		return "", err
	}
	return generated, nil
}

// resetAdmin also makes admin a local user with every role again, so that the password is a way back in.
func resetAdmin(ctx context.Context, accounts *accountdb.Store, password string) error {
	hash, err := auth.HashPassword(password)
	if err != nil {
		return err
	}
	_, err = accounts.ChangeUser(ctx, AdminName, func(user *accountdb.User) error {
		user.PasswordHash = hash
		user.Subject = ""
		user.Grants = roles.Grants{{Role: roles.Admin}}
		return nil
	})
	return err
}
