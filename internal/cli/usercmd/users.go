package usercmd

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/console"
	"github.com/medusa-scheduler/medusa/internal/cli/remote"
	"github.com/medusa-scheduler/medusa/internal/roles"
)

// airflowRoles gives ours for the names of Airflow's that differ.
var airflowRoles = map[string]string{"op": "operator", "user": "operator"}

func userPath(name ...string) string { return remote.Medusa + "/users" + remote.Path(name...) }

// userFlags name a user as Airflow's commands do.
type userFlags struct {
	name, password string
	roles          []string
	random         bool
}

type userAction func(ctx context.Context, api *remote.Client, opts *userFlags) error

// userCommand makes a command about one user. further names its other flags.
func (f *family) userCommand(use, summary string, act userAction, further ...string) *cobra.Command {
	var opts userFlags
	cmd := remote.CommandAs("login-as", use, summary, func(ctx context.Context, api *remote.Client, _ []string) error {
		if opts.name == "" {
			return errors.New("give the user's name with --username")
		} else if slices.Contains(further, "role") && len(opts.roles) == 0 {
			return errors.New("give --role: viewer, operator or admin, or one of those with :TEAM")
		}
		for i, role := range opts.roles {
			grant, err := roles.ParseGrant(cmp.Or(airflowRoles[strings.ToLower(role)], role))
			opts.roles[i] = grant.String()
			if err != nil {
				return fmt.Errorf("--role: %w", err)
			}
		}
		return act(ctx, api, &opts)
	})
	flags := cmd.Flags()
	flags.StringVarP(&opts.name, "username", "u", "", "the user")
	if slices.Contains(further, "role") {
		flags.StringArrayVarP(&opts.roles, "role", "r", nil, "viewer, operator or admin, with :TEAM to limit it; may be repeated")
	}
	if slices.Contains(further, "password") {
		flags.StringVarP(&opts.password, "password", "p", "", "the user's password, which is otherwise read from the terminal or standard input")
		flags.BoolVar(&opts.random, "use-random-password", false, "make a password up, and print it")
	}
	for _, name := range []string{"username", "password"} { // MEDUSA_USERNAME and MEDUSA_PASSWORD are the caller's own
		cmdline.CommandLineOnly(flags, name)
	}
	return cmd
}

func (f *family) userCommands() []*cobra.Command {
	create := f.userCommand("create", "Make a user", func(ctx context.Context, api *remote.Client, opts *userFlags) error {
		return f.sendPassword(ctx, api, opts, http.MethodPost, userPath(), remote.Object{"username": opts.name, "roles": opts.roles}, "Created user %s.")
	}, "role", "password")
	create.Example = "  medusa users create --username mei --role viewer --role operator:dw"
	for name, short := range map[string]string{"firstname": "f", "lastname": "l", "email": "e"} {
		create.Flags().FuncP(name, short, "accepted from Airflow, and not kept", func(string) error {
			f.out.Tell("Warning: --%s has no effect; a user has only a name.", name)
			return nil
		})
	}
	return []*cobra.Command{
		create,
		remote.ListCommand(f.out, "List the users", userPath(), "users", []string{"username", "roles", "login", "created_at"}),
		f.userCommand("delete", "Delete a user, with their tokens", func(ctx context.Context, api *remote.Client, opts *userFlags) error {
			if _, err := api.Call(ctx, http.MethodDelete, userPath(opts.name), nil); err != nil {
				return err
			}
			return f.out.Report(remote.Object{"username": opts.name, "deleted": true}, "Deleted user %s.", console.Cell(opts.name))
		}),
		f.userCommand("reset-password", "Give a user another password, which ends their logins", func(ctx context.Context, api *remote.Client, opts *userFlags) error {
			return f.sendPassword(ctx, api, opts, http.MethodPatch, userPath(opts.name), remote.Object{}, "Changed the password of %s.")
		}, "password"),
		f.userCommand("add-role", "Give a user a role", f.changeRoles(true), "role"),
		f.userCommand("remove-role", "Take a role from a user", f.changeRoles(false), "role"),
	}
}

func (f *family) sendPassword(ctx context.Context, api *remote.Client, opts *userFlags, method, path string, body remote.Object, done string) (err error) {
	switch {
	case opts.random && opts.password != "":
		err = errors.New("give --password or --use-random-password, not both")
	case opts.random:
		opts.password = rand.Text()
	case opts.password == "":
		opts.password, err = f.askPassword()
	}
	if err != nil {
		return err
	}
	body["password"] = opts.password
	user, err := api.Call(ctx, method, path, body)
	if err != nil {
		return err
	}
	if opts.random {
		user["password"] = opts.password
		done = done + " The password is " + opts.password
	}
	return f.out.Report(user, done, console.Cell(opts.name))
}

func (f *family) askPassword() (string, error) {
	stdin := int(os.Stdin.Fd())
	if !term.IsTerminal(stdin) {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // a last line need not end
		line = strings.TrimRight(strings.TrimPrefix(line, "\uFEFF"), "\r\n")
		if line == "" {
			return "", errors.New("give the password on standard input, or --password or --use-random-password")
		}
		return line, nil
	}
	var typed []string
	for _, prompt := range []string{"Password: ", "Again: "} {
		_, _ = io.WriteString(f.out.Stderr, prompt)
		password, err := term.ReadPassword(stdin)
		f.out.Tell("")
		if err != nil {
			return "", err
		}
		typed = append(typed, string(password))
	}
	if typed[0] != typed[1] {
		return "", errors.New("the two passwords differ")
	}
	return typed[0], nil
}

func (f *family) changeRoles(add bool) userAction {
	return func(ctx context.Context, api *remote.Client, opts *userFlags) error {
		var user struct{ Roles []string }
		if err := api.Exchange(ctx, http.MethodGet, userPath(opts.name), nil, &user); err != nil {
			return err
		}
		for _, role := range opts.roles {
			switch at := slices.Index(user.Roles, role); {
			case add && at < 0:
				user.Roles = append(user.Roles, role)
			case !add && at < 0:
				return fmt.Errorf("%s does not have the role %s; `medusa users list` shows their roles", console.Cell(opts.name), role)
			case !add:
				user.Roles = slices.Delete(user.Roles, at, at+1)
			}
		}
		changed, err := api.Call(ctx, http.MethodPatch, userPath(opts.name), remote.Object{"roles": user.Roles})
		if err != nil {
			return err
		}
		return f.out.Report(changed, "%s is now %s.", console.Cell(opts.name), remote.Shown(changed, "roles"))
	}
}
