package gitsource

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/storer"
	"github.com/go-git/go-git/v5/plumbing/transport"
	"github.com/go-git/go-git/v5/storage/memory"
)

const (
	// DefaultTimeout bounds one fetch.
	DefaultTimeout = 5 * time.Minute
	listTimeout    = 20 * time.Second
	// mostErrorBytes cuts short the web page that a server may answer with.
	mostErrorBytes = 300
)

// Azure DevOps refuses a client that does not offer multi_ack. go-git sends all that it has in one round, and can read the
// answer to that.
func init() { transport.UnsupportedCapabilities = []capability.Capability{capability.ThinPack} }

// ErrNoBranch means that the repository answers, but lacks the branch.
var ErrNoBranch = errors.New("no such branch")

// Options say where a repository is and how to log in.
type Options struct {
	// URL is https://, http://, ssh://, user@host:path, file:// or a local path.
	URL string
	// Branch is the remote's HEAD if empty.
	Branch string
	Token  string
	// SSHKey and KnownHosts name files. Without them, the SSH agent and the user's known_hosts serve.
	SSHKey, KnownHosts string
	// Timeout is DefaultTimeout if zero.
	Timeout time.Duration
}

// Remote is one branch of a repository. It is safe for concurrent use.
type Remote struct {
	address
	ref     plumbing.ReferenceName
	timeout time.Duration
}

// NewRemote checks the options, and does not connect yet.
func NewRemote(options Options) (*Remote, error) {
	address, err := parseAddress(options)
	if err != nil {
		return nil, err
	}
	ref := plumbing.HEAD
	if options.Branch != "" {
		ref = plumbing.NewBranchReferenceName(strings.TrimPrefix(options.Branch, "refs/heads/"))
	}
	if ref.Validate() != nil {
		return nil, fmt.Errorf("--branch: %q is not a name that git allows", options.Branch)
	}
	return &Remote{address: address, ref: ref, timeout: cmp.Or(options.Timeout, DefaultTimeout)}, nil
}

// String gives the URL without credentials.
func (r *Remote) String() string { return r.url }

// Branch gives the branch's name, or HEAD.
func (r *Remote) Branch() string { return strings.TrimPrefix(r.ref.String(), "refs/heads/") }

// Tip gives the hash that the branch points to now. It transfers no objects.
func (r *Remote) Tip(ctx context.Context) (string, error) {
	tip, err := r.tip(ctx)
	isMissing := errors.Is(err, plumbing.ErrReferenceNotFound) || errors.Is(err, transport.ErrEmptyRemoteRepository)
	switch {
	case !isMissing:
		return tip, r.explain(err)
	case r.ref == plumbing.HEAD:
		return "", fmt.Errorf("%w: %s has no default branch; push it, or name another with --branch", ErrNoBranch, r)
	}
	return "", fmt.Errorf("%w: %s has no branch %s; push it, or name another with --branch", ErrNoBranch, r, r.Branch())
}

func (r *Remote) tip(ctx context.Context) (string, error) {
	refs, err := r.references(ctx)
	if err != nil {
		return "", err
	}
	tip, err := storer.ResolveReference(refs, r.ref)
	if err != nil {
		return "", err
	}
	return tip.Hash().String(), nil
}

func (r *Remote) references(ctx context.Context) (storer.ReferenceStorer, error) {
	if r.local {
		return openLocal(r.url)
	}
	refs := memory.ReferenceStorage{}
	err := within(ctx, min(r.timeout, listTimeout), func(ctx context.Context) error {
		return r.login.use(func(auth transport.AuthMethod) error {
			listed, err := r.client(nil).ListContext(ctx, &git.ListOptions{Auth: auth})
			for _, ref := range listed {
				refs[ref.Name()] = ref
			}
			return err
		})
	})
	return refs, err
}

func (r *Remote) client(objects *objectStore) *git.Remote {
	return git.NewRemote(objects, &config.RemoteConfig{Name: git.DefaultRemoteName, URLs: []string{r.url}})
}

// within gives up on a call that outlasts its context, as go-git's SSH handshake can.
func within(ctx context.Context, timeout time.Duration, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer within %s", timeout))
	defer cancel()
	done := make(chan error, 1)
	go func() { done <- call(ctx) }()
	select {
	case err := <-done:
		if err == nil || ctx.Err() == nil {
			return err
		}
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

// explain adds advice to an error of go-git's. It also masks and shortens the error, which may quote whatever the server sent.
func (r *Remote) explain(err error) error {
	if err == nil {
		return nil
	}
	text := err.Error()
	for _, secret := range r.secrets {
		text = strings.ReplaceAll(text, secret, "***")
	}
	text = strings.Join(strings.Fields(text), " ")
	if len(text) > mostErrorBytes {
		text = strings.ToValidUTF8(text[:mostErrorBytes], "") + "..."
	}
	text = strings.TrimSuffix(text, ":")
	switch {
	case isRefusedLogin(err):
		text += "; give --git-token a token that may read the repository"
	case strings.Contains(text, "knownhosts:"):
		text += "; check the server's key, and list it in the file that --git-known-hosts names"
	case strings.Contains(text, "unable to authenticate"):
		text += "; give --git-ssh-key a key that may read the repository"
	}
	return fmt.Errorf("%s: %s", r, text)
}
