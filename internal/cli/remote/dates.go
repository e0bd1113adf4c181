package remote

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/pflag"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/client"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/timetable"
)

// ZoneOf gives the time zone in which a DAG's dates are read.
func ZoneOf(ctx context.Context, api *client.Client, dagID string) (*time.Location, error) {
	dag, err := api.DAGs().Status(ctx, dagID)
	if err != nil {
		return nil, err
	}
	return timetable.Location(dag.Timezone)
}

// DateRange is the flags that bound the logical dates of the runs that a command takes. Both ends are local and inclusive.
type DateRange struct{ start, end string }

// Add adds --start-date and --end-date.
func (d *DateRange) Add(flags *pflag.FlagSet) {
	set := func(date *string) func(string) error {
		return func(text string) error {
			*date = text
			_, err := cmdline.ParseTime(text) // This also keeps an empty date from passing for no bound.
			return err
		}
	}
	flags.FuncP("start-date", "s", "only runs with this logical `date`, in the DAG's zone, or a later one", set(&d.start))
	flags.FuncP("end-date", "e", "only runs with this logical `date` or an earlier one; a day is taken whole", set(&d.end))
}

// Given reports whether either flag is set.
func (d DateRange) Given() bool { return d.start != "" || d.end != "" }

// Of gives the first and the last instant of the range in a DAG's zone. A bound that is not given is empty.
func (d DateRange) Of(ctx context.Context, api *client.Client, dagID string) (first, last string, err error) {
	zone, err := ZoneOf(ctx, api, dagID)
	if err != nil {
		return "", "", err
	}
	return d.in(zone)
}

func (d DateRange) in(zone *time.Location) (first, last string, err error) {
	var from timetable.Interval
	if d.start != "" {
		from, err = flow.ParseLocal(d.start, zone)
		if err != nil {
			return "", "", err
		}
		first = flow.ISOFormat(from.Start)
	}
	if d.end == "" {
		return first, "", nil
	}
	to, err := flow.ParseLocal(d.end, zone)
	if err != nil {
		return "", "", err
	}
	if !from.Start.Before(to.End) {
		return "", "", errors.New("--end-date is before --start-date")
	}
	return first, flow.ISOFormat(to.End.Add(-time.Microsecond)), nil
}
