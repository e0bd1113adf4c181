package remote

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

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/console"
	"github.com/medusa-scheduler/medusa/internal/service"
)

// changingCommands are those, in any group, that leave an entry in the audit.
var changingCommands = strings.Fields(`add add-role airflow cancel clear create delete export freeze hold import mark materialize pause release
	remove-role reset-password resume retry revoke rollback run set skip start stop trigger unpause`)

func AddNoteFlags(group *cobra.Command) {
	for _, cmd := range group.Commands() {
		if slices.Contains(changingCommands, cmd.Name()) && cmd.Flags().Lookup("note") == nil {
			cmd.Flags().String("note", "", "why, for the audit")
		}
	}
}

type remoteAction func(ctx context.Context, api *Client, args []string) error

// remoteCommand makes a command that logs in and acts. use names its arguments, the optional ones in brackets.
func Command(use, summary string, act remoteAction) *cobra.Command {
	return CommandAs("username", use, summary, act)
}

// remoteCommandAs is for a command whose --username is not whom to log in as.
func CommandAs(loginFlag, use, summary string, act remoteAction) *cobra.Command {
	var login loginFlags
	names := strings.Fields(use)[1:]
	cmd := &cobra.Command{
		Use: use, Short: summary, Args: cmdline.Arguments(len(names)-strings.Count(use, "["), len(names)), ValidArgsFunction: login.completer(names),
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
			if Refused(err, http.StatusUnauthorized) {
				return fmt.Errorf("%s refuses the token, which may have expired; `medusa auth token` gives a new one", login.url)
			}
			return err
		},
	}
	cmd.Flags().StringVar(&login.url, "url", "http://127.0.0.1:8080", "the web's address")
	cmd.Flags().StringVar(&login.token, "token", "", "a token to use instead of logging in")
	cmd.Flags().StringVar(&login.username, loginFlag, "admin", "whom to log in as, with the password in "+cmdline.UserPassword+" or "+cmdline.AdminPassword)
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

func (l *loginFlags) connect(ctx context.Context) (*Client, error) {
	if strings.ContainsAny(l.url, "@?#") { // not echoed, as it may hold a secret
		return nil, errors.New("--url must look like http://host:8080, with no login or query; use --token or --username")
	}
	if err := cmdline.CheckURL(l.url); err != nil {
		return nil, err
	}
	api := New(l.url)
	api.Token = strings.TrimSpace(l.token)
	if strings.ContainsFunc(api.Token, unicode.IsControl) {
		return nil, errors.New("--token must be the one line that `medusa auth token` prints")
	} else if api.Token != "" {
		return api, nil
	}
	source := cmdline.UserPassword
	if os.Getenv(source) == "" {
		source = cmdline.AdminPassword
	}
	password := strings.TrimRight(os.Getenv(source), "\r\n")
	if password == "" {
		return nil, fmt.Errorf("to use %s, set %s to the password of %s, or give --token", l.url, cmdline.UserPassword, l.username)
	}
	err := api.LogIn(ctx, l.username, password)
	if Refused(err, http.StatusUnauthorized) {
		return nil, fmt.Errorf("%s refuses %q with the password in %s", l.url, l.username, source)
	}
	return api, err
}

// poll reads an object until it is what done wants. It outlasts a restart of the web.
func Poll(ctx context.Context, out *console.Console, api *Client, path string, done func(Object) bool) (Object, error) {
	outage := &service.Outage{Logger: out.Logger, Job: "reach the web"}
	for {
		object, err := api.Get(ctx, path)
		if err != nil && !errors.Is(err, ErrUnavailable) {
			return nil, err
		}
		outage.Note(ctx, err)
		if err == nil && done(object) {
			return object, nil
		}
		if !service.Sleep(ctx, 500*time.Millisecond) {
			return nil, context.Cause(ctx)
		}
	}
}
