package localcmd

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/cli/console"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/python"
	"github.com/medusa-scheduler/medusa/internal/store/termdb"
	"github.com/medusa-scheduler/medusa/scheduler/load"
)

// migrationReport says what it would take to run a folder.
type migrationReport struct {
	Files   []surveyedFile `json:"files"`
	Plugins []surveyedFile `json:"plugins"`
	Total   surveyTotal    `json:"total"`
	// SiteExtensions are the backends, policies and listeners that the runtime cannot honour.
	SiteExtensions []string `json:"site_extensions"`
	// FirstRun says what the first real run would meet.
	FirstRun []finding `json:"first_run"`
}

type surveyedFile struct {
	File           string   `json:"filename"`
	Loads          bool     `json:"loads"`
	Error          *string  `json:"error"`
	AirflowVersion int      `json:"airflow_version,omitempty"`
	DAGs           []string `json:"dag_ids"`
	needs
}

type surveyTotal struct {
	Files  int `json:"files"`
	Loaded int `json:"files_loaded"`
	DAGs   int `json:"dags"`
	needs
}

// needs lists what some files use, and what was assumed in order to load them.
type needs struct {
	Modules             []string `json:"modules"`
	Providers           []string `json:"providers"`
	Missing             []string `json:"not_installed"`
	Variables           []string `json:"variables"`
	Connections         []string `json:"connections"`
	Pools               []string `json:"pools"`
	Queues              []string `json:"queues"`
	TasksNeedingAirflow []string `json:"tasks_needing_airflow"`
	IgnoredArguments    []string `json:"ignored_arguments"`
	Unsupported         []string `json:"unsupported"`
	AssumedVariables    []string `json:"assumed_variables"`
	AssumedConnections  []string `json:"assumed_connections"`
	AssumedEnvironment  []string `json:"assumed_environment"`
	AssumedPaths        []string `json:"assumed_paths"`
	AssumedFiles        []string `json:"assumed_files"`
}

type labelledList struct {
	label string
	names *[]string
}

func (n *needs) lists() []labelledList {
	return []labelledList{
		{"modules", &n.Modules}, {"providers", &n.Providers}, {"not installed here", &n.Missing},
		{"Variables", &n.Variables}, {"Connections", &n.Connections}, {"pools", &n.Pools},
		{"queues", &n.Queues}, {"tasks that need Airflow", &n.TasksNeedingAirflow},
		{"arguments with no effect", &n.IgnoredArguments}, {"unsupported", &n.Unsupported},
		{"assumed Variables", &n.AssumedVariables}, {"assumed Connections", &n.AssumedConnections},
		{"assumed environment", &n.AssumedEnvironment}, {"assumed paths", &n.AssumedPaths}, {"assumed files", &n.AssumedFiles},
	}
}

// add merges more into each list. A list ends up sorted, without repeats, and empty rather than nil.
func (n *needs) add(more needs) {
	theirs := more.lists()
	for i, list := range n.lists() {
		names := slices.Concat(*list.names, *theirs[i].names)
		slices.Sort(names)
		*list.names = console.OrEmpty(slices.Compact(names))
	}
}

func newMigrationReport(checked *load.Checked) migrationReport {
	report := migrationReport{Files: []surveyedFile{}, Plugins: []surveyedFile{}}
	for _, result := range checked.Files {
		file := newSurveyedFile(result, checked.Needs[result.File])
		report.Files = append(report.Files, file)
		report.Total.Files++
		if file.Loads {
			report.Total.Loaded++
		}
		report.Total.DAGs += len(file.DAGs)
	}
	for _, result := range checked.Plugins {
		report.Plugins = append(report.Plugins, newSurveyedFile(result, checked.Needs[result.File]))
	}
	report.Total.add(needs{}) // Even with no files, the lists must print as [].
	for _, file := range slices.Concat(report.Files, report.Plugins) {
		report.Total.add(file.needs)
	}
	report.SiteExtensions = console.OrEmpty(checked.Unhonoured)
	report.FirstRun = firstRun(checked, report.Total.needs)
	return report
}

func newSurveyedFile(result termdb.FileResult, found *python.Needs) surveyedFile {
	file := surveyedFile{File: result.File, Loads: result.Error == nil, AirflowVersion: found.AirflowVersion, DAGs: []string{}}
	if result.Error != nil {
		file.Error = &result.Error.Message
	}
	var pools, queues []string
	for _, version := range result.Versions {
		file.DAGs = append(file.DAGs, version.DAG.ID)
		for i := range version.DAG.Tasks {
			task := &version.DAG.Tasks[i]
			if task.Pool != flow.DefaultPool {
				pools = append(pools, task.Pool)
			}
			if task.Queue != flow.DefaultQueue {
				queues = append(queues, task.Queue)
			}
		}
	}
	file.add(needs{
		Modules:             found.Modules,
		Providers:           found.Providers,
		Missing:             found.Missing,
		Variables:           found.Variables,
		Connections:         found.Connections,
		Pools:               pools,
		Queues:              queues,
		TasksNeedingAirflow: found.TasksNeedingAirflow,
		IgnoredArguments:    found.IgnoredArguments,
		Unsupported:         found.Unsupported,
		AssumedVariables:    found.AssumedVariables,
		AssumedConnections:  found.AssumedConnections,
		AssumedEnvironment:  found.AssumedEnvironment,
		AssumedPaths:        found.AssumedPaths,
		AssumedFiles:        found.AssumedFiles,
	})
	return file
}

// printMigration leaves out the DAG files that need nothing, and the plug-ins that load and need nothing.
func (f *family) printMigration(report migrationReport, folder string) {
	shown := 0
	printFile := func(file surveyedFile, status string, lines []string) {
		if len(lines) == 0 {
			return
		}
		shown++
		f.out.Printf("%s %s\n", console.Cell(filepath.Join(folder, file.File)), status)
		f.printIndented(lines)
	}
	for _, file := range report.Files {
		state := "loads"
		if !file.Loads {
			state = "is refused"
		}
		printFile(file, fmt.Sprintf("%s, as Airflow %d", state, file.AirflowVersion), file.describe())
	}
	for _, plugin := range report.Plugins {
		lines := plugin.describe()
		if plugin.Error != nil {
			lines = append(lines, "does not load: "+*plugin.Error)
		}
		printFile(plugin, "is a plug-in", lines)
	}
	total := report.Total.describe()
	if shown > 1 && len(total) > 0 {
		f.out.Printf("In all, %d of %s load\n", report.Total.Loaded, console.Plural(report.Total.Files, "file"))
		f.printIndented(total)
	}
	f.printFirstRun(report.FirstRun)
	f.out.Printf("This report reads the source and runs no task, so it can miss things. Try each DAG with `medusa dags test`.\n")
}

func (n *needs) describe() (lines []string) {
	for _, list := range n.lists() {
		if len(*list.names) > 0 {
			lines = append(lines, list.label+": "+strings.Join(*list.names, ", "))
		}
	}
	return lines
}

func (f *family) printIndented(lines []string) {
	for _, line := range lines {
		f.out.Printf("    %s\n", console.Cell(line))
	}
	f.out.Printf("\n")
}
