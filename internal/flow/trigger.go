package flow

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"
	"strings"
	"time"

	"github.com/medusa-scheduler/medusa/internal/timetable"
)

// Limits on what a person may attach to a run.
const (
	MaxConfBytes = 1 << 20
	MaxNoteBytes = 4000
	// maxConfNesting is well within what Python can read.
	maxConfNesting = 100
)

var runNamePattern = regexp.MustCompile(`^[A-Za-z0-9_.~:+-]{1,250}$`)

// Trigger is a person's request for a run. Every field may be left empty.
type Trigger struct {
	Name          string
	LogicalDate   *time.Time
	IntervalStart *time.Time
	IntervalEnd   *time.Time
	RunAfter      *time.Time
	Conf          json.RawMessage
	Note          string
	By            string
}

// Run checks the request and gives the manual run that it asks of a version.
func (t Trigger) Run(version *Version, now time.Time) (Run, error) {
	conf, err := t.validate()
	if err != nil {
		return Run{}, err
	}
	if err := version.DAG.checkParams(conf); err != nil {
		return Run{}, err
	}
	run := Run{Type: RunManual, State: Queued, Conf: conf, Note: t.Note, TriggeredBy: t.By, RunAfter: now}
	logicalDate := t.LogicalDate
	if logicalDate == nil && version.DAG.AirflowVersion < 3 {
		logicalDate = &now // Airflow 2's templates count on one.
	}
	if logicalDate != nil {
		run.LogicalDate = new(Instant(*logicalDate))
		if version.DAG.Schedule.Kind != timetable.KindCustom {
			interval := version.Timetable.Manual(*run.LogicalDate)
			run.IntervalStart = &interval.Start
			run.IntervalEnd = &interval.End
		}
		if run.LogicalDate.After(now) {
			run.RunAfter = *run.LogicalDate
		}
	}
	if t.IntervalStart != nil {
		run.IntervalStart = new(Instant(*t.IntervalStart))
		run.IntervalEnd = new(Instant(*t.IntervalEnd))
	}
	if t.RunAfter != nil {
		run.RunAfter = Instant(*t.RunAfter)
	}
	run.Name = cmp.Or(t.Name, RunName(RunManual, *cmp.Or(run.LogicalDate, &run.RunAfter)))
	return run, nil
}

// validate returns the conf as it is stored.
func (t Trigger) validate() (string, error) {
	switch {
	case t.Name != "" && !runNamePattern.MatchString(t.Name):
		return "", Invalidf("dag_run_id %q may hold only letters, digits and _.~:+-, 250 at most", t.Name)
	case strings.HasPrefix(t.Name, string(RunScheduled)+"__"):
		return "", Invalidf("dag_run_id %q starts with scheduled__, which is kept for scheduled runs", t.Name)
	case (t.IntervalStart == nil) != (t.IntervalEnd == nil):
		return "", Invalidf("give both data_interval_start and data_interval_end, or neither")
	case t.IntervalStart != nil && t.IntervalEnd.Before(*t.IntervalStart):
		return "", Invalidf("data_interval_end is before data_interval_start")
	case !Storable(t.LogicalDate, t.IntervalStart, t.IntervalEnd, t.RunAfter):
		return "", Invalidf("a date must be in the years 1000 to 9999")
	case len(t.Conf) > MaxConfBytes:
		return "", Invalidf("conf has %d bytes, and the limit is %d", len(t.Conf), MaxConfBytes)
	case len(t.Note) > MaxNoteBytes:
		return "", Invalidf("note has %d bytes, and the limit is %d", len(t.Note), MaxNoteBytes)
	case len(t.Conf) == 0:
		return "{}", nil
	}
	var object map[string]json.RawMessage
	if err := json.Unmarshal(t.Conf, &object); err != nil {
		return "", Invalidf(`conf must be a JSON object, such as {"day": "monday"}: %v`, err)
	}
	if object == nil {
		return "{}", nil
	}
	if nesting(t.Conf) > maxConfNesting {
		return "", Invalidf("conf is nested more than %d levels deep, which is the limit", maxConfNesting)
	}
	return strings.ToValidUTF8(string(t.Conf), "\uFFFD"), nil
}

func nesting(valid json.RawMessage) (deepest int) {
	tokens := json.NewDecoder(bytes.NewReader(valid))
	depth := 0
	tokens.UseNumber()
	for token, err := tokens.Token(); err == nil; token, err = tokens.Token() {
		switch token {
		case json.Delim('{'), json.Delim('['):
			depth++
		case json.Delim('}'), json.Delim(']'):
			depth--
		}
		deepest = max(deepest, depth)
	}
	return deepest
}
