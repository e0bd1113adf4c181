package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/remote"
	"github.com/medusa-scheduler/medusa/internal/cli/settings"
	"github.com/medusa-scheduler/medusa/internal/service"
)

const (
	// userPassword is no flag, since a command line is there for all to read.
	userPassword = "MEDUSA_PASSWORD"
	pollInterval = 500 * time.Millisecond
)

// addRemoteCommands adds the commands that are clients of the REST API, each to its group.
func (a *app) addRemoteCommands(root *cobra.Command) {
	for _, added := range []*cobra.Command{
		group("auth", "Log in to the REST API", a.tokenCommand()),
		group("dags", "", a.listDAGsCommand(), a.importErrorsCommand(), a.pauseCommand(true), a.pauseCommand(false),
			a.listRunsCommand(), a.triggerCommand(), a.runStateCommand(), a.stopRunCommand(), a.dagDetailsCommand(), a.showDAGCommand(), a.deleteDAGCommand(),
			absentCommand("backfill", "use `medusa backfill create`, as in Airflow 3"),
			absentCommand("reserialize", "a file is loaded again whenever it changes")),
		group("tasks", "", a.listTasksCommand(), a.taskStatesCommand(), a.taskStateCommand(), a.logsCommand(),
			a.clearCommand(), a.markCommand(), a.stopTaskCommand(), a.failedDepsCommand()),
		group("tasks", "", append(a.holdCommands(), a.runTaskCommand(), a.showTaskCommand())...),
		a.whyCommand(), a.planCommand(),
		group("backfill", "Run past periods", a.backfillCommands()...),
		group("streams", "Start and stop streaming tasks", a.streamCommands()...),
		group("pools", "Look after pools", pools.commands(a, a.getCommand(pools), a.setPoolCommand(),
			a.importPoolsCommand(), a.exportCommand(settings.Pools))...),
		group("variables", "Look after Variables", variables.commands(a, a.getVariableCommand(), a.setVariableCommand(),
			a.importVariablesCommand(), a.exportCommand(settings.Variables))...),
		group("connections", "Look after Connections", connections.commands(a, a.getCommand(connections), a.addConnectionCommand(),
			a.importConnectionsCommand(), a.exportConnectionsCommand(),
			absentCommand("test", "hooks live in the tasks' images, so call the hook's test_connection() in a task"),
			absentCommand("create-default-connections", "add those that `medusa dags check` says your DAGs need"))...),
		group("assets", "List assets, and have one updated", a.assetCommands()...),
		group("jobs", "Check on the scheduler and the workers", a.checkJobsCommand()),
		group("users", "Look after users and their roles", a.userCommands()...),
		group("tokens", "Look after API tokens", a.tokenCommands()...),
		group("import", "Bring a site's data from another scheduler", a.importAirflowCommand()),
		group("cluster", "Inspect the cluster", a.clusterStatusCommand()),
		group("deploys", "List deploys, and roll back", a.listDeploysCommand(), a.rollbackCommand(), a.resumeCommand()),
	} {
		addNoteFlags(added)
		if i := slices.IndexFunc(root.Commands(), func(cmd *cobra.Command) bool { return cmd.Name() == added.Name() }); i >= 0 {
			root.Commands()[i].AddCommand(added.Commands()...)
		} else {
			root.AddCommand(added)
		}
	}
}

// changingCommands are those, in any group, that leave an entry in the audit.
var changingCommands = strings.Fields(`add add-role airflow cancel clear create delete export freeze hold import mark materialize pause release
	remove-role reset-password resume retry revoke rollback run set skip start stop trigger unpause`)

func addNoteFlags(group *cobra.Command) {
	for _, cmd := range group.Commands() {
		if slices.Contains(changingCommands, cmd.Name()) && cmd.Flags().Lookup("note") == nil {
			cmd.Flags().String("note", "", "why, for the audit")
		}
	}
}

type remoteAction func(ctx context.Context, api *remote.Client, args []string) error

// remoteCommand makes a command that logs in and acts. use names its arguments, the optional ones in brackets.
func (a *app) remoteCommand(use, summary string, act remoteAction) *cobra.Command {
	return a.remoteCommandAs("username", use, summary, act)
}

