package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/remote"
)

// No error here quotes a URI or JSON, as either may hold a password.

func (a *app) addConnectionCommand() *cobra.Command {
	var uri, whole string
	fields := map[string]*string{}
	cmd := a.remoteCommand("add CONN_ID", "Make a Connection from a URI, from JSON, or field by field", func(ctx context.Context, api *remote.Client, args []string) error {
		given := remote.Object{}
		for name, value := range fields {
			given[name] = *value
		}
		body, err := connectionRequest(uri, whole, withoutBlanks(given))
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
		return a.report(connection, "Created Connection %s.", args[0])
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
		body, err = parseConnectionURI(strings.TrimSpace(uri))
	default:
		var text json.RawMessage
		text, err = jsonObject("conn-json", cmp.Or(whole, "{}"))
		body, _ = remote.Parse(text)
	}
	if err != nil {
		return nil, err
	}
	maps.Copy(body, given)
	delete(body, "conn_id")
	if body.Text("conn_type") == "" {
		return nil, errors.New("a Connection needs a type: give --conn-type, --conn-uri, or conn_type in --conn-json")
	}
	if body["conn_type"] = strings.ReplaceAll(body.Text("conn_type"), "-", "_"); body["conn_type"] == "postgresql" {
		body["conn_type"] = "postgres"
	}
	if port := body.Text("port"); port != "" {
		if body["port"], err = strconv.ParseUint(port, 10, 16); err != nil {
			return nil, errors.New("the port must be a number from 0 to 65535")
		}
	}
	if password := body.Text("password"); password != "" {
		body["password"] = password // JSON may give it as a number
	}
	if extra := body.Child("extra"); extra != nil {
		text, _ := json.Marshal(extra) // it was read from JSON
		body["extra"] = string(text)
	}
	return withoutBlanks(body), nil
}

// connectionURI is looser than a URL: a type may have underscores, and a host may be a socket's escaped path,
// or have a protocol of its own, as in spark://k8s://cluster.
var connectionURI = regexp.MustCompile(`^(?P<conn_type>[\w+.-]+)://(?P<protocol>[[:alnum:]]+://)?` +
	`(?:(?P<login>[^:/?#]*)(?::(?P<password>[^/?#]*))?@)?(?P<host>\[[^\]]*\]|[^:/?#@]*)(?::(?P<port>\d*))?` +
	`(?:/(?P<schema>[^?#@]*))?(?:\?(?P<query>[^#]*))?$`)

func parseConnectionURI(uri string) (remote.Object, error) {
	unreadable := errors.New("--conn-uri must look like type://login:password@host:port/schema?extra=value, with any of / ? # % in a part percent-encoded")
	match := connectionURI.FindStringSubmatch(uri)
	if match == nil {
		return nil, unreadable
	}
	part := func(name string) string { return match[connectionURI.SubexpIndex(name)] }
	fields := remote.Object{"conn_type": strings.ToLower(part("conn_type"))}
	for _, name := range []string{"login", "password", "host", "port", "schema"} {
		var err error
		if fields[name], err = url.PathUnescape(part(name)); err != nil {
			return nil, unreadable
		}
	}
	fields["host"] = part("protocol") + strings.Trim(fields.Text("host"), "[]")
	query, err := url.ParseQuery(strings.ReplaceAll(part("query"), ";", "%3B"))
	if err != nil {
		return nil, unreadable
	}
	extra := map[string]any{}
	for name, values := range query {
		extra[name] = values[len(values)-1]
	}
	if text, isWhole := extra["__extra__"]; isWhole {
		fields["extra"] = text
	} else if len(extra) > 0 {
		fields["extra"] = extra
	}
	return fields, nil
}
