package livecommit

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func get(t *testing.T, key Key) Value {
	t.Helper()
	value, err := key.Get(t.Context())
	must(t, err)
	return value
}

func set(t *testing.T, key Key, commit string, sequence int64) {
	t.Helper()
	if swapped, err := key.Swap(t.Context(), get(t, key), commit, sequence); !swapped {
		t.Fatalf("not swapped: %v", err)
	}
}

func expect(t *testing.T, key Key, want Value) {
	t.Helper()
	if got := get(t, key); got.Commit != want.Commit || got.Sequence != want.Sequence || got.ByHand != want.ByHand {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

// testContract is what every Key does, starting from one that is not set.
func testContract(t *testing.T, key Key) {
	expect(t, key, Value{})
	unset := get(t, key)
	set(t, key, "a", 7)
	expect(t, key, Value{Commit: "a", Sequence: 7})
	must(t, key.Wait(t.Context(), unset)) // The change came before the wait.

	seen := get(t, key)
	brief, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if err := key.Wait(brief, seen); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("with no change, Wait gave %v", err)
	}

	var racers sync.WaitGroup
	var winners atomic.Int32
	for range 8 {
		racers.Go(func() {
			if swapped, err := key.Swap(t.Context(), seen, "b", 8); err != nil {
				t.Error(err)
			} else if swapped {
				winners.Add(1)
			}
		})
	}
	must(t, key.Wait(t.Context(), seen))
	racers.Wait()
	if winners.Load() != 1 {
		t.Errorf("%d writers won", winners.Load())
	}
	if swapped, err := key.Swap(t.Context(), unset, "stale", 9); swapped || err != nil {
		t.Errorf("a stale writer got %v, %v", swapped, err)
	}
	expect(t, key, Value{Commit: "b", Sequence: 8})
}

func TestMemory(t *testing.T) { testContract(t, NewMemory("", 0)) }

func TestSequenceKeepsUpWithTheClockAndNeverFalls(t *testing.T) {
	if now := time.Now().UnixMicro(); After(1) < now || After(2*now) != 2*now+1 {
		t.Errorf("got %d and %d", After(1), After(2*now))
	}
}

func TestEtcdOptions(t *testing.T) {
	config, err := EtcdOptions{Endpoints: "http://ann:s%40cret@127.0.0.1:1/, 127.0.0.2,[::1]:3,"}.config()
	must(t, err)
	if !slices.Equal(config.Endpoints, []string{"http://127.0.0.1:1", "http://127.0.0.2:2379", "http://[::1]:3"}) || config.Username != "ann" || config.Password != "s@cret" {
		t.Errorf("got %+v", config)
	}
	for want, options := range map[string]EtcdOptions{
		"must be http://":  {Endpoints: "http://ann:hunter2/x@127.0.0.1"},
		"percent-encode":   {Endpoints: "zk://ann:hunter2@127.0.0.1"},
		"every endpoint":   {Endpoints: "https://127.0.0.1,http://127.0.0.2"},
		"if TLS files":     {Endpoints: "http://127.0.0.1", CAFile: "ca.pem"},
		"both --etcd-user": {Endpoints: "127.0.0.1", Password: "hunter2"},
		"both --etcd-cert": {Endpoints: "127.0.0.1", CertFile: "cert.pem"},
		"no-such.pem":      {Endpoints: "127.0.0.1", CAFile: "no-such.pem"},
	} {
		if _, err := NewEtcd(options); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", want, err)
		}
	}
}
