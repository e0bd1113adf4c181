//go:build cluster

package leader

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/medusa-scheduler/medusa/test/servers"
)

const (
	address      = "127.0.0.1:8793"
	registration = brokersPath + "/" + address
)

func TestZooKeeperContract(t *testing.T) {
	for name, check := range contract {
		t.Run(name, func(t *testing.T) {
			e := newElection(t)
			check(t, func() candidate {
				m := e.join(ZooKeeperConfig{})
				return candidate{m.Campaign, m.Close}
			})
		})
	}
}

func TestHandoverWaitsForNoTimeout(t *testing.T) {
	for name, leave := range map[string]func(m *member, b *bid, cancel func()){
		"resign":             func(_ *member, b *bid, _ func()) { b.resign() },
		"close":              func(m *member, _ *bid, _ func()) { _ = m.Close() },
		"cancel then resign": func(_ *member, b *bid, cancel func()) { cancel(); b.resign() },
		"cancel then close":  func(m *member, _ *bid, cancel func()) { cancel(); _ = m.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			e := newElection(t)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			first := e.join(ZooKeeperConfig{Identity: "first"})
			old := first.bid(ctx).awaitWin()
			next := e.join(ZooKeeperConfig{Identity: "second"}).standBy()
			e.awaitBeats(runningPath, "first")
			began := time.Now()
			leave(first, old, cancel)
			next.awaitWin()
			t.Log("handed over in", time.Since(began))
			old.awaitLoss("")
			old.resign()
			must(t, first.Close())
			e.awaitBeats(runningPath, "second")
			must(t, next.leading.Err())
		})
	}
}

func TestCloseEndsACampaign(t *testing.T) {
	e := newElection(t)
	e.join(ZooKeeperConfig{}).lead()
	m := e.join(ZooKeeperConfig{Identity: "second"})
	time.AfterFunc(refresh, func() { _ = m.Close() })
	if _, _, err := m.Campaign(t.Context()); !errors.Is(err, errClosed) || m.Healthy() == nil {
		t.Errorf("campaign: %v; health: %v", err, m.Healthy())
	}
}

func TestALeaderThatIsCutOffStepsDownFirstAndComesBack(t *testing.T) {
	for name, sever := range map[string]func(*servers.Proxy){"cut": (*servers.Proxy).Cut, "silent": (*servers.Proxy).Silence} {
		t.Run(name, func(t *testing.T) {
			e := newElection(t)
			link := servers.NewProxy(t, e.server)
			first := e.join(ZooKeeperConfig{Servers: link.Address, Identity: "first", Timeout: shortTimeout})
			first.Register(address, []byte("info"))
			old := first.lead()
			next := e.join(ZooKeeperConfig{Identity: "second"}).standBy()
			session := e.awaitBeats(registration, "info")

			sever(link)
			next.awaitWin()
			if old.leading.Err() == nil {
				t.Fatal("two leaders")
			}
			old.awaitLoss("has not confirmed the lead")
			eventually(t, "the outage's line", func() bool { return first.logged("cannot reach") > 0 })
			if err := first.Healthy(); err == nil || !strings.Contains(err.Error(), link.Address) {
				t.Errorf("health: %v", err)
			}

			link.Restore()
			old.resign()
			again := first.standBy()
			if e.awaitBeats(registration, "info") == session {
				t.Error("the old session lives")
			}
			must(t, first.Healthy())
			must(t, next.leading.Err())
			if first.logged("cannot") != 1 || first.logged("can reach ZooKeeper again") != 1 {
				t.Errorf("log:\n%s", first.log.String())
			}
			next.resign()
			again.awaitWin()
		})
	}
}

func TestABriefCutKeepsTheLead(t *testing.T) {
	e := newElection(t)
	link := servers.NewProxy(t, e.server)
	b := e.join(ZooKeeperConfig{Servers: link.Address, Identity: "first"}).lead()
	link.Cut()
	eventually(t, "a try", func() bool { return link.TurnedAway() > 0 })
	link.Restore()
	e.awaitBeats(runningPath, "first")
	must(t, b.leading.Err())
}

func TestResigningDuringACutHandsOverWhenItEnds(t *testing.T) {
	e := newElection(t)
	link := servers.NewProxy(t, e.server)
	old := e.join(ZooKeeperConfig{Servers: link.Address, Identity: "first"}).lead()
	next := e.join(ZooKeeperConfig{}).standBy()
	link.Cut()
	eventually(t, "a try", func() bool { return link.TurnedAway() > 0 })
	old.resign()
	link.Restore()
	next.awaitWin()
}

