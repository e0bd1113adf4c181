package plan

import (
	"slices"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// ofWorkers reports whether more workers would raise the limit.
func (l *limit) ofWorkers() bool { return l == queueLimit || l == sensorLimit }

// Backlogs gives, by queue, what a step would admit if there were workers enough. An instance's reason cannot
// tell that: with no worker, a thousand instances all wait for one, though their pool would let two start.
func (w *World) Backlogs() map[string]flow.Backlog {
	var lanes []*lane
	for key, list := range w.waiting {
		if key.limit.ofWorkers() {
			lanes = append(lanes, list.items...)
		}
	}
	slices.SortFunc(lanes, func(a, b *lane) int {
		if a.before(b) {
			return -1
		}
		return 1
	})
	backlogs := map[string]flow.Backlog{}
	promised := map[capKey]int{}
	for _, l := range lanes {
		instances := w.promise(l, promised)
		if instances == 0 {
			continue
		}
		since := l.instances.first().readyAt
		if l.stoppedAt.After(since) {
			since = l.stoppedAt
		}
		backlog, known := backlogs[l.key.queue]
		if !known || since.Before(backlog.Since) {
			backlog.Queue, backlog.Since = l.key.queue, since
		}
		backlog.Instances += instances
		backlogs[l.key.queue] = backlog
	}
	return backlogs
}

// promise counts how many of a lane's instances fit under its other caps beside those promised, and adds them.
func (w *World) promise(l *lane, promised map[capKey]int) int {
	a := newAttempt(l.instances.first())
	instances := l.instances.len()
	limits := slices.DeleteFunc(slices.Clone(a.limits()), (*limit).ofWorkers)
	for _, limit := range limits {
		subject, amount := limit.share(a)
		key := capKey{limit, subject}
		instances = min(instances, max(0, limit.capacity(w, a.instance)-w.used[key]-promised[key])/amount)
	}
	for _, limit := range limits {
		subject, amount := limit.share(a)
		promised[capKey{limit, subject}] += amount * instances
	}
	return instances
}
