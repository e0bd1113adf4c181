// Package codecache lays the code of a deploy out on disk, for the tasks and templates pinned to it.
// Processes may share a cache: a folder in use is locked, and only unlocked ones are removed.
package codecache

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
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
	// hashes and layouts are keyed by the id of a deploy, whose content never changes.
	hashes, layouts sync.Map
	extracting      sync.Mutex
}

// New makes a cache under dir, which is created when first needed.
func New(s *store.Store, dir string) *Cache { return &Cache{store: s, dir: dir} }

// Folder is a deploy's code, which stays until Release.
type Folder struct {
	// Path is the DAG folder's path. Subfolder is where the DAG folder lies among the import paths beside it.
	Path, Subfolder string
	lock            *os.File
}

// Release lets the folder be removed.
func (f *Folder) Release() { _ = f.lock.Close() }

// Acquire gives the folder of a deploy.
func (c *Cache) Acquire(ctx context.Context, deployID int64) (*Folder, error) {
	hash, known := c.hashes.Load(deployID)
	if !known {
		deploy, err := c.store.Deploys.Get(ctx, deployID)
		if err != nil {
			return nil, err
		}
		hash = deploy.ManifestHash[:hashLength]
		c.hashes.Store(deployID, hash)
	}
	return c.acquire(hash.(string), func(path string) error {
		manifest, err := c.store.Deploys.Manifest(ctx, deployID)
		if err != nil {
			return err
		}
		return dagfolder.Extract(manifest, path, c.blobs(ctx))
	})
}

// Copy gives the folder that a snapshot will have as a deploy, whether or not it is stored yet.
// If a file has changed since the scan, the error may wrap dagfolder.ErrChanged.
func (c *Cache) Copy(ctx context.Context, snapshot *dagfolder.Snapshot) (*Folder, error) {
	hash := fmt.Sprintf("%x", sha256.Sum256(snapshot.Manifest.Encode()))
	return c.acquire(hash[:hashLength], func(path string) error {
		entries := map[string]dagfolder.Entry{}
		for _, entry := range snapshot.Manifest {
			entries[entry.Hash] = entry
		}
		return dagfolder.Extract(snapshot.Manifest, path, func(hash string) ([]byte, error) {
			if snapshot.Unreadable(entries[hash].Path) {
				return c.store.Deploys.Blob(ctx, hash) // An earlier scan has read it.
			}
			return snapshot.Read(entries[hash])
		})
	})
}

func (c *Cache) blobs(ctx context.Context) func(hash string) ([]byte, error) {
	return func(hash string) ([]byte, error) { return c.store.Deploys.Blob(ctx, hash) }
}

// acquire locks the tree that has a name. If the tree is missing, write makes it first.
func (c *Cache) acquire(name string, write func(path string) error) (*Folder, error) {
	path := filepath.Join(c.dir, name)
	for {
		lock, err := lockFolder(path, syscall.LOCK_SH)
		if err == nil {
			place, err := dagfolder.Place(path)
			if err != nil {
				return nil, errors.Join(err, lock.Close())
			}
			return &Folder{Path: filepath.Join(path, place), Subfolder: place, lock: lock}, nil
		}
		if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if err := c.extract(path, write); err != nil {
			return nil, err
		}
	}
}

// hashLength keeps the paths in tracebacks short. It must not be 24: a cache may hold trees with names of that
// length whose files lie at their top, and not in a folder with the DAG folder's name.
const hashLength = 20

func lockFolder(path string, how int) (*os.File, error) {
	folder, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(folder.Fd()), how); err != nil {
		return nil, errors.Join(err, folder.Close())
	}
	// The folder may have been removed while we waited for the lock.
	if _, err := os.Stat(path); err != nil {
		return nil, errors.Join(err, folder.Close())
	}
	return folder, nil
}

func (c *Cache) extract(path string, write func(path string) error) error {
	c.extracting.Lock()
	defer c.extracting.Unlock()
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return err
	}
	c.prune()
	return write(path)
}

var treeName = regexp.MustCompile(`^[0-9a-f]{20,24}$`)

// prune removes old folders that nothing uses. What it cannot remove waits for the next time.
func (c *Cache) prune() {
	entries, _ := os.ReadDir(c.dir)
	entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return !treeName.MatchString(entry.Name()) })
	made := func(entry fs.DirEntry) time.Time {
		if info, err := entry.Info(); err == nil {
			return info.ModTime()
		}
		return time.Time{}
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return made(b).Compare(made(a)) })
	for _, entry := range entries[min(spareFolders, len(entries)):] {
		removeUnused(filepath.Join(c.dir, entry.Name()))
	}
}

func removeUnused(path string) {
	lock, err := lockFolder(path, syscall.LOCK_EX|syscall.LOCK_NB)
	if err != nil {
		return
	}
	defer func() { _ = lock.Close() }()
	// The rename keeps a half-removed folder from passing for a whole one.
	if err := os.Rename(path, path+".old"); err != nil {
		return
	}
	_ = os.RemoveAll(path + ".old")
}
