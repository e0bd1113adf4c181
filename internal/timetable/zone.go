package timetable

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // Small images have no zone files.
)

var fixedOffset = regexp.MustCompile(`^([+-])([01]\d|2[0-3])(?::?([0-5]\d)(?::?([0-5]\d))?)?$`)

// Location finds a time zone by its IANA name or by a fixed offset such as "-03:00". Empty means UTC.
func Location(name string) (*time.Location, error) {
	if name == "" || strings.EqualFold(name, "UTC") {
		return time.UTC, nil
	}
	if match := fixedOffset.FindStringSubmatch(name); match != nil {
		offset := 0
		for _, digits := range match[2:] {
			n, _ := strconv.Atoi(digits) // A part that is left out is zero.
			offset = offset*60 + n
		}
		if match[1] == "-" {
			offset = -offset
		}
		return time.FixedZone(name, offset), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || zone == time.Local {
		return nil, fmt.Errorf(`unknown time zone %q: use a name such as "Europe/Paris" or an offset such as "-03:00"`, name)
	}
	return zone, nil
}

// wallTime gives what the zone's clocks show at t, as a time in UTC so that arithmetic meets no clock change.
func wallTime(t time.Time, zone *time.Location) time.Time {
	return t.UTC().Add(offsetAt(t, zone))
}

// instantOf reverses wallTime. A time that occurs twice means its second occurrence, and one that a clock
// change skips is late by the length of the skip. time.Date promises neither.
func instantOf(wall time.Time, zone *time.Location) time.Time {
	const beyondAnyOffset = 24 * time.Hour
	newer := offsetAt(wall.Add(beyondAnyOffset), zone)
	if t := wall.Add(-newer); offsetAt(t, zone) == newer {
		return t
	}
	return wall.Add(-offsetAt(wall.Add(-beyondAnyOffset), zone))
}

func offsetAt(t time.Time, zone *time.Location) time.Duration {
	_, seconds := t.In(zone).Zone()
	return time.Duration(seconds) * time.Second
}
