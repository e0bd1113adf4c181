package oncallcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/console"
	"github.com/medusa-scheduler/medusa/internal/cli/remote"
	"github.com/medusa-scheduler/medusa/internal/client"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/oncall"
	"github.com/medusa-scheduler/medusa/internal/rest"
	"github.com/medusa-scheduler/medusa/internal/timetable"
)

// shownLastLines is how much of a failure's log the tree shows.
const shownLastLines = 3

// namesRun reports whether a text is a run's id. As in the other commands, an id wins over a date.
func namesRun(ctx context.Context, api *client.Client, dagID, text string) bool {
	if text == "" {
		return false
	}
	_, err := api.Runs().Get(ctx, client.RunKey{DAGID: dagID, RunID: text})
	isGeneratedID := strings.Contains(text, "__") // No date has this, so such a run is reported as missing.
	return err == nil || isGeneratedID
}

func (f *family) whyCommand() *cobra.Command {
	const summary = "Say why a DAG has not run or has failed, down to the root cause"
	var question client.Question
	cmd := remote.Command("why DAG_ID [DATE]", summary, func(ctx context.Context, api *client.Client, args []string) error {
		question.DAGID = args[0]
		question.Date = cmdline.Optional(args, 1)
		if question.RunID != "" && question.Date != "" {
			return errors.New("give a date or --run-id, not both")
		}
		if namesRun(ctx, api, question.DAGID, question.Date) {
			question.RunID = question.Date
			question.Date = ""
		}
		answer, err := api.OnCall().Why(ctx, question)
		if err != nil {
			return err
		}
		if f.out.WantsData() {
			return f.out.PrintData(answer.Why)
		}
		f.printWhy(answer.Why, answer.Now.Time)
		return nil
	})
	cmd.Long = `Say why a DAG has not run or has failed, down to the root cause in any DAG. DATE is the local date of the logical
date, with a time to name one of several runs. A generated run id may stand in its place. Without it, the oldest unfinished
run is explained.`
	cmd.Example = "  medusa why rpt_gmv_daily 2026-12-24"
	cmd.Flags().StringVarP(&question.TaskID, "task", "t", "", "explain this task")
	cmd.Flags().StringVar(&question.RunID, "run-id", "", "explain this run, which may be a backfill's or an ad-hoc one")
	return cmd
}

func (f *family) printWhy(root rest.Cause, now time.Time) {
	if len(root.Causes) == 0 {
		f.out.Printf("%s: %s\n", root.DAGID, console.Cell(root.Text))
	}
	severalRuns := slices.ContainsFunc(root.Causes, func(cause rest.Cause) bool { return cause.Date != root.Causes[0].Date })
	for _, cause := range root.Causes {
		name := cmp.Or(causeTask(cause), cause.DAGID)
		if severalRuns || cause.TaskID == "" {
			name = strings.TrimSpace(name + " " + shortDate(cause.Date))
		}
		f.out.Printf("%s: %s\n", name, console.Cell(rootText(cause, now)))
		f.printBelow(cause, "")
	}
	if root.More > 0 {
		f.out.Printf("and %d more\n", root.More)
	}
	for _, deadline := range root.Deadlines {
		name := deadline.DAGID
		if severalRuns {
			name += " " + deadline.RunID
		}
		f.out.Printf("%s: %s\n", console.Cell(name), console.Cell(deadline.Text))
	}
}

// rootText gives a cause's text. For a task that is overdue, the text starts with how late it is.
func rootText(cause rest.Cause, now time.Time) string {
	isDue := cause.Due != nil && !cause.Due.After(now)
	waits := !cause.State.Done() && cause.State != flow.Running
	zone, err := timetable.Location(cause.Timezone)
	if err != nil || !isDue || !waits {
		return cause.Text
	}
	text := fmt.Sprintf("due %s, waiting %s", cause.Due.In(zone).Format("01-02 15:04"), oncall.Spell(now.Sub(*cause.Due)))
	if cause.Text == "waiting" {
		return text
	}
	return text + "; " + cause.Text
}

func (f *family) printBelow(cause rest.Cause, indent string) {
	lines := strings.Split(strings.TrimRight(cause.LastLines, "\r\n"), "\n")
	for _, line := range lines[max(0, len(lines)-shownLastLines):] {
		if strings.TrimSpace(line) != "" {
			f.out.Printf("%s%s\n", cmp.Or(indent, "  "), console.Cell(line))
		}
	}
	for i, child := range cause.Causes {
		branch := "├ "
		below := "│ "
		if i == len(cause.Causes)-1 && cause.More == 0 {
			branch = "└ "
			below = "  "
		}
		name := strings.TrimSuffix(child.DAGID+"."+causeTask(child), ".")
		name = strings.TrimSpace(name + " " + shortDate(child.Date))
		if child.Owner != "" && child.Owner != cause.Owner {
			name += " (" + child.Owner + ")"
		}
		f.out.Printf("%s%s%s: %s\n", indent, branch, console.Cell(name), console.Cell(child.Text))
		f.printBelow(child, indent+below)
	}
	if cause.More > 0 {
		f.out.Printf("%s└ and %d more\n", indent, cause.More)
	}
}

func causeTask(cause rest.Cause) string { return console.TaskTitle(cause.TaskID, cause.MapIndex) }

// shortDate leaves out the year.
func shortDate(date string) string {
	_, afterYear, _ := strings.Cut(date, "-")
	return afterYear
}
