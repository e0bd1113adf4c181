package gitsource

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/go-git/go-billy/v5"
	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/storage/filesystem"

	"github.com/medusa-scheduler/medusa/internal/dagfolder"
)

// objectStore is a repository's .git folder. Once objects have been read from it, it needs closing.
type objectStore = filesystem.Storage

func newObjectStore(dir billy.Filesystem) *objectStore {
	return filesystem.NewStorageWithOptions(dir, cache.NewObjectLRU(16*cache.MiByte), filesystem.Options{
		MaxOpenDescriptors: 16, LargeObjectThreshold: dagfolder.MaxFileBytes, AlternatesFS: osfs.New("/"),
	})
}

func openLocal(path string) (*objectStore, error) {
	repository, err := git.PlainOpenWithOptions(path, &git.PlainOpenOptions{EnableDotGitCommonDir: true})
	if err != nil {
		return nil, err
	}
	return reopen(repository), nil
}

// reopen applies our options, which PlainOpen does not take.
func reopen(repository *git.Repository) *objectStore {
	return newObjectStore(repository.Storer.(*objectStore).Filesystem())
}

// Export writes a folder of a working tree to the empty folder dir, as it was at a revision such as
// origin/main or HEAD~1. If the folder was not there yet, dir stays empty.
func Export(folder, revision, dir string) (*Layout, error) {
	repository, subfolder, err := enclosing(folder)
	if err != nil {
		return nil, err
	}
	objects := reopen(repository)
	defer func() { _ = objects.Close() }()
	repository.Storer = objects
	// go-git would pass over these parts, and so resolve another commit.
	if strings.Contains(revision, "@{") || strings.Contains(revision, ":") {
		return nil, fmt.Errorf("%q is not understood; name a branch, a tag or a hash, with ~N or ^N if need be", revision)
	}
	hash, err := repository.ResolveRevision(plumbing.Revision(revision))
	if err != nil {
		if cut, _ := objects.Shallow(); len(cut) > 0 {
			return nil, fmt.Errorf("this shallow clone lacks %q; fetch it first, as with `git fetch --depth 1 origin main:refs/remotes/origin/main`, or clone in full", revision)
		}
		return nil, fmt.Errorf("the repository has no commit %q; check the name, or fetch it first", revision)
	}
	commit, err := readCommit(objects, *hash)
	if err != nil {
		return nil, err
	}
	layout, err := commit.LayOut(subfolder, dir, nil)
	switch {
	case errors.Is(err, errNoSubfolder):
		return &Layout{Dir: dir, Origin: commit.origin()}, nil
	case errors.Is(err, plumbing.ErrObjectNotFound):
		return nil, fmt.Errorf("this clone lacks files of %q; clone without --filter: %w", revision, err)
	}
	return layout, err
}

// enclosing finds the repository whose working tree holds folder, and the folder's path in it.
func enclosing(folder string) (*git.Repository, string, error) {
	folder, err := filepath.Abs(folder)
	if err == nil {
		folder, err = filepath.EvalSymlinks(folder)
	}
	if err != nil {
		return nil, "", err
	}
	repository, err := git.PlainOpenWithOptions(folder, &git.PlainOpenOptions{DetectDotGit: true, EnableDotGitCommonDir: true})
	if errors.Is(err, git.ErrRepositoryNotExists) {
		return nil, "", fmt.Errorf("%s is not in a git repository", folder)
	} else if err != nil {
		return nil, "", fmt.Errorf("the repository of %s: %w", folder, err)
	}
	worktree, err := repository.Worktree()
	if err != nil {
		return nil, "", err
	}
	subfolder, err := filepath.Rel(worktree.Filesystem.Root(), folder)
	return repository, filepath.ToSlash(subfolder), err
}
