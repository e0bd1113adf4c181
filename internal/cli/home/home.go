// Package home knows the folder in which a standalone keeps its database and its key.
package home

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/leader"
)

// KeyName is the name of the file that holds the key.
const KeyName = "secret.key"

// Dir is the full path of a home folder, which need not exist yet.
type Dir string

// Find gives the folder that --home names, or the default for an empty flag.
func Find(flag string) (Dir, error) {
	if flag != "" {
		path, err := filepath.Abs(flag)
		return Dir(path), err
	}
	user, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("--home is needed: %w", err)
	}
	return Dir(filepath.Join(user, ".medusa")), nil
}

// Database gives the path of the SQLite file.
func (d Dir) Database() string { return filepath.Join(string(d), "medusa.db") }

// KeyFile gives the path of the file that holds the key.
func (d Dir) KeyFile() string { return filepath.Join(string(d), KeyName) }

// Lock makes the folder if it is missing, and keeps other processes out until the lock is closed.
func (d Dir) Lock() (*leader.Home, error) {
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return nil, fmt.Errorf("--home: %w", err)
	}
	return leader.LockHome(string(d))
}

// Key reads the folder's key. It makes one only for a folder that has no database yet, because a new key could not decrypt old data.
func (d Dir) Key() (string, error) {
	text, err := os.ReadFile(d.KeyFile())
	if len(text) == 0 && !d.HasDatabase() {
		text = []byte(rand.Text() + rand.Text() + "\n")
		err = writeDurably(d.KeyFile(), text)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%s is missing, and the database beside it is encrypted; restore the file, or give --secret-key", d.KeyFile())
	}
	_ = os.Chmod(d.KeyFile(), 0o600) // A key that was copied here may be open to others. One on a read-only mount stays as it is.
	return strings.TrimSpace(string(text)), err
}

// HasDatabase reports whether the SQLite file is there.
func (d Dir) HasDatabase() bool {
	_, err := os.Stat(d.Database())
	return err == nil
}

func writeDurably(path string, content []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_SYNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}
