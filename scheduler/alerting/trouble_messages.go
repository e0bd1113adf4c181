package alerting

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/alert"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/oncall"
	"github.com/medusa-scheduler/medusa/internal/tasklog"
)

// writeTrouble writes of one series, by its first cause.
func (a *alerter) writeTrouble(symptoms []*symptom) alert.Message {
	switch first := symptoms[0]; {
	case first.root != nil:
		return a.writeFailure(symptoms)
	case first.timeout != nil:
		return a.writeTimeout(symptoms)
	}
	return a.writeLateness(symptoms)
}

// runs names one run, and counts the others that are causes too.
func runs(name string, symptoms []*symptom) string {
	causes := map[key]bool{}
	for _, s := range symptoms {
		causes[s.finding().cause] = true
	}
	if len(causes) > 1 {
		return fmt.Sprintf("Run %s, and %s", name, count(len(causes)-1, "other"))
	}
	return "Run " + name
}

func (a *alerter) writeFailure(symptoms []*symptom) alert.Message {
	root := symptoms[0].root
	result := cmp.Or(symptoms[0].result, &flow.Result{})
	lead := root.Instances[0]
	message := alert.Message{
		Kind: alert.Failure, Title: nameOf(root.DAGName, root.TaskID) + " failed", Error: cmp.Or(lead.Wait.Text, result.Message).String(),
		Details: []string{runs(root.RunName, symptoms)},
		DAGID:   root.DAGName, TaskID: root.TaskID, RunID: root.RunName, Link: a.linkTo(root.DAGName, root.RunName, root.TaskID, lead.MapIndex),
	}
	if line := tasklog.ErrorLine(result.LastLines); result.Cause == flow.CauseExitCode && line != "" {
		message.Error = fmt.Sprintf("%s (%s)", line, result.Message)
	}
	if lead.MapIndex != flow.Unmapped {
		message.Details = append(message.Details, count(len(root.Instances), "mapped instance")+" failed so far")
	}
	var roots []*oncall.Root
	var blocked []oncall.Place
	for _, s := range symptoms {
		if !slices.Contains(roots, s.root) {
			roots = append(roots, s.root)
			blocked = append(blocked, s.root.Blocked...)
		}
		if s.DAGName != root.DAGName && s.TaskID == "" {
			blocked = append(blocked, s.Place)
		}
	}
	message.Block(namesOf(blocked, root.DAGName))
	return message
}

func (a *alerter) writeTimeout(symptoms []*symptom) alert.Message {
	run := symptoms[0].timeout
	message := alert.Message{
		Kind: alert.Failure, Title: run.dagName + " timed out", Error: run.Wait.Text.String(), Details: []string{runs(run.Name, symptoms)},
		DAGID: run.dagName, RunID: run.Name, Link: a.linkTo(run.dagName, run.Name, "", flow.Unmapped),
	}
	var late []oncall.Place
	for _, s := range symptoms {
		if s.DAGName != run.dagName {
			late = append(late, s.Place)
		}
	}
	message.Block(namesOf(late, run.dagName))
	return message
}

func (a *alerter) writeLateness(symptoms []*symptom) alert.Message {
	first, waits := symptoms[0], symptoms[0].waits
	what := " is late"
	if first.kind == flow.SLAMissed {
		what = " missed its SLA"
	}
	message := alert.Message{
		Kind: alert.Late, Title: nameOf(first.DAGName, first.TaskID) + what, Error: nameOf(waits.DAGID, waits.TaskID) + ": " + waits.Text.String(),
		Details: []string{runs(first.RunName, symptoms), "Due at " + first.RunAfter.In(first.Version.Zone).Format("2006-01-02 15:04 MST")},
		DAGID:   first.DAGName, TaskID: first.TaskID, RunID: first.RunName, Link: a.linkTo(waits.DAGID, waits.RunID, waits.TaskID, waits.MapIndex),
	}
	var late []oncall.Place
	for _, s := range symptoms {
		if s.DAGName != waits.DAGID || s.TaskID != waits.TaskID && s.TaskID != "" {
			late = append(late, s.Place)
		}
	}
	message.Block(namesOf(late, waits.DAGID))
	return message
}
