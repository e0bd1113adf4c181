package cli

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/remote"
	"github.com/medusa-scheduler/medusa/internal/flow"
)

func dagPath(dagID string) string { return remote.Path("dags", dagID) }

func (a *app) listDAGsCommand() *cobra.Command {
	return a.remoteCommand("list", "List the live DAGs", func(ctx context.Context, api *remote.Client, _ []string) error {
		dags, err := api.All(ctx, remote.Airflow+"/dags", "dags")
		if err != nil {
			return err
		}
		return a.printList(dags, "DAGs; `medusa dags list-import-errors` shows the files that do not load",
			"dag_id", "fileloc", "owners", "is_paused", "timetable_summary", "next_dagrun_run_after")
	})
}

func (a *app) importErrorsCommand() *cobra.Command {
	const summary = "List the files that do not load, and exit with 1 if there are any"
	return a.remoteCommand("list-import-errors", summary, func(ctx context.Context, api *remote.Client, _ []string) error {
		problems, err := api.All(ctx, remote.Medusa+"/problems", "problems")
		if err != nil {
			return err
		}
		problems = slices.DeleteFunc(problems, func(problem remote.Object) bool { return !problem.Is("is_error") })
		if a.output.value != outputTable || len(problems) == 0 {
			err = a.printList(problems, "import errors", "file", "line", "message")
		} else {
			for _, problem := range problems {
				commit := problem.Text("commit")
				if commit != "" {
					commit = fmt.Sprintf(" (commit %.10s)", commit)
				}
				a.printf("%s: %s%s\n", cell(place(flow.Problem{File: problem.Text("file"), Line: problem.Number("line")})), shown(problem, "message"), commit)
			}
		}
		if err == nil && len(problems) > 0 {
			return errReported
		}
		return err
	})
}

func (a *app) pauseCommand(pause bool) *cobra.Command {
	verb := "pause"
	summary := "Keep a DAG from starting runs and tasks"
	question := "Pause %s?"
	if !pause {
		verb = "unpause"
		summary = "Let a DAG run"
		question = "Unpause %s?"
	}
	var asPattern, yes bool
	cmd := a.remoteCommand(verb+" DAG_ID", summary, func(ctx context.Context, api *remote.Client, args []string) error {
		dags, err := selectDAGs(ctx, api, args[0], asPattern)
		if err != nil {
			return err
		}
		dags = slices.DeleteFunc(dags, func(dag remote.Object) bool {
			already := dag.Is("is_paused") == pause
			if already {
				a.tell("DAG %s was already %sd.", dag.Text("dag_id"), verb)
			}
			return already
		})
		if asPattern && !yes && len(dags) > 0 {
			if err := a.confirm(ctx, fmt.Sprintf(question, plural(len(dags), "DAG")), dags, "dag_id", "fileloc"); err != nil {
				return err
			}
		}
		for i, dag := range dags {
			dags[i], err = api.Call(ctx, http.MethodPatch, remote.Airflow+dagPath(dag.Text("dag_id")), remote.Object{"is_paused": pause})
			if err != nil {
				return fmt.Errorf("%sd %d of %s: %w", verb, i, plural(len(dags), "DAG"), err)
			}
			if !a.wantsData() {
				a.printf("DAG %s is %sd.\n", dag.Text("dag_id"), verb)
			}
		}
		if a.wantsData() {
			return a.printData(dags)
		}
		return nil
	})
	cmd.Flags().BoolVar(&asPattern, "treat-dag-id-as-regex", false, "take every DAG in whose id DAG_ID, a regular expression, is found")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask first")
	return cmd
}

func (a *app) deleteDAGCommand() *cobra.Command {
	var yes bool
	cmd := a.remoteCommand("delete DAG_ID", "Delete a DAG's runs and logs, and the DAG too if no file defines it", func(ctx context.Context, api *remote.Client, args []string) error {
		path := remote.Airflow + dagPath(args[0])
		dag, err := api.Get(ctx, path)
		if err == nil && !yes {
			err = a.confirm(ctx, "Delete all its runs and logs for good?", []remote.Object{dag}, "dag_id", "fileloc")
		}
		if err == nil {
			err = api.Exchange(ctx, http.MethodDelete, path, nil, nil)
		}
		if err != nil {
			return err
		}
		if !dag.Is("is_stale") {
			a.tell("%s still defines it, so it stays, paused.", shown(dag, "fileloc"))
		}
		return a.report(remote.Object{"dag_id": args[0], "deleted": true}, "Deleted the history of DAG %s.", args[0])
	})
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask first")
	return cmd
}

func selectDAGs(ctx context.Context, api *remote.Client, selector string, asPattern bool) ([]remote.Object, error) {
	if !asPattern {
		dag, err := api.Get(ctx, remote.Airflow+dagPath(selector))
		return []remote.Object{dag}, err
	}
	dags, err := api.All(ctx, remote.Airflow+"/dags", "dags")
	if err != nil {
		return nil, err
	}
	return matchingObjects(dags, "dag_id", selector, "medusa dags list")
}

// matchingObjects keeps those in whose field a regular expression is found. lister is the command that shows them all.
func matchingObjects(objects []remote.Object, field, pattern, lister string) ([]remote.Object, error) {
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("%q is not a regular expression: %w", pattern, err)
	}
	objects = slices.DeleteFunc(objects, func(object remote.Object) bool { return !compiled.MatchString(object.Text(field)) })
	if len(objects) == 0 {
		return nil, fmt.Errorf("%q matches no %s; `%s` shows them", pattern, field, lister)
	}
	return objects, nil
}