// remoteCommandAs is for a command whose --username is not whom to log in as.
func (a *app) remoteCommandAs(loginFlag, use, summary string, act remoteAction) *cobra.Command {
	var login loginFlags
	names := strings.Fields(use)[1:]
	cmd := &cobra.Command{
		Use: use, Short: summary, Args: arguments(len(names)-strings.Count(use, "["), len(names)), ValidArgsFunction: login.completer(names),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := checkArguments(names, args); err != nil {
				return err
			}
			api, err := login.connect(cmd.Context())
			if err != nil {
				return err
			}
			if note := cmd.Flags().Lookup("note"); note != nil {
				api.Note = note.Value.String()
			}
			err = act(cmd.Context(), api, args)
			if remote.Refused(err, http.StatusUnauthorized) {
				return fmt.Errorf("%s refuses the token, which may have expired; `medusa auth token` gives a new one", login.url)
			}
			return err
		},
	}
	cmd.Flags().StringVar(&login.url, "url", "http://127.0.0.1:8080", "the web's address")
	cmd.Flags().StringVar(&login.token, "token", "", "a token to use instead of logging in")
	cmd.Flags().StringVar(&login.username, loginFlag, "admin", "whom to log in as, with the password in "+userPassword+" or "+adminPassword)
	return cmd
}

// checkArguments refuses an empty name, which is mostly a shell variable that was not set.
func checkArguments(names, args []string) error {
	for i, arg := range args {
		switch name := strings.Trim(names[i], "[]"); {
		case arg == "" && name != "VALUE" && name != "DESCRIPTION":
			return fmt.Errorf("%s is empty", name)
		case !utf8.ValidString(arg):
			return fmt.Errorf("%s is not UTF-8 text", name)
		}
	}
	return nil
}

type loginFlags struct{ url, token, username string }

func (l *loginFlags) connect(ctx context.Context) (*remote.Client, error) {
	if strings.ContainsAny(l.url, "@?#") { // not echoed, as it may hold a secret
		return nil, errors.New("--url must look like http://host:8080, with no login or query; use --token or --username")
	}
	if err := checkURL(l.url); err != nil {
		return nil, err
	}
	api := remote.New(l.url)
	api.Token = strings.TrimSpace(l.token)
	if strings.ContainsFunc(api.Token, unicode.IsControl) {
		return nil, errors.New("--token must be the one line that `medusa auth token` prints")
	} else if api.Token != "" {
		return api, nil
	}
	source := userPassword
	if os.Getenv(source) == "" {
		source = adminPassword
	}
	password := strings.TrimRight(os.Getenv(source), "\r\n")
	if password == "" {
		return nil, fmt.Errorf("to use %s, set %s to the password of %s, or give --token", l.url, userPassword, l.username)
	}
	err := api.LogIn(ctx, l.username, password)
	if remote.Refused(err, http.StatusUnauthorized) {
		return nil, fmt.Errorf("%s refuses %q with the password in %s", l.url, l.username, source)
	}
	return api, err
}

func (a *app) tokenCommand() *cobra.Command {
	cmd := a.remoteCommand("token", "Log in and print a token", func(_ context.Context, api *remote.Client, _ []string) error {
		return a.report(remote.Object{"access_token": api.Token}, "%s", api.Token)
	})
	cmd.Example = "  export MEDUSA_TOKEN=$(medusa auth token)"
	// The token in hand may be the one that has expired.
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error { return cmd.Flags().Set("token", "") }
	cmd.Flags().Lookup("token").Hidden = true
	return cmd
}

// poll reads an object until it is what done wants. It outlasts a restart of the web.
func (a *app) poll(ctx context.Context, api *remote.Client, path string, done func(remote.Object) bool) (remote.Object, error) {
	outage := &service.Outage{Logger: a.logger, Job: "reach the web"}
	for {
		object, err := api.Get(ctx, path)
		if err != nil && !errors.Is(err, remote.ErrUnavailable) {
			return nil, err
		}
		outage.Note(ctx, err)
		if err == nil && done(object) {
			return object, nil
		}
		if !service.Sleep(ctx, pollInterval) {
			return nil, context.Cause(ctx)
		}
	}
}
