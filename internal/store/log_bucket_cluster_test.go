//go:build cluster

package store

import (
	"crypto/rand"
	"log/slog"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/internal/bucket"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/test/servers"
)

func (r *rig) useBucket(url string) {
	for _, setting := range servers.S3Login {
		name, value, _ := strings.Cut(setting, "=")
		r.Setenv(name, value)
	}
	r.KeepLogsIn(must(bucket.Open(url))(r), slog.New(slog.DiscardHandler))
}

func (r *rig) expectLog(attempt *flow.Attempt, number int, want string) {
	r.Helper()
	if got := must(r.LogChunk(r.Context(), attempt, number))(r); string(got) != want {
		r.Errorf("piece %d is %.40q, want %.40q", number, got, want)
	}
}

func (r *rig) expectNoLog(attempt *flow.Attempt, kind error, text string) {
	r.Helper()
	_, err := r.LogChunk(r.Context(), attempt, 0)
	r.expectError(err, kind)
	if !strings.Contains(err.Error(), text) {
		r.Errorf("%q lacks %q", err, text)
	}
}

func TestLogsInABucket(t *testing.T) {
	onEachStore(t, func(r *rig) {
		ctx := r.Context()
		b := servers.NewBucket(r)
		link := servers.NewProxy(r, servers.S3)
		runs, url := r.history(daily("d"), 9, "sssssssss"), b.URL("a b/日志", link.Address)
		earlier := r.attempt(runs[9], "from before", "")
		r.useBucket(url)
		plain := r.attempt(runs[8], "in the bucket", "")

		whole := make([]byte, LogChunkBytes)
		must(rand.Read(whole))(r)
		id := r.admit(runs[1], "a")
		r.check(r.claim(id, 1).PutLogChunk(ctx, 0, []byte("of a lost lease")))
		lease := r.claim(id, 1)
		r.check(lease.PutLogChunk(ctx, 0, whole))
		r.check(lease.Finish(ctx, Ending{Result: flow.Result{Outcome: flow.Success}, LogBytes: LogChunkBytes + 3, LogTail: []byte("end")}))
		r.expectCleaned(r.clean(Expiry{}), Cleaned{Objects: 1})
		if keys := b.Keys(); len(keys) != 3 || !strings.HasPrefix(keys[0], "a b/日志/"+r.Installation()) || r.rows("log_chunks WHERE LENGTH(content) > 0") != 1 {
			r.Errorf("the bucket holds %q", keys)
		}
		r.expectLog(earlier, 0, "from before")
		r.expectLog(plain, 0, "in the bucket")
		r.expectLog(&lease.Attempt, 0, string(whole))
		r.expectLog(&lease.Attempt, 1, "end")

		link.Cut()
		during := r.attempt(runs[7], "in an outage", "")
		tried := link.TurnedAway()
		r.expectLog(r.attempt(runs[6], "a moment later", ""), 0, "a moment later")
		if link.TurnedAway() != tried {
			r.Error("it has tried the bucket again at once")
		}
		r.expectLog(during, 0, "in an outage")
		r.expectNoLog(plain, ErrBucketAway, b.Name)
		if done, err := r.Clean(ctx, Expiry{Runs: daysAgo(6)}); err == nil || done.Runs != 2 || len(b.Keys()) != 3 {
			r.Errorf("got %+v and %v", done, err)
		}
		link.Restore()
		r.expectCleaned(r.clean(Expiry{}), Cleaned{Objects: 1})
		if keys := b.Keys(); len(keys) != 2 || r.rows("log_trash") != 0 {
			r.Errorf("the bucket holds %q", keys)
		}

		if !r.mysql { // once is enough, as it waits the upload out
			r.useBucket(url)
			link.Silence()
			r.expectLog(r.attempt(runs[5], "in a silence", ""), 0, "in a silence")
			link.Cut()
			link.Restore()
		}

		r.logBucket = nil
		r.expectNoLog(&lease.Attempt, flow.ErrNotFound, "is in the bucket s3://"+b.Name+"/a b/日志, which the web's --log-bucket does not name")
		r.useBucket(b.URL("elsewhere", servers.S3))
		r.expectNoLog(&lease.Attempt, flow.ErrNotFound, "--log-bucket does not name")
		r.useBucket(url)
		b.Delete(b.Keys()[0])
		r.expectNoLog(&lease.Attempt, flow.ErrNotFound, "something else has deleted")
	})
}
