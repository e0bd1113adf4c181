// Package codecache lays the code of a deploy out on disk, for the tasks and templates pinned to it.
// Processes may share a cache: a folder in use is locked, and only unlocked ones are removed.
package codecache

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/medusa-scheduler/medusa/internal/dagfolder"
	"github.com/medusa-scheduler/medusa/internal/store"
)

// spareFolders is how many of the latest folders stay when nothing uses them.
const spareFolders = 4

// Cache is a folder of laid-out deploys.
type Cache struct {
	store *store.Store
	dir   string
	// hashes maps a deploy's id to that of its content, which never changes.
	hashes     sync.Map
	extracting sync.Mutex
}

// New makes a cache under dir, which is created when first needed.
func New(s *store.Store, dir string) *Cache { return &Cache{store: s, dir: dir} }

// Folder is a deploy's code, which stays until Release.
type Folder struct {
	// Path is that of the DAG folder, and Subfolder is where that lies among the import paths beside it.
	Path, Subfolder string
	lock            *os.File
}

// Release lets the folder be removed.
func (f *Folder) Release() { _ = f.lock.Close() }

// Acquire gives the folder of a deploy.
func (c *Cache) Acquire(ctx context.Context, deployID int64) (*Folder, error) {
	hash, known := c.hashes.Load(deployID)
	if !known {
		deploy, err := c.store.Deploy(ctx, deployID)
		if err != nil {
			return nil, err
		}
		hash = deploy.ManifestHash[:hashLength]
		c.hashes.Store(deployID, hash)
	}
	path := filepath.Join(c.dir, hash.(string))
	for {
		lock, err := lockFolder(path, syscall.LOCK_SH)
		if err == nil {
			place, err := dagfolder.Place(path)
			if err != nil {
				return nil, errors.Join(err, lock.Close())
			}
			return &Folder{filepath.Join(path, place), place, lock}, nil
		}
		if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if err := c.extract(ctx, deployID, path); err != nil {
			return nil, err
		}
	}
}

// hashLength keeps the paths in tracebacks short.
const hashLength = 24

func lockFolder(path string, how int) (*os.File, error) {
	folder, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err = syscall.Flock(int(folder.Fd()), how); err == nil {
		_, err = os.Stat(path) // it may have been removed while we waited
	}
	if err != nil {
		return nil, errors.Join(err, folder.Close())
	}
	return folder, nil
}

func (c *Cache) extract(ctx context.Context, deployID int64, path string) error {
	c.extracting.Lock()
	defer c.extracting.Unlock()
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	manifest, err := c.store.Manifest(ctx, deployID)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return err
	}
	c.prune()
	return dagfolder.Extract(manifest, path, func(hash string) ([]byte, error) { return c.store.Blob(ctx, hash) })
}

// prune removes old folders that nothing uses. What it cannot remove waits for the next time.
func (c *Cache) prune() {
	entries, _ := os.ReadDir(c.dir)
	entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return len(entry.Name()) != hashLength })
	made := func(entry fs.DirEntry) time.Time {
		if info, err := entry.Info(); err == nil {
			return info.ModTime()
		}
		return time.Time{}
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return made(b).Compare(made(a)) })
	for _, entry := range entries[min(spareFolders, len(entries)):] {
		path := filepath.Join(c.dir, entry.Name())
		if lock, err := lockFolder(path, syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
			// The rename keeps a half-removed folder from passing for a whole one.
			if os.Rename(path, path+".old") == nil {
				_ = os.RemoveAll(path + ".old")
			}
			_ = lock.Close()
		}
	}
}
