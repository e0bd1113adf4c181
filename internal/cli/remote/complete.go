package remote

import (
	"context"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/client"
	"github.com/medusa-scheduler/medusa/internal/rest"
)

// A shell waits for each completion, so a web that is slow or far away gives none.
const (
	completionTimeout = 3 * time.Second
	maxCompletions    = 200
)

// completer completes the arguments that a usage line names.
func (l *loginFlags) completer(names []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, begun string) ([]string, cobra.ShellCompDirective) {
		argument := strings.Trim(cmdline.Optional(names, len(args)), "[]")
		var values []string
		switch {
		case argument == "FILE":
			return nil, cobra.ShellCompDirectiveDefault
		case strings.Contains(argument, "|"):
			values = strings.Split(argument, "|")
		default:
			values = l.lookUp(cmd, argument, search{dagID: cmdline.Optional(args, 0), begun: begun})
		}
		values = slices.DeleteFunc(values, func(value string) bool {
			return !strings.HasPrefix(value, begun) || strings.ContainsFunc(value, unicode.IsControl)
		})
		return values, cobra.ShellCompDirectiveNoFileComp
	}
}

// lookUp asks the API for the values of an argument. Any failure gives none, because there is nowhere to report it.
func (l *loginFlags) lookUp(cmd *cobra.Command, argument string, s search) []string {
	find := s.finderOf(argument, cmd.Parent().Name())
	if find == nil {
		return nil
	}
	if err := cmdline.Fill(cmd); err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), completionTimeout)
	defer cancel()
	api, err := l.connect(ctx)
	if err != nil {
		return nil
	}
	names, _ := find(ctx, api)
	return names
}

// search is what has been typed so far.
type search struct {
	// dagID is the first argument.
	dagID string
	// begun is the start of the argument that is being completed.
	begun string
}

// finderOf gives the method that lists the values of an argument in a group of commands, or nil if the API has no such list.
func (s search) finderOf(argument, group string) func(context.Context, *client.Client) ([]string, error) {
	switch {
	case argument == "DAG_ID":
		return s.dags
	case argument == "TASK_ID":
		return s.tasks
	case argument == "RUN_ID_OR_DATE":
		return s.runs
	case argument == "KEY":
		return s.variables
	case argument == "CONN_ID":
		return s.connections
	case argument == "NAME" && group == "pools":
		return s.pools
	}
	return nil
}

func (s search) dags(ctx context.Context, api *client.Client) ([]string, error) {
	found, err := api.DAGs().List(ctx, client.DAGFilter{IDPattern: s.begun, Limit: maxCompletions})
	return Names(found.DAGs, func(dag rest.DAG) string { return dag.ID }), err
}

func (s search) tasks(ctx context.Context, api *client.Client) ([]string, error) {
	found, err := api.DAGs().Tasks(ctx, s.dagID)
	return Names(found.Tasks, func(task rest.Task) string { return task.ID }), err
}

func (s search) runs(ctx context.Context, api *client.Client) ([]string, error) {
	found, err := api.Runs().List(ctx, s.dagID, client.RunFilter{IDPattern: s.begun, OrderBy: NewestFirst, Limit: maxCompletions})
	return Names(found.Runs, func(run rest.Run) string { return run.ID }), err
}

func (s search) variables(ctx context.Context, api *client.Client) ([]string, error) {
	found, err := api.Variables().Search(ctx, s.begun, maxCompletions)
	return Names(found.Variables, func(variable rest.Variable) string { return variable.Key }), err
}

func (s search) connections(ctx context.Context, api *client.Client) ([]string, error) {
	found, err := api.Connections().Search(ctx, s.begun, maxCompletions)
	return Names(found.Connections, func(connection rest.Connection) string { return connection.ID }), err
}

func (s search) pools(ctx context.Context, api *client.Client) ([]string, error) {
	found, err := api.Pools().Search(ctx, s.begun, maxCompletions)
	return Names(found.Pools, func(pool rest.Pool) string { return pool.Name }), err
}
