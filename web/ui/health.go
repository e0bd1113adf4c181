package ui

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store/auditdb"
	"github.com/medusa-scheduler/medusa/internal/store/deploydb"
	"github.com/medusa-scheduler/medusa/internal/store/termdb"
)

// queue is an environment. A worker that serves several counts its slots in each.
type queue struct {
	Name                          string
	Workers, Slots, Busy, Waiting int
}

// Unserved reports whether tasks wait for a worker that is not there.
func (q *queue) Unserved() bool { return q.Workers == 0 && q.Waiting+q.Busy > 0 }

type workerRow struct {
	flow.Worker
	Busy int
}

// queues gives the named ones, and those that a worker serves or a task waits for.
func (u *UI) queues(ctx context.Context, named ...string) ([]*queue, []workerRow, error) {
	workers, workersErr := u.Store.Workers.All(ctx)
	open, openErr := u.Store.Attempts.Open(ctx)
	waiting, err := u.Store.Workers.WaitingByQueue(ctx)
	byName, busy := map[string]*queue{}, map[int64]int{}
	for _, worker := range workers {
		named = append(named, worker.Queues...)
	}
	for _, name := range slices.AppendSeq(named, maps.Keys(waiting)) {
		byName[name] = &queue{Name: name, Waiting: waiting[name]}
	}
	for _, attempt := range open {
		busy[attempt.WorkerID]++
		if attempt.WorkerID != 0 && byName[attempt.Queue] != nil {
			byName[attempt.Queue].Busy++
		}
	}
	for _, q := range byName {
		for _, worker := range workers {
			if len(worker.Queues) == 0 || slices.Contains(worker.Queues, q.Name) {
				q.Workers, q.Slots = q.Workers+1, q.Slots+worker.Slots
			}
		}
	}
	queues := slices.SortedFunc(maps.Values(byName), func(a, b *queue) int { return strings.Compare(a.Name, b.Name) })
	return queues, collect(workers, func(w flow.Worker) workerRow { return workerRow{w, busy[w.ID]} }), cmp.Or(workersErr, openErr, err)
}

type healthPage struct {
	*listPage[workerRow]
	Leader *termdb.Leadership
	Live   *deploydb.Deploy
	DAGs   int
	Queues []*queue
}

func (u *UI) health(r *http.Request) (*view, error) {
	ctx := r.Context()
	page := &healthPage{listPage: newListPage[workerRow](r, "health")}
	definitions, err := u.Store.Versions.Definitions(ctx)
	var leaderErr, liveErr, queuesErr error
	page.DAGs = len(definitions)
	page.Leader, leaderErr = u.Store.Terms.Leadership(ctx)
	page.Live, liveErr = u.Store.Deploys.Live(ctx)
	page.Queues, page.Rows, queuesErr = u.queues(ctx, queueNames(definitions)...)
	return &view{template: "health", Section: "system", Title: phrase("Health"), Content: page}, cmp.Or(err, leaderErr, liveErr, queuesErr)
}

func (u *UI) audit(r *http.Request) (v *view, err error) {
	page := newListPage[auditdb.Entry](r, "audit")
	filter := auditdb.Filter{UserPattern: page.Asked.Get("user"), DAGPattern: page.Asked.Get("dag"), ActionPattern: page.Asked.Get("action")}
	page.Rows, page.Pager.Total, err = u.Store.Audit.List(r.Context(), filter, page.Pager.page("-id"))
	return &view{template: "audit", Section: "system", Title: phrase("Audit"), Content: page}, err
}
