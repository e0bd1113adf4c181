package accountdb

import (
	"context"
	"errors"
	"time"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/roles"
	"github.com/medusa-scheduler/medusa/internal/store/paging"
	"github.com/medusa-scheduler/medusa/internal/store/sqldb"
)

// MaxTokens limits the API tokens of one user.
const MaxTokens = 100

// Token is an API token without its secret.
type Token struct {
	ID       int64
	UserID   int64
	UserName string `gorm:"->"`
	Name     string
	Hash     string
	// Role caps the user's grants for requests with this token.
	Role      roles.Role
	CreatedAt time.Time
	ExpiresAt *time.Time
}

const (
	tokenColumns = "t.*, u.name AS user_name"
	tokenTables  = "tokens t JOIN users u ON u.id = t.user_id"
)

// AddToken stores a token and sets its id.
func (s *Store) AddToken(ctx context.Context, token *Token) error {
	err := s.db.Write(ctx, func(tx *gorm.DB) error {
		count, err := sqldb.SelectValue[int](tx, "SELECT COUNT(*) FROM tokens WHERE user_id = ?", token.UserID)
		if err != nil {
			return err
		}
		if count >= MaxTokens {
			return flow.Conflictf("%s has %d tokens, which is the limit; revoke one first", token.UserName, MaxTokens)
		}
		token.ID = 0
		return tx.Create(token).Error
	})
	if errors.Is(err, gorm.ErrDuplicatedKey) {
		return flow.Conflictf("%s already has a token %q; revoke it, or choose another name", token.UserName, token.Name)
	}
	return err
}

// Token finds a token by its hash, also one that has expired.
func (s *Store) Token(ctx context.Context, hash string) (*Token, error) {
	return sqldb.SelectOne[Token](s.db.Read(ctx), flow.NotFoundf("there is no such token"),
		"SELECT "+tokenColumns+" FROM "+tokenTables+" WHERE t.hash = ?", hash)
}

// ListTokens gives a page of one user's tokens or, with 0, of everybody's.
func (s *Store) ListTokens(ctx context.Context, userID int64, page paging.Page) ([]Token, int, error) {
	l := &paging.Listing{Columns: tokenColumns, From: tokenTables, Key: "t.id", Orders: map[string]string{"id": "t.id", "name": "t.name"}}
	paging.WhereSet(l, "t.user_id = ?", userID)
	return paging.List[Token](ctx, s.db, l, page)
}

// RevokeToken removes a token of one user or, with 0, of anybody. It refuses a token whose role is above the limit.
func (s *Store) RevokeToken(ctx context.Context, id, userID int64, limit roles.Role) error {
	return s.db.Write(ctx, func(tx *gorm.DB) error {
		role, err := sqldb.SelectOne[roles.Role](tx, flow.NotFoundf("you have no token %d", id),
			"SELECT role FROM tokens WHERE id = ? AND ? IN (0, user_id)", id, userID)
		if err != nil {
			return err
		}
		if !limit.Includes(*role) {
			return flow.Forbiddenf("a token with the role %s cannot revoke one with the role %s; log in to revoke it", limit, *role)
		}
		return tx.Exec("DELETE FROM tokens WHERE id = ?", id).Error
	})
}
