package cli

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

type userAction func(ctx context.Context, api *remote.Client, f *userFlags) error

// userCommand makes a command about one user. further names its other flags.
func (a *app) userCommand(use, summary string, act userAction, further ...string) *cobra.Command {
	var f userFlags
	cmd := a.remoteCommandAs("login-as", use, summary, func(ctx context.Context, api *remote.Client, _ []string) error {
		if f.name == "" {
			return errors.New("give the user's name with --username")
		} else if slices.Contains(further, "role") && len(f.roles) == 0 {
			return errors.New("give --role: viewer, operator or admin, or one of those with :TEAM")
		}
		for i, role := range f.roles {
			grant, err := roles.ParseGrant(cmp.Or(airflowRoles[strings.ToLower(role)], role))
			f.roles[i] = grant.String()
			if err != nil {
				return fmt.Errorf("--role: %w", err)
			}
		}
		return act(ctx, api, &f)
	})
	flags := cmd.Flags()
	flags.StringVarP(&f.name, "username", "u", "", "the user")
	if slices.Contains(further, "role") {
		flags.StringArrayVarP(&f.roles, "role", "r", nil, "viewer, operator or admin, with :TEAM to limit it; may be repeated")
	}
	if slices.Contains(further, "password") {
		flags.StringVarP(&f.password, "password", "p", "", "the user's password, which is otherwise read from the terminal or standard input")
		flags.BoolVar(&f.random, "use-random-password", false, "make a password up, and print it")
	}
	for _, name := range []string{"username", "password"} { // MEDUSA_USERNAME and MEDUSA_PASSWORD are the caller's own
		_ = flags.SetAnnotation(name, commandLineOnly, []string{"true"}) // it fails only where there is no such flag
	}
	return cmd
}

func (a *app) userCommands() []*cobra.Command {
	create := a.userCommand("create", "Make a user", func(ctx context.Context, api *remote.Client, f *userFlags) error {
		return a.sendPassword(ctx, api, f, http.MethodPost, userPath(), remote.Object{"username": f.name, "roles": f.roles}, "Created user %s.")
	}, "role", "password")
	create.Example = "  medusa users create --username mei --role viewer --role operator:dw"
	for name, short := range map[string]string{"firstname": "f", "lastname": "l", "email": "e"} {
		create.Flags().FuncP(name, short, "accepted from Airflow, and not kept", func(string) error {
			a.tell("Warning: --%s has no effect; a user has only a name.", name)
			return nil
		})
	}
	return []*cobra.Command{
		create,
		a.listCommand("List the users", userPath(), "users", []string{"username", "roles", "login", "created_at"}),
		a.userCommand("delete", "Delete a user, with their tokens", func(ctx context.Context, api *remote.Client, f *userFlags) error {
			if _, err := api.Call(ctx, http.MethodDelete, userPath(f.name), nil); err != nil {
				return err
			}
			return a.report(remote.Object{"username": f.name, "deleted": true}, "Deleted user %s.", cell(f.name))
		}),
		a.userCommand("reset-password", "Give a user another password, which ends their logins", func(ctx context.Context, api *remote.Client, f *userFlags) error {
			return a.sendPassword(ctx, api, f, http.MethodPatch, userPath(f.name), remote.Object{}, "Changed the password of %s.")
		}, "password"),
		a.userCommand("add-role", "Give a user a role", a.changeRoles(true), "role"),
		a.userCommand("remove-role", "Take a role from a user", a.changeRoles(false), "role"),
	}
}

func (a *app) listCommand(summary, path, key string, fields []string) *cobra.Command {
	return a.remoteCommand("list", summary, func(ctx context.Context, api *remote.Client, _ []string) error {
		all, err := api.All(ctx, path, key)
		if err != nil {
			return err
		}
		return a.printList(all, key, fields...)
	})
}

func (a *app) sendPassword(ctx context.Context, api *remote.Client, f *userFlags, method, path string, body remote.Object, done string) (err error) {
	switch {
	case f.random && f.password != "":
		err = errors.New("give --password or --use-random-password, not both")
	case f.random:
		f.password = rand.Text()
	case f.password == "":
		f.password, err = a.askPassword()
	}
	if err != nil {
		return err
	}
	body["password"] = f.password
	user, err := api.Call(ctx, method, path, body)
	if err != nil {
		return err
	}
	if f.random {
		user["password"] = f.password
		done = done + " The password is " + f.password
	}
	return a.report(user, done, cell(f.name))
}

func (a *app) askPassword() (string, error) {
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
		_, _ = io.WriteString(a.stderr, prompt)
		password, err := term.ReadPassword(stdin)
		a.tell("")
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

func (a *app) changeRoles(add bool) userAction {
	return func(ctx context.Context, api *remote.Client, f *userFlags) error {
		var user struct{ Roles []string }
		if err := api.Exchange(ctx, http.MethodGet, userPath(f.name), nil, &user); err != nil {
			return err
		}
		for _, role := range f.roles {
			switch at := slices.Index(user.Roles, role); {
			case add && at < 0:
				user.Roles = append(user.Roles, role)
			case !add && at < 0:
				return fmt.Errorf("%s does not have the role %s; `medusa users list` shows their roles", cell(f.name), role)
			case !add:
				user.Roles = slices.Delete(user.Roles, at, at+1)
			}
		}
		changed, err := api.Call(ctx, http.MethodPatch, userPath(f.name), remote.Object{"roles": user.Roles})
		if err != nil {
			return err
		}
		return a.report(changed, "%s is now %s.", cell(f.name), shown(changed, "roles"))
	}
}
