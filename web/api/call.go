package api

import (
	"context"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store/paging"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

// Limits on a query.
const (
	defaultPageSize = 50
	maxPageSize     = 100
	maxQueryValues  = 100
	// maxBatchValues is for the lists that take their filters in a body.
	maxBatchValues = 5000
	maxValueBytes  = 1000
)

// every stands in a path for all DAGs, runs or tasks.
const every = "~"

// call is one request. Its readers give a default for a bad value and keep the first fault, so that a
// handler reads all its parameters and checks once.
type call struct {
	ctx       context.Context
	w         http.ResponseWriter
	r         *http.Request
	query     url.Values
	maxValues int
	user      string
	// body is set once it has been read.
	body []byte
	// replace lets a creation overwrite what exists.
	replace bool
	fault   error
}

func newCall(w http.ResponseWriter, r *http.Request) *call {
	c := &call{ctx: r.Context(), w: w, r: r, maxValues: maxQueryValues}
	var err error
	c.query, err = url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		c.fail(flow.Invalidf("the query cannot be read: %v", err))
	}
	if !utf8.ValidString(r.URL.Path) {
		c.fail(flow.Invalidf("the path is not UTF-8"))
	}
	return c
}

func (c *call) fail(err error) {
	if c.fault == nil {
		c.fault = err
	}
}

func (c *call) texts(name string) []string {
	values := c.query[name]
	if len(values) > c.maxValues {
		c.fail(edge.BadField("query", name, "may have %d values at most", c.maxValues))
	}
	if slices.ContainsFunc(values, func(value string) bool { return len(value) > maxValueBytes || !utf8.ValidString(value) }) {
		c.fail(edge.BadField("query", name, "must be UTF-8 text of %d bytes at most", maxValueBytes))
	}
	return values
}

func (c *call) text(name string) string {
	if values := c.texts(name); len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

// fields reads a list of field names, repeated or with commas.
func (c *call) fields(name string) []string {
	return strings.FieldsFunc(strings.Join(c.texts(name), ","), func(r rune) bool { return r == ',' || r == ' ' })
}

func (c *call) pattern(name string) string { return unlessEvery(c.text(name)) }

func unlessEvery(text string) string {
	if text == every {
		return ""
	}
	return text
}

func (c *call) choices(name string, allowed ...string) []string {
	var chosen []string
	for _, value := range c.texts(name) {
		value = strings.ToLower(value)
		if !slices.Contains(allowed, value) {
			c.fail(edge.BadField("query", name, "must be one of %s, not %q", strings.Join(allowed, ", "), value))
		}
		chosen = append(chosen, value)
	}
	return chosen
}

// flag gives nil when the parameter is absent.
func (c *call) flag(name string) *bool {
	switch value := strings.ToLower(c.text(name)); value {
	case "":
		return nil
	case "true", "1", "yes", "on":
		return new(true)
	case "false", "0", "no", "off":
		return new(false)
	default:
		c.fail(edge.BadField("query", name, "must be true or false, not %q", value))
		return nil
	}
}

func (c *call) parseNumber(place, name, text string, least int) int {
	number, err := strconv.Atoi(text)
	if err != nil || number < least || number > math.MaxInt/2 {
		c.fail(edge.BadField(place, name, "must be a whole number of %d or more, not %q", least, text))
		return least
	}
	return number
}

func (c *call) number(name string, least, absent int) int {
	if text := c.text(name); text != "" {
		return c.parseNumber("query", name, text, least)
	}
	return absent
}

func (c *call) numbers(name string, least int) []int {
	return convert(c.texts(name), func(text *string) int { return c.parseNumber("query", name, *text, least) })
}

func (c *call) pathNumber(name string) int {
	return c.parseNumber("path", name, c.r.PathValue(name), 0)
}

// span reads the four bounds of a time.
func (c *call) span(name string) paging.Span {
	return paging.Span{From: c.moment(name + "_gte"), After: c.moment(name + "_gt"), To: c.moment(name + "_lte"), Before: c.moment(name + "_lt")}
}

// moment takes a time without a zone for UTC.
func (c *call) moment(name string) *time.Time {
	text := c.text(name)
	if text == "" {
		return nil
	}
	// A + that the client did not escape arrives as a space.
	for _, candidate := range []string{text, strings.ReplaceAll(text, " ", "+"), text + "Z", text + "T00:00:00Z"} {
		if parsed, ok := parseTime(candidate); ok {
			return &parsed
		}
	}
	c.fail(edge.BadField("query", name, badTime, text))
	return nil
}

const badTime = "must be a time such as 2026-01-31T06:00:00Z, not %q"

func parseTime(text string) (time.Time, bool) {
	if len(text) > len(time.DateOnly) && text[len(time.DateOnly)] == ' ' {
		text = strings.Replace(text, " ", "T", 1) // as Python's str() spells it
	}
	parsed, err := time.Parse(time.RFC3339, text)
	parsed = flow.Instant(parsed)
	return parsed, err == nil && parsed.Year() >= 1000 && parsed.Year() <= 9999 // all that MySQL can store
}

// pathID reads a key, which is never 0, since a filter takes that for none.
func (c *call) pathID(name string) int { return c.parseNumber("path", name, c.r.PathValue(name), 1) }

// bounds reads the four bounds of a number.
func (c *call) bounds(name string) paging.Range {
	return paging.Range{From: c.decimal(name + "_gte"), After: c.decimal(name + "_gt"), To: c.decimal(name + "_lte"), Before: c.decimal(name + "_lt")}
}

func (c *call) decimal(name string) *float64 {
	text := c.text(name)
	if text == "" {
		return nil
	}
	number, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		c.fail(edge.BadField("query", name, "must be a number, not %q", text))
		return nil
	}
	return &number
}

// page reads limit, offset and order_by. As in Airflow, a larger limit gives the largest page.
func (c *call) page(defaultOrder ...string) paging.Page {
	page := paging.Page{Limit: min(c.number("limit", 0, defaultPageSize), maxPageSize), Offset: c.number("offset", 0, 0), OrderBy: c.fields("order_by")}
	if len(page.OrderBy) > maxQueryValues {
		c.fail(edge.BadField("query", "order_by", "may name %d fields at most", maxQueryValues))
	} else if len(page.OrderBy) == 0 {
		page.OrderBy = defaultOrder
	}
	return page
}

// lacks refuses Airflow's filters that we do not have, since ignoring one would give a wrong list.
func (c *call) lacks(names ...string) {
	for _, name := range names {
		for _, suffix := range []string{"", "_gte", "_gt", "_lte", "_lt"} {
			if c.query.Has(name + suffix) {
				c.fail(edge.Errorf(http.StatusNotImplemented, "Medusa cannot filter this list by %s", name+suffix))
			}
		}
	}
}
