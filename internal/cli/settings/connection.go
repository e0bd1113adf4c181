package settings

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/cli/remote"
)

// No error here quotes a URI or a value, as either may hold a password.

// Connection gives a Connection's fields as the API takes them, from any way that Airflow lets them be written.
func Connection(given remote.Object) (remote.Object, error) {
	body := maps.Clone(given)
	if uri := body.Text("uri"); uri != "" {
		parts, err := ParseURI(uri)
		if err != nil {
			return nil, err
		}
		maps.Copy(body, parts)
	}
	if extra := body["extra_dejson"]; extra != nil && body["extra"] != nil {
		return nil, errors.New("give extra or extra_dejson, not both")
	} else if extra != nil {
		body["extra"] = extra
	}
	for _, name := range []string{"uri", "extra_dejson", "conn_id"} {
		delete(body, name)
	}
	if extra := body.Child("extra"); extra != nil {
		body["extra"] = encode(extra, "")
	}
	for _, name := range slices.Sorted(maps.Keys(body)) {
		text := body.Text(name) // a password may have been written as a number
		switch {
		case !slices.Contains(connectionFields, name):
			return nil, fmt.Errorf("%q is not a field; there are %s", name, strings.Join(connectionFields, ", "))
		case text != "":
			body[name] = text
		case body[name] == nil || body[name] == "":
			delete(body, name)
		default:
			return nil, fmt.Errorf("its %s must be text; put it in quotes", name)
		}
	}
	body["conn_type"] = strings.ReplaceAll(body.Text("conn_type"), "-", "_")
	if body["conn_type"] == "postgresql" {
		body["conn_type"] = "postgres"
	}
	if port := body.Text("port"); port != "" {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil {
			return nil, errors.New("the port must be a number from 0 to 65535")
		}
		body["port"] = json.Number(strconv.FormatUint(number, 10))
	}
	return body, nil
}

// connectionURI is looser than a URL: a type may have underscores, and a host may be a socket's escaped path,
// or have a protocol of its own, as in spark://k8s://cluster.
var connectionURI = regexp.MustCompile(`^(?P<conn_type>[\w+.-]+)://(?P<protocol>[[:alnum:]]+://)?` +
	`(?:(?P<login>[^:/?#]*)(?::(?P<password>[^/?#]*))?@)?(?P<host>\[[^\]]*\]|[^:/?#@]*)(?::(?P<port>\d*))?` +
	`(?:/(?P<schema>[^?#@]*))?(?:\?(?P<query>[^#]*))?$`)

// ParseURI reads the fields of a Connection from its URI.
func ParseURI(uri string) (remote.Object, error) {
	unreadable := errors.New("a URI must look like type://login:password@host:port/schema?extra=value, with any of / ? # % in a part percent-encoded")
	match := connectionURI.FindStringSubmatch(uri)
	if match == nil {
		return nil, unreadable
	}
	part := func(name string) string { return match[connectionURI.SubexpIndex(name)] }
	fields := remote.Object{"conn_type": strings.ToLower(part("conn_type"))}
	for _, name := range []string{"login", "password", "host", "port", "schema"} {
		var err error
		fields[name], err = url.PathUnescape(part(name))
		if err != nil {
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

func formatURI(connection remote.Object) string {
	part := func(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }
	uri := strings.ReplaceAll(strings.ToLower(connection.Text("conn_type")), "_", "-") + "://"
	host := connection.Text("host")
	if protocol, rest, found := strings.Cut(host, "://"); found && protocol != connection.Text("conn_type") {
		uri, host = uri+protocol+"://", rest
	}
	if login, password := connection.Text("login"), connection.Text("password"); password != "" {
		uri += part(login) + ":" + part(password) + "@"
	} else if login != "" {
		uri += part(login) + "@"
	}
	uri += part(host)
	if connection.Text("port") != "" {
		uri += ":" + connection.Text("port")
	}
	text := connection.Text("extra")
	if schema := connection.Text("schema"); schema != "" || text != "" {
		uri += "/" + part(schema)
	}
	if text == "" {
		return uri
	}
	extra, _ := remote.Parse([]byte(text))
	query := url.Values{}
	for name, value := range extra {
		if value, isText := value.(string); isText {
			query.Set(name, value)
		}
	}
	if len(query) == 0 || len(query) < len(extra) { // a query has only text
		query = url.Values{"__extra__": {text}}
	}
	return uri + "?" + query.Encode()
}
