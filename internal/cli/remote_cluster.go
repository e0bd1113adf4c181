package cli

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/remote"
)

const deploysPath = remote.Medusa + "/deploys"

func (a *app) clusterStatusCommand() *cobra.Command {
	return a.remoteCommand("status", "Show the leader, the live deploy and the workers", func(ctx context.Context, api *remote.Client, _ []string) error {
		cluster, err := api.Get(ctx, remote.Medusa+"/cluster")
		if err != nil {
			return err
		}
		if a.wantsData() {
			return a.printData(cluster)
		}
		workers := cluster.List("workers")
		for _, worker := range workers {
			if len(worker.List("queues")) == 0 {
				worker["queues"] = "(all)"
			}
		}
		a.expectTable()
		a.printf("Leader:  %s\nDeploy:  %s\nWorkers: %d\n", describeLeader(cluster.Child("leader")), describeDeploy(cluster.Child("deploy")), len(workers))
		a.objectTable(workers, "address", "queues", "runner", "slots", "busy_slots", "latest_heartbeat")
		if pin := cluster.Child("pinned"); pin != nil {
			a.printf("%s\n", describePin(pin))
		}
		return nil
	})
}

func describeLeader(leader remote.Object) string {
	identity := shown(leader, "identity")
	term := leader.Number("term")
	heartbeat := shown(leader, "heartbeat_at")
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
	text := deployName(deploy.Text("id"), deploy.Text("commit")) + ", made at " + shown(deploy, "created_at")
	if deploy.Is("rollback") {
		text += " by a rollback"
	}
	if deploy.Text("subject") != "" {
		text += ": " + shown(deploy, "subject")
	}
	return text
}

func shortCommit(commit string) string { return commit[:min(len(commit), 12)] }

func deployName(id, commit string) string {
	if commit == "" {
		return id
	}
	return fmt.Sprintf("%s (commit %s)", id, cell(shortCommit(commit)))
}

func describePin(pin remote.Object) string {
	return fmt.Sprintf("Deploy %s is pinned, by %s. New code waits for `medusa deploys resume`.", deployName(pin.Text("deploy_id"), pin.Text("commit")), shown(pin, "by"))
}

func (a *app) listDeploysCommand() *cobra.Command {
	limit := count(20)
	cmd := a.remoteCommand("list", "List the deploys, newest first", func(ctx context.Context, api *remote.Client, _ []string) error {
		answer, err := api.List(ctx, deploysPath, "deploys", nil, int(limit))
		if err != nil {
			return err
		}
		if a.wantsData() {
			return a.printData(answer)
		}
		deploys := answer.List("deploys")
		for _, deploy := range deploys {
			var notes []string
			for _, note := range []string{"live", "rollback"} {
				if deploy.Is(note) {
					notes = append(notes, note)
				}
			}
			deploy["commit"] = twoWays{shortCommit(deploy.Text("commit")), deploy.Text("commit")}
			deploy["note"] = twoWays{strings.Join(notes, ", "), strings.Join(notes, ",")}
		}
		err = a.printList(deploys, "deploys", "id", "commit", "created_at", "note", "author", "subject")
		if total := answer.Number("total_entries"); total > len(deploys) {
			a.tell("These are %d of %d; --limit shows more.", len(deploys), total)
		}
		if pin := answer.Child("pinned"); pin != nil {
			a.printf("%s\n", describePin(pin))
		}
		return err
	})
	cmd.Flags().Var(&limit, "limit", "how many to list")
	return cmd
}

func (a *app) rollbackCommand() *cobra.Command {
	const summary = "Go back to an earlier deploy, by default the previous one, and stay there until resume"
	return a.remoteCommand("rollback [COMMIT_OR_ID]", summary, func(ctx context.Context, api *remote.Client, args []string) error {
		pin, err := api.Call(ctx, http.MethodPost, deploysPath+"/rollback", remote.Object{"to": strings.Join(args, "")})
		if err != nil {
			return err
		}
		return a.report(pin, "%s", describePin(pin))
	})
}

func (a *app) resumeCommand() *cobra.Command {
	return a.remoteCommand("resume", "End a rollback, so that the newest code goes live", func(ctx context.Context, api *remote.Client, _ []string) error {
		if _, err := api.Call(ctx, http.MethodPost, deploysPath+"/resume", remote.Object{}); err != nil {
			return err
		}
		return a.report(remote.Object{"pinned": nil}, "No deploy is pinned now, so the newest code goes live.")
	})
}
