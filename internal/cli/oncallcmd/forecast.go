package oncallcmd

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/console"
	"github.com/medusa-scheduler/medusa/internal/cli/remote"
	"github.com/medusa-scheduler/medusa/internal/oncall"
	"github.com/medusa-scheduler/medusa/internal/oncall/forecast"
	"github.com/medusa-scheduler/medusa/internal/timetable"
)

func (f *family) planCommand() *cobra.Command {
	var request forecast.Request
	cmd := remote.Command("plan", "List what falls due on a day, when it should end, and what will block", func(ctx context.Context, api *remote.Client, _ []string) error {
		var answer struct {
			Runs []forecast.Run `json:"runs"`
		}
		query := url.Values{"date": {request.Date}, "dag_id": request.DAGIDs, "owner": {request.Owner}, "only_blocked": {strconv.FormatBool(request.OnlyBlocked)}}
		if err := api.Exchange(ctx, http.MethodGet, remote.Medusa+"/plan?"+query.Encode(), nil, &answer); err != nil {
			return err
		}
		if f.out.WantsData() {
			return f.out.PrintData(answer.Runs)
		}
		return f.printPlan(answer.Runs)
	})
	cmd.Long = "List the task instances that fall due on a day, which each DAG has in its own time zone."
	cmd.Example = "  medusa plan\n  medusa plan --date today --blocked"
	flags := cmd.Flags()
	flags.StringVar(&request.Date, "date", "tomorrow", "the day: a date, today or tomorrow")
	flags.StringSliceVar(&request.DAGIDs, "dag-id", nil, "only these DAGs")
	flags.StringVar(&request.Owner, "owner", "", "only this owner's tasks")
	flags.BoolVar(&request.OnlyBlocked, "blocked", false, "only what will not run unless somebody acts")
	return cmd
}

func (f *family) printPlan(runs []forecast.Run) error {
	var rows [][]any
	blocked, zones := 0, map[string]*time.Location{}
	for _, run := range runs {
		if zones[run.Timezone] == nil {
			zone, err := timetable.Location(run.Timezone)
			if err != nil {
				return err
			}
			zones[run.Timezone] = zone
		}
		zone := zones[run.Timezone]
		due := console.TwoWays(run.Due.In(zone).Format("01-02 15:04 -07:00"), run.Due.In(zone))
		for _, task := range run.Tasks {
			var usual, finish any
			var note string
			if task.Usual != nil {
				usual = console.TwoWays(oncall.Spell(task.Usual.Duration()), task.Usual.Duration().Round(time.Second))
			}
			if task.Finish != nil {
				finish = console.TwoWays(task.Finish.In(zone).Format("01-02 15:04"), task.Finish.In(zone))
			}
			if task.Block.String() != "" {
				blocked, note = blocked+1, "will block: "+task.Block.String()
			}
			rows = append(rows, []any{
				due, run.DAGID, task.TaskID, run.Date, task.Owner, task.Queue, usual, finish,
				cmp.Or(note, task.Note.String(), string(task.State), waitsFor(task.Parents)),
			})
		}
	}
	f.out.Table("DUE|DAG|TASK|DATE|OWNER|QUEUE|USUAL|FINISH|NOTE", rows)
	f.out.Printf("%s in %s; %d will block.\n", console.Plural(len(rows), "task instance"), console.Plural(len(runs), "run"), blocked)
	return nil
}

func waitsFor(parents []forecast.Parent) string {
	var names []string
	for _, parent := range parents {
		name := strings.TrimSuffix(parent.DAGID+"."+parent.TaskID, ".")
		if len(parent.Dates) > 1 {
			name += fmt.Sprintf(" (%d)", len(parent.Dates))
		}
		names = append(names, name)
	}
	if len(names) == 0 {
		return ""
	}
	return "after " + strings.Join(names, ", ")
}
