package importcmd

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/medusa-scheduler/medusa/internal/cli/airflow"
	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/console"
	"github.com/medusa-scheduler/medusa/internal/cli/remote"
	"github.com/medusa-scheduler/medusa/internal/cli/settings"
	"github.com/medusa-scheduler/medusa/internal/client"
)

// These variables hold secrets. They have no flags, because every user of a machine can read a command line.
const (
	airflowPassword = "MEDUSA_AIRFLOW_PASSWORD"
	airflowToken    = "MEDUSA_AIRFLOW_TOKEN"
	airflowCookie   = "MEDUSA_AIRFLOW_COOKIE"
)

func (f *family) importAirflowCommand() *cobra.Command {
	const summary = "Copy settings, paused flags and history from a live Airflow 2 or 3"
	var from, username string
	var job airflow.Import
	cmd := remote.Command("airflow", summary, func(ctx context.Context, api *client.Client, _ []string) error {
		source, err := connect(ctx, from, username)
		if err != nil {
			return err
		}
		job.From = source
		job.To = api
		return f.runImport(ctx, &job)
	})
	cmd.Long = `Copy pools, Variables, Connections, paused flags and the states of past runs and tasks from a live Airflow 2 or 3.

Airflow is only read, and the import can be repeated. A DAG that is active in Airflow becomes active here, so stop
Airflow's scheduler first, or give --keep-paused. Airflow's password is in ` + airflowPassword + `, or a token in ` + airflowToken + `,
or a session's cookie in ` + airflowCookie + "."
	cmd.Example = "  " + airflowPassword + "=... medusa import airflow --from https://airflow.example.com --dry-run"
	flags := cmd.Flags()
	flags.StringVar(&from, "from", "", "the address of Airflow's web server")
	flags.StringVar(&username, "airflow-username", "admin", "whom to log in to Airflow as")
	flags.StringSliceVar(&job.DAGIDs, "dag-id", nil, "copy only these DAGs, and no settings")
	flags.BoolVar(&job.DryRun, "dry-run", false, "say what would be copied, and change nothing")
	flags.BoolVar(&job.KeepPaused, "keep-paused", false, "unpause no DAG")
	flags.BoolVar(&job.FailUnfinished, "fail-unfinished", false,
		"import the runs that Airflow has not finished as failed, to be cleared here")
	return remote.Audited(cmd)
}

func connect(ctx context.Context, address, username string) (*airflow.Source, error) {
	if err := cmdline.Required("from", address, "the address of Airflow's web server"); err != nil {
		return nil, err
	}
	login := airflow.Login{Username: username, Password: cmdline.Getenv(airflowPassword), Token: strings.TrimSpace(os.Getenv(airflowToken))}
	login.Cookie = strings.TrimSpace(os.Getenv(airflowCookie))
	if login.Password == "" && login.Token == "" && login.Cookie == "" {
		return nil, fmt.Errorf("set %s to the password of %s in Airflow, or %s to a token, or %s to a session's cookie",
			airflowPassword, username, airflowToken, airflowCookie)
	}
	return airflow.Connect(ctx, address, login)
}

// runImport prints a report even if the import breaks off, once it has begun on the DAGs.
func (f *family) runImport(ctx context.Context, job *airflow.Import) error {
	bar := &progressBar{out: f.out, terminal: term.IsTerminal(int(os.Stderr.Fd())), shown: time.Now()}
	job.Progress = bar.show
	report, err := job.Run(ctx)
	bar.clear()
	if err != nil {
		if len(report.DAGs) == 0 {
			return err
		}
		report.Errors = append(report.Errors, fmt.Sprintf("the import broke off, and the next one will take up the rest: %v", err))
	}
	if f.out.WantsData() {
		if err := f.out.PrintData(report); err != nil {
			return err
		}
	} else {
		f.out.ExpectTable()
		f.printImport(report)
	}
	if len(report.Errors) > 0 {
		return console.ErrReported
	}
	return nil
}

func (f *family) printImport(r *airflow.Report) {
	if r.DryRun {
		f.out.Printf("A dry run: nothing was changed.\n")
	}
	f.out.Printf("From Airflow %s\n", r.AirflowVersion)
	f.out.Printf("%s\n", r.Pools.Line(settings.Pools.Noun))
	f.out.Printf("%s\n", r.Variables.Line(settings.Variables.Noun))
	f.out.Printf("%s\n", r.Connections.Line(settings.Connections.Noun))
	var rows [][]any
	var notes, unpaused, missing []string
	for _, d := range r.DAGs {
		rows = append(rows, []any{d.ID, d.Runs, d.Instances, d.Unchanged, len(d.Unfinished), d.Paused})
		if d.Unpaused {
			unpaused = append(unpaused, d.ID)
		}
		if d.Note != "" {
			notes = append(notes, d.ID+": "+d.Note)
		}
		if len(d.Kept) > 0 {
			notes = append(notes, fmt.Sprintf("%s: Medusa keeps its own of %s, such as %s", d.ID, console.Plural(len(d.Kept), "run"), d.Kept[0]))
		}
		if len(d.UnknownTasks) > 0 {
			taskIDs := slices.Sorted(maps.Keys(d.UnknownTasks))
			notes = append(notes, d.ID+": left out are tasks that it no longer has: "+strings.Join(taskIDs, ", "))
		}
	}
	if len(rows) > 0 {
		f.out.Printf("\n")
		f.out.Table("DAG|RUNS|TASK INSTANCES|UNCHANGED RUNS|UNFINISHED RUNS|PAUSED", rows)
	}
	for _, secret := range r.Withheld {
		line := fmt.Sprintf("%s %s: %s", secret.Kind, secret.Name, secret.Field)
		if secret.Kept {
			line += " (Medusa's own is kept)"
		}
		missing = append(missing, line)
	}
	section := func(title string, lines []string) {
		if len(lines) > 0 {
			f.out.Printf("\n%s\n  %s\n", title, strings.Join(lines, "\n  "))
		}
	}
	section("Notes:", notes)
	section("Airflow's API withholds these secrets. Bring them with `airflow variables export` and `medusa variables import`,\n"+
		"or `airflow connections export` and `medusa connections import --overwrite`:", missing)
	section("Medusa has not loaded these DAGs. See `medusa dags list-import-errors`, and import again once it has:", r.OnlyInAirflow)
	section("These are unpaused here, and are active in Airflow too. Unless its scheduler is stopped, pause them there:", unpaused)
	section("Errors:", r.Errors)
}

// clearLine moves a terminal's cursor to the start of its line, and erases the line.
const clearLine = "\r\x1b[K"

// progressBar redraws one line on a terminal, and elsewhere writes a line now and then.
type progressBar struct {
	out      *console.Console
	terminal bool
	shown    time.Time
}

func (p *progressBar) show(what string, done float64) {
	const width = 24
	filled := int(done * width)
	line := fmt.Sprintf("[%s%s] %3.0f%% %.46s", strings.Repeat("#", filled), strings.Repeat("-", width-filled), 100*done, what)
	if p.terminal {
		_, _ = fmt.Fprint(p.out.Stderr, clearLine, line)
	} else if time.Since(p.shown) > 5*time.Second {
		p.out.Tell("%s", line)
		p.shown = time.Now()
	}
}

func (p *progressBar) clear() {
	if p.terminal {
		_, _ = fmt.Fprint(p.out.Stderr, clearLine)
	}
}
