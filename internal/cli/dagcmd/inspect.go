package dagcmd

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/remote"
)

// printFields prints an object whole as data, or else a line for each field that has a plain value.
func (f *family) printFields(object remote.Object) error {
	if f.out.WantsData() {
		return f.out.PrintData(object)
	}
	var rows [][]any
	for _, field := range slices.Sorted(maps.Keys(object)) {
		if object[field] != nil && object.Child(field) == nil {
			rows = append(rows, []any{field, remote.FieldValue(object, field)})
		}
	}
	f.out.Table("FIELD|VALUE", rows)
	return nil
}

func (f *family) dagDetailsCommand() *cobra.Command {
	return remote.Command("details DAG_ID", "Show a DAG's settings", func(ctx context.Context, api *remote.Client, args []string) error {
		dag, err := api.Get(ctx, remote.Airflow+remote.DAGPath(args[0])+"/details")
		if err != nil {
			return err
		}
		if !f.out.WantsData() {
			dag["runtime"] = remote.RuntimeName(dag)
		}
		return f.printFields(dag)
	})
}

func (f *family) showDAGCommand() *cobra.Command {
	return remote.Command("show DAG_ID", "Print a DAG's graph in Graphviz's language", func(ctx context.Context, api *remote.Client, args []string) error {
		tasks, err := api.All(ctx, remote.Airflow+remote.DAGPath(args[0])+"/tasks", "tasks")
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
		return f.out.Report(remote.Object{"dag_id": args[0], "dot": graph}, "%s", graph)
	})
}
