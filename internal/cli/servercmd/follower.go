package servercmd

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"

	"github.com/medusa-scheduler/medusa/confd"
	"github.com/medusa-scheduler/medusa/internal/cli/flagset"
	"github.com/medusa-scheduler/medusa/internal/dagfolder"
	"github.com/medusa-scheduler/medusa/internal/livecommit"
	"github.com/medusa-scheduler/medusa/watcher"
	"github.com/medusa-scheduler/medusa/web"
)

// followFlags make standalone take its DAG files from git.
type followFlags struct {
	git       flagset.Git
	watch     flagset.Watch
	subfolder subfolder
	// all is every flag of the command.
	all *pflag.FlagSet
}

func (f *followFlags) add(flags *pflag.FlagSet) {
	f.git.Add(flags)
	f.watch.Add(flags)
	f.subfolder.add(flags)
	f.all = flags
}

func (f *followFlags) warnOfUnused(logger *slog.Logger) {
	f.all.VisitAll(func(flag *pflag.Flag) {
		needsGit := strings.HasPrefix(flag.Name, "git-") || slices.Contains([]string{"branch", "webhook-secret", "poll-interval"}, flag.Name)
		if flag.Changed && needsGit {
			logger.Warn(fmt.Sprintf("--%s has no effect without --git", flag.Name))
		}
	})
}

// follower is a watcher and a confd in one process. With no --git it is nil, and its methods do nothing.
type follower struct {
	watcher *watcher.Watcher
	confd   *confd.Confd
}

// newFollower also points folder at the DAG folder that the follower keeps in the home.
func (f *followFlags) newFollower(home string, folder *flagset.Folder, logger *slog.Logger) (*follower, error) {
	if f.git.URL == "" {
		f.warnOfUnused(logger)
		return nil, nil
	}
	if f.all.Changed("dags-folder") {
		logger.Warn("--dags-folder has no effect with --git; name a folder of the repository with --git-subfolder")
	}
	remote, err := f.git.Remote()
	if err != nil {
		return nil, err
	}
	// confd leaves its copies open to all, for a scheduler that runs as another user. Here the two are one process.
	copies := filepath.Join(home, "git")
	if err := os.MkdirAll(copies, 0o700); err != nil {
		return nil, err
	}
	// The chart mounts a volume here, which belongs to root and which the interpreter's container reads too.
	if err := os.Chmod(copies, 0o700); err != nil && !errors.Is(err, os.ErrPermission) {
		return nil, err
	}
	folder.Path = filepath.Join(copies, "dags")
	last, _ := dagfolder.ReadOrigin(folder.Path) // There is none at the first start.
	key := livecommit.NewMemory(last.Commit, last.Sequence)
	w, err := newWatcher(&f.watch, remote, key, logger)
	if err != nil {
		return nil, err
	}
	c, err := confd.New(confd.Config{
		Remote: remote, Key: key, Logger: logger,
		Folder: folder.Path, Subfolder: string(f.subfolder), ImportPaths: folder.ImportPaths.From(folder.Path),
	})
	if err != nil {
		return nil, err
	}
	return &follower{watcher: w, confd: c}, nil
}

// mount has the web serve the webhook, and report the follower's readiness.
func (f *follower) mount(config *web.Config) {
	if f == nil {
		return
	}
	config.Webhook = f.watcher.Webhook()
	othersReady := config.Ready
	config.Ready = func(ctx context.Context) error {
		return errors.Join(othersReady(ctx), f.watcher.Ready(ctx), f.confd.Ready(ctx))
	}
}

func (f *follower) start(ctx context.Context, group *errgroup.Group) {
	if f == nil {
		return
	}
	group.Go(func() error { return f.watcher.Run(ctx) })
	group.Go(func() error { return runAndClose(ctx, f.confd) })
}
