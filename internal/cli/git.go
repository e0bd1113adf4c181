package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"

	"github.com/medusa-scheduler/medusa/confd"
	"github.com/medusa-scheduler/medusa/internal/dagfolder"
	"github.com/medusa-scheduler/medusa/internal/gitsource"
	"github.com/medusa-scheduler/medusa/internal/livecommit"
	"github.com/medusa-scheduler/medusa/watcher"
	"github.com/medusa-scheduler/medusa/web"
)

// gitFlags name a branch, and say how to log in to its repository.
type gitFlags struct{ gitsource.Options }

func (g *gitFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&g.URL, "git", "", "the repository of DAG files: https://host/path, git@host:path or a folder")
	flags.StringVar(&g.Branch, "branch", "", "the branch that is live (default: the repository's own default)")
	flags.StringVar(&g.Token, "git-token", "", "the token for an https:// repository")
	flags.StringVar(&g.SSHKey, "git-ssh-key", "", "the file of the private key for an SSH repository (default: ask the SSH agent)")
	flags.StringVar(&g.KnownHosts, "git-known-hosts", "", "the file of the SSH server's keys (default: ~/.ssh/known_hosts)")
	spanVar(flags, &g.Timeout, "git-timeout", gitsource.DefaultTimeout, "how long one fetch may take")
}

func (g *gitFlags) remote() (*gitsource.Remote, error) {
	if err := required("git", g.URL, "the repository's URL"); err != nil {
		return nil, err
	}
	return gitsource.NewRemote(g.Options)
}

// subfolder is a flag for a folder within a repository.
type subfolder string

func (s *subfolder) String() string { return string(*s) }
func (s *subfolder) Type() string   { return "path" }

func (s *subfolder) Set(value string) error {
	value = path.Clean(strings.Trim(value, "/"))
	if !fs.ValidPath(value) {
		return errors.New("it must be a folder inside the repository, such as airflow/dags")
	}
	*s = subfolder(value)
	return nil
}

func (s *subfolder) add(flags *pflag.FlagSet) {
	flags.Var(s, "git-subfolder", "the repository's folder that holds the DAG files (default: all of it)")
}

func addEtcd(flags *pflag.FlagSet, options *livecommit.EtcdOptions) {
	flags.StringVar(&options.Endpoints, "etcd", "", "etcd, as http://host:2379, with commas between several")
	flags.StringVar(&options.User, "etcd-user", "", "the user in etcd")
	flags.StringVar(&options.Password, "etcd-password", "", "that user's password")
	flags.StringVar(&options.CAFile, "etcd-ca-file", "", "the certificate of the authority that signed etcd's (default: the system's)")
	flags.StringVar(&options.CertFile, "etcd-cert-file", "", "the client certificate to show to etcd")
	flags.StringVar(&options.KeyFile, "etcd-key-file", "", "that certificate's private key")
	flags.StringVar(&options.Prefix, "etcd-prefix", "", "what goes before "+livecommit.CommitKey+", when installations share an etcd")
}

func openEtcd(options livecommit.EtcdOptions) (*livecommit.Etcd, error) {
	if err := required("etcd", options.Endpoints, "http://host:2379"); err != nil {
		return nil, err
	}
	return livecommit.NewEtcd(options)
}

// followFlags make standalone take its DAG files from git.
type followFlags struct {
	git       gitFlags
	watch     watchFlags
	subfolder subfolder
	flags     *pflag.FlagSet
}

func (f *followFlags) add(flags *pflag.FlagSet) {
	f.git.add(flags)
	f.watch.add(flags)
	f.subfolder.add(flags)
	f.flags = flags
}

// follower is a watcher and a confd in one process. With no --git it is nil, and its methods do nothing.
type follower struct {
	watcher *watcher.Watcher
	confd   *confd.Confd
}

// newFollower points folder at the one that the follower keeps in the home.
func (a *app) newFollower(f *followFlags, home string, folder *folderFlags) (*follower, error) {
	if f.git.URL == "" {
		f.flags.VisitAll(func(flag *pflag.Flag) {
			if name := flag.Name; flag.Changed && (strings.HasPrefix(name, "git-") || name == "branch" || name == "webhook-secret" || name == "poll-interval") {
				a.logger.Warn(fmt.Sprintf("--%s has no effect without --git", name))
			}
		})
		return nil, nil
	}
	if f.flags.Changed("dags-folder") {
		a.logger.Warn("--dags-folder has no effect with --git; name a folder of the repository with --git-subfolder")
	}
	remote, err := f.git.remote()
	if err != nil {
		return nil, err
	}
	folder.path = filepath.Join(home, "git", "dags")
	last, _ := dagfolder.ReadOrigin(folder.path) // There is none at the first start.
	key := livecommit.NewMemory(last.Commit, last.Sequence)
	w, err := a.newWatcher(&f.watch, remote, key)
	if err != nil {
		return nil, err
	}
	c, err := confd.New(confd.Config{
		Remote: remote, Key: key, Folder: folder.path, Subfolder: string(f.subfolder), ImportPaths: folder.importPaths.from(folder.path), Logger: a.logger,
	})
	if err != nil {
		return nil, err
	}
	return &follower{w, c}, nil
}

func (f *follower) mount(config *web.Config) {
	if f != nil {
		config.Webhook = f.watcher.Webhook()
		config.Ready = func(ctx context.Context) error { return errors.Join(f.watcher.Ready(ctx), f.confd.Ready(ctx)) }
	}
}

func (f *follower) start(ctx context.Context, group *errgroup.Group) {
	if f != nil {
		group.Go(func() error { return f.watcher.Run(ctx) })
		group.Go(func() error { return errors.Join(f.confd.Run(ctx), f.confd.Close()) })
	}
}
