package settings

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/cli/remote"
	"github.com/medusa-scheduler/medusa/internal/client"
	"github.com/medusa-scheduler/medusa/internal/rest"
)

// No error here quotes a URI or a value, as either may hold a password.

// Connections is the Kind of Connections.
var Connections = Kind[rest.Connection]{
	Noun: "Connection",
	Name: func(connection rest.Connection) string { return connection.ID },
	list: func(ctx context.Context, api *client.Client) ([]rest.Connection, error) {
		found, err := api.Connections().Export(ctx)
		return found.Connections, err
	},
	create: func(ctx context.Context, api *client.Client, connection rest.Connection) error {
		_, err := api.Connections().Create(ctx, connection)
		return err
	},
	replace: func(ctx context.Context, api *client.Client, connection rest.Connection) error {
		_, err := api.Connections().Patch(ctx, connection)
		return err
	},
	same:     sameConnection,
	fromFile: connectionFromFile,
	toFile:   connectionToFile,
	toURI:    formatURI,
}

// ConnectionFields are the names under which a user writes a Connection's fields.
var ConnectionFields = []string{"conn_type", "description", "host", "login", "password", "schema", "port", "extra"}

// ReadConnection gives a Connection from any of the ways that Airflow lets its fields be written.
func ReadConnection(id string, written Written) (rest.Connection, error) {
	fields, err := plainFields(written)
	if err != nil {
		return rest.Connection{}, err
	}
	text := func(name string) *string { return remote.OrNil(fields.Text(name)) }
	connection := rest.Connection{
		ID: id,
		ConnectionFields: rest.ConnectionFields{
			Type:        strings.ReplaceAll(fields.Text("conn_type"), "-", "_"),
			Description: text("description"),
			Host:        text("host"),
			Login:       text("login"),
			Password:    text("password"),
			Schema:      text("schema"),
		},
		Extra: text("extra"),
	}
	if connection.Type == "postgresql" {
		connection.Type = "postgres"
	}
	if port := fields.Text("port"); port != "" {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil {
			return rest.Connection{}, errors.New("the port must be a number from 0 to 65535")
		}
		connection.Port = new(int(number))
	}
	return connection, nil
}

// plainFields resolves uri and extra_dejson. It checks that only ConnectionFields remain, and that each is text or a number.
func plainFields(written Written) (Written, error) {
	fields := maps.Clone(written)
	if uri := fields.Text("uri"); uri != "" {
		parts, err := ParseURI(uri)
		if err != nil {
			return nil, err
		}
		maps.Copy(fields, parts)
	}
	if extra := fields["extra_dejson"]; extra != nil {
		if fields["extra"] != nil {
			return nil, errors.New("give extra or extra_dejson, not both")
		}
		fields["extra"] = extra
	}
	for _, name := range []string{"uri", "extra_dejson", "conn_id"} {
		delete(fields, name)
	}
	if extra, isObject := fields["extra"].(map[string]any); isObject {
		fields["extra"] = encode(extra, "")
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if !slices.Contains(ConnectionFields, name) {
			return nil, fmt.Errorf("%q is not a field; there are %s", name, strings.Join(ConnectionFields, ", "))
		}
		if !fields.isText(name) {
			return nil, fmt.Errorf("its %s must be text; put it in quotes", name)
		}
	}
	return fields, nil
}

// connectionFromFile takes an object of fields, a URI, or a string that holds such an object. A list may hold one of those.
func connectionFromFile(name string, entry json.RawMessage) (rest.Connection, error) {
	var list []json.RawMessage
	if err := json.Unmarshal(entry, &list); err == nil && len(list) == 1 {
		entry = list[0]
	}
	text, isText := Decode(entry).(string)
	if isText {
		text = unquote(strings.TrimSpace(text))
		entry = []byte(text)
	}
	fields := ParseWritten(entry)
	id := fields.Text("conn_id")
	switch {
	case fields == nil && text == "":
		return rest.Connection{}, errors.New("it must be one URI, or an object of fields")
	case fields == nil:
		fields = Written{"uri": text}
	case id != "" && id != name:
		return rest.Connection{}, fmt.Errorf("its conn_id is %q", id)
	}
	return ReadConnection(name, fields)
}

// unquote removes the quotes that a value has in a .env file which a shell also reads.
func unquote(text string) string {
	for _, quote := range []string{`"`, `'`} {
		if len(text) > 1 && strings.HasPrefix(text, quote) && strings.HasSuffix(text, quote) {
			return text[1 : len(text)-1]
		}
	}
	return text
}

type connectionEntry struct {
	Type        string  `json:"conn_type"`
	Description *string `json:"description"`
	Extra       *string `json:"extra"`
	Host        *string `json:"host"`
	Login       *string `json:"login"`
	Password    *string `json:"password"`
	Port        *int    `json:"port"`
	Schema      *string `json:"schema"`
}

func connectionToFile(c rest.Connection) any {
	return connectionEntry{
		Type: c.Type, Description: c.Description, Extra: c.Extra,
		Host: c.Host, Login: c.Login, Password: c.Password, Port: c.Port, Schema: c.Schema,
	}
}

func sameConnection(a, b rest.Connection) bool {
	sameAddress := sameText(a.Host, b.Host) && reflect.DeepEqual(a.Port, b.Port) && sameText(a.Schema, b.Schema)
	sameLogin := sameText(a.Login, b.Login) && sameText(a.Password, b.Password)
	sameRest := a.Type == b.Type && sameText(a.Description, b.Description) && sameExtra(remote.Value(a.Extra), remote.Value(b.Extra))
	return sameAddress && sameLogin && sameRest
}

// sameExtra overlooks the layout of a JSON object, which the API does not keep.
func sameExtra(a, b string) bool {
	object := ParseWritten([]byte(a))
	if object == nil {
		return a == b
	}
	return reflect.DeepEqual(object, ParseWritten([]byte(b)))
}
