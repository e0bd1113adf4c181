package localcmd

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/timetable"
	"github.com/medusa-scheduler/medusa/scheduler/load"
)

// finding is one thing that the first real run would meet, with all that it concerns.
type finding struct {
	Kind    string   `json:"kind"`
	Message string   `json:"message"`
	Names   []string `json:"names"`
}

// firstRun lists what a folder that loads here would still meet on a new site, with the worst first.
func firstRun(checked *load.Checked, total needs) []finding {
	unpaused := dagsWhere(checked, startsUnpaused)
	all := []finding{
		{"site_extensions", "no DAG runs until Airflow is installed, because the site has", checked.Unhonoured},
		{"variables", "these Variables are read, and are not set here", unset("AIRFLOW_VAR_", total.Variables)},
		{"connections", "these Connections are used, and are not set here", unset("AIRFLOW_CONN_", total.Connections)},
		{"environment", "files do not load without these environment variables", total.AssumedEnvironment},
		{"files", "files do not load without these paths", slices.Concat(total.AssumedPaths, total.AssumedFiles)},
		{"libraries", "tasks fail unless their images have", total.Missing},
		{"tasks_needing_airflow", "these tasks need an image with Airflow and their providers", total.TasksNeedingAirflow},
		{"unsupported", "a task on the built-in runtime fails if it uses", total.Unsupported},
		{"triggered_dags", "tasks trigger these DAGs, which did not load from this folder", absentTriggeredDAGs(checked)},
		{"pools", "tasks wait until these pools exist", total.Pools},
		{"queues", "in a cluster, tasks wait until workers serve these queues", total.Queues},
		{"unpaused", "these DAGs start as soon as they are loaded", unpaused},
		{"catchup", "once unpaused, these DAGs run every period since their start dates", dagsWhere(checked, catchesUp)},
	}
	return slices.DeleteFunc(all, func(f finding) bool { return len(f.Names) == 0 })
}

// unset gives the names that no environment variable with the prefix supplies.
func unset(prefix string, names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, isSet := os.LookupEnv(prefix + strings.ToUpper(name))
		return isSet
	})
}

func dagsWhere(checked *load.Checked, holds func(*flow.Version) bool) (dagIDs []string) {
	for _, file := range checked.Files {
		for _, version := range file.Versions {
			if holds(version) {
				dagIDs = append(dagIDs, version.DAG.ID)
			}
		}
	}
	slices.Sort(dagIDs)
	return dagIDs
}

func absentTriggeredDAGs(checked *load.Checked) []string {
	var triggered []string
	for _, needed := range checked.Needs {
		if needed != nil {
			triggered = append(triggered, needed.TriggeredDAGs...)
		}
	}
	slices.Sort(triggered)
	loaded := dagsWhere(checked, func(*flow.Version) bool { return true })
	return slices.DeleteFunc(slices.Compact(triggered), func(dagID string) bool { return slices.Contains(loaded, dagID) })
}

func startsUnpaused(version *flow.Version) bool {
	paused := version.DAG.PausedAtCreation
	return paused != nil && !*paused && version.DAG.Schedule.Kind != timetable.KindNone
}

// catchesUp says whether more than one run is due. Only Python could tell that of a custom timetable.
func catchesUp(version *flow.Version) bool {
	dag := version.DAG
	if !dag.Catchup || dag.Bounds().Start == nil {
		return false
	}
	if dag.Schedule.Kind == timetable.KindCustom {
		return true
	}
	periods := builtInPeriods(version, nil, 2)
	return len(periods) == 2 && periods[1].RunAfter.Before(flow.Now())
}

func (f *family) printFirstRun(findings []finding) {
	const mostShown = 8
	if len(findings) == 0 {
		return
	}
	var lines []string
	for _, found := range findings {
		names := strings.Join(found.Names[:min(len(found.Names), mostShown)], ", ")
		if len(found.Names) > mostShown {
			names += fmt.Sprintf(" and %d more", len(found.Names)-mostShown)
		}
		lines = append(lines, found.Message+": "+names)
	}
	f.out.Printf("On the first real run\n")
	f.printIndented(lines)
}
