package gitsource

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/transport"
)

// mostPacks bounds the mirror, to which every fetch adds a pack that each later lookup may have to search.
const mostPacks = 500

// ErrDamaged means that objects which should be there cannot be read.
var ErrDamaged = errors.New("the repository's objects cannot be read")

// Mirror keeps a remote's history on disk, so that a fetch brings only what is new. It is a full copy, since
// go-git is unreliable at fetching into a shallow one. A local repository is read where it lies.
// One goroutine uses it.
type Mirror struct {
	remote  *Remote
	dir     string
	objects *objectStore
}

// NewMirror uses dir, and what an earlier Mirror left in it.
func NewMirror(remote *Remote, dir string) *Mirror { return &Mirror{remote: remote, dir: dir} }

// Commit finds a commit, and fetches only if it has to. The result is good until the Mirror's next call.
func (m *Mirror) Commit(ctx context.Context, hash string) (*Commit, error) {
	wanted := plumbing.NewHash(hash)
	// Servers seldom give a commit by its hash. One that somebody chose by hand may be on any branch or tag.
	attempts := [][]config.RefSpec{nil, m.branch(), {"+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"}}
	if m.remote.local {
		m.Close() // git may have repacked it.
		attempts = attempts[:1]
	}
	for _, specs := range attempts {
		if err := m.fetch(ctx, specs); err != nil {
			return nil, err
		}
		commit, err := readCommit(m.objects, wanted)
		if !errors.Is(err, plumbing.ErrObjectNotFound) {
			return commit, err
		}
	}
	return nil, fmt.Errorf("no branch or tag of %s has the commit; a force-push may have removed it", m.remote)
}

func (m *Mirror) branch() []config.RefSpec {
	return []config.RefSpec{config.RefSpec("+" + m.remote.ref + ":refs/medusa/tip")}
}

func (m *Mirror) open() (err error) {
	switch {
	case m.objects != nil:
		return nil
	case m.remote.local:
		m.objects, err = openLocal(m.remote.url)
		return m.remote.explain(err)
	}
	if err := os.MkdirAll(m.dir, 0o700); err != nil {
		return err
	}
	m.objects = newObjectStore(osfs.New(m.dir))
	return m.objects.Init()
}

// fetch opens the mirror, and brings it whichever of the refs exist.
func (m *Mirror) fetch(ctx context.Context, specs []config.RefSpec) error {
	if err := m.open(); err != nil {
		return err
	}
	if len(specs) == 0 {
		return nil
	}
	// The fetch takes the store with it, in case it has to be abandoned while it still runs.
	objects := m.objects
	m.objects = nil
	err := within(ctx, m.remote.timeout, func(ctx context.Context) error {
		err := m.remote.login.use(func(auth transport.AuthMethod) error {
			options := &git.FetchOptions{RefSpecs: specs, Auth: auth, Tags: git.NoTags, Prune: specs[0].IsWildcard()}
			return m.remote.client(objects).FetchContext(ctx, options)
		})
		if isNothingToFetch(err) {
			err = nil
		}
		return errors.Join(err, objects.Close())
	})
	if err == nil {
		m.objects = objects
		return nil
	}
	if _, unreachable := m.remote.Tip(ctx); unreachable == nil {
		// The server answers, so the fault may be the mirror's.
		return errors.Join(m.remote.explain(err), m.Discard())
	}
	return m.remote.explain(err)
}

func isNothingToFetch(err error) bool {
	return errors.Is(err, git.NoErrAlreadyUpToDate) ||
		errors.Is(err, git.NoMatchingRefSpecError{}) ||
		errors.Is(err, transport.ErrEmptyRemoteRepository)
}

// Compact replaces many small packs by one, which takes as long as a clone. It seldom has anything to do.
func (m *Mirror) Compact(ctx context.Context) error {
	if m.remote.local || m.objects == nil {
		return nil
	}
	if packs, err := m.objects.ObjectPacks(); err != nil || len(packs) < mostPacks {
		return err
	}
	if err := m.Discard(); err != nil {
		return err
	}
	return m.fetch(ctx, m.branch())
}

// Discard removes the copy, so that the next fetch starts afresh. It never touches a local repository.
func (m *Mirror) Discard() error {
	m.Close()
	return os.RemoveAll(m.dir)
}

// Close lets go of open files. The Mirror can be used again.
func (m *Mirror) Close() {
	if m.objects != nil {
		_ = m.objects.Close() // They were open only for reading.
	}
	m.objects = nil
}
