package wiring

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/medusa-scheduler/medusa/internal/broker"
	"github.com/medusa-scheduler/medusa/internal/cli/home"
	"github.com/medusa-scheduler/medusa/internal/leader"
	"github.com/medusa-scheduler/medusa/internal/secret"
	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/internal/store/dialect"
)

// Home is the Parts of a standalone, whose folder stands in for every server.
type Home struct {
	*Parts
	// Lock keeps other processes out of the folder, and so makes this process the leader.
	Lock *leader.Home
}

// OpenHome makes or reopens the folder that --home names. With no keyText, the folder keeps a key of its own.
func OpenHome(ctx context.Context, flag, keyText string, logger *slog.Logger) (*Home, error) {
	dir, err := home.Find(flag)
	if err != nil {
		return nil, err
	}
	lock, err := dir.Lock()
	if err != nil {
		return nil, err
	}
	parts, err := openHomeParts(ctx, dir, keyText, logger)
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return &Home{Parts: parts, Lock: lock}, nil
}

// Close closes the Parts, and then releases the folder.
func (h *Home) Close() error { return errors.Join(h.Parts.Close(), h.Lock.Close()) }

func openHomeParts(ctx context.Context, dir home.Dir, keyText string, logger *slog.Logger) (*Parts, error) {
	var err error
	if keyText == "" {
		keyText, err = dir.Key()
		if err != nil {
			return nil, err
		}
	}
	key, err := secret.NewKey(keyText)
	if err != nil {
		return nil, fmt.Errorf("--secret-key: %w", err)
	}
	location := dialect.SQLite(dir.Database())
	if _, _, err := store.Migrate(ctx, location); err != nil {
		return nil, err
	}
	s, err := store.Open(ctx, location, key)
	if err != nil {
		return nil, err
	}
	s = s.AsSystem() // The web takes a view of its own for people.
	if err := removeWorkers(ctx, s); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return newParts(s, broker.NewMemory(), key, string(dir), logger), nil
}

// removeWorkers removes every worker on record. The folder's lock proves that they are dead, so nobody need wait for them to time out.
func removeWorkers(ctx context.Context, s *store.Store) error {
	workers, err := s.Workers.All(ctx)
	if err != nil {
		return err
	}
	for _, dead := range workers {
		if err := s.Workers.Leave(ctx, dead.ID); err != nil {
			return err
		}
	}
	return nil
}
