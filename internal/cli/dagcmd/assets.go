package dagcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/console"
	"github.com/medusa-scheduler/medusa/internal/cli/remote"
)

func (f *family) assetCommands() []*cobra.Command {
	const path = remote.Airflow + "/assets"
	named := func(use, summary string, act func(context.Context, *remote.Client, remote.Object) error) *cobra.Command {
		var name, uri string
		cmd := remote.Command(use, summary, func(ctx context.Context, api *remote.Client, _ []string) error {
			if name+uri == "" {
				return errors.New("give --name or --uri")
			}
			assets, err := api.All(ctx, path, "assets")
			assets = slices.DeleteFunc(assets, func(asset remote.Object) bool {
				return name != "" && asset.Text("name") != name || uri != "" && asset.Text("uri") != uri
			})
			if err != nil || len(assets) != 1 {
				return cmp.Or(err, fmt.Errorf("that names %s; `medusa assets list` shows them", console.Plural(len(assets), "asset")))
			}
			return act(ctx, api, assets[0])
		})
		cmd.Flags().StringVar(&name, "name", "", "the asset's name")
		cmd.Flags().StringVar(&uri, "uri", "", "the asset's URI")
		return cmd
	}
	return []*cobra.Command{
		remote.ListCommand(f.out, "List the assets that DAGs update or are scheduled on", path, "assets", []string{"name", "uri", "producing_tasks", "scheduled_dags"}),
		named("details", "Show an asset", func(_ context.Context, _ *remote.Client, asset remote.Object) error { return f.printFields(asset) }),
		named("materialize", "Trigger the DAG that updates an asset", func(ctx context.Context, api *remote.Client, asset remote.Object) error {
			run, err := api.Call(ctx, http.MethodPost, path+remote.Path(asset.Text("id"), "materialize"), nil)
			if err != nil {
				return err
			}
			return f.out.Report(run, "Triggered run %s of DAG %s.", run.Text("dag_run_id"), run.Text("dag_id"))
		}),
	}
}
