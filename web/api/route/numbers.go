package route

import (
	"math"
	"strconv"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store/paging"
	"github.com/medusa-scheduler/medusa/web/api/wire"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

func (c *Call) parseNumber(place, name, text string, least int) int {
	number, err := strconv.Atoi(text)
	if err != nil || number < least || number > math.MaxInt/2 {
		c.Fail(edge.BadField(place, name, "must be a whole number of %d or more, not %q", least, text))
		return least
	}
	return number
}

// Number reads a whole number.
func (c *Call) Number(name string, least, absent int) int {
	text := c.Text(name)
	if text == "" {
		return absent
	}
	return c.parseNumber("query", name, text, least)
}

// Numbers reads every value of a parameter as a whole number.
func (c *Call) Numbers(name string, least int) []int {
	return wire.List(c.Texts(name), func(text *string) int { return c.parseNumber("query", name, *text, least) })
}

// PathNumber reads a wildcard as a whole number of 0 or more.
func (c *Call) PathNumber(name string) int { return c.parseNumber("path", name, c.Path(name), 0) }

// PathID reads a wildcard as a key. A key is never 0, since a filter takes 0 to mean any row.
func (c *Call) PathID(name string) int64 { return int64(c.parseNumber("path", name, c.Path(name), 1)) }

// MapIndex reads the map index from the path, or else from the query.
func (c *Call) MapIndex() int {
	if text := c.Path("map_index"); text != "" {
		return c.parseNumber("path", "map_index", text, flow.Unmapped)
	}
	return c.Number("map_index", flow.Unmapped, flow.Unmapped)
}

// Decimal gives nil when the parameter is absent.
func (c *Call) Decimal(name string) *float64 {
	text := c.Text(name)
	if text == "" {
		return nil
	}
	number, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		c.Fail(edge.BadField("query", name, "must be a number, not %q", text))
		return nil
	}
	return &number
}

// Range reads the four bounds of a number.
func (c *Call) Range(name string) paging.Range {
	return paging.Range{
		From:   c.Decimal(name + "_gte"),
		After:  c.Decimal(name + "_gt"),
		To:     c.Decimal(name + "_lte"),
		Before: c.Decimal(name + "_lt"),
	}
}
