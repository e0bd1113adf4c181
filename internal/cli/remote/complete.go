package remote

import (
	"context"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
)

// A shell waits for each completion, so a web that is slow or far gives none.
const (
	completionTimeout = 3 * time.Second
	maxCompletions    = 200
)

// nameList is where the values of an argument come from.
type nameList struct {
	path, key, field string
	// pattern is the parameter that narrows it, and order any that it needs.
	pattern, order string
}

// nameListOf gives the list for an argument, of which dagID is the first.
func nameListOf(cmd *cobra.Command, argument, dagID string) nameList {
	return map[string]nameList{
		"DAG_ID":         {Airflow + "/dags", "dags", "dag_id", "dag_id_pattern", ""},
		"TASK_ID":        {Airflow + DAGPath(dagID) + "/tasks", "tasks", "task_id", "", ""},
		"RUN_ID_OR_DATE": {Airflow + DAGPath(dagID) + "/dagRuns", "dag_runs", "dag_run_id", "run_id_pattern", "-run_after"},
		"KEY":            {Airflow + "/variables", "variables", "key", "variable_key_pattern", ""},
		"CONN_ID":        {Airflow + "/connections", "connections", "connection_id", "connection_id_pattern", ""},
		"NAME":           map[string]nameList{"pools": {Airflow + "/pools", "pools", "name", "pool_name_pattern", ""}}[cmd.Parent().Name()],
	}[argument]
}

// completer completes the arguments that a usage line names.
func (l *loginFlags) completer(names []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, begun string) ([]string, cobra.ShellCompDirective) {
		var values []string
		switch name := strings.Trim(cmdline.Optional(names, len(args)), "[]"); {
		case name == "FILE":
			return nil, cobra.ShellCompDirectiveDefault
		case strings.Contains(name, "|"):
			values = strings.Split(name, "|")
		default:
			values = l.names(cmd, nameListOf(cmd, name, cmdline.Optional(args, 0)), begun)
		}
		return slices.DeleteFunc(values, func(value string) bool {
			return !strings.HasPrefix(value, begun) || strings.ContainsFunc(value, unicode.IsControl)
		}), cobra.ShellCompDirectiveNoFileComp
	}
}

// names gives none for any failure, since there is nowhere to report it.
func (l *loginFlags) names(cmd *cobra.Command, list nameList, begun string) (names []string) {
	if list.path == "" || cmdline.Fill(cmd) != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), completionTimeout)
	defer cancel()
	api, err := l.connect(ctx)
	if err != nil {
		return nil
	}
	query := url.Values{"order_by": {list.order}}
	if list.pattern != "" {
		query.Set(list.pattern, begun)
	}
	found, _ := api.List(ctx, list.path, list.key, query, maxCompletions)
	for _, item := range found.List(list.key) {
		names = append(names, item.Text(list.field))
	}
	return names
}
