package remote

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/spf13/pflag"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/timetable"
)

func zoneOf(ctx context.Context, api *Client, dagID string) (*time.Location, error) {
	dag, err := api.Get(ctx, Medusa+DAGPath(dagID))
	if err != nil {
		return nil, err
	}
	return timetable.Location(dag.Text("timezone"))
}

// dateRange bounds the logical dates of the runs that a command takes. Both ends are local and inclusive.
type DateRange struct{ start, end string }

func (d *DateRange) Add(flags *pflag.FlagSet) {
	set := func(date *string) func(string) error {
		return func(text string) (err error) {
			*date = text
			_, err = cmdline.ParseTime(text) // an empty one must not pass for no bound
			return err
		}
	}
	flags.FuncP("start-date", "s", "only runs with this logical `date`, in the DAG's zone, or a later one", set(&d.start))
	flags.FuncP("end-date", "e", "only runs with this logical `date` or an earlier one; a day is taken whole", set(&d.end))
}

func (d DateRange) Of(ctx context.Context, api *Client, dagID string) (first, last string, err error) {
	zone, err := zoneOf(ctx, api, dagID)
	if err != nil {
		return "", "", err
	}
	return d.in(zone)
}

// in spells the first and the last instant, each empty if there is no such bound.
func (d DateRange) in(zone *time.Location) (first, last string, err error) {
	var from, to timetable.Interval
	var fromErr, toErr error
	if d.start != "" {
		from, fromErr = flow.ParseLocal(d.start, zone)
		first = flow.ISOFormat(from.Start)
	}
	if d.end != "" {
		to, toErr = flow.ParseLocal(d.end, zone)
		last = flow.ISOFormat(to.End.Add(-time.Microsecond))
	}
	err = cmp.Or(fromErr, toErr)
	if err == nil && d.end != "" && !from.Start.Before(to.End) {
		err = errors.New("--end-date is before --start-date")
	}
	return first, last, err
}
