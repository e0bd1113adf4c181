// Package codecache lays the code of a deploy out on disk, for the tasks and templates pinned to it.
// Processes may share a cache: a folder in use is locked, and only unlocked ones are removed.
// A folder is checked when it is acquired, and its missing or spoilt files are written again.
package codecache

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"syscall"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/medusa-scheduler/medusa/internal/dagfolder"
	"github.com/medusa-scheduler/medusa/internal/filetree"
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
	// trees knows the files of the latest folders, by the folder's name.
	trees      *lru.Cache[string, *filetree.Tree]
	extracting sync.Mutex
}

// New makes a cache under dir, which is created when first needed.
func New(s *store.Store, dir string) *Cache {
	trees, _ := lru.New[string, *filetree.Tree](4 * spareFolders) // It fails only for a size below 1.
	return &Cache{store: s, dir: dir, trees: trees}
}

// Dir gives the cache's own folder.
func (c *Cache) Dir() string { return c.dir }

// Folder is a deploy's code, which stays until Release.
type Folder struct {
	// Path is the DAG folder's path. Subfolder is where the DAG folder lies among the import paths beside it.
	Path, Subfolder string
	lock            *os.File
	tree            *filetree.Tree
	acquiredAt      time.Time
}

// Release lets the folder be removed.
func (f *Folder) Release() { _ = f.lock.Close() }

// HasLostFiles reports whether somebody has removed files since the folder was acquired.
func (f *Folder) HasLostFiles() bool { return f.tree.HasLostFilesSince(f.acquiredAt) }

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
	manifest := sync.OnceValues(func() (dagfolder.Manifest, error) { return c.store.Deploys.Manifest(ctx, deployID) })
	return c.acquire(source{name: hash.(string), manifest: manifest, read: c.blobs(ctx)})
}

// Copy gives the folder that a snapshot will have as a deploy, whether or not it is stored yet.
// If a file has changed since the scan, the error may wrap dagfolder.ErrChanged.
func (c *Cache) Copy(ctx context.Context, snapshot *dagfolder.Snapshot) (*Folder, error) {
	entries := map[string]dagfolder.Entry{}
	for _, entry := range snapshot.Manifest {
		entries[entry.Hash] = entry
	}
	return c.acquire(source{
		name:     filetree.Hash(snapshot.Manifest.Encode())[:hashLength],
		manifest: func() (dagfolder.Manifest, error) { return snapshot.Manifest, nil },
		read: func(hash string) ([]byte, error) {
			if snapshot.Unreadable(entries[hash].Path) {
				return c.store.Deploys.Blob(ctx, hash) // An earlier scan has read it.
			}
			return snapshot.Read(entries[hash])
		},
	})
}

func (c *Cache) blobs(ctx context.Context) func(hash string) ([]byte, error) {
	return func(hash string) ([]byte, error) { return c.store.Deploys.Blob(ctx, hash) }
}

// source is where the content of the tree with a name comes from.
type source struct {
	name     string
	manifest func() (dagfolder.Manifest, error)
	read     func(hash string) ([]byte, error)
}

// acquire locks a tree. It first writes the tree, or whichever of its files are missing or spoilt.
func (c *Cache) acquire(from source) (*Folder, error) {
	path := filepath.Join(c.dir, from.name)
	lock, err := lockFolder(path, syscall.LOCK_SH)
	for errors.Is(err, fs.ErrNotExist) {
		if err := c.extract(path, from); err != nil {
			return nil, err
		}
		lock, err = lockFolder(path, syscall.LOCK_SH)
	}
	if err != nil {
		return nil, err
	}
	tree, err := c.tree(path, from)
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	if err := tree.Mend(func(file filetree.File) ([]byte, error) { return from.read(file.Hash) }); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	place, err := dagfolder.Place(path)
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return &Folder{Path: filepath.Join(path, place), Subfolder: place, lock: lock, tree: tree, acquiredAt: time.Now()}, nil
}

func (c *Cache) tree(path string, from source) (*filetree.Tree, error) {
	if tree, known := c.trees.Get(from.name); known {
		return tree, nil
	}
	manifest, err := from.manifest()
	if err != nil {
		return nil, err
	}
	files, err := manifest.Extracted(from.read)
	if err != nil {
		return nil, err
	}
	tree := filetree.New(path, files)
	c.trees.Add(from.name, tree)
	return tree, nil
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

func (c *Cache) extract(path string, from source) error {
	c.extracting.Lock()
	defer c.extracting.Unlock()
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return err
	}
	c.prune()
	manifest, err := from.manifest()
	if err != nil {
		return err
	}
	if err := dagfolder.Extract(manifest, path, from.read); err != nil {
		return err
	}
	tree, err := c.tree(path, from)
	if err != nil {
		return err
	}
	tree.Trust()
	return nil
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
