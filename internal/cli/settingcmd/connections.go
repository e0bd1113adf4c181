package settingcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/console"
	"github.com/medusa-scheduler/medusa/internal/cli/remote"
	"github.com/medusa-scheduler/medusa/internal/cli/settings"
	"github.com/medusa-scheduler/medusa/internal/client"
	"github.com/medusa-scheduler/medusa/internal/rest"
)

// No error here quotes a URI or JSON, as either may hold a password.

var connectionTable = remote.Table[rest.Connection]{
	Header: "CONNECTION_ID|CONN_TYPE|HOST|PORT|SCHEMA|LOGIN|EXTRA|DESCRIPTION",
	Row: func(c rest.Connection) []any {
		return []any{c.ID, c.Type, c.Host, c.Port, c.Schema, c.Login, c.Extra, c.Description}
	},
}

func (f *family) connectionCommands() []*cobra.Command {
	return []*cobra.Command{
		f.listConnectionsCommand(),
		remote.Command("get CONN_ID", "Show a Connection", f.getConnection),
		f.addConnectionCommand(),
		remote.Audited(remote.Command("delete CONN_ID", "Delete a Connection", f.deleteConnection)),
		f.importConnectionsCommand(),
		f.exportConnectionsCommand(),
		cmdline.Absent("test", "hooks live in the tasks' images, so call the hook's test_connection() in a task"),
		cmdline.Absent("create-default-connections", "add those that `medusa dags check` says your DAGs need"),
	}
}

func (f *family) listConnectionsCommand() *cobra.Command {
	var only string
	cmd := remote.Command("list", "List the Connections", func(ctx context.Context, api *client.Client, _ []string) error {
		found, err := api.Connections().List(ctx)
		if err != nil {
			return err
		}
		connections := found.Connections
		if only != "" {
			connections = slices.DeleteFunc(connections, func(connection rest.Connection) bool { return connection.ID != only })
		}
		return connectionTable.List(f.out, connections, "Connections")
	})
	cmd.Flags().StringVar(&only, "conn-id", "", "list only this one")
	return cmd
}

func (f *family) getConnection(ctx context.Context, api *client.Client, args []string) error {
	connection, err := api.Connections().Get(ctx, args[0])
	if err != nil {
		return err
	}
	return printOne(f.out, connectionTable, connection)
}

func (f *family) addConnectionCommand() *cobra.Command {
	const summary = "Make a Connection from a URI, from JSON, or field by field"
	var flags connectionFlags
	cmd := remote.Command("add CONN_ID", summary, func(ctx context.Context, api *client.Client, args []string) error {
		id := args[0]
		connection, err := flags.connection(id)
		if err != nil {
			return err
		}
		connection, err = api.Connections().Create(ctx, connection)
		if client.Refused(err, http.StatusConflict) {
			return fmt.Errorf("there is already a Connection %q; `medusa connections delete` removes it", id)
		}
		if err != nil {
			return err
		}
		return f.out.Report(remote.Data(connection), "Created Connection %s.", id)
	})
	cmd.Example = "  MEDUSA_CONN_PASSWORD=... medusa connections add shop --conn-type mysql --conn-host db --conn-login etl"
	flags.add(cmd.Flags())
	return remote.Audited(cmd)
}

// connectionFlags describe a new Connection.
type connectionFlags struct {
	uri, json string
	// fields has a flag for each of settings.ConnectionFields.
	fields map[string]*string
}

func (c *connectionFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&c.uri, "conn-uri", "", "all of it, as type://login:password@host:port/schema?extra=value")
	flags.StringVar(&c.json, "conn-json", "", "all of it, as a JSON object of the fields")
	c.fields = map[string]*string{}
	for _, name := range settings.ConnectionFields {
		word := strings.TrimPrefix(name, "conn_")
		c.fields[name] = flags.String("conn-"+word, "", "its "+word)
	}
}

// connection lays the fields that were given one by one over those of the URI or the JSON.
func (c *connectionFlags) connection(id string) (rest.Connection, error) {
	written, err := c.whole()
	if err != nil {
		return rest.Connection{}, err
	}
	for name, value := range c.fields {
		if *value != "" {
			written[name] = *value
		}
	}
	delete(written, "connection_id") // The argument CONN_ID wins.
	if written.Text("conn_type") == "" {
		return rest.Connection{}, errors.New("a Connection needs a type: give --conn-type, --conn-uri, or conn_type in --conn-json")
	}
	return settings.ReadConnection(id, written)
}

// whole gives the fields of --conn-uri or --conn-json, or none if neither is given.
func (c *connectionFlags) whole() (settings.Written, error) {
	switch {
	case c.uri != "" && c.json != "":
		return nil, errors.New("give --conn-uri or --conn-json, not both")
	case c.uri != "":
		written, err := settings.ParseURI(strings.TrimSpace(c.uri))
		if err != nil {
			return nil, fmt.Errorf("--conn-uri: %w", err)
		}
		return written, nil
	case c.json != "":
		object, err := cmdline.JSONObject("conn-json", c.json)
		return settings.ParseWritten(object), err
	}
	return settings.Written{}, nil
}

func (f *family) deleteConnection(ctx context.Context, api *client.Client, args []string) error {
	if err := api.Connections().Delete(ctx, args[0]); err != nil {
		return err
	}
	return f.out.Report(remote.Deleted("connection_id", args[0]), "Deleted Connection %s.", console.Cell(args[0]))
}

func (f *family) importConnectionsCommand() *cobra.Command {
	var overwrite bool
	i := importer[rest.Connection]{out: f.out, kind: settings.Connections, overwriteFlag: "--overwrite"}
	i.onExisting = func() string {
		if overwrite {
			return overwriteExisting
		}
		return skipExisting
	}
	cmd := i.command()
	cmd.Flags().BoolVar(&overwrite, "overwrite", false, "replace the Connections that exist")
	return cmd
}

func (f *family) exportConnectionsCommand() *cobra.Command {
	fileFormat := cmdline.OneOf("", "json", "yaml", "env")
	serialization := cmdline.OneOf("", "uri", "json")
	cmd := exportCommand(f.out, settings.Connections, func(path string) (settings.Format, error) {
		format := cmp.Or(settings.Format(fileFormat.Value), settings.FormatOf(path))
		switch {
		case serialization.Value != "" && format != settings.Env:
			return "", errors.New("--serialization-format is only for a .env file, or --file-format env")
		case serialization.Value == "json":
			return settings.EnvJSON, nil
		}
		return format, nil
	})
	cmd.Flags().Var(&fileFormat, "file-format", "the file's format (default: by its ending, or else json)")
	cmd.Flags().Var(&fileFormat, "format", "")
	cmd.Flags().Lookup("format").Hidden = true // This was the flag's name before Airflow 2.3.
	cmd.Flags().Var(&serialization, "serialization-format", "how a .env file spells each Connection (default: uri)")
	return cmd
}
