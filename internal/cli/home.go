package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/broker"
	"github.com/medusa-scheduler/medusa/internal/leader"
	"github.com/medusa-scheduler/medusa/internal/secret"
	"github.com/medusa-scheduler/medusa/internal/store"
)

// home is a folder that stands in for every server.
type home struct {
	*parts
	lock *leader.Home
}

const databaseFile, keyFile = "medusa.db", "secret.key"

// homeFolder gives the full path of --home.
func homeFolder(flag string) (string, error) {
	if flag != "" {
		return filepath.Abs(flag)
	}
	user, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("--home is needed: %w", err)
	}
	return filepath.Join(user, ".medusa"), nil
}

func makeHome(dir string) (*leader.Home, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("--home: %w", err)
	}
	return leader.LockHome(dir)
}

// openHome makes or reopens a home. With no keyText it keeps a key of its own.
func openHome(ctx context.Context, flag, keyText string) (*home, error) {
	dir, err := homeFolder(flag)
	if err != nil {
		return nil, err
	}
	lock, err := makeHome(dir)
	if err != nil {
		return nil, err
	}
	p, err := openHomeParts(ctx, dir, keyText)
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return &home{p, lock}, nil
}

func (h *home) close() error { return errors.Join(h.parts.close(), h.lock.Close()) }

func openHomeParts(ctx context.Context, dir, keyText string) (*parts, error) {
	database := filepath.Join(dir, databaseFile)
	var err error
	if keyText == "" {
		keyText, err = keptKey(filepath.Join(dir, keyFile), database)
		if err != nil {
			return nil, err
		}
	}
	key, err := secret.NewKey(keyText)
	if err != nil {
		return nil, fmt.Errorf("--secret-key: %w", err)
	}
	if _, _, err := store.Migrate(ctx, store.SQLite(database)); err != nil {
		return nil, err
	}
	s, err := store.Open(ctx, store.SQLite(database), key)
	if err != nil {
		return nil, err
	}
	// The home's lock proves that any worker on record is dead, so nobody need wait for its silence.
	workers, err := s.Workers(ctx)
	for _, dead := range workers {
		err = cmp.Or(err, s.Leave(ctx, dead.ID))
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return newParts(s, broker.NewMemory(), key, dir), nil
}

// keptKey reads the home's key, and makes one only for a home that has no database yet.
func keptKey(path, database string) (string, error) {
	text, err := os.ReadFile(path)
	if _, noDatabase := os.Stat(database); noDatabase != nil && len(text) == 0 {
		text = []byte(rand.Text() + rand.Text() + "\n")
		err = writeDurably(path, text)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%s is missing, and the database beside it is encrypted; restore the file, or give --secret-key", path)
	}
	return strings.TrimSpace(string(text)), err
}

func writeDurably(path string, content []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_SYNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}
