package confd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"sync/atomic"
	"time"

	"github.com/medusa-scheduler/medusa/internal/dagfolder"
	"github.com/medusa-scheduler/medusa/internal/gitsource"
	"github.com/medusa-scheduler/medusa/internal/livecommit"
	"github.com/medusa-scheduler/medusa/internal/service"
)

const (
	// DefaultRecheckInterval is how often the key is read although no change was announced.
	DefaultRecheckInterval = 5 * time.Second
	// firstRetry doubles with each failure, up to the recheck interval.
	firstRetry = 100 * time.Millisecond
)

var (
	fullHash  = regexp.MustCompile(`^[0-9a-f]{40}$`)
	errNotSet = errors.New("no commit has been announced; check that the watcher runs and is ready")
)

// Config is what a Confd needs.
type Config struct {
	Remote *gitsource.Remote
	Key    livecommit.Key
	// Folder is the link that the scheduler is given.
	Folder string
	// Subfolder is the part of the repository to lay out, or empty for all of it.
	Subfolder string
	// ImportPaths are further folders to lay out, relative to Subfolder. The usual neighbours need no naming.
	ImportPaths []string
	// RecheckInterval is DefaultRecheckInterval if zero.
	RecheckInterval time.Duration
	// Logger is slog.Default() if nil.
	Logger *slog.Logger
}

// Confd is the confd component.
type Confd struct {
	config Config
	folder *folder
	mirror *gitsource.Mirror

	// live is what the folder holds.
	live dagfolder.Origin
	// announced is the highest sequence number known to come from a watcher.
	announced int64
	// request is the work that the key last asked for.
	request *request

	readKey, watchKey, findKey service.Outage
	// lastError is the result of the last pass.
	lastError atomic.Pointer[error]
}

// request is one value of the key, and how the work of laying that commit out has gone.
type request struct {
	commit   string
	sequence int64
	byHand   bool

	done    bool
	refusal error
	outage  service.Outage
}

// New takes charge of the folder until Close. A folder that an earlier Confd laid out stays as it is.
func New(config Config) (*Confd, error) {
	config.Logger = cmp.Or(config.Logger, slog.Default())
	config.RecheckInterval = cmp.Or(config.RecheckInterval, DefaultRecheckInterval)
	folder, err := claimFolder(config.Folder)
	if err != nil {
		return nil, err
	}
	c := &Confd{
		config: config, folder: folder, mirror: gitsource.NewMirror(config.Remote, folder.mirror()), request: &request{},
		readKey:  service.Outage{Logger: config.Logger, Job: "read the live commit"},
		watchKey: service.Outage{Logger: config.Logger, Job: "watch the live commit"},
		findKey:  service.Outage{Logger: config.Logger, Job: "tell which commit is live"},
	}
	c.live, _ = dagfolder.ReadOrigin(folder.link) // A folder that is missing or damaged has nothing to keep.
	c.announced = c.live.Sequence
	c.lastError.Store(new(errors.New("the live commit has not been laid out yet")))
	return c, nil
}

// Close lets another Confd have the folder. Call it after Run has returned.
func (c *Confd) Close() error {
	c.mirror.Close()
	return c.folder.lock.Close()
}

// Ready gives nil if the last look left the folder equal to the live commit, and otherwise why not.
func (c *Confd) Ready(context.Context) error { return *c.lastError.Load() }

// Run follows the key until ctx ends.
func (c *Confd) Run(ctx context.Context) error {
	pacer := service.Pacer{Interval: c.config.RecheckInterval, FirstRetry: firstRetry}
	for ctx.Err() == nil {
		value, err := c.config.Key.Get(ctx)
		c.readKey.Note(ctx, err)
		if err != nil {
			c.lastError.Store(&err)
			service.Sleep(ctx, pacer.PauseAfter(err))
			continue
		}
		err = c.follow(ctx, value)
		c.lastError.Store(&err)
		c.wait(ctx, value, pacer.PauseAfter(err))
	}
	return nil
}

// wait returns when the key has changed since it was seen, or after the longest time.
func (c *Confd) wait(ctx context.Context, seen livecommit.Value, longest time.Duration) {
	waiting, cancel := context.WithTimeout(ctx, longest)
	defer cancel()
	err := c.config.Key.Wait(waiting, seen)
	switch {
	case err == nil, waiting.Err() != nil:
		c.watchKey.Note(ctx, nil)
	case errors.Is(err, livecommit.ErrCompacted):
		c.config.Logger.Warn("reading the live commit afresh", "error", err)
	default:
		c.watchKey.Note(ctx, err)
		service.Sleep(waiting, time.Second)
	}
}

