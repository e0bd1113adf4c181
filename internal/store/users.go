package store

import (
	"context"
	"errors"
	"time"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// User is somebody who may log in.
type User struct {
	ID           int64
	Name         string
	PasswordHash string
	CreatedAt    time.Time
}

// User finds a user by name.
func (s *Store) User(ctx context.Context, name string) (*User, error) {
	return selectOne[User](s.read(ctx), noUser(name), "SELECT * FROM users WHERE name = ?", name)
}

// AddUser makes a user, or fails with flow.ErrConflict.
func (s *Store) AddUser(ctx context.Context, name, passwordHash string) error {
	err := s.write(ctx, func(tx *gorm.DB) error {
		return tx.Exec("INSERT INTO users (name, password_hash, created_at) VALUES (?, ?, ?)", name, passwordHash, flow.Now()).Error
	})
	if errors.Is(err, gorm.ErrDuplicatedKey) {
		return flow.Conflictf("there is already a user %q", name)
	}
	return err
}

// SetPasswordHash changes a user's password.
func (s *Store) SetPasswordHash(ctx context.Context, name, passwordHash string) error {
	return s.write(ctx, func(tx *gorm.DB) error {
		return matchedOr(tx.Exec("UPDATE users SET password_hash = ? WHERE name = ?", passwordHash, name), noUser(name))
	})
}

func noUser(name string) error { return flow.NotFoundf("there is no user %q", name) }
