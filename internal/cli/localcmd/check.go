package localcmd

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/console"
	"github.com/medusa-scheduler/medusa/internal/cli/flagset"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store/deploydb"
	"github.com/medusa-scheduler/medusa/scheduler/load"
)

func (f *family) checkCommand() *cobra.Command {
	c := &checker{family: f, folder: flagset.Folder{Survey: true}}
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Load a folder of DAG files, and report what it needs and what is wrong (needs no server)",
		Long: `Load a folder of DAG files, list its DAGs, and report what each file needs and what is wrong with it.
The exit status is 1 if any file is refused.`,
		Example: "  medusa dags check --dags-folder dags --defer-imports --assume-variables",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			return f.withFolder(ctx, &c.folder, "", func(loaded loadedFolder) error { return c.run(ctx, loaded) })
		},
	}
	c.folder.Add(cmd.Flags())
	cmd.Flags().BoolVar(&c.folder.AssumeVariables, "assume-variables", false,
		"stand in for the Variables, Connections and environment variables that are missing here, and list them")
	cmd.Flags().StringVar(&c.against, "against", "", "also say what has changed since this git revision, such as origin/main")
	return cmd
}

func (c *checker) run(ctx context.Context, loaded loadedFolder) (err error) {
	report := newCheckReport(loaded.Checked)
	report.Against, err = compareWith(ctx, c.against, &c.folder, loaded)
	if err != nil {
		return err
	}
	if c.out.WantsData() {
		if err := c.out.PrintData(report); err != nil {
			return err
		}
	} else {
		c.printCheck(report, c.folder.Path)
		c.printAgainst(report.Against)
	}
	if len(report.Errors) > 0 {
		return console.ErrReported
	}
	return nil
}

type checkReport struct {
	DAGs     []checkedDAG     `json:"dags"`
	Errors   []checkedProblem `json:"import_errors"`
	Warnings []checkedProblem `json:"warnings"`
	migrationReport
	Against *againstReport `json:"against,omitempty"`
}

type checkedProblem struct {
	File      string `json:"filename"`
	Line      int    `json:"line"`
	Message   string `json:"message"`
	Traceback string `json:"stack_trace,omitempty"`
}

type checkedDAG struct {
	ID             string        `json:"dag_id"`
	File           string        `json:"relative_fileloc"`
	AirflowVersion int           `json:"airflow_version"`
	Runtime        flow.Runtime  `json:"runtime"`
	Description    *string       `json:"description"`
	Tags           []string      `json:"tags"`
	Schedule       string        `json:"timetable_summary"`
	Timezone       string        `json:"timezone"`
	StartDate      *time.Time    `json:"start_date"`
	EndDate        *time.Time    `json:"end_date"`
	Catchup        bool          `json:"catchup"`
	MaxActiveRuns  int           `json:"max_active_runs"`
	MaxActiveTasks int           `json:"max_active_tasks"`
	Tasks          []checkedTask `json:"tasks"`
}

type checkedTask struct {
	ID               string           `json:"task_id"`
	Operator         string           `json:"operator_name"`
	Group            *string          `json:"task_group_id"`
	Downstream       []string         `json:"downstream_task_ids"`
	TriggerRule      flow.TriggerRule `json:"trigger_rule"`
	Owner            string           `json:"owner"`
	Retries          int              `json:"retries"`
	RetryDelay       flow.Seconds     `json:"retry_delay"`
	ExecutionTimeout *flow.Seconds    `json:"execution_timeout"`
	Queue            string           `json:"queue"`
	Pool             string           `json:"pool"`
	PriorityWeight   int              `json:"priority_weight"`
	DependsOnPast    bool             `json:"depends_on_past"`
	IsMapped         bool             `json:"is_mapped"`
	IsSetup          bool             `json:"is_setup"`
	IsTeardown       bool             `json:"is_teardown"`
}

