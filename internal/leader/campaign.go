package leader

import (
	"context"
	"errors"
	"fmt"
	"path"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/medusa-scheduler/medusa/internal/service"
)

var errResigned = errors.New("this process resigned")

// claim is the result of one try for the leader's node.
type claim struct {
	won bool
	// sent is a time before the write that proved the win.
	sent time.Time
	// gone fires when the node is removed, whoever holds it.
	gone   <-chan zk.Event
	holder string
	err    error
}

// Campaign implements Elector. It fails only when ctx ends or after Close, and must not be called again while
// a call waits or leads. The node is given up as soon as the leading context ends, for any reason.
func (z *ZooKeeper) Campaign(ctx context.Context) (context.Context, func(), error) {
	refusals := &service.Outage{Logger: z.config.Logger, Job: "campaign in ZooKeeper"}
	node := path.Join(z.chroot, runningPath)
	holder := ""
	for {
		s, err := z.session(ctx)
		if err != nil {
			return nil, nil, err
		}
		claims := make(chan claim, 1)
		go func() { claims <- s.claim(node) }()
		var c claim
		select {
		case c = <-claims:
		case <-s.ctx.Done():
			continue
		case <-ctx.Done():
			s.end(context.Cause(ctx)) // the claim may yet win, with nobody to lead
			continue
		}
		if !linkFailed(c.err) {
			refusals.Note(s.ctx, c.err)
			z.mu.Lock()
			z.refused = c.err
			z.mu.Unlock()
		}
		var retry <-chan time.Time
		switch {
		case c.err != nil:
			retry = time.After(min(s.refresh(), time.Second))
		case c.won:
			leading, resign := s.lead(ctx, node, c)
			return leading, resign, nil
		case c.holder != holder:
			holder = c.holder
			z.config.Logger.Info("standing by", "leader", holder)
		}
		select {
		case <-c.gone:
		case <-retry:
		case <-s.ctx.Done():
		case <-ctx.Done():
			if c.err != nil {
				s.end(context.Cause(ctx)) // a request that failed may have made the node all the same
			}
		}
	}
}

func (s *session) claim(node string) claim {
	for {
		c := s.tryClaim(node)
		if errors.Is(c.err, zk.ErrNoNode) { // its holder left between two requests
			continue
		}
		if c.err != nil {
			return claim{err: fmt.Errorf("ZooKeeper node %s: %w", node, c.err)}
		}
		return c
	}
}

func (s *session) tryClaim(node string) claim {
	identity := []byte(s.z.config.Identity)
	err := s.create(node, identity, zk.FlagEphemeral)
	if err != nil && !errors.Is(err, zk.ErrNodeExists) {
		return claim{err: err}
	}
	// A watch on the children of a node that can have none fires at its removal, and not at each refresh.
	_, stat, gone, err := s.conn.ChildrenW(node)
	switch {
	case err != nil:
		return claim{err: err}
	case stat.EphemeralOwner == 0:
		return claim{err: errors.New("it is not ephemeral, so no scheduler made it; delete it, or choose another chroot")}
	case s.owns(stat):
		sent := time.Now()
		err := s.rewrite(node, identity)
		return claim{won: true, sent: sent, gone: gone, err: err}
	}
	holder, _, err := s.conn.Get(node)
	return claim{gone: gone, holder: string(holder), err: err}
}

// lead keeps a won node until the lead ends, and then ends the session. Ending the session is the only way to remove
// the node that cannot remove a successor's node by mistake.
func (s *session) lead(ctx context.Context, node string, won claim) (context.Context, func()) {
	leading, lose := context.WithCancelCause(ctx)
	// The server counts its timeout from when a write arrived. We count from before the write was sent, so our lease ends first.
	lease := s.timeout() * 9 / 10
	deadline := time.AfterFunc(time.Until(won.sent.Add(lease)), func() {
		lose(fmt.Errorf("ZooKeeper has not confirmed the lead for %s", lease))
	})
	go func() {
		for pause := s.refresh(); service.Sleep(leading, pause); {
			sent := time.Now()
			err := s.rewrite(node, []byte(s.z.config.Identity))
			switch {
			case err == nil:
				deadline.Reset(time.Until(sent.Add(lease)))
				pause = s.refresh() - time.Since(sent)
			case errors.Is(err, zk.ErrNoNode), errors.Is(err, errNotOurs):
				lose(removed(node))
			default:
				pause = min(s.refresh(), retryPause)
			}
		}
	}()
	if s.z.config.Alive != nil {
		go s.z.watchForStall(leading, lose)
	}
	go func() {
		select {
		case <-leading.Done():
		case <-s.ctx.Done():
		case <-won.gone:
		}
		if s.ctx.Err() != nil {
			lose(context.Cause(s.ctx))
		}
		lose(removed(node)) // only the first cause counts
		deadline.Stop()
		s.end(context.Cause(leading))
	}()
	return leading, func() {
		lose(errResigned)
		<-s.released
	}
}

func removed(node string) error { return fmt.Errorf("our ZooKeeper node %s was removed", node) }

// watchForStall ends the lead of a process whose work has hung, since the library's pings would keep its node.
// A call of Alive that never returns counts as false.
func (z *ZooKeeper) watchForStall(leading context.Context, lose context.CancelCauseFunc) {
	stall := time.AfterFunc(z.config.Timeout, func() {
		lose(fmt.Errorf("the scheduler has made no progress for %s", z.config.Timeout))
	})
	defer stall.Stop()
	service.Every(leading, z.config.Refresh, nil, func() {
		if z.config.Alive() {
			stall.Reset(z.config.Timeout)
		}
	})
}
