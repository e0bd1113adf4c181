package leader

import (
	"context"
	"testing"
	"time"
)

// patience only ends a test that would otherwise hang.
const patience = 30 * time.Second

// candidate is a process that wants the lead. try campaigns once: it may refuse, or wait until ctx ends.
type candidate struct {
	try   func(ctx context.Context) (context.Context, func(), error)
	leave func() error
}

// contract is what every way to lead has in common. Each call of join adds a candidate to one election.
var contract = map[string]func(t *testing.T, join func() candidate){
	"a lone candidate leads until it resigns": func(t *testing.T, join func() candidate) {
		leading, resign, err := join().try(t.Context())
		must(t, err)
		must(t, leading.Err())
		resign()
		resign()
		if leading.Err() == nil {
			t.Error("still leading")
		}
	},
	"the lead ends with the campaign's context": func(t *testing.T, join func() candidate) {
		ctx, cancel := context.WithCancel(t.Context())
		leading, resign, err := join().try(ctx)
		cancel()
		must(t, err)
		if leading.Err() == nil {
			t.Error("still leading")
		}
		resign()
	},
	"a rival leads only once the leader has left": func(t *testing.T, join func() candidate) {
		first, second := join(), join()
		leading, _, err := first.try(t.Context())
		must(t, err)
		briefly, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
		defer cancel()
		if _, _, err := second.try(briefly); err == nil {
			t.Fatal("two leaders")
		}
		must(t, leading.Err())
		must(t, first.leave())
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		leading, _, err = second.try(ctx)
		must(t, err)
		must(t, leading.Err())
	},
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestHomeContract(t *testing.T) {
	for name, check := range contract {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			check(t, func() candidate {
				var home *Home
				return candidate{
					try: func(ctx context.Context) (_ context.Context, _ func(), err error) {
						home, err = LockHome(dir)
						if err != nil {
							return nil, nil, err
						}
						t.Cleanup(func() { _ = home.Close() })
						return home.Campaign(ctx)
					},
					leave: func() error { return home.Close() },
				}
			})
		})
	}
}
