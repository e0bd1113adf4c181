package dagcmd

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/console"
	"github.com/medusa-scheduler/medusa/internal/cli/remote"
)

func (f *family) listDAGsCommand() *cobra.Command {
	return remote.Command("list", "List the live DAGs", func(ctx context.Context, api *remote.Client, _ []string) error {
		dags, err := api.All(ctx, remote.Airflow+"/dags", "dags")
		if err != nil {
			return err
		}
		return remote.PrintList(f.out, dags, "DAGs; `medusa dags list-import-errors` shows the files that do not load",
			"dag_id", "fileloc", "owners", "is_paused", "timetable_summary", "next_dagrun_run_after")
	})
}

func (f *family) importErrorsCommand() *cobra.Command {
	const summary = "List the files that do not load, and exit with 1 if there are any"
	return remote.Command("list-import-errors", summary, func(ctx context.Context, api *remote.Client, _ []string) error {
		problems, err := api.All(ctx, remote.Medusa+"/problems", "problems")
		if err != nil {
			return err
		}
		problems = slices.DeleteFunc(problems, func(problem remote.Object) bool { return !problem.Is("is_error") })
		if f.out.WantsData() || f.out.WantsPlain() || len(problems) == 0 {
			err = remote.PrintList(f.out, problems, "import errors", "file", "line", "message")
		} else {
			for _, problem := range problems {
				commit := problem.Text("commit")
				if commit != "" {
					commit = fmt.Sprintf(" (commit %.10s)", commit)
				}
				f.out.Printf("%s: %s%s\n", console.Cell(console.Place(problem.Text("file"), problem.Number("line"))), remote.Shown(problem, "message"), commit)
			}
		}
		if err == nil && len(problems) > 0 {
			return console.ErrReported
		}
		return err
	})
}

func (f *family) pauseCommand(pause bool) *cobra.Command {
	verb := "pause"
	summary := "Keep a DAG from starting runs and tasks"
	question := "Pause %s?"
	if !pause {
		verb = "unpause"
		summary = "Let a DAG run"
		question = "Unpause %s?"
	}
	var asPattern, yes bool
	cmd := remote.Command(verb+" DAG_ID", summary, func(ctx context.Context, api *remote.Client, args []string) error {
		dags, err := selectDAGs(ctx, api, args[0], asPattern)
		if err != nil {
			return err
		}
		dags = slices.DeleteFunc(dags, func(dag remote.Object) bool {
			already := dag.Is("is_paused") == pause
			if already {
				f.out.Tell("DAG %s was already %sd.", dag.Text("dag_id"), verb)
			}
			return already
		})
		if asPattern && !yes && len(dags) > 0 {
			if err := remote.Confirm(ctx, f.out, fmt.Sprintf(question, console.Plural(len(dags), "DAG")), dags, "dag_id", "fileloc"); err != nil {
				return err
			}
		}
		for i, dag := range dags {
			dags[i], err = api.Call(ctx, http.MethodPatch, remote.Airflow+remote.DAGPath(dag.Text("dag_id")), remote.Object{"is_paused": pause})
			if err != nil {
				return fmt.Errorf("%sd %d of %s: %w", verb, i, console.Plural(len(dags), "DAG"), err)
			}
			if !f.out.WantsData() {
				f.out.Printf("DAG %s is %sd.\n", dag.Text("dag_id"), verb)
			}
		}
		if f.out.WantsData() {
			return f.out.PrintData(dags)
		}
		return nil
	})
	cmd.Flags().BoolVar(&asPattern, "treat-dag-id-as-regex", false, "take every DAG in whose id DAG_ID, a regular expression, is found")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask first")
	return cmd
}

func (f *family) deleteDAGCommand() *cobra.Command {
	var yes bool
	cmd := remote.Command("delete DAG_ID", "Delete a DAG's runs and logs, and the DAG too if no file defines it", func(ctx context.Context, api *remote.Client, args []string) error {
		path := remote.Airflow + remote.DAGPath(args[0])
		dag, err := api.Get(ctx, path)
		if err == nil && !yes {
			err = remote.Confirm(ctx, f.out, "Delete all its runs and logs for good?", []remote.Object{dag}, "dag_id", "fileloc")
		}
		if err == nil {
			err = api.Exchange(ctx, http.MethodDelete, path, nil, nil)
		}
		if err != nil {
			return err
		}
		if !dag.Is("is_stale") {
			f.out.Tell("%s still defines it, so it stays, paused.", remote.Shown(dag, "fileloc"))
		}
		return f.out.Report(remote.Object{"dag_id": args[0], "deleted": true}, "Deleted the history of DAG %s.", args[0])
	})
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask first")
	return cmd
}

func selectDAGs(ctx context.Context, api *remote.Client, selector string, asPattern bool) ([]remote.Object, error) {
	if !asPattern {
		dag, err := api.Get(ctx, remote.Airflow+remote.DAGPath(selector))
		return []remote.Object{dag}, err
	}
	dags, err := api.All(ctx, remote.Airflow+"/dags", "dags")
	if err != nil {
		return nil, err
	}
	return remote.MatchingObjects(dags, "dag_id", selector, "medusa dags list")
}
