package clustercmd

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/console"
	"github.com/medusa-scheduler/medusa/internal/cli/remote"
)

const deploysPath = remote.Medusa + "/deploys"

func (f *family) clusterStatusCommand() *cobra.Command {
	return remote.Command("status", "Show the leader, the live deploy and the workers", func(ctx context.Context, api *remote.Client, _ []string) error {
		cluster, err := api.Get(ctx, remote.Medusa+"/cluster")
		if err != nil {
			return err
		}
		if f.out.WantsData() {
			return f.out.PrintData(cluster)
		}
		workers := cluster.List("workers")
		for _, worker := range workers {
			if len(worker.List("queues")) == 0 {
				worker["queues"] = "(all)"
			}
		}
		f.out.ExpectTable()
		f.out.Printf("Leader:  %s\nDeploy:  %s\nWorkers: %d\n", describeLeader(cluster.Child("leader")), describeDeploy(cluster.Child("deploy")), len(workers))
		remote.ObjectTable(f.out, workers, "address", "queues", "runner", "slots", "busy_slots", "latest_heartbeat")
		if pin := cluster.Child("pinned"); pin != nil {
			f.out.Printf("%s\n", describePin(pin))
		}
		return nil
	})
}

func describeLeader(leader remote.Object) string {
	identity := remote.Shown(leader, "identity")
	term := leader.Number("term")
	heartbeat := remote.Shown(leader, "heartbeat_at")
	switch {
	case leader.Is("healthy"):
		return fmt.Sprintf("%s, term %d, last heard at %s", identity, term, heartbeat)
	case term == 0:
		return "none; no scheduler has led yet"
	default:
		return fmt.Sprintf("none; %s led term %d, and was last heard at %s", identity, term, heartbeat)
	}
}

func describeDeploy(deploy remote.Object) string {
	if deploy == nil {
		return "none yet"
	}
	text := deployName(deploy.Text("id"), deploy.Text("commit")) + ", made at " + remote.Shown(deploy, "created_at")
	if deploy.Is("rollback") {
		text += " by a rollback"
	}
	if deploy.Text("subject") != "" {
		text += ": " + remote.Shown(deploy, "subject")
	}
	return text
}

func shortCommit(commit string) string { return commit[:min(len(commit), 12)] }

func deployName(id, commit string) string {
	if commit == "" {
		return id
	}
	return fmt.Sprintf("%s (commit %s)", id, console.Cell(shortCommit(commit)))
}

func describePin(pin remote.Object) string {
	return fmt.Sprintf("Deploy %s is pinned, by %s. New code waits for `medusa deploys resume`.", deployName(pin.Text("deploy_id"), pin.Text("commit")), remote.Shown(pin, "by"))
}

func (f *family) listDeploysCommand() *cobra.Command {
	limit := cmdline.Count(20)
	cmd := remote.Command("list", "List the deploys, newest first", func(ctx context.Context, api *remote.Client, _ []string) error {
		answer, err := api.List(ctx, deploysPath, "deploys", nil, int(limit))
		if err != nil {
			return err
		}
		if f.out.WantsData() {
			return f.out.PrintData(answer)
		}
		deploys := answer.List("deploys")
		for _, deploy := range deploys {
			var notes []string
			for _, note := range []string{"live", "rollback"} {
				if deploy.Is(note) {
					notes = append(notes, note)
				}
			}
			deploy["commit"] = console.TwoWays(shortCommit(deploy.Text("commit")), deploy.Text("commit"))
			deploy["note"] = console.TwoWays(strings.Join(notes, ", "), strings.Join(notes, ","))
		}
		err = remote.PrintList(f.out, deploys, "deploys", "id", "commit", "created_at", "note", "author", "subject")
		if total := answer.Number("total_entries"); total > len(deploys) {
			f.out.Tell("These are %d of %d; --limit shows more.", len(deploys), total)
		}
		if pin := answer.Child("pinned"); pin != nil {
			f.out.Printf("%s\n", describePin(pin))
		}
		return err
	})
	cmd.Flags().Var(&limit, "limit", "how many to list")
	return cmd
}

func (f *family) rollbackCommand() *cobra.Command {
	const summary = "Go back to an earlier deploy, by default the previous one, and stay there until resume"
	return remote.Command("rollback [COMMIT_OR_ID]", summary, func(ctx context.Context, api *remote.Client, args []string) error {
		pin, err := api.Call(ctx, http.MethodPost, deploysPath+"/rollback", remote.Object{"to": strings.Join(args, "")})
		if err != nil {
			return err
		}
		return f.out.Report(pin, "%s", describePin(pin))
	})
}

func (f *family) resumeCommand() *cobra.Command {
	return remote.Command("resume", "End a rollback, so that the newest code goes live", func(ctx context.Context, api *remote.Client, _ []string) error {
		if _, err := api.Call(ctx, http.MethodPost, deploysPath+"/resume", remote.Object{}); err != nil {
			return err
		}
		return f.out.Report(remote.Object{"pinned": nil}, "No deploy is pinned now, so the newest code goes live.")
	})
}

func (f *family) checkJobsCommand() *cobra.Command {
	var kind, host string
	var several bool
	cmd := remote.Command("check", "Exit with 1 unless exactly one scheduler or worker of the kind asked for is alive", func(ctx context.Context, api *remote.Client, _ []string) error {
		found, err := api.List(ctx, remote.Airflow+"/jobs", "jobs", url.Values{"is_alive": {"true"}, "job_type": {kind}, "hostname": {host}}, 0)
		switch jobs := found.List("jobs"); {
		case err != nil:
			return err
		case len(jobs) == 0:
			return errors.New("no such job is alive; `medusa cluster status` shows what there is")
		case len(jobs) > 1 && !several:
			return fmt.Errorf("%d jobs are alive; give --job-type or --allow-multiple", len(jobs))
		default:
			return remote.PrintList(f.out, jobs, "jobs", "job_type", "hostname", "latest_heartbeat")
		}
	})
	cmd.Flags().StringVar(&kind, "job-type", "", "SchedulerJob or WorkerJob")
	cmd.Flags().StringVarP(&host, "hostname", "H", "", "only those at this IP address")
	cmd.Flags().BoolVar(&several, "allow-multiple", false, "succeed also if several are")
	return cmd
}
