//go:build cluster

package confd

import (
	"context"
	"testing"
	"time"

	"github.com/medusa-scheduler/medusa/internal/livecommit"
	"github.com/medusa-scheduler/medusa/test/etcdserver"
	"github.com/medusa-scheduler/medusa/test/gitserver"
	"github.com/medusa-scheduler/medusa/test/testlog"
	"github.com/medusa-scheduler/medusa/watcher"
)

func keyIn(t *testing.T, etcd *etcdserver.Server) livecommit.Key {
	key, err := livecommit.NewEtcd(livecommit.EtcdOptions{Endpoints: etcd.URL})
	must(t, err)
	t.Cleanup(key.Close)
	return key
}

func (s *site) startWatcher(key livecommit.Key) *watcher.Watcher {
	w := watcher.New(watcher.Config{Remote: s.Remote, Key: key, PollInterval: 50 * time.Millisecond, Logger: testlog.New(s.t).Logger})
	testlog.Run(s.t, w.Run)
	return w
}

func TestTwoWatchersThroughAnOutageAndAWipeOfEtcd(t *testing.T) {
	s, etcd := newSite(t), etcdserver.New(t)
	s.Key, s.RecheckInterval = keyIn(t, etcd), 200*time.Millisecond
	s.start().startWatcher(keyIn(t, etcd))
	w := s.startWatcher(keyIn(t, etcd))
	first := s.await(s.git.Commit("First", gitserver.Files{"a.py": "1"}), 0)

	etcd.Stop()
	second := s.git.Commit("Second", gitserver.Files{"a.py": "2"})
	testlog.AwaitReadiness(t, w.Ready, etcd.URL)
	s.awaitReadiness(etcd.URL)
	s.stop()
	s.start().awaitReadiness("connection refused")
	s.expectFile("a.py", "1")
	if s.log.Count("cannot read the live commit") != 2 {
		t.Error("want one line from each run of confd")
	}
	etcd.Start()
	before := s.await(second, first.Sequence)

	etcd.Wipe()
	rewritten := s.await(second, before.Sequence)
	s.await(s.git.Commit("Third", nil), rewritten.Sequence)
	s.awaitReadiness("")
}

func TestAHashWrittenByHandLastsUntilAWatcherLooks(t *testing.T) {
	s, etcd := newSite(t), etcdserver.New(t)
	s.Key = keyIn(t, etcd)
	first, second := s.git.Commit("First", nil), s.git.Commit("Second", nil)
	// With the numbers ahead of every clock, confd and the watcher both count on to the same one.
	s.start().announceAs(second, 2*time.Now().UnixMicro())
	announced := s.await(second, 0)

	_, err := etcd.Client().Put(t.Context(), livecommit.CommitKey, first+"\n")
	must(t, err)
	byHand := s.await(first, announced.Sequence)
	s.stop()
	s.start().awaitReadiness("")
	if s.scan().Origin != byHand {
		t.Errorf("a restart gave %v", s.scan().Origin)
	}
	s.startWatcher(keyIn(t, etcd))
	s.await(second, byHand.Sequence)
}

// lateKey lets something happen between a reading and the watch that starts from it.
type lateKey struct {
	livecommit.Key
	meanwhile chan func()
}

func (k lateKey) Wait(ctx context.Context, seen livecommit.Value) error {
	select {
	case happen := <-k.meanwhile:
		happen()
	default:
	}
	return k.Key.Wait(ctx, seen)
}

func TestACompactedWatchMissesNothing(t *testing.T) {
	s, etcd := newSite(t), etcdserver.New(t)
	key, client := lateKey{keyIn(t, etcd), make(chan func(), 1)}, etcd.Client()
	// With a commit to start from there is nothing to retry, so only the watch can end the wait.
	s.Key = key
	s.announceAs(s.git.Commit("First", nil), 1)
	hash := s.git.Commit("Second", nil)
	key.meanwhile <- func() {
		s.announceAs(hash, 2)
		later, err := client.Put(t.Context(), "/other", "")
		if err == nil {
			_, err = client.Compact(t.Context(), later.Header.Revision)
		}
		if err != nil {
			t.Error(err)
		}
	}
	s.start().await(hash, 0)
	if s.log.Count("compacted") != 1 {
		t.Error("want one line about the compaction")
	}
}
