package flow

import (
	"encoding/json"
	"maps"
	"strings"
	"time"

	"github.com/medusa-scheduler/medusa/internal/jsontext"
)

// DefinedFields gives the template fields that a task's definition holds, with their macros filled in for a run.
// It gives nil if the definition holds none, or if a macro has no value.
func (v *Version) DefinedFields(task *Task, run *Run) map[string]json.RawMessage {
	if task.Command == nil || len(task.Command.Macros) == 0 || task.Fields == nil {
		return task.Fields
	}
	filler := v.filler(task.Command.Macros, run)
	if filler == nil {
		return nil
	}
	fields := make(map[string]json.RawMessage, len(task.Fields))
	for name, value := range task.Fields {
		fields[name] = jsontext.Edit(value, func(text string, at jsontext.Place) string {
			if at.IsKey {
				return text // Airflow renders no keys.
			}
			return filler.Replace(text)
		})
	}
	return fields
}

// filled gives the command with the values of its macros, or nil if one has none. Python then says what is wrong.
// Each value is spelt as in the context that Python builds.
func (c *Command) filled(version *Version, run *Run) *Command {
	if c == nil || len(c.Macros) == 0 {
		return c
	}
	filler := version.filler(c.Macros, run)
	if filler == nil {
		return nil
	}
	done := *c
	done.Script = filler.Replace(c.Script)
	done.Cwd = filler.Replace(c.Cwd)
	done.Env = maps.Clone(c.Env)
	done.Macros = nil
	for name, value := range c.Env {
		done.Env[name] = filler.Replace(value)
	}
	return &done
}

// filler puts in the values of some macros. It is nil if one has none.
func (v *Version) filler(macros []string, run *Run) *strings.Replacer {
	var pairs []string
	for _, name := range macros {
		value, known := v.macro(name, run)
		if !known {
			return nil
		}
		pairs = append(pairs, "{{ "+name+" }}", value)
	}
	return strings.NewReplacer(pairs...)
}

// macro gives the value of run_id, or of a date such as ds, ts_nodash or prev_ds.
func (v *Version) macro(name string, run *Run) (value string, known bool) {
	if name == "run_id" {
		return run.Name, true
	}
	date := run.LogicalDate
	spelling := name
	if prefix, rest, _ := strings.Cut(name, "_"); prefix != "ds" && prefix != "ts" {
		date = v.shiftedDate(prefix, run)
		spelling = rest
	}
	if date == nil {
		return "", false
	}
	switch spelling {
	case "ds":
		return date.UTC().Format(time.DateOnly), true
	case "ds_nodash":
		return date.UTC().Format("20060102"), true
	case "ts":
		return ISOFormat(*date), true
	case "ts_nodash":
		return date.UTC().Format("20060102T150405"), true
	default:
		return "", false
	}
}

// shiftedDate gives the date that one of Airflow 2's prefixes stands for, or nil.
func (v *Version) shiftedDate(prefix string, run *Run) *time.Time {
	if run.LogicalDate == nil || v.DAG.AirflowVersion != 2 {
		return nil
	}
	previous, next := v.neighbours(run)
	switch prefix {
	case "prev":
		return previous
	case "next":
		return next
	case "yesterday":
		return new(run.LogicalDate.UTC().AddDate(0, 0, -1))
	case "tomorrow":
		return new(run.LogicalDate.UTC().AddDate(0, 0, 1))
	default:
		return nil
	}
}
