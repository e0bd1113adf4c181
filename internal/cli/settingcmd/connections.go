package settingcmd

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/remote"
	"github.com/medusa-scheduler/medusa/internal/cli/settings"
)

// No error here quotes a URI or JSON, as either may hold a password.

func (f *family) addConnectionCommand() *cobra.Command {
	var uri, whole string
	fields := map[string]*string{}
	cmd := remote.Command("add CONN_ID", "Make a Connection from a URI, from JSON, or field by field", func(ctx context.Context, api *remote.Client, args []string) error {
		given := remote.Object{}
		for name, value := range fields {
			given[name] = *value
		}
		body, err := connectionRequest(uri, whole, remote.WithoutBlanks(given))
		if err != nil {
			return err
		}
		body["connection_id"] = args[0]
		connection, err := api.Call(ctx, http.MethodPost, connections.path(), body)
		if remote.Refused(err, http.StatusConflict) {
			return fmt.Errorf("there is already a Connection %q; `medusa connections delete` removes it", args[0])
		} else if err != nil {
			return err
		}
		return f.out.Report(connection, "Created Connection %s.", args[0])
	})
	cmd.Example = "  MEDUSA_CONN_PASSWORD=... medusa connections add shop --conn-type mysql --conn-host db --conn-login etl"
	cmd.Flags().StringVar(&uri, "conn-uri", "", "all of it, as type://login:password@host:port/schema?extra=value")
	cmd.Flags().StringVar(&whole, "conn-json", "", "all of it, as a JSON object of the fields")
	for _, name := range []string{"conn_type", "description", "host", "login", "password", "schema", "port", "extra"} {
		word := strings.TrimPrefix(name, "conn_")
		fields[name] = cmd.Flags().String("conn-"+word, "", "its "+word)
	}
	return cmd
}

// connectionRequest lays the fields that were given one by one over those of the URI or the JSON.
func connectionRequest(uri, whole string, given remote.Object) (body remote.Object, err error) {
	switch {
	case uri != "" && whole != "":
		err = errors.New("give --conn-uri or --conn-json, not both")
	case uri != "":
		body, err = settings.ParseURI(strings.TrimSpace(uri))
		if err != nil {
			err = fmt.Errorf("--conn-uri: %w", err)
		}
	default:
		var text json.RawMessage
		text, err = cmdline.JSONObject("conn-json", cmp.Or(whole, "{}"))
		body, _ = remote.Parse(text)
	}
	if err != nil {
		return nil, err
	}
	maps.Copy(body, given)
	delete(body, "connection_id")
	if body.Text("conn_type") == "" {
		return nil, errors.New("a Connection needs a type: give --conn-type, --conn-uri, or conn_type in --conn-json")
	}
	return settings.Connection(body)
}
