package route

import (
	"strings"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store/paging"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

// Time reads a time from the query, and gives nil when it is absent. A time without a zone is in UTC.
func (c *Call) Time(name string) *time.Time {
	text := c.Text(name)
	if text == "" {
		return nil
	}
	withPlus := strings.ReplaceAll(text, " ", "+") // A + that the client did not escape arrives as a space.
	for _, candidate := range []string{text, withPlus, text + "Z", text + "T00:00:00Z"} {
		if parsed, ok := parseTime(candidate); ok {
			return &parsed
		}
	}
	c.Fail(badTime("query", name, text))
	return nil
}

// Span reads the four bounds of a time.
func (c *Call) Span(name string) paging.Span {
	return paging.Span{
		From:   c.Time(name + "_gte"),
		After:  c.Time(name + "_gt"),
		To:     c.Time(name + "_lte"),
		Before: c.Time(name + "_lt"),
	}
}

// BodyTime parses a time of the body, which must have its zone. It gives nil for nil.
func (c *Call) BodyTime(field string, text *string) *time.Time {
	if text == nil {
		return nil
	}
	parsed, ok := parseTime(*text)
	if !ok {
		c.Fail(badTime("body", field, *text))
	}
	return &parsed
}

func badTime(place, name, text string) error {
	return edge.BadField(place, name, "must be a time such as 2026-01-31T06:00:00Z, not %q", text)
}

func parseTime(text string) (time.Time, bool) {
	const dateLength = len(time.DateOnly)
	if len(text) > dateLength && text[dateLength] == ' ' {
		text = strings.Replace(text, " ", "T", 1) // Python's str() puts a space there.
	}
	parsed, err := time.Parse(time.RFC3339, text)
	parsed = flow.Instant(parsed)
	fitsMySQL := parsed.Year() >= 1000 && parsed.Year() <= 9999
	return parsed, err == nil && fitsMySQL
}
