package flagset

import (
	"errors"
	"time"

	"github.com/spf13/pflag"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/gitsource"
	"github.com/medusa-scheduler/medusa/internal/livecommit"
	"github.com/medusa-scheduler/medusa/watcher"
)

// Git is the flags that name a branch, and say how to log in to its repository.
type Git struct{ gitsource.Options }

// Add adds the flags.
func (g *Git) Add(flags *pflag.FlagSet) {
	flags.StringVar(&g.URL, "git", "", "the repository of DAG files: https://host/path, git@host:path or a folder")
	flags.StringVar(&g.Branch, "branch", "", "the branch that is live (default: the repository's own default)")
	flags.StringVar(&g.Token, "git-token", "", "the token for an https:// repository")
	flags.StringVar(&g.SSHKey, "git-ssh-key", "", "the file of the private key for an SSH repository (default: ask the SSH agent)")
	flags.StringVar(&g.KnownHosts, "git-known-hosts", "", "the file of the SSH server's keys (default: ~/.ssh/known_hosts)")
	cmdline.DurationVar(flags, &g.Timeout, "git-timeout", gitsource.DefaultTimeout, "how long one fetch may take")
}

// Remote gives the branch.
func (g *Git) Remote() (*gitsource.Remote, error) {
	if err := cmdline.Required("git", g.URL, "the repository's URL"); err != nil {
		return nil, err
	}
	return gitsource.NewRemote(g.Options)
}

// Etcd is the flags that name the etcd which holds the live commit.
type Etcd struct{ options livecommit.EtcdOptions }

// Add adds the flags.
func (e *Etcd) Add(flags *pflag.FlagSet) {
	options := &e.options
	flags.StringVar(&options.Endpoints, "etcd", "", "etcd, as http://host:2379, with commas between several")
	flags.StringVar(&options.User, "etcd-user", "", "the user in etcd")
	flags.StringVar(&options.Password, "etcd-password", "", "that user's password")
	flags.StringVar(&options.CAFile, "etcd-ca-file", "", "the certificate of the authority that signed etcd's (default: the system's)")
	flags.StringVar(&options.CertFile, "etcd-cert-file", "", "the client certificate to show to etcd")
	flags.StringVar(&options.KeyFile, "etcd-key-file", "", "that certificate's private key")
	flags.StringVar(&options.Prefix, "etcd-prefix", "", "what goes before "+livecommit.CommitKey+", when installations share an etcd")
}

// Open gives the key that holds the live commit.
func (e *Etcd) Open() (*livecommit.Etcd, error) {
	if err := cmdline.Required("etcd", e.options.Endpoints, "http://host:2379"); err != nil {
		return nil, err
	}
	return livecommit.NewEtcd(e.options)
}

// Watch is the flags that say how a merge is noticed.
type Watch struct {
	Secret       string
	PollInterval time.Duration
}

// Add adds the flags.
func (w *Watch) Add(flags *pflag.FlagSet) {
	flags.StringVar(&w.Secret, "webhook-secret", "", "the secret that POST /webhook must prove (default: none, so only poll)")
	cmdline.DurationVar(flags, &w.PollInterval, "poll-interval", watcher.DefaultPollInterval,
		"how often to look at the branch with no webhook")
}

// Check refuses a watcher that never polls.
func (w *Watch) Check() error {
	if w.PollInterval == 0 {
		return errors.New("--poll-interval must be more than 0, since webhooks get lost; 1h is seldom enough to cost nothing")
	}
	return nil
}
