//go:build cluster

package leader

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/medusa-scheduler/medusa/test/servers"
)

const (
	refresh      = 100 * time.Millisecond
	shortTimeout = 3 * time.Second
	// longTimeout is beyond patience, so what a test sees under it did not come of a lapse.
	longTimeout = 2 * patience
)

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting for %s", what)
		}
	}
}

// election is a chroot of a test's own, with a client to look at it.
type election struct {
	t              *testing.T
	server, chroot string
	direct         *zk.Conn
}

func newElection(t *testing.T) *election {
	t.Parallel()
	return electionOn(t, servers.ZooKeeper, servers.Unique("/test-"))
}

func electionOn(t *testing.T, server, chroot string) *election {
	direct, _, err := zk.Connect([]string{server}, patience, zk.WithLogger(log.New(io.Discard, "", 0)))
	must(t, err)
	t.Cleanup(direct.Close)
	eventually(t, "ZooKeeper at "+server, func() bool { return direct.State() == zk.StateHasSession })
	return &election{t, server, chroot, direct}
}

// read gives a zero Stat for a node that is not there.
func (e *election) read(node string) (string, zk.Stat) {
	e.t.Helper()
	data, stat, err := e.direct.Get(e.chroot + node)
	if errors.Is(err, zk.ErrNoNode) {
		return "", zk.Stat{}
	}
	must(e.t, err)
	return string(data), *stat
}

// awaitBeats waits until a node holds text and has been rewritten twice more, and gives its session.
func (e *election) awaitBeats(node, text string) int64 {
	e.t.Helper()
	var first zk.Stat
	eventually(e.t, "heartbeats of "+text+" in "+node, func() bool {
		data, stat := e.read(node)
		if stat.Czxid != first.Czxid {
			first = stat
		}
		return data == text && stat.Version >= first.Version+2
	})
	return first.EphemeralOwner
}

// member is a process in an election, with its log.
type member struct {
	*ZooKeeper
	t   *testing.T
	mu  sync.Mutex
	log strings.Builder
}

func (e *election) join(config ZooKeeperConfig) *member {
	m := &member{t: e.t}
	config.Servers = cmp.Or(config.Servers, e.server) + e.chroot
	config.Refresh, config.Timeout = refresh, cmp.Or(config.Timeout, longTimeout)
	config.Logger = slog.New(slog.NewTextHandler(m, nil))
	var err error
	m.ZooKeeper, err = DialZooKeeper(config)
	must(e.t, err)
	e.t.Cleanup(func() { must(e.t, m.Close()) })
	return m
}

func (m *member) Write(line []byte) (int, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.log.Write(line)
}

func (m *member) logged(words string) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return strings.Count(m.log.String(), words)
}

// bid is a campaign in the background. Its fields are set once won is closed.
type bid struct {
	t       *testing.T
	won     chan struct{}
	leading context.Context
	resign  func()
}

func (m *member) bid(ctx context.Context) *bid {
	b := &bid{t: m.t, won: make(chan struct{})}
	go func() {
		var err error
		b.leading, b.resign, err = m.Campaign(ctx)
		if err == nil {
			close(b.won)
		}
	}()
	return b
}

func (m *member) lead() *bid { return m.bid(m.t.Context()).awaitWin() }

func (m *member) standBy() *bid {
	m.t.Helper()
	before := m.logged("standing by")
	b := m.bid(m.t.Context())
	eventually(m.t, "a standby", func() bool { return m.logged("standing by") > before })
	return b
}

func (b *bid) awaitWin() *bid {
	b.t.Helper()
	select {
	case <-b.won:
	case <-time.After(patience):
		b.t.Fatal("never led")
	}
	return b
}

func (b *bid) awaitLoss(cause string) {
	b.t.Helper()
	eventually(b.t, "the lead to end", func() bool { return b.leading.Err() != nil })
	if got := context.Cause(b.leading); !strings.Contains(got.Error(), cause) {
		b.t.Errorf("the cause is %q, want %q", got, cause)
	}
}
