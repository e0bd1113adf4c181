package settingcmd

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/console"
	"github.com/medusa-scheduler/medusa/internal/cli/remote"
)

// settingKind is a collection of named things that people look after.
type settingKind struct {
	noun, collection string
	// argument is the name in a usage line.
	argument string
	// fields are a table's columns. The first holds the name.
	fields []string
}

var (
	pools       = settingKind{"pool", "pools", "NAME", []string{"name", "slots", "running_slots", "queued_slots", "open_slots", "description"}}
	variables   = settingKind{"Variable", "variables", "KEY", []string{"key", "description"}}
	connections = settingKind{"Connection", "connections", "CONN_ID", []string{"connection_id", "conn_type", "host", "port", "schema", "login", "extra", "description"}}
)

func (k settingKind) path(name ...string) string {
	return remote.Airflow + "/" + k.collection + remote.Path(name...)
}

// commands gives list and delete, which are alike for all kinds, and the kind's own.
func (k settingKind) commands(f *family, own ...*cobra.Command) []*cobra.Command {
	var only string
	list := remote.Command("list", "List the "+k.noun+"s", func(ctx context.Context, api *remote.Client, _ []string) error {
		all, err := api.All(ctx, k.path(), k.collection)
		if err != nil {
			return err
		}
		all = slices.DeleteFunc(all, func(setting remote.Object) bool { return only != "" && setting.Text(k.fields[0]) != only })
		return remote.PrintList(f.out, all, k.noun+"s", k.fields...)
	})
	if k.collection == connections.collection {
		list.Flags().StringVar(&only, "conn-id", "", "list only this one")
	}
	remove := remote.Command("delete "+k.argument, "Delete a "+k.noun, func(ctx context.Context, api *remote.Client, args []string) error {
		if _, err := api.Call(ctx, http.MethodDelete, k.path(args[0]), nil); err != nil {
			return err
		}
		return f.out.Report(remote.Object{k.fields[0]: args[0], "deleted": true}, "Deleted %s %s.", k.noun, console.Cell(args[0]))
	})
	return append(own, list, remove)
}

func (f *family) getCommand(k settingKind) *cobra.Command {
	return remote.Command("get "+k.argument, "Show a "+k.noun, func(ctx context.Context, api *remote.Client, args []string) error {
		setting, err := api.Get(ctx, k.path(args[0]))
		if err != nil {
			return err
		}
		if f.out.WantsData() {
			return f.out.PrintData(setting)
		}
		return remote.PrintList(f.out, []remote.Object{setting}, "", k.fields...)
	})
}

// set changes the given fields of a setting, or makes it.
func (f *family) set(ctx context.Context, api *remote.Client, k settingKind, name string, fields remote.Object) error {
	verb := "Changed"
	setting, err := api.Call(ctx, http.MethodPatch, k.path(name), fields)
	if remote.Refused(err, http.StatusNotFound) {
		whole := maps.Clone(fields)
		verb, whole[k.fields[0]] = "Created", name
		setting, err = api.Call(ctx, http.MethodPost, k.path(), whole)
	}
	if err != nil {
		return err
	}
	return f.out.Report(setting, "%s %s %s.", verb, k.noun, console.Cell(name))
}

func (f *family) setPoolCommand() *cobra.Command {
	var unlimited, includeDeferred bool
	cmd := remote.Command("set NAME SLOTS [DESCRIPTION]", "Make or change a pool", func(ctx context.Context, api *remote.Client, args []string) error {
		slots, err := strconv.Atoi(args[1])
		if err != nil {
			return fmt.Errorf("SLOTS must be a whole number, or -1 for no limit, not %q", args[1])
		}
		fields := remote.Object{"slots": slots}
		if len(args) > 2 {
			fields["description"] = args[2]
		}
		if includeDeferred {
			f.out.Tell("--include-deferred has no effect: a task that waits holds no slot.")
		}
		return f.set(ctx, api, pools, args[0], fields)
	})
	cmd.Flags().BoolVar(&includeDeferred, "include-deferred", false, "accepted for Airflow's sake, with no effect")
	// The parser takes the -1 of `pools set NAME -1` for a flag, so it is one, and is put back in its place.
	cmd.Flags().BoolVarP(&unlimited, "unlimited", "1", false, "in place of SLOTS: no limit")
	check, run := cmd.Args, cmd.RunE
	cmd.Args, cmd.RunE = cobra.ArbitraryArgs, func(cmd *cobra.Command, args []string) error {
		if unlimited && len(args) > 0 {
			args = slices.Insert(args, 1, "-1")
		}
		if err := check(cmd, args); err != nil {
			return err
		}
		return run(cmd, args)
	}
	return cmd
}

func (f *family) getVariableCommand() *cobra.Command {
	var fallback string
	var decode bool
	var cmd *cobra.Command
	cmd = remote.Command("get KEY", "Print a Variable's value, with secrets as ***", func(ctx context.Context, api *remote.Client, args []string) error {
		variable, err := api.Get(ctx, variables.path(args[0]))
		if remote.Refused(err, http.StatusNotFound) && cmd.Flags().Changed("default") {
			return f.out.Report(remote.Object{"key": args[0], "value": fallback}, "%s", fallback)
		} else if err != nil {
			return err
		}
		value := variable.Text("value")
		if value == "***" {
			f.out.Tell("The value is hidden, since its key looks like a secret's. Tasks get the real one.")
		} else if decode {
			if !json.Valid([]byte(value)) {
				return fmt.Errorf("the value of Variable %q is not JSON; leave --json out", args[0])
			}
			variable["value"] = json.RawMessage(value)
			_ = json.Unmarshal([]byte(value), &value) // a string is shown bare, and anything else as JSON
		}
		return f.out.Report(variable, "%s", value)
	})
	cmd.Flags().StringVarP(&fallback, "default", "d", "", "what to print if there is no such Variable")
	cmd.Flags().BoolVarP(&decode, "json", "j", false, "read the value as JSON")
	return cmd
}

func (f *family) setVariableCommand() *cobra.Command {
	var description string
	var encode bool
	var cmd *cobra.Command
	cmd = remote.Command("set KEY VALUE", "Make or change a Variable", func(ctx context.Context, api *remote.Client, args []string) error {
		fields := remote.Object{"value": args[1]}
		if encode {
			quoted, _ := json.Marshal(args[1]) // strings always marshal
			fields["value"] = string(quoted)
		}
		if cmd.Flags().Changed("description") {
			fields["description"] = description
		}
		return f.set(ctx, api, variables, args[0], fields)
	})
	cmd.Flags().StringVar(&description, "description", "", "what it is for")
	cmd.Flags().BoolVarP(&encode, "json", "j", false, "store VALUE as a JSON string, in quotes; a VALUE that is JSON already needs no flag")
	return cmd
}
