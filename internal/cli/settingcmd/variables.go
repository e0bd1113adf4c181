package settingcmd

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/console"
	"github.com/medusa-scheduler/medusa/internal/cli/remote"
	"github.com/medusa-scheduler/medusa/internal/cli/settings"
	"github.com/medusa-scheduler/medusa/internal/client"
	"github.com/medusa-scheduler/medusa/internal/rest"
)

var variableTable = remote.Table[rest.Variable]{
	Header: "KEY|DESCRIPTION",
	Row:    func(v rest.Variable) []any { return []any{v.Key, v.Description} },
}

func (f *family) variableCommands() []*cobra.Command {
	return []*cobra.Command{
		remote.Command("list", "List the Variables", f.listVariables),
		f.getVariableCommand(),
		f.setVariableCommand(),
		remote.Audited(remote.Command("delete KEY", "Delete a Variable", f.deleteVariable)),
		f.importVariablesCommand(),
		exportCommand(f.out, settings.Variables, jsonOrYAML(settings.Variables.Noun)),
	}
}

func (f *family) listVariables(ctx context.Context, api *client.Client, _ []string) error {
	found, err := api.Variables().List(ctx)
	if err != nil {
		return err
	}
	return variableTable.List(f.out, found.Variables, "Variables")
}

func (f *family) getVariableCommand() *cobra.Command {
	const summary = "Print a Variable's value, with secrets as ***"
	var fallback string
	var decode bool
	var cmd *cobra.Command
	cmd = remote.Command("get KEY", summary, func(ctx context.Context, api *client.Client, args []string) error {
		variable, err := api.Variables().Get(ctx, args[0])
		switch {
		case client.Refused(err, http.StatusNotFound) && cmd.Flags().Changed("default"):
			return f.out.Report(map[string]string{"key": args[0], "value": fallback}, "%s", fallback)
		case err != nil:
			return err
		case variable.Value == "***":
			f.out.Tell("The value is hidden, since its key looks like a secret's. Tasks get the real one.")
		case decode:
			return f.printDecoded(variable)
		}
		return f.out.Report(remote.Data(variable), "%s", variable.Value)
	})
	cmd.Flags().StringVarP(&fallback, "default", "d", "", "what to print if there is no such Variable")
	cmd.Flags().BoolVarP(&decode, "json", "j", false, "read the value as JSON")
	return cmd
}

// decodedVariable is a rest.Variable whose value is JSON. The value keeps the order of its own keys.
type decodedVariable struct {
	Description *string         `json:"description"`
	Encrypted   bool            `json:"is_encrypted"`
	Key         string          `json:"key"`
	Value       json.RawMessage `json:"value"`
}

func (f *family) printDecoded(variable rest.Variable) error {
	value := json.RawMessage(variable.Value)
	if !json.Valid(value) {
		return fmt.Errorf("the value of Variable %q is not JSON; leave --json out", variable.Key)
	}
	decoded := decodedVariable{Description: variable.Description, Encrypted: variable.Encrypted, Key: variable.Key, Value: value}
	return f.out.Report(decoded, "%s", console.Unquoted(value))
}

func (f *family) setVariableCommand() *cobra.Command {
	var description string
	var encode bool
	var cmd *cobra.Command
	cmd = remote.Command("set KEY VALUE", "Make or change a Variable", func(ctx context.Context, api *client.Client, args []string) error {
		variable := rest.Variable{Key: args[0], Value: args[1]}
		if encode {
			quoted, _ := json.Marshal(variable.Value) // A string always marshals.
			variable.Value = string(quoted)
		}
		if cmd.Flags().Changed("description") {
			variable.Description = &description
		}
		fields := settings.VariableFields(variable)
		change := func() (rest.Variable, error) { return api.Variables().Patch(ctx, fields) }
		create := func() (rest.Variable, error) { return api.Variables().Create(ctx, fields) }
		return changeOrCreate(f.out, settings.Variables, change, create)
	})
	cmd.Flags().StringVar(&description, "description", "", "what it is for")
	cmd.Flags().BoolVarP(&encode, "json", "j", false, "store VALUE as a JSON string, in quotes; a VALUE that is JSON already needs no flag")
	return remote.Audited(cmd)
}

func (f *family) deleteVariable(ctx context.Context, api *client.Client, args []string) error {
	if err := api.Variables().Delete(ctx, args[0]); err != nil {
		return err
	}
	return f.out.Report(remote.Deleted("key", args[0]), "Deleted Variable %s.", console.Cell(args[0]))
}

func (f *family) importVariablesCommand() *cobra.Command {
	action := cmdline.OneOf(overwriteExisting, overwriteExisting, failOnExisting, skipExisting)
	i := importer[rest.Variable]{
		out: f.out, kind: settings.Variables, onExisting: action.String, overwriteFlag: "--action-on-existing-key overwrite",
	}
	cmd := i.command()
	cmd.Flags().VarP(&action, "action-on-existing-key", "a", "what to do about a Variable that exists")
	return cmd
}
