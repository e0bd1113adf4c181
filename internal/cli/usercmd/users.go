package usercmd

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/console"
	"github.com/medusa-scheduler/medusa/internal/cli/remote"
	"github.com/medusa-scheduler/medusa/internal/client"
	"github.com/medusa-scheduler/medusa/internal/rest"
	"github.com/medusa-scheduler/medusa/internal/roles"
)

func (f *family) userCommands() []*cobra.Command {
	return []*cobra.Command{
		f.createUserCommand(),
		remote.Command("list", "List the users", f.listUsers),
		userCommand("delete", "Delete a user, with their tokens", f.deleteUser),
		f.resetPasswordCommand(),
		f.roleCommand("add-role", "Give a user a role", addRole),
		f.roleCommand("remove-role", "Take a role from a user", removeRole),
	}
}

// userCommand makes a command that changes one user. As in Airflow, --username names that user.
func userCommand(use, summary string, act func(ctx context.Context, api *client.Client, name string) error) *cobra.Command {
	var name string
	cmd := remote.CommandAs(cmdline.LoginAs, use, summary, func(ctx context.Context, api *client.Client, _ []string) error {
		if name == "" {
			return errors.New("give the user's name with --username")
		}
		return act(ctx, api, name)
	})
	cmd.Flags().StringVarP(&name, "username", "u", "", "the user")
	cmdline.CommandLineOnly(cmd.Flags(), "username") // MEDUSA_USERNAME is the caller's own name.
	return remote.Audited(cmd)
}

func roleNames(user rest.User) []string { return remote.Names(user.Roles, roles.Grant.String) }

var userTable = remote.Table[rest.User]{
	Header: "USERNAME|ROLES|LOGIN|CREATED_AT",
	Row:    func(u rest.User) []any { return []any{u.Name, roleNames(u), u.Login, u.CreatedAt} },
}

func (f *family) listUsers(ctx context.Context, api *client.Client, _ []string) error {
	found, err := api.Users().List(ctx)
	if err != nil {
		return err
	}
	return userTable.List(f.out, found.Users, "users")
}

func (f *family) createUserCommand() *cobra.Command {
	var given roleFlag
	password := passwordFlags{out: f.out}
	cmd := userCommand("create", "Make a user", func(ctx context.Context, api *client.Client, name string) error {
		granted, err := given.parse()
		if err != nil {
			return err
		}
		if err := password.obtain(); err != nil {
			return err
		}
		user, err := api.Users().Create(ctx, rest.NewUser{Name: name, Password: password.text, Roles: granted})
		if err != nil {
			return err
		}
		return password.report(user, fmt.Sprintf("Created user %s.", console.Cell(name)))
	})
	cmd.Example = "  medusa users create --username mei --role viewer --role operator:dw"
	given.add(cmd.Flags())
	password.add(cmd.Flags())
	for _, name := range []string{"firstname", "lastname", "email"} {
		cmd.Flags().FuncP(name, name[:1], "accepted from Airflow, and not kept", func(string) error {
			f.out.Tell("Warning: --%s has no effect; a user has only a name.", name)
			return nil
		})
	}
	return cmd
}

func (f *family) deleteUser(ctx context.Context, api *client.Client, name string) error {
	if err := api.Users().Delete(ctx, name); err != nil {
		return err
	}
	return f.out.Report(remote.Deleted("username", name), "Deleted user %s.", console.Cell(name))
}

func (f *family) resetPasswordCommand() *cobra.Command {
	const summary = "Give a user another password, which ends their logins"
	password := passwordFlags{out: f.out}
	cmd := userCommand("reset-password", summary, func(ctx context.Context, api *client.Client, name string) error {
		if err := password.obtain(); err != nil {
			return err
		}
		user, err := api.Users().Patch(ctx, name, rest.UserPatch{Password: &password.text})
		if err != nil {
			return err
		}
		return password.report(user, fmt.Sprintf("Changed the password of %s.", console.Cell(name)))
	})
	password.add(cmd.Flags())
	return cmd
}
