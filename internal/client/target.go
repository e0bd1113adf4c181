package client

import (
	"net/url"
	"strconv"
	"strings"
)

// target fills in an endpoint's path, and adds its query.
type target struct {
	// names stand for the wildcards of the path, in order.
	names []string
	query url.Values
}

func at(names ...string) target { return target{names: names, query: url.Values{}} }

func atID(id int64) target { return at(strconv.FormatInt(id, 10)) }

// with sets a parameter to those of the values that are not empty.
func (t target) with(name string, values ...string) target {
	t.query.Del(name)
	for _, value := range values {
		if value != "" {
			t.query.Add(name, value)
		}
	}
	return t
}

func (t target) withFlag(name string, value bool) target {
	return t.with(name, strconv.FormatBool(value))
}

func (t target) withNumber(name string, value int) target { return t.with(name, strconv.Itoa(value)) }

// fill gives the path and the query of a request.
func (t target) fill(pattern string) string {
	segments := strings.Split(pattern, "/")
	names := t.names
	for i, segment := range segments {
		if strings.HasPrefix(segment, "{") {
			segments[i] = Escape(names[0])
			names = names[1:]
		}
	}
	path := strings.Join(segments, "/")
	if len(t.query) == 0 {
		return path
	}
	return path + "?" + t.query.Encode()
}

// Escape spells a name so that it stays one segment of a path.
func Escape(name string) string {
	if name == "." || name == ".." {
		return strings.ReplaceAll(name, ".", "%2E")
	}
	return url.PathEscape(name)
}

func texts[T ~string](values []T) []string {
	converted := make([]string, len(values))
	for i, value := range values {
		converted[i] = string(value)
	}
	return converted
}
