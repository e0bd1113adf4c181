package route

import (
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/rest"
	"github.com/medusa-scheduler/medusa/web/api/wire"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

// Limits on a query.
const (
	maxQueryValues = 100
	maxValueBytes  = 1000
)

// Texts gives every value of a parameter.
func (c *Call) Texts(name string) []string {
	values := c.Query[name]
	if len(values) > c.maxValues {
		c.Fail(edge.BadField("query", name, "may have %d values at most", c.maxValues))
	}
	isBad := func(value string) bool { return len(value) > maxValueBytes || !utf8.ValidString(value) }
	if slices.ContainsFunc(values, isBad) {
		c.Fail(edge.BadField("query", name, "must be UTF-8 text of %d bytes at most", maxValueBytes))
	}
	return values
}

// Text gives the last value of a parameter, or "".
func (c *Call) Text(name string) string {
	values := c.Texts(name)
	if len(values) == 0 {
		return ""
	}
	return values[len(values)-1]
}

// Names reads a list of names, which are repeated or separated by commas.
func (c *Call) Names(name string) []string {
	joined := strings.Join(c.Texts(name), ",")
	return strings.FieldsFunc(joined, func(r rune) bool { return r == ',' || r == ' ' })
}

// Pattern reads a *_pattern parameter. It gives "" for one that matches everything.
func (c *Call) Pattern(name string) string { return unlessEvery(c.Text(name)) }

// PathUnlessEvery is Path, but gives "" for the name that stands for all.
func (c *Call) PathUnlessEvery(name string) string { return unlessEvery(c.Path(name)) }

func unlessEvery(text string) string {
	if text == rest.Every {
		return ""
	}
	return text
}

// Choices gives the values of a parameter in lower case. Each must be one of those allowed.
func (c *Call) Choices(name string, allowed ...string) []string {
	var chosen []string
	for _, value := range c.Texts(name) {
		value = strings.ToLower(value)
		if !slices.Contains(allowed, value) {
			c.Fail(edge.BadField("query", name, "must be one of %s, not %q", strings.Join(allowed, ", "), value))
		}
		chosen = append(chosen, value)
	}
	return chosen
}

// RunStates reads a parameter whose values are states of a run.
func (c *Call) RunStates(name string) []flow.State {
	chosen := c.Choices(name, "queued", "running", "success", "failed")
	return wire.List(chosen, func(state *string) flow.State { return flow.State(*state) })
}

// OptionalFlag gives nil when the parameter is absent.
func (c *Call) OptionalFlag(name string) *bool {
	value := strings.ToLower(c.Text(name))
	switch value {
	case "":
		return nil
	case "true", "1", "yes", "on":
		return new(true)
	case "false", "0", "no", "off":
		return new(false)
	default:
		c.Fail(edge.BadField("query", name, "must be true or false, not %q", value))
		return nil
	}
}

// Flag reads true or false.
func (c *Call) Flag(name string, absent bool) bool { return wire.ValueOr(c.OptionalFlag(name), absent) }

// Unsupported refuses those of Airflow's filters that Medusa lacks, since ignoring one would give a wrong list.
func (c *Call) Unsupported(names ...string) {
	for _, name := range names {
		for _, suffix := range []string{"", "_gte", "_gt", "_lte", "_lt"} {
			if c.Query.Has(name + suffix) {
				c.Fail(edge.Errorf(http.StatusNotImplemented, "Medusa cannot filter this list by %s", name+suffix))
			}
		}
	}
}
