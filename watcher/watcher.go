// Package watcher keeps the live commit equal to the tip of a git branch.
//
// A webhook only wakes the watcher, which asks the repository for the tip itself. The watcher also polls, so a
// delivery that is lost, late or replayed costs only time. Any number of watchers may run.
package watcher

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/medusa-scheduler/medusa/internal/gitsource"
	"github.com/medusa-scheduler/medusa/internal/livecommit"
	"github.com/medusa-scheduler/medusa/internal/service"
)

const (
	// DefaultPollInterval is how often the branch is looked at with no webhook.
	DefaultPollInterval = 10 * time.Second
	// firstRetry doubles with each failure, up to the poll interval.
	firstRetry = 250 * time.Millisecond
)

// Config is what a Watcher needs.
type Config struct {
	Remote *gitsource.Remote
	Key    livecommit.Key
	// Secret is shared with the forge. Without it, webhooks are refused.
	Secret string
	// PollInterval is DefaultPollInterval if zero.
	PollInterval time.Duration
	// Logger is slog.Default() if nil.
	Logger *slog.Logger
}

// Watcher is the watcher component.
type Watcher struct {
	config Config
	bell   service.Bell
	// highest is the greatest sequence number seen. A lower one in the key reveals an etcd that was restored from a backup.
	highest int64

	git, branch, readKey, writeKey service.Outage
	// lastError is the result of the last pass.
	lastError atomic.Pointer[error]
}

// New makes a Watcher.
func New(config Config) *Watcher {
	config.Logger = cmp.Or(config.Logger, slog.Default())
	config.PollInterval = cmp.Or(config.PollInterval, DefaultPollInterval)
	w := &Watcher{
		config: config, bell: service.NewBell(),
		git:      service.Outage{Logger: config.Logger, Job: "read the git repository"},
		branch:   service.Outage{Logger: config.Logger, Job: "find the branch"},
		readKey:  service.Outage{Logger: config.Logger, Job: "read the live commit"},
		writeKey: service.Outage{Logger: config.Logger, Job: "write the live commit"},
	}
	w.lastError.Store(new(errors.New("the branch has not been looked at yet")))
	return w
}

// Ready gives nil if the last look left the key equal to the branch's tip, and otherwise why not.
func (w *Watcher) Ready(context.Context) error { return *w.lastError.Load() }

// Run follows the branch until ctx ends. While the branch cannot be read, the key stays as it is.
func (w *Watcher) Run(ctx context.Context) error {
	c := w.config
	c.Logger.Info("following the branch", "repository", c.Remote.String(), "branch", c.Remote.Branch(), "poll_interval", c.PollInterval)
	if c.Secret == "" {
		c.Logger.Info("there is no --webhook-secret, so webhooks are refused and only polling finds a merge")
	}
	pacer := service.Pacer{Interval: c.PollInterval, FirstRetry: firstRetry}
	for ctx.Err() == nil {
		err := w.pass(ctx)
		w.lastError.Store(&err)
		select {
		case <-ctx.Done():
		case <-w.bell:
		case <-time.After(pacer.PauseAfter(err)):
		}
	}
	return nil
}

// pass reads the key before the tip, so that a slow watcher's older tip fails to replace a newer one.
func (w *Watcher) pass(ctx context.Context) error {
	for {
		old, err := w.config.Key.Get(ctx)
		w.readKey.Note(ctx, err)
		if err != nil {
			return err
		}
		tip, err := w.tip(ctx)
		if err != nil {
			return err
		}
		w.highest = max(w.highest, old.Sequence)
		if old.Commit == tip && !old.ByHand && old.Sequence == w.highest {
			return nil
		}
		sequence := livecommit.After(w.highest)
		swapped, err := w.config.Key.Swap(ctx, old, tip, sequence)
		w.writeKey.Note(ctx, err)
		if err != nil {
			return err
		}
		if swapped {
			w.highest = sequence
			w.config.Logger.Info("announced a commit", "commit", tip, "sequence", sequence)
			return nil
		}
	}
}

func (w *Watcher) tip(ctx context.Context) (string, error) {
	tip, err := w.config.Remote.Tip(ctx)
	if err != nil && !errors.Is(err, gitsource.ErrNoBranch) {
		w.git.Note(ctx, err)
		return "", err
	}
	w.git.Note(ctx, nil)
	w.branch.Note(ctx, err)
	return tip, err
}
