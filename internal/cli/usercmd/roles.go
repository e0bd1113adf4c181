package usercmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/medusa-scheduler/medusa/internal/cli/console"
	"github.com/medusa-scheduler/medusa/internal/cli/remote"
	"github.com/medusa-scheduler/medusa/internal/client"
	"github.com/medusa-scheduler/medusa/internal/rest"
	"github.com/medusa-scheduler/medusa/internal/roles"
)

// airflowRoles gives Medusa's role for each of Airflow's that has another name.
var airflowRoles = map[string]string{"op": "operator", "user": "operator"}

// roleFlag is the flag --role.
type roleFlag []string

func (r *roleFlag) add(flags *pflag.FlagSet) {
	flags.StringArrayVarP((*[]string)(r), "role", "r", nil, "viewer, operator or admin, with :TEAM to limit it; may be repeated")
}

// parse gives the roles as the API writes them.
func (r roleFlag) parse() ([]string, error) {
	if len(r) == 0 {
		return nil, errors.New("give --role: viewer, operator or admin, or one of those with :TEAM")
	}
	var names []string
	for _, role := range r {
		grant, err := roles.ParseGrant(cmp.Or(airflowRoles[strings.ToLower(role)], role))
		if err != nil {
			return nil, fmt.Errorf("--role: %w", err)
		}
		names = append(names, grant.String())
	}
	return names, nil
}

// roleChange gives the roles that a user has after one is added or removed.
type roleChange func(user string, current []string, role string) ([]string, error)

func addRole(_ string, current []string, role string) ([]string, error) {
	if slices.Contains(current, role) {
		return current, nil
	}
	return append(current, role), nil
}

func removeRole(user string, current []string, role string) ([]string, error) {
	at := slices.Index(current, role)
	if at < 0 {
		return nil, fmt.Errorf("%s does not have the role %s; `medusa users list` shows their roles", console.Cell(user), role)
	}
	return slices.Delete(current, at, at+1), nil
}

func (f *family) roleCommand(use, summary string, change roleChange) *cobra.Command {
	var given roleFlag
	cmd := userCommand(use, summary, func(ctx context.Context, api *client.Client, name string) error {
		changed, err := given.parse()
		if err != nil {
			return err
		}
		user, err := api.Users().Get(ctx, name)
		if err != nil {
			return err
		}
		current := roleNames(user)
		for _, role := range changed {
			current, err = change(name, current, role)
			if err != nil {
				return err
			}
		}
		user, err = api.Users().Patch(ctx, name, rest.UserPatch{Roles: current})
		if err != nil {
			return err
		}
		return f.out.Report(remote.Data(user), "%s is now %s.", console.Cell(name), remote.Show(roleNames(user)))
	})
	given.add(cmd.Flags())
	return cmd
}
