//go:build cluster

package cluster

import (
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/medusa-scheduler/medusa/test/harness"
)

// ledger is a server outside Medusa. Tasks prove with it that they ran, and wait on it for the test's word.
type ledger struct {
	*httptest.Server
	t testing.TB

	mu    sync.Mutex
	notes map[string][]time.Time
	words map[string]chan struct{}
}

func newLedger(t testing.TB) *ledger {
	l := &ledger{t: t, notes: map[string][]time.Time{}, words: map[string]chan struct{}{}}
	mux := http.NewServeMux()
	mux.HandleFunc("/note/{word}", func(_ http.ResponseWriter, r *http.Request) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.notes[r.PathValue("word")] = append(l.notes[r.PathValue("word")], time.Now())
	})
	mux.HandleFunc("/until/{word}", func(_ http.ResponseWriter, r *http.Request) {
		select {
		case <-l.word(r.PathValue("word")):
		case <-r.Context().Done():
		}
	})
	listener, err := net.Listen("tcp", hostIP+":0")
	if err != nil {
		t.Fatalf("run this inside the test cluster, with `make test-cluster`: %v", err)
	}
	l.Server = &httptest.Server{Listener: listener, Config: &http.Server{Handler: mux}}
	l.Start()
	t.Cleanup(func() { _ = l.Config.Close() })
	return l
}

func (l *ledger) word(word string) chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.words[word] == nil {
		l.words[word] = make(chan struct{})
	}
	return l.words[word]
}

// say releases the tasks that wait for a word.
func (l *ledger) say(word string) { close(l.word(word)) }

func (l *ledger) times(word string) []time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.notes[word]
}

func (l *ledger) count(word string) int { return len(l.times(word)) }

func (l *ledger) await(word string, count int) {
	l.t.Helper()
	harness.Eventually(l.t, "the ledger to have "+word, func() bool { return l.count(word) >= count })
}
