package settings

import (
	"errors"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/cli/remote"
	"github.com/medusa-scheduler/medusa/internal/rest"
)

// connectionURI is looser than a URL: a type may have underscores, and a host may be a socket's escaped path,
// or have a protocol of its own, as in spark://k8s://cluster.
var connectionURI = regexp.MustCompile(`^(?P<conn_type>[\w+.-]+)://(?P<protocol>[[:alnum:]]+://)?` +
	`(?:(?P<login>[^:/?#]*)(?::(?P<password>[^/?#]*))?@)?(?P<host>\[[^\]]*\]|[^:/?#@]*)(?::(?P<port>\d*))?` +
	`(?:/(?P<schema>[^?#@]*))?(?:\?(?P<query>[^#]*))?$`)

// wholeExtra is the parameter of a URI that holds all of the extra, when that is not an object of strings.
const wholeExtra = "__extra__"

// errBadURI does not quote the URI, which may hold a password.
var errBadURI = errors.New(
	"a URI must look like type://login:password@host:port/schema?extra=value, with any of / ? # % in a part percent-encoded")

// ParseURI reads the fields of a Connection from its URI.
func ParseURI(uri string) (Written, error) {
	match := connectionURI.FindStringSubmatch(uri)
	if match == nil {
		return nil, errBadURI
	}
	part := func(name string) string { return match[connectionURI.SubexpIndex(name)] }
	fields := Written{"conn_type": strings.ToLower(part("conn_type"))}
	for _, name := range []string{"login", "password", "host", "port", "schema"} {
		text, err := url.PathUnescape(part(name))
		if err != nil {
			return nil, errBadURI
		}
		fields[name] = text
	}
	fields["host"] = part("protocol") + strings.Trim(fields.Text("host"), "[]")
	query, err := url.ParseQuery(strings.ReplaceAll(part("query"), ";", "%3B"))
	if err != nil {
		return nil, errBadURI
	}
	extra := map[string]string{}
	for name, values := range query {
		extra[name] = values[len(values)-1]
	}
	if query.Has(wholeExtra) {
		fields["extra"] = extra[wholeExtra]
	} else if len(extra) > 0 {
		fields["extra"] = encode(extra, "")
	}
	return fields, nil
}

func formatURI(connection rest.Connection) string {
	escape := func(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }
	uri := strings.ReplaceAll(strings.ToLower(connection.Type), "_", "-") + "://"
	host := remote.Value(connection.Host)
	if protocol, address, found := strings.Cut(host, "://"); found && protocol != connection.Type {
		uri += protocol + "://"
		host = address
	}
	login := remote.Value(connection.Login)
	password := remote.Value(connection.Password)
	switch {
	case password != "":
		uri += escape(login) + ":" + escape(password) + "@"
	case login != "":
		uri += escape(login) + "@"
	}
	uri += escape(host)
	if connection.Port != nil {
		uri += ":" + strconv.Itoa(*connection.Port)
	}
	schema := remote.Value(connection.Schema)
	extra := remote.Value(connection.Extra)
	if schema != "" || extra != "" {
		uri += "/" + escape(schema)
	}
	if extra != "" {
		uri += "?" + extraAsQuery(extra).Encode()
	}
	return uri
}

// extraAsQuery gives a parameter for each key if every value is a string, since a query holds only text.
func extraAsQuery(extra string) url.Values {
	whole := url.Values{wholeExtra: {extra}}
	query := url.Values{}
	for name, value := range ParseWritten([]byte(extra)) {
		text, isText := value.(string)
		if !isText {
			return whole
		}
		query.Set(name, text)
	}
	if len(query) == 0 {
		return whole
	}
	return query
}
