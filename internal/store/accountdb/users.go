// Package accountdb stores users, their ended logins and their API tokens.
package accountdb

import (
	"context"
	"errors"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/roles"
	"github.com/medusa-scheduler/medusa/internal/store/paging"
	"github.com/medusa-scheduler/medusa/internal/store/sqldb"
)

// Store is this package's part of one database.
type Store struct {
	db *sqldb.DB
}

// New makes a Store.
func New(db *sqldb.DB) *Store {
	return &Store{db: db}
}

// User is somebody who may log in, with a password or else as the Subject of an OIDC provider.
type User struct {
	ID           int64
	Name         string
	PasswordHash string
	Subject      string
	Grants       roles.Grants `gorm:"serializer:json"`
	CreatedAt    time.Time
}

// User finds a user by name.
func (s *Store) User(ctx context.Context, name string) (*User, error) {
	user, err := sqldb.SelectOne[User](s.db.Read(ctx), noUser(name), "SELECT * FROM users WHERE name = ?", name)
	if err == nil && user.Name != name { // MySQL ignores spaces at the end
		return nil, noUser(name)
	}
	return user, err
}

// UserOf finds the user who is an OIDC provider's subject.
func (s *Store) UserOf(ctx context.Context, subject string) (*User, error) {
	return sqldb.SelectOne[User](s.db.Read(ctx), noUser(subject), "SELECT * FROM users WHERE subject = ?", subject)
}

// LoggedIn finds the user of a login that has not been ended.
func (s *Store) LoggedIn(ctx context.Context, name, loginID string) (*User, error) {
	return sqldb.SelectOne[User](s.db.Read(ctx), noUser(name),
		"SELECT * FROM users WHERE name = ? AND NOT EXISTS (SELECT 1 FROM logouts WHERE login_id = ?)", name, loginID)
}

// EndLogin refuses a login from now on.
func (s *Store) EndLogin(ctx context.Context, loginID string, expiresAt time.Time) error {
	return s.db.Write(ctx, func(tx *gorm.DB) error {
		if err := tx.Exec("DELETE FROM logouts WHERE expires_at < ?", flow.Instant(time.Now())).Error; err != nil {
			return err
		}
		return tx.Exec("REPLACE INTO logouts (login_id, expires_at) VALUES (?, ?)", loginID, flow.Instant(expiresAt)).Error
	})
}

// ListUsers gives a page of users by name, and how many there are.
func (s *Store) ListUsers(ctx context.Context, page paging.Page) ([]User, int, error) {
	l := &paging.Listing{Columns: "*", From: "users", Key: "name", Orders: map[string]string{"username": "name"}}
	return paging.List[User](ctx, s.db, l, page)
}

// AddUser makes a user and sets its id, or fails with flow.ErrConflict.
func (s *Store) AddUser(ctx context.Context, user *User) error {
	user.CreatedAt = flow.Now()
	err := s.db.Write(ctx, func(tx *gorm.DB) error {
		user.ID = 0
		return tx.Create(user).Error
	})
	if errors.Is(err, gorm.ErrDuplicatedKey) {
		return flow.Conflictf("there is already a user %q", user.Name)
	}
	return err
}

// ChangeUser stores what change does to a user, and gives the result.
func (s *Store) ChangeUser(ctx context.Context, name string, change func(*User) error) (changed *User, err error) {
	err = s.editUser(ctx, name, func(tx *gorm.DB, user *User) error {
		if err := change(user); err != nil {
			return err
		}
		changed = user
		return tx.Save(user).Error
	})
	return changed, err
}

// DeleteUser removes a user with their tokens.
func (s *Store) DeleteUser(ctx context.Context, name string) error {
	return s.editUser(ctx, name, func(tx *gorm.DB, user *User) error {
		if err := tx.Exec("DELETE FROM tokens WHERE user_id = ?", user.ID).Error; err != nil {
			return err
		}
		user.Grants = nil
		return tx.Exec("DELETE FROM users WHERE id = ?", user.ID).Error
	})
}

// editUser refuses to remove the last admin with a password, who can let the others in again.
func (s *Store) editUser(ctx context.Context, name string, edit func(*gorm.DB, *User) error) error {
	isPasswordAdmin := func(user User) bool { return user.PasswordHash != "" && user.Grants.Purview(roles.Admin).All }
	return s.db.Write(ctx, func(tx *gorm.DB) error {
		users, err := sqldb.SelectAll[User](tx,
			"SELECT * FROM users WHERE name = ? OR grants LIKE ? ORDER BY id"+s.db.Dialect.ForUpdate(), name, `%"admin"%`)
		if err != nil {
			return err
		}
		at := slices.IndexFunc(users, func(user User) bool { return user.Name == name })
		if at < 0 {
			return noUser(name)
		}
		wasPasswordAdmin := isPasswordAdmin(users[at])
		if err := edit(tx, &users[at]); err != nil {
			return err
		}
		if !wasPasswordAdmin || slices.ContainsFunc(users, isPasswordAdmin) {
			return nil
		}
		return flow.Conflictf("%s is the last admin with a password; make another first", name)
	})
}

func noUser(name string) error { return flow.NotFoundf("there is no user %q", name) }
