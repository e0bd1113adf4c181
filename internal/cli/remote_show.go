package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/remote"
)

func (a *app) showTaskCommand() *cobra.Command {
	const summary = "Show which period a task instance is for, and what each of its attempts ran"
	return a.instanceCommand("show "+instanceArguments, summary, func(ctx context.Context, api *remote.Client, instance remote.Object, _ []string) error {
		task, err := api.Get(ctx, remote.Medusa+instancePath(instance))
		if err != nil {
			return err
		}
		if a.wantsData() {
			return a.printData(task)
		}
		ds, _, _ := strings.Cut(task.Text("logical_date"), "T")
		a.printf("%s in %s: %s\n", instanceTitle(task), task.Text("dag_run_id"), stateName(task))
		a.printf("period: from %s until %s, %s; ds is %s\n", task.Text("period_start"), task.Text("period_end"), task.Text("timezone"), cell(ds))
		a.printf("file: %s, version %s\n", shown(task, "file"), task.Text("version_number"))
		for _, attempt := range task.List("attempts") {
			a.printf("\ntry %s: %s\n", attempt.Text("try_number"), stateName(attempt))
			attempt["image"], attempt["script"] = attempt.Child("command")["image"], attempt.Child("command")["script"]
			attempt["runtime"] = runtimeName(attempt)
			for _, field := range []string{"start_date", "end_date", "message", "runtime", "commit", "deploy", "image", "image_digest", "script"} {
				if attempt.Text(field) != "" {
					a.printf("  %s: %s\n", field, shown(attempt, field))
				}
			}
		}
		return nil
	})
}

// runtimeName gives the runtime of a DAG or an attempt on one line, or "" if it names none.
func runtimeName(object remote.Object) string {
	runtime := object.Child("runtime")
	return strings.TrimSpace(runtime.Text("name") + " " + runtime.Text("version"))
}
