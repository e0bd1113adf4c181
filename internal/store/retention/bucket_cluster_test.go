//go:build cluster

package retention_test

import (
	"crypto/rand"
	"log/slog"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/internal/bucket"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store/attemptdb"
	"github.com/medusa-scheduler/medusa/internal/store/logdb"
	"github.com/medusa-scheduler/medusa/internal/store/retention"
	"github.com/medusa-scheduler/medusa/internal/store/storetest"
	"github.com/medusa-scheduler/medusa/test/servers"
)

func useBucket(r *storetest.Rig, url string) {
	for _, setting := range servers.S3Login {
		name, value, _ := strings.Cut(setting, "=")
		r.Setenv(name, value)
	}
	r.Store.Logs.UseBucket(storetest.Must(bucket.Open(url))(r), slog.New(slog.DiscardHandler))
}

func expectLog(r *storetest.Rig, attempt *flow.Attempt, number int, want string) {
	r.Helper()
	if got := storetest.Must(r.Store.Logs.Read(r.Context(), attempt, number))(r); string(got) != want {
		r.Errorf("piece %d is %.40q, want %.40q", number, got, want)
	}
}

func expectNoLog(r *storetest.Rig, attempt *flow.Attempt, kind error, text string) {
	r.Helper()
	_, err := r.Store.Logs.Read(r.Context(), attempt, 0)
	r.ExpectError(err, kind)
	if !strings.Contains(err.Error(), text) {
		r.Errorf("%q lacks %q", err, text)
	}
}

func TestLogsInABucket(t *testing.T) {
	storetest.OnEachStore(t, func(r *storetest.Rig) {
		ctx := r.Context()
		b := servers.NewBucket(r)
		link := servers.NewProxy(r, servers.S3)
		runs, url := r.History(storetest.Daily("d"), 9, "sssssssss"), b.URL("a b/日志", link.Address)
		earlier := r.Attempt(runs[9], "from before", "")
		useBucket(r, url)
		plain := r.Attempt(runs[8], "in the bucket", "")

		whole := make([]byte, logdb.ChunkBytes)
		storetest.Must(rand.Read(whole))(r)
		id := r.Admit(runs[1], "a")
		r.Check(r.Claim(id, 1).PutLogChunk(ctx, 0, []byte("of a lost lease")))
		lease := r.Claim(id, 1)
		r.Check(lease.PutLogChunk(ctx, 0, whole))
		r.Check(lease.Finish(ctx, attemptdb.Ending{Result: flow.Result{Outcome: flow.Success}, LogBytes: logdb.ChunkBytes + 3,
			LogTail: []byte("end")}))
		expectCleaned(r, clean(r, retention.Expiry{}), retention.Cleaned{Objects: 1})
		if keys := b.Keys(); len(keys) != 3 || !strings.HasPrefix(keys[0], "a b/日志/"+r.Store.Installation()) ||
			r.Rows("log_chunks WHERE LENGTH(content) > 0") != 1 {
			r.Errorf("the bucket holds %q", keys)
		}
		expectLog(r, earlier, 0, "from before")
		expectLog(r, plain, 0, "in the bucket")
		expectLog(r, &lease.Attempt, 0, string(whole))
		expectLog(r, &lease.Attempt, 1, "end")

		link.Cut()
		during := r.Attempt(runs[7], "in an outage", "")
		tried := link.TurnedAway()
		expectLog(r, r.Attempt(runs[6], "a moment later", ""), 0, "a moment later")
		if link.TurnedAway() != tried {
			r.Error("it has tried the bucket again at once")
		}
		expectLog(r, during, 0, "in an outage")
		expectNoLog(r, plain, logdb.ErrBucketUnavailable, b.Name)
		if done, err := r.Store.Retention.Clean(ctx, retention.Expiry{Runs: storetest.DaysAgo(6)}); err == nil || done.Runs != 2 ||
			len(b.Keys()) != 3 {
			r.Errorf("got %+v and %v", done, err)
		}
		link.Restore()
		expectCleaned(r, clean(r, retention.Expiry{}), retention.Cleaned{Objects: 1})
		if keys := b.Keys(); len(keys) != 2 || r.Rows("log_trash") != 0 {
			r.Errorf("the bucket holds %q", keys)
		}

		if r.DB.Dialect.InProcess() { // once is enough, as it waits the upload out
			useBucket(r, url)
			link.Silence()
			expectLog(r, r.Attempt(runs[5], "in a silence", ""), 0, "in a silence")
			link.Cut()
			link.Restore()
		}

		r.Store.Logs.UseBucket(nil, nil)
		expectNoLog(r, &lease.Attempt, flow.ErrNotFound,
			"is in the bucket s3://"+b.Name+"/a b/日志, which the web's --log-bucket does not name")
		useBucket(r, b.URL("elsewhere", servers.S3))
		expectNoLog(r, &lease.Attempt, flow.ErrNotFound, "--log-bucket does not name")
		useBucket(r, url)
		b.Delete(b.Keys()[0])
		expectNoLog(r, &lease.Attempt, flow.ErrNotFound, "something else has deleted")
	})
}