func newCheckReport(checked *load.Checked) checkReport {
	report := checkReport{
		DAGs: []checkedDAG{}, Errors: []checkedProblem{}, Warnings: []checkedProblem{}, migrationReport: newMigrationReport(checked),
	}
	for _, warning := range checked.Snapshot.Warnings {
		report.Warnings = append(report.Warnings, checkedProblem(warning))
	}
	for _, notice := range checked.Notices {
		report.Warnings = append(report.Warnings, checkedProblem{File: deploydb.WholeFolder, Message: notice})
	}
	for _, file := range checked.Files {
		if file.Error != nil {
			report.Errors = append(report.Errors, checkedProblem(*file.Error))
		}
		for _, warning := range file.Warnings {
			report.Warnings = append(report.Warnings, checkedProblem(warning))
		}
		for _, version := range file.Versions {
			report.DAGs = append(report.DAGs, newCheckedDAG(version))
		}
	}
	slices.SortFunc(report.DAGs, func(a, b checkedDAG) int { return cmp.Compare(a.ID, b.ID) })
	return report
}

func newCheckedDAG(version *flow.Version) checkedDAG {
	dag := version.DAG
	checked := checkedDAG{
		ID: dag.ID, File: dag.File, AirflowVersion: dag.AirflowVersion, Runtime: dag.Runtime,
		Description: dag.Description, Tags: console.OrEmpty(dag.Tags),
		Schedule: version.Timetable.Summary(), Timezone: dag.Timezone, StartDate: dag.StartDate, EndDate: dag.EndDate,
		Catchup: dag.Catchup, MaxActiveRuns: dag.MaxActiveRuns, MaxActiveTasks: dag.MaxActiveTasks, Tasks: []checkedTask{},
	}
	for _, task := range dag.Tasks {
		row := checkedTask{
			ID: task.ID, Operator: task.Operator, Downstream: console.OrEmpty(task.Downstream), TriggerRule: task.TriggerRule,
			Owner: task.Owner, Retries: task.Retries, RetryDelay: task.RetryDelay, ExecutionTimeout: task.ExecutionTimeout,
			Queue: task.Queue, Pool: task.Pool, PriorityWeight: task.PriorityWeight, DependsOnPast: task.DependsOnPast,
			IsMapped: isMapped(dag, &task), IsSetup: task.IsSetup, IsTeardown: task.IsTeardown,
		}
		if task.Group != "" {
			row.Group = &task.Group
		}
		checked.Tasks = append(checked.Tasks, row)
	}
	return checked
}

// isMapped reports whether a task is mapped itself, or lies in a mapped group.
func isMapped(dag *flow.DAG, task *flow.Task) bool {
	if task.Mapping != nil {
		return true
	}
	id := task.Group
	for id != "" {
		i := slices.IndexFunc(dag.Groups, func(group flow.Group) bool { return group.ID == id })
		if i < 0 {
			return false
		}
		if dag.Groups[i].Mapping != nil {
			return true
		}
		id = dag.Groups[i].Parent
	}
	return false
}

// printCheck gives paths from the working folder, so that editors and CI can link to them.
func (f *family) printCheck(report checkReport, folder string) {
	var rows [][]any
	for _, dag := range report.DAGs {
		runtime := "built-in"
		if dag.Runtime.Name == flow.RuntimeAirflow {
			runtime = dag.Runtime.String()
		}
		rows = append(rows, []any{dag.ID, dag.File, dag.AirflowVersion, dag.Schedule, dag.Timezone, len(dag.Tasks), runtime})
	}
	f.out.Table("DAG|FILE|AIRFLOW|SCHEDULE|TIME ZONE|TASKS|RUNTIME", rows)
	if len(rows) > 0 {
		f.out.Printf("\n")
	}
	f.printMigration(report.migrationReport, folder)
	list := func(kind string, problems []checkedProblem) {
		for _, problem := range problems {
			place := console.Place(filepath.Join(folder, problem.File), problem.Line)
			f.out.Printf("%s: %s: %s\n", console.Cell(place), kind, console.Cell(problem.Message))
		}
	}
	list("warning", report.Warnings)
	list("error", report.Errors)
	f.out.Printf("%s loaded, %s refused, %s.\n",
		console.Plural(len(report.DAGs), "DAG"), console.Plural(len(report.Errors), "file"), console.Plural(len(report.Warnings), "warning"))
}

// checker is the command `dags check`.
type checker struct {
	*family
	folder  flagset.Folder
	against string
}
