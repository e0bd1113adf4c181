package gitsource

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-billy/v5"
	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/storage/filesystem"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"

	"github.com/medusa-scheduler/medusa/internal/dagfolder"
)

// objectStore is a repository's .git folder. Once objects have been read from it, it needs closing.
type objectStore = filesystem.Storage

func newObjectStore(dir billy.Filesystem) *objectStore {
	return filesystem.NewStorageWithOptions(dir, cache.NewObjectLRU(16*cache.MiByte), filesystem.Options{
		MaxOpenDescriptors: 16, LargeObjectThreshold: dagfolder.MaxFileBytes, AlternatesFS: osfs.New("/"),
	})
}

// openLocal opens a working tree or a bare repository. go-git's PlainOpen refuses those that sparse checkouts and
// CI systems leave behind, for an extension that has no bearing on objects or refs.
func openLocal(path string) (*objectStore, error) {
	dir := path
	if dotGit := filepath.Join(path, git.GitDirName); exists(dotGit) {
		dir = pointedTo(dotGit, "gitdir:", dotGit)
	}
	if !exists(filepath.Join(dir, "HEAD")) {
		return nil, git.ErrRepositoryNotExists
	}
	commonDir := pointedTo(filepath.Join(dir, "commondir"), "", dir)
	objects := newObjectStore(dotgit.NewRepositoryFilesystem(osfs.New(dir), osfs.New(commonDir)))
	config, err := objects.Config()
	if err != nil {
		return nil, err
	}
	extensions := config.Raw.Section("extensions")
	if extensions.Option("objectFormat") == "sha256" || extensions.Option("refStorage") == "reftable" {
		return nil, errors.New("repositories that use SHA-256 or reftable cannot be read")
	}
	return objects, nil
}

// pointedTo reads one of the files by which a linked working tree names a folder, if there is such a file.
func pointedTo(file, prefix, otherwise string) string {
	content, err := os.ReadFile(file)
	if err != nil {
		return otherwise
	}
	target := strings.TrimSpace(strings.TrimPrefix(string(content), prefix))
	if filepath.IsAbs(target) {
		return target
	}
	return filepath.Join(filepath.Dir(file), target)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Export writes a folder of a working tree and its import paths under the empty folder top, as they were at a
// revision such as origin/main or HEAD~1. If the revision lacks the folder, the Layout's folder stays empty.
func Export(folder, revision, top string, importPaths ...string) (*Layout, error) {
	objects, subfolder, err := enclosing(folder)
	if err != nil {
		return nil, err
	}
	defer func() { _ = objects.Close() }()
	// go-git would pass over these parts, and so resolve another commit.
	if strings.Contains(revision, "@{") || strings.Contains(revision, ":") {
		return nil, fmt.Errorf("%q is not understood; name a branch, a tag or a hash, with ~N or ^N if need be", revision)
	}
	hash, err := (&git.Repository{Storer: objects}).ResolveRevision(plumbing.Revision(revision))
	if err != nil {
		if cut, _ := objects.Shallow(); len(cut) > 0 {
			return nil, fmt.Errorf("this shallow clone lacks %q; fetch it first, "+
				"as with `git fetch --depth 1 origin main:refs/remotes/origin/main`, or clone in full", revision)
		}
		return nil, fmt.Errorf("the repository has no commit %q; check the name, or fetch it first", revision)
	}
	commit, err := readCommit(objects, *hash)
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(top, subfolder)
	if subfolder == "" {
		dir = filepath.Join(top, filepath.Base(absolute(folder))) // DAG files make ids and paths of their folder's name.
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	layout, err := commit.LayOut(subfolder, dir, nil, importPaths...)
	switch {
	case errors.Is(err, errNoSubfolder):
		return &Layout{Dir: dir, Subfolder: subfolder, Origin: commit.origin()}, nil
	case errors.Is(err, plumbing.ErrObjectNotFound):
		return nil, fmt.Errorf("this clone lacks files of %q; clone without --filter: %w", revision, err)
	}
	return layout, err
}

func absolute(path string) string {
	path, _ = filepath.Abs(path) // The same call has already succeeded in enclosing.
	return path
}

// enclosing finds the repository whose working tree holds folder, and the folder's path in it.
func enclosing(folder string) (*objectStore, string, error) {
	folder, err := filepath.Abs(folder)
	if err != nil {
		return nil, "", err
	}
	folder, err = filepath.EvalSymlinks(folder)
	if err != nil {
		return nil, "", err
	}
	top := folder
	for ; !exists(filepath.Join(top, git.GitDirName)); top = filepath.Dir(top) {
		if top == filepath.Dir(top) {
			return nil, "", fmt.Errorf("%s is not in a git repository", folder)
		}
	}
	objects, err := openLocal(top)
	if err != nil {
		return nil, "", fmt.Errorf("%s: %w", top, err)
	}
	return objects, strings.TrimPrefix(folder[len(top):], "/"), nil
}
