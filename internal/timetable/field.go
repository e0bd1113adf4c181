package timetable

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// valueSet is indexed by a field's values.
type valueSet []bool

func (s valueSet) has(value int) bool { return value >= 0 && value < len(s) && s[value] }

// field describes one column of a cron expression.
type field struct {
	name      string
	low, high int
	// names spell the values from low on.
	names []string
	// wraps lets the number after high mean low, as 7 means Sunday.
	wraps bool
}

var (
	secondField  = field{name: "second", high: 59}
	minuteField  = field{name: "minute", high: 59}
	hourField    = field{name: "hour", high: 23}
	dayField     = field{name: "day of month", low: 1, high: 31}
	monthField   = field{name: "month", low: 1, high: 12, names: strings.Fields("jan feb mar apr may jun jul aug sep oct nov dec")}
	weekdayField = field{name: "day of week", high: 6, names: strings.Fields("sun mon tue wed thu fri sat"), wraps: true}
	yearField    = field{name: "year", low: 1970, high: 2099}
)

func (f field) newSet() valueSet { return make(valueSet, f.high+1) }

func (f field) isWhole(set valueSet) bool { return !slices.Contains(set[f.low:], false) }

func (f field) parseList(text string) (valueSet, error) {
	set := f.newSet()
	for item := range strings.SplitSeq(text, ",") {
		if err := f.parseItem(item, set); err != nil {
			return nil, err
		}
	}
	return set, nil
}

// parseItem adds to the set a value, a range or a star, each with or without a step.
func (f field) parseItem(item string, set valueSet) error {
	span, strideText, hasStride := strings.Cut(item, "/")
	stride := 1
	if hasStride {
		n, err := strconv.ParseUint(strideText, 10, 30)
		if err != nil || n == 0 {
			return fmt.Errorf("%s: the step in %q must be a number above 0", f.name, item)
		}
		stride = int(n)
	}
	if span == "*" {
		f.addRange(set, f.low, f.high, stride)
		return nil
	}
	fromText, toText, isRange := strings.Cut(span, "-")
	from, err := f.parseValue(fromText)
	if err != nil {
		return err
	}
	switch {
	case isRange:
		to, err := f.parseValue(toText)
		if err != nil {
			return err
		}
		f.addRange(set, from, to, stride)
	case hasStride:
		f.addRange(set, from, f.high, stride)
	default:
		set[from] = true
	}
	return nil
}

func (f field) addRange(set valueSet, from, to, stride int) {
	if from == to { // "5-5" is the whole field.
		from, to = f.low, f.high
	}
	if from > to {
		for ; from <= f.high; from += stride {
			set[from] = true
		}
		// Past the top, croniter resumes one late unless the step lands on the lowest value.
		from -= f.high - f.low + 1
		if from > f.low {
			from++
		}
	}
	for ; from <= to; from += stride {
		set[from] = true
	}
}

func (f field) parseValue(text string) (int, error) {
	if i := slices.Index(f.names, text); i >= 0 {
		return f.low + i, nil
	}
	n, err := strconv.ParseUint(text, 10, 30)
	switch value := int(n); {
	case err == nil && value >= f.low && value <= f.high:
		return value, nil
	case err == nil && f.wraps && value == f.high+1:
		return f.low, nil
	case strings.HasPrefix(text, "h") || strings.HasPrefix(text, "r"):
		return 0, fmt.Errorf("%s: %q is not supported; name a fixed value instead of a hashed or random one", f.name, text)
	case f.names != nil:
		return 0, fmt.Errorf("%s: %q is not a number from %d to %d or a name such as %q", f.name, text, f.low, f.high, f.names[1])
	}
	return 0, fmt.Errorf("%s: %q is not a number from %d to %d", f.name, text, f.low, f.high)
}
