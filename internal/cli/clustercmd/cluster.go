package clustercmd

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/console"
	"github.com/medusa-scheduler/medusa/internal/cli/remote"
	"github.com/medusa-scheduler/medusa/internal/client"
	"github.com/medusa-scheduler/medusa/internal/rest"
)

var workerTable = remote.Table[rest.Worker]{
	Header: "ADDRESS|QUEUES|RUNNER|SLOTS|BUSY_SLOTS|LATEST_HEARTBEAT",
	Row: func(w rest.Worker) []any {
		queues := w.Queues
		if len(queues) == 0 {
			queues = []string{"(all)"}
		}
		return []any{w.Address, queues, w.Runner, w.Slots, w.Busy, w.HeartbeatAt}
	},
}

func (f *family) clusterStatusCommand() *cobra.Command {
	const summary = "Show the leader, the live deploy and the workers"
	return remote.Command("status", summary, func(ctx context.Context, api *client.Client, _ []string) error {
		cluster, err := api.Cluster().Get(ctx)
		if err != nil {
			return err
		}
		if f.out.WantsData() {
			return f.out.PrintData(remote.Data(cluster))
		}
		f.out.ExpectTable()
		f.out.Printf("Leader:  %s\n", describeLeader(cluster.Leader))
		f.out.Printf("Deploy:  %s\n", describeDeploy(cluster.Deploy))
		f.out.Printf("Workers: %d\n", len(cluster.Workers))
		workerTable.Print(f.out, cluster.Workers)
		f.printPin(cluster.Pinned)
		return nil
	})
}

func describeLeader(current rest.Leader) string {
	identity := console.Cell(current.Identity)
	heartbeat := remote.Show(current.HeartbeatAt)
	switch {
	case current.Healthy:
		return fmt.Sprintf("%s, term %d, last heard at %s", identity, current.Term, heartbeat)
	case current.Term == 0:
		return "none; no scheduler has led yet"
	default:
		return fmt.Sprintf("none; %s led term %d, and was last heard at %s", identity, current.Term, heartbeat)
	}
}

var jobTable = remote.Table[rest.Job]{
	Header: "JOB_TYPE|HOSTNAME|LATEST_HEARTBEAT",
	Row:    func(j rest.Job) []any { return []any{j.Type, j.Hostname, j.HeartbeatAt} },
}

func (f *family) checkJobsCommand() *cobra.Command {
	const summary = "Exit with 1 unless exactly one scheduler or worker of the kind asked for is alive"
	filter := client.JobFilter{OnlyAlive: true}
	var allowSeveral bool
	cmd := remote.Command("check", summary, func(ctx context.Context, api *client.Client, _ []string) error {
		found, err := api.Cluster().Jobs(ctx, filter)
		switch {
		case err != nil:
			return err
		case len(found.Jobs) == 0:
			return errors.New("no such job is alive; `medusa cluster status` shows what there is")
		case len(found.Jobs) > 1 && !allowSeveral:
			return fmt.Errorf("%d jobs are alive; give --job-type or --allow-multiple", len(found.Jobs))
		}
		return jobTable.List(f.out, found.Jobs, "jobs")
	})
	cmd.Flags().StringVar(&filter.Type, "job-type", "", "SchedulerJob or WorkerJob")
	cmd.Flags().StringVarP(&filter.Hostname, "hostname", "H", "", "only those at this IP address")
	cmd.Flags().BoolVar(&allowSeveral, "allow-multiple", false, "succeed also if several are")
	return cmd
}
