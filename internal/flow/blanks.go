package flow

import (
	"maps"
	"strings"
	"time"
)

// filled gives the command with the values of its blanks, or nil if one has none. Python then says what is wrong.
// Each value is spelt as in the context that Python builds.
func (c *Command) filled(version *Version, run *Run) *Command {
	if c == nil || len(c.Blanks) == 0 {
		return c
	}
	filler := version.filler(c.Blanks, run)
	if filler == nil {
		return nil
	}
	fill, done := filler.Replace, *c
	done.Script = fill(c.Script)
	done.Cwd = fill(c.Cwd)
	done.Env = maps.Clone(c.Env)
	done.Blanks = nil
	for name, value := range c.Env {
		done.Env[name] = fill(value)
	}
	return &done
}

// filler puts in the values of some blanks. It is nil if one has none.
func (v *Version) filler(blanks []string, run *Run) *strings.Replacer {
	var pairs []string
	for _, name := range blanks {
		value, known := v.blank(name, run)
		if !known {
			return nil
		}
		pairs = append(pairs, "{{ "+name+" }}", value)
	}
	return strings.NewReplacer(pairs...)
}

func (v *Version) blank(name string, run *Run) (value string, known bool) {
	if name == "run_id" {
		return run.Name, true
	}
	date, form := run.LogicalDate, name
	if shift, rest, _ := strings.Cut(name, "_"); shift != "ds" && shift != "ts" {
		if date == nil || v.DAG.AirflowVersion != 2 {
			return "", false
		}
		previous, next := v.neighbours(run)
		date = map[string]*time.Time{"prev": previous, "next": next, "yesterday": new(date.UTC().AddDate(0, 0, -1)), "tomorrow": new(date.UTC().AddDate(0, 0, 1))}[shift]
		form = rest
	}
	if date == nil {
		return "", false
	} else if form == "ts" {
		return ISOFormat(*date), true
	}
	layout, known := map[string]string{"ds": time.DateOnly, "ds_nodash": "20060102", "ts_nodash": "20060102T150405"}[form]
	return date.UTC().Format(layout), known
}
