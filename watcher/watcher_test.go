package watcher

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/medusa-scheduler/medusa/internal/gitsource"
	"github.com/medusa-scheduler/medusa/internal/livecommit"
	"github.com/medusa-scheduler/medusa/test/gitserver"
	"github.com/medusa-scheduler/medusa/test/testlog"
)

const often = 10 * time.Millisecond

func newWatcher(t *testing.T, server *gitserver.Server, config Config) (*Watcher, *testlog.Log) {
	remote, err := gitsource.NewRemote(gitsource.Options{URL: server.TokenURL, Branch: gitserver.Branch})
	if err != nil {
		t.Fatal(err)
	}
	log := testlog.New(t)
	config.Remote, config.Logger = remote, log.Logger
	return New(config), log
}

func awaitCommit(t *testing.T, key livecommit.Key, hash string) (value livecommit.Value) {
	t.Helper()
	testlog.Eventually(t, "the key to hold "+hash, func() bool {
		value, _ = key.Get(t.Context())
		return value.Commit == hash && !value.ByHand
	})
	return value
}

func TestAWebhookBringsTheTip(t *testing.T) {
	server, key := gitserver.New(t), livecommit.NewMemory("", 0)
	first := server.Commit("First", nil)
	w, _ := newWatcher(t, server, Config{Key: key, Secret: secret, PollInterval: time.Hour})
	hook := httptest.NewServer(w.Webhook())
	defer hook.Close()
	testlog.Run(t, w.Run)
	last := awaitCommit(t, key, first)
	for _, push := range []func() string{func() string { return server.Commit("Second", nil) }, func() string { return server.Push(first) }} {
		hash := push()
		if status := server.Webhook(hook.URL, secret); status != http.StatusOK {
			t.Fatalf("got %d", status)
		}
		value := awaitCommit(t, key, hash)
		if value.Sequence <= last.Sequence {
			t.Errorf("%v came after %v", value, last)
		}
		last = value
	}
}

func TestTheKeyOutlastsGitAndTheBranch(t *testing.T) {
	server, key := gitserver.New(t), livecommit.NewMemory("", 0)
	first := server.Commit("First", nil)
	w, log := newWatcher(t, server, Config{Key: key, PollInterval: often})
	testlog.Run(t, w.Run)
	before := awaitCommit(t, key, first)

	server.DeleteBranch()
	testlog.AwaitReadiness(t, w.Ready, "has no branch main")
	server.Down()
	log.Await("cannot read the git repository")
	testlog.AwaitReadiness(t, w.Ready, server.URL+": ")
	if awaitCommit(t, key, first) != before {
		t.Error("the key was written")
	}
	second := server.Commit("Second", nil)
	server.Up()
	awaitCommit(t, key, second)
	testlog.AwaitReadiness(t, w.Ready, "")
	for line, want := range map[string]int{"only polling": 1, "cannot find the branch": 1, "cannot read the git": 1, " again": 2, server.Token: 0} {
		if got := log.Count(line); got != want {
			t.Errorf("%q was logged %d times", line, got)
		}
	}
}

// slowKey lets something happen between a watcher's look at the branch and its first write.
type slowKey struct {
	livecommit.Key
	meanwhile func()
}

func (k slowKey) Swap(ctx context.Context, old livecommit.Value, commit string, sequence int64) (bool, error) {
	k.meanwhile()
	return k.Key.Swap(ctx, old, commit, sequence)
}

func TestASlowWatcherDoesNotBringBackAnOlderTip(t *testing.T) {
	server, key := gitserver.New(t), livecommit.NewMemory("", 0)
	server.Commit("First", nil)
	var second string
	quick, _ := newWatcher(t, server, Config{Key: key})
	slow, _ := newWatcher(t, server, Config{Key: slowKey{key, sync.OnceFunc(func() {
		second = server.Commit("Second", nil)
		if err := quick.pass(t.Context()); err != nil {
			t.Fatal(err)
		}
	})}})
	err := slow.pass(t.Context())
	if value, _ := key.Get(t.Context()); err != nil || value.Commit != second {
		t.Errorf("got %v, %v", value, err)
	}
}

func TestARestoredKeyIsWrittenAgain(t *testing.T) {
	server := gitserver.New(t)
	hash, future := server.Commit("First", nil), 2*time.Now().UnixMicro()
	key := livecommit.NewMemory(hash, future)
	w, _ := newWatcher(t, server, Config{Key: key})
	for _, c := range []struct{ restored, want int64 }{{future, future}, {5, future + 1}} {
		_, _ = key.Swap(t.Context(), awaitCommit(t, key, hash), hash, c.restored)
		if err := w.pass(t.Context()); err != nil || awaitCommit(t, key, hash).Sequence != c.want {
			t.Errorf("got %v, %v", awaitCommit(t, key, hash), err)
		}
	}
}