func TestAStandbyOutlivesItsSession(t *testing.T) {
	e := newElection(t)
	old := e.join(ZooKeeperConfig{Identity: "first"}).lead()
	link := servers.NewProxy(t, e.server)
	second := e.join(ZooKeeperConfig{Servers: link.Address, Timeout: shortTimeout})
	second.Register(address, []byte("info"))
	next := second.standBy()
	e.awaitBeats(registration, "info")
	expiring, err := second.session(t.Context())
	must(t, err)

	link.Silence()
	eventually(t, "the expiry", func() bool { _, stat := e.read(registration); return stat.Czxid == 0 })
	link.Restore()
	e.awaitBeats(registration, "info")
	eventually(t, "word of the expiry", expiring.expired.Load)
	old.resign()
	next.awaitWin()
}

func TestADeletedNodeEndsTheLeadAndSparesTheSuccessor(t *testing.T) {
	e := newElection(t)
	first := e.join(ZooKeeperConfig{Identity: "first"})
	old := first.lead()
	next := e.join(ZooKeeperConfig{Identity: "second"}).standBy()
	must(t, e.direct.Delete(e.chroot+runningPath, -1))
	old.awaitLoss("was removed")
	next.awaitWin()
	old.resign()
	again := first.standBy()
	e.awaitBeats(runningPath, "second")
	must(t, next.leading.Err())
	next.resign()
	again.awaitWin()
}

func TestAStalledLeaderGivesWayUnasked(t *testing.T) {
	e := newElection(t)
	var stalled atomic.Bool
	old := e.join(ZooKeeperConfig{Identity: "first", Timeout: shortTimeout, Alive: func() bool { return !stalled.Load() }}).lead()
	next := e.join(ZooKeeperConfig{}).standBy()
	eventually(t, "more than a timeout of leading", func() bool {
		_, stat := e.read(runningPath)
		return time.Duration(stat.Mtime-stat.Ctime)*time.Millisecond > shortTimeout+time.Second
	})
	must(t, old.leading.Err())
	stalled.Store(true)
	next.awaitWin()
	old.awaitLoss("no progress")
}

func TestRegisterTakesOverAndLeaves(t *testing.T) {
	e := newElection(t)
	link := servers.NewProxy(t, e.server)
	earlier := e.join(ZooKeeperConfig{Servers: link.Address})
	earlier.Register(address, []byte("earlier"))
	e.awaitBeats(registration, "earlier")
	link.Cut()

	later := e.join(ZooKeeperConfig{})
	later.Register(address, []byte("later"))
	e.awaitBeats(registration, "later")
	must(t, e.direct.Delete(e.chroot+registration, -1))
	e.awaitBeats(registration, "later")
	must(t, later.Close())
	if data, _ := e.read(registration); data != "" {
		t.Errorf("%q outlived Close", data)
	}
}

func TestOneGoodServerIsEnough(t *testing.T) {
	e := newElection(t)
	down, silent := servers.NewProxy(t, e.server), servers.NewProxy(t, e.server)
	down.Cut()
	silent.Silence()
	m := e.join(ZooKeeperConfig{Servers: down.Address + "," + silent.Address + "," + e.server, Timeout: 2 * shortTimeout})
	m.lead()
	if m.logged("cannot") > 0 {
		t.Errorf("log:\n%s", m.log.String())
	}
}

func TestALoginGuardsTheNodes(t *testing.T) {
	e := newElection(t)
	m := e.join(ZooKeeperConfig{Identity: "first", Auth: "medusa:right"})
	m.lead().resign()
	m.lead()
	e.awaitBeats(runningPath, "first")
	if err := e.direct.Delete(e.chroot+runningPath, -1); !errors.Is(err, zk.ErrNoAuth) {
		t.Errorf("deleting without the login gives %v", err)
	}
	other := e.join(ZooKeeperConfig{Auth: "medusa:mistyped"})
	other.bid(t.Context())
	eventually(t, "the refusal", func() bool { return errors.Is(other.Healthy(), zk.ErrNoAuth) })
	if other.logged("cannot campaign") != 1 || other.logged("mistyped") > 0 {
		t.Errorf("log:\n%s", other.log.String())
	}
}

func TestAPermanentNodeIsReportedAndLeftAlone(t *testing.T) {
	e := newElection(t)
	m := e.join(ZooKeeperConfig{})
	m.lead().resign()
	_, err := e.direct.Create(e.chroot+runningPath, nil, zk.FlagPersistent, zk.WorldACL(zk.PermAll))
	must(t, err)
	b := m.bid(t.Context())
	eventually(t, "the warning", func() bool { return m.logged("not ephemeral") == 1 })
	must(t, e.direct.Delete(e.chroot+runningPath, -1))
	b.awaitWin()
	must(t, m.Healthy())
}

func TestTheGrantedTimeoutIsUsedAndReported(t *testing.T) {
	m := newElection(t).join(ZooKeeperConfig{Timeout: 10 * time.Hour})
	s, err := m.session(t.Context())
	must(t, err)
	if s.timeout() <= 0 || s.timeout() >= 10*time.Hour || m.logged("granted="+s.timeout().String()) != 1 {
		t.Errorf("timeout %s, log:\n%s", s.timeout(), m.log.String())
	}
}
