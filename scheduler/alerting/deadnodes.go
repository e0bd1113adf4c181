package alerting

import (
	"context"
	"fmt"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/alert"
	"github.com/medusa-scheduler/medusa/internal/oncall"
	"github.com/medusa-scheduler/medusa/internal/store/workerdb"
)

type strandedTask struct {
	workerdb.StrandedAttempt
	place oncall.Place
}

// reportDeadNodes reports the attempts whose nodes have stopped answering. Those that are found together share a message.
func (a *alerter) reportDeadNodes(ctx context.Context) error {
	attempts, err := a.Store.Workers.Stranded(ctx)
	if err != nil {
		return err
	}
	var versionIDs []int64
	for _, attempt := range attempts {
		versionIDs = append(versionIDs, attempt.VersionID)
	}
	versions, err := a.Store.Versions.ByID(ctx, versionIDs)
	if err != nil {
		return err
	}
	current := map[key]bool{}
	var findings []*finding[strandedTask]
	for _, attempt := range attempts {
		version := versions[attempt.VersionID]
		if version == nil {
			continue
		}
		place := oncall.Place{Version: version, TaskID: attempt.TaskID}
		cause := keyOf(alert.DeadNode, attempt.ID)
		current[cause] = true
		findings = append(findings, &finding[strandedTask]{
			subject:  strandedTask{StrandedAttempt: attempt, place: place},
			kind:     alert.DeadNode,
			audience: audienceOf(place),
			cause:    cause,
			series:   keyOf(alert.DeadNode),
			lasting:  true,
		})
	}
	return reportLasting(ctx, a, alert.DeadNode, current, findings, a.writeDeadNode)
}

func (a *alerter) writeDeadNode(tasks []strandedTask) alert.Message {
	first := tasks[0]
	dagID := first.place.Version.DAG.ID
	message := alert.Message{
		Kind:    alert.DeadNode,
		Title:   nameOf(dagID, first.TaskID) + " is on a dead node",
		Error:   first.WaitText.String(),
		Details: []string{"Run " + first.RunName},
		Link:    a.linkTo(dagID, first.RunName, first.TaskID, first.MapIndex),
		DAGID:   dagID,
		TaskID:  first.TaskID,
		RunID:   first.RunName,
	}
	if len(tasks) == 1 {
		return message
	}
	message.Title = fmt.Sprintf("%s and %s are on dead nodes", nameOf(dagID, first.TaskID), count(len(tasks)-1, "other task"))
	var places []oncall.Place
	for _, task := range tasks {
		places = append(places, task.place)
	}
	message.Block(slices.Sorted(slices.Values(namesOf(places, ""))))
	return message
}
