// Command client does a day's chores through airflow.go, which the test generates from Airflow's description of its API.
// It prints what it has read from the typed answers.
package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"time"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func main() {
	ctx := context.Background()
	api := must(NewClientWithResponses(os.Args[1], WithRequestEditorFn(func(_ context.Context, r *http.Request) error {
		r.Header.Set("Authorization", "Bearer "+os.Getenv("TOKEN"))
		return nil
	})))
	date := time.Date(2026, time.January, 2, 8, 0, 0, 0, time.FixedZone("", 8*3600))

	dags := must(api.GetDagsWithResponse(ctx, &GetDagsParams{Owners: &[]string{"data"}, Paused: new(false)})).JSON200
	fmt.Println("DAGs:", dags.TotalEntries, dags.Dags[0].DagId)
	fmt.Println("zone:", *must(api.GetDagDetailsWithResponse(ctx, "etl")).JSON200.Timezone)
	fmt.Println("paused:", must(api.PatchDagWithResponse(ctx, "etl", nil, DAGPatchBody{IsPaused: true})).JSON200.IsPaused)

	trigger := TriggerDAGRunPostBody{LogicalDate: &date, Conf: &map[string]any{"n": 1}}
	run := must(api.TriggerDagRunWithResponse(ctx, "etl", trigger)).JSON200
	fmt.Println("run:", run.DagRunId, must(api.GetDagRunWithResponse(ctx, "etl", run.DagRunId)).JSON200.State)
	fmt.Println("again:", must(api.TriggerDagRunWithResponse(ctx, "etl", trigger)).JSON409 != nil)
	fmt.Println("deleted:", must(api.DeleteDagRunWithResponse(ctx, "etl", run.DagRunId)).StatusCode())

	failed := must(api.GetTaskInstancesWithResponse(ctx, "~", "~",
		&GetTaskInstancesParams{State: &[]string{"failed"}, LogicalDateLt: &date})).JSON200.TaskInstances[0]
	log := must(api.GetLogWithResponse(ctx, failed.DagId, failed.DagRunId, failed.TaskId, failed.TryNumber, nil)).JSON200
	fmt.Println("log:", failed.TaskId, must(log.Content.AsTaskInstancesLogResponseContent0())[0].Event)
	fmt.Println("cleared:", must(api.PostClearTaskInstancesWithResponse(ctx, "etl",
		ClearTaskInstancesBody{DryRun: new(false)})).JSON200.TotalEntries)

	fmt.Println("Variable:", must(api.PostVariableWithResponse(ctx, VariableBody{Key: "k", Value: "v"})).JSON201.Value)
	fmt.Println("asset:", must(api.GetAssetsWithResponse(ctx, nil)).JSON200.Assets[0].Uri)
	fmt.Println("audit:", must(api.GetEventLogsWithResponse(ctx, &GetEventLogsParams{OrderBy: &[]string{"-when"}})).JSON200.EventLogs[0].Event)
	fmt.Println("refused:", (*must(api.GetDagsWithResponse(ctx, &GetDagsParams{Limit: new(-1)})).JSON422.Detail)[0].Msg)
}
