package plan

import (
	"slices"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/rules"
)

// Backlogs gives, by queue, what a step would admit if there were workers enough. An instance's reason cannot
// tell that: with no worker, a thousand instances all wait for one, though their pool would let two start.
func (w *World) Backlogs() map[string]flow.Backlog {
	var lanes []*lane
	for key, list := range w.waiting {
		if key.OfWorkers() {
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
	promised := map[rules.Cap]int{}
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
			backlog.Queue = l.key.queue
			backlog.Since = since
		}
		backlog.Instances += instances
		backlogs[l.key.queue] = backlog
	}
	return backlogs
}

// promise counts how many of a lane's instances would fit under the caps that are not the workers'. promised holds
// what earlier lanes would take of those caps, and this lane's share is added to it.
func (w *World) promise(l *lane, promised map[rules.Cap]int) int {
	claim := l.instances.first().claim()
	instances := l.instances.len()
	for key, amount := range claim.Caps() {
		if !key.OfWorkers() {
			room := w.capacity.SizeOf(&claim, key) - w.used[key] - promised[key]
			instances = min(instances, max(0, room)/amount)
		}
	}
	for key, amount := range claim.Caps() {
		promised[key] += amount * instances
	}
	return instances
}
