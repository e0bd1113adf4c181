package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/remote"
)

// printFields prints an object whole as data, or else a line for each field that has a plain value.
func (a *app) printFields(object remote.Object) error {
	if a.wantsData() {
		return a.printData(object)
	}
	var rows [][]any
	for _, field := range slices.Sorted(maps.Keys(object)) {
		if object[field] != nil && object.Child(field) == nil {
			rows = append(rows, []any{field, fieldValue(object, field)})
		}
	}
	a.table("FIELD|VALUE", rows)
	return nil
}

func (a *app) dagDetailsCommand() *cobra.Command {
	return a.remoteCommand("details DAG_ID", "Show a DAG's settings", func(ctx context.Context, api *remote.Client, args []string) error {
		dag, err := api.Get(ctx, remote.Airflow+dagPath(args[0])+"/details")
		if err != nil {
			return err
		}
		if !a.wantsData() {
			dag["runtime"] = runtimeName(dag)
		}
		return a.printFields(dag)
	})
}

func (a *app) showDAGCommand() *cobra.Command {
	return a.remoteCommand("show DAG_ID", "Print a DAG's graph in Graphviz's language", func(ctx context.Context, api *remote.Client, args []string) error {
		tasks, err := api.All(ctx, remote.Airflow+dagPath(args[0])+"/tasks", "tasks")
		if err != nil {
			return err
		}
		lines := []string{fmt.Sprintf("digraph %q {", args[0]), "\trankdir=LR"}
		for _, task := range tasks {
			lines = append(lines, fmt.Sprintf("\t%q", task.Text("task_id")))
			children, _ := task["downstream_task_ids"].([]any)
			for _, child := range children {
				lines = append(lines, fmt.Sprintf("\t%q -> %q", task.Text("task_id"), child))
			}
		}
		graph := strings.Join(append(lines, "}"), "\n")
		return a.report(remote.Object{"dag_id": args[0], "dot": graph}, "%s", graph)
	})
}

func (a *app) failedDepsCommand() *cobra.Command {
	const summary = "Say what a task instance is waiting for"
	return a.instanceCommand("failed-deps "+instanceArguments, summary, func(ctx context.Context, api *remote.Client, instance remote.Object, _ []string) error {
		unmet, err := api.Get(ctx, remote.Airflow+instancePath(instance, "dependencies"))
		if err != nil {
			return err
		}
		return a.printList(unmet.List("dependencies"), "unmet dependencies", "name", "reason")
	})
}

func (a *app) checkJobsCommand() *cobra.Command {
	var kind, host string
	var several bool
	cmd := a.remoteCommand("check", "Exit with 1 unless exactly one scheduler or worker of the kind asked for is alive", func(ctx context.Context, api *remote.Client, _ []string) error {
		found, err := api.List(ctx, remote.Airflow+"/jobs", "jobs", url.Values{"is_alive": {"true"}, "job_type": {kind}, "hostname": {host}}, 0)
		switch jobs := found.List("jobs"); {
		case err != nil:
			return err
		case len(jobs) == 0:
			return errors.New("no such job is alive; `medusa cluster status` shows what there is")
		case len(jobs) > 1 && !several:
			return fmt.Errorf("%d jobs are alive; give --job-type or --allow-multiple", len(jobs))
		default:
			return a.printList(jobs, "jobs", "job_type", "hostname", "latest_heartbeat")
		}
	})
	cmd.Flags().StringVar(&kind, "job-type", "", "SchedulerJob or WorkerJob")
	cmd.Flags().StringVarP(&host, "hostname", "H", "", "only those at this IP address")
	cmd.Flags().BoolVar(&several, "allow-multiple", false, "succeed also if several are")
	return cmd
}

func (a *app) assetCommands() []*cobra.Command {
	const path = remote.Airflow + "/assets"
	named := func(use, summary string, act func(context.Context, *remote.Client, remote.Object) error) *cobra.Command {
		var name, uri string
		cmd := a.remoteCommand(use, summary, func(ctx context.Context, api *remote.Client, _ []string) error {
			if name+uri == "" {
				return errors.New("give --name or --uri")
			}
			assets, err := api.All(ctx, path, "assets")
			assets = slices.DeleteFunc(assets, func(asset remote.Object) bool {
				return name != "" && asset.Text("name") != name || uri != "" && asset.Text("uri") != uri
			})
			if err != nil || len(assets) != 1 {
				return cmp.Or(err, fmt.Errorf("that names %s; `medusa assets list` shows them", plural(len(assets), "asset")))
			}
			return act(ctx, api, assets[0])
		})
		cmd.Flags().StringVar(&name, "name", "", "the asset's name")
		cmd.Flags().StringVar(&uri, "uri", "", "the asset's URI")
		return cmd
	}
	return []*cobra.Command{
		a.listCommand("List the assets that DAGs update or are scheduled on", path, "assets", []string{"name", "uri", "producing_tasks", "scheduled_dags"}),
		named("details", "Show an asset", func(_ context.Context, _ *remote.Client, asset remote.Object) error { return a.printFields(asset) }),
		named("materialize", "Trigger the DAG that updates an asset", func(ctx context.Context, api *remote.Client, asset remote.Object) error {
			run, err := api.Call(ctx, http.MethodPost, path+remote.Path(asset.Text("id"), "materialize"), nil)
			if err != nil {
				return err
			}
			return a.report(run, "Triggered run %s of DAG %s.", run.Text("dag_run_id"), run.Text("dag_id"))
		}),
	}
}