// follow makes the folder hold what the key says.
func (c *Confd) follow(ctx context.Context, value livecommit.Value) error {
	if value.Commit == "" {
		// At a first start, it is no fault that the watcher comes later.
		if c.live.Commit != "" {
			c.findKey.Note(ctx, errNotSet)
		} else if !errors.Is(c.Ready(ctx), errNotSet) {
			c.config.Logger.Info("waiting for the first commit to be announced")
		}
		return errNotSet
	}
	c.findKey.Note(ctx, nil)
	r := c.requestFor(value)
	if r.done && c.folder.intact() {
		return nil
	}
	if r.refusal != nil {
		r.outage.Note(ctx, r.refusal)
		return r.refusal
	}
	err := c.apply(ctx, r)
	if err != nil {
		err = fmt.Errorf("commit %.40q: %w", r.commit, err)
	}
	r.done = err == nil
	if errors.Is(err, gitsource.ErrRefused) {
		r.refusal = err
		if failure := c.folder.markRefusal(err); failure != nil {
			c.config.Logger.Warn("cannot tell the scheduler that a commit is refused", "error", failure)
		}
	}
	r.outage.Note(ctx, err)
	return err
}

// requestFor keeps the last request while the key holds the same value, and otherwise starts a new request.
func (c *Confd) requestFor(value livecommit.Value) *request {
	last := c.request
	if last.commit == value.Commit && last.sequence == value.Sequence && last.byHand == value.ByHand {
		return last
	}
	c.request = &request{
		commit: value.Commit, sequence: value.Sequence, byHand: value.ByHand,
		outage: service.Outage{Logger: c.config.Logger, Job: "lay out the live commit"},
	}
	return c.request
}

// sequenceFor gives a number that never takes the folder backwards.
func (c *Confd) sequenceFor(r *request) (int64, error) {
	switch {
	case !fullHash.MatchString(r.commit):
		return 0, fmt.Errorf("%w: the key must hold a full hash of 40 digits", gitsource.ErrRefused)
	case !r.byHand && r.sequence > c.live.Sequence:
		return r.sequence, nil
	case r.commit == c.live.Commit:
		return c.live.Sequence, nil
	case !r.byHand && r.sequence < c.announced:
		return 0, fmt.Errorf("%w: it was announced before the one in the folder, as if etcd had been restored from a backup; "+
			"delete the key if the watcher does not rewrite it", gitsource.ErrRefused)
	}
	return livecommit.After(max(c.live.Sequence, r.sequence)), nil
}

// apply lays the requested commit out, and then removes what earlier commits left behind.
func (c *Confd) apply(ctx context.Context, r *request) error {
	sequence, err := c.sequenceFor(r)
	if err != nil {
		return err
	}
	began := time.Now()
	commit, err := c.layOut(ctx, r.commit, sequence)
	if errors.Is(err, gitsource.ErrDamaged) {
		c.config.Logger.Warn("fetching the repository afresh", "error", err)
		if err := c.mirror.Discard(); err != nil {
			return err
		}
		commit, err = c.layOut(ctx, r.commit, sequence)
	}
	if err != nil {
		return err
	}
	before := c.live
	c.live = c.folder.current.Origin
	if !r.byHand {
		c.announced = max(c.announced, r.sequence)
	}
	c.lastError.Store(new(error))
	c.report(commit, before, time.Since(began))
	err = errors.Join(c.folder.prune(), c.mirror.Compact(ctx))
	if err != nil && ctx.Err() == nil {
		c.config.Logger.Warn("cannot tidy up after earlier commits", "error", err)
	}
	return nil
}

func (c *Confd) layOut(ctx context.Context, hash string, sequence int64) (*gitsource.Commit, error) {
	commit, err := c.mirror.Commit(ctx, hash)
	if err != nil {
		return nil, err
	}
	return commit, c.folder.switchTo(commit, c.config.Subfolder, c.config.ImportPaths, sequence)
}

func (c *Confd) report(commit *gitsource.Commit, before dagfolder.Origin, took time.Duration) {
	logger := c.config.Logger.With("commit", c.live.Commit)
	logger.Info("laid out a commit", "subject", c.live.Subject, "sequence", c.live.Sequence, "took", took.Round(time.Millisecond))
	if omissions := c.folder.current.Omissions; len(omissions) > 0 {
		logger.Warn("left paths out of the DAG folder", "count", len(omissions), "first", omissions[0].Path, "reason", omissions[0].Reason)
	}
	if before.Commit != "" && !commit.Follows(before.Commit) {
		logger.Warn("the commit does not follow the last one, as after a force-push", "last", before.Commit)
	}
}
