package alerting

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/medusa-scheduler/medusa/internal/alert"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/oncall"
)

type unservedQueue struct {
	name    string
	waiting int
	tasks   []oncall.Place
}

// reportUnserved reports the queues that have had work and no worker for as long as NoWorkerGrace.
func (a *alerter) reportUnserved(ctx context.Context) error {
	loads, err := a.Store.Workers.QueueLoads(ctx)
	if err != nil {
		return err
	}
	now := flow.Now()
	unserved := map[string]time.Time{}
	current := map[key]bool{}
	var overdue []string
	for _, queue := range slices.Sorted(maps.Keys(loads)) {
		if load := loads[queue]; load.Workers == 0 && load.Waiting > 0 {
			unserved[queue] = cmp.Or(a.unserved[queue], now)
			current[keyOf(alert.NoWorker, queue)] = true
			if now.Sub(unserved[queue]) >= a.Routes.NoWorkerGrace {
				overdue = append(overdue, queue)
			}
		}
	}
	a.unserved = unserved
	var tasks map[string][]oncall.Place
	if len(overdue) > 0 {
		tasks, err = a.waitingTasks(ctx)
		if err != nil {
			return err
		}
	}
	var findings []*finding[unservedQueue]
	for _, queue := range overdue {
		cause := keyOf(alert.NoWorker, queue)
		findings = append(findings, &finding[unservedQueue]{
			subject:  unservedQueue{name: queue, waiting: loads[queue].Waiting, tasks: tasks[queue]},
			kind:     alert.NoWorker,
			audience: audienceOf(tasks[queue]...),
			cause:    cause,
			series:   cause,
			lasting:  true,
		})
	}
	return reportLasting(ctx, a, alert.NoWorker, current, findings, a.writeUnserved)
}

// waitingTasks gives the tasks that wait for a worker, by queue.
func (a *alerter) waitingTasks(ctx context.Context) (map[string][]oncall.Place, error) {
	waiting, err := a.Store.Workers.WaitingTasks(ctx)
	if err != nil {
		return nil, err
	}
	var versionIDs []int64
	for _, task := range waiting {
		versionIDs = append(versionIDs, task.VersionID)
	}
	versions, err := a.Store.Versions.ByID(ctx, versionIDs)
	tasks := map[string][]oncall.Place{}
	for _, task := range waiting {
		if version := versions[task.VersionID]; version != nil {
			if node := version.Graph.Node(task.TaskID); node != nil {
				task.Queue = cmp.Or(task.Queue, node.Queue)
			}
			tasks[task.Queue] = append(tasks[task.Queue], oncall.Place{Version: version, TaskID: task.TaskID})
		}
	}
	return tasks, err
}

func (a *alerter) writeUnserved(queues []unservedQueue) alert.Message {
	queue := queues[0]
	message := alert.Message{
		Kind:    alert.NoWorker,
		Title:   fmt.Sprintf("The queue %s has work and no worker", queue.name),
		Queue:   queue.name,
		Link:    a.link("/health"),
		Error:   fmt.Sprintf("No worker has come in %s, with %s waiting.", a.Routes.NoWorkerGrace, count(queue.waiting, "task")),
		Details: []string{"Start a worker for it, or look at what scales its workers."},
	}
	message.Block(slices.Sorted(slices.Values(namesOf(queue.tasks, ""))))
	return message
}
