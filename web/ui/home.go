package ui

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/oncall"
	"github.com/medusa-scheduler/medusa/internal/roles"
	"github.com/medusa-scheduler/medusa/internal/store/troubledb"
)

const (
	incidentsPerPage = 30
	maxLateRuns      = 30
	// maxChips is how many of an incident's other dates, and of the DAGs that it blocks, are named.
	maxChips = 6
)

type homePage struct {
	Asked     asked
	Teams     []string
	Incidents []incident
	Pager     pager
	// Partial is set if there are older failures than those that were looked at.
	Partial   bool
	Late      []spot
	LateTotal int
	Problems  problems
	Unserved  []*queue
	NoDAGs    bool
}

// spot is a run, or a task of one, as a page across DAGs names it.
type spot struct {
	troubledb.RunBrief
	TaskID, Date, Owner string
	MapIndex            int
	Zone                zone
}

func spotOf(place oncall.Place) spot {
	date := businessDate(place.Version, place.LogicalDate, place.RunAfter)
	return spot{place.RunBrief, place.TaskID, date, strings.Join(place.Teams(), ", "), flow.Unmapped, zoneOf(place.Version)}
}

// Due reports whether the run is overdue, and not merely made ahead.
func (s spot) Due() bool { return s.RunAfter.Before(flow.Now()) }

type incident struct {
	spot
	FailedAt *time.Time
	Result   *flow.Result
	// Others are further failures of the task, of Failures in all. Blocks has a task of each other DAG that waits.
	Others, Blocks              []spot
	Failures, Blocked, MoreDAGs int
	// Targets is the JSON that names every failure to the API. It is empty if the visitor may not act.
	Targets string
}

type target struct {
	DAGID    string `json:"dag_id"`
	RunName  string `json:"dag_run_id"`
	TaskID   string `json:"task_id"`
	MapIndex int    `json:"map_index"`
}

func (u *UI) home(r *http.Request) (*view, error) {
	ctx, page := r.Context(), &homePage{Asked: askedOf(r)}
	survey, err := oncall.TakeSurvey(ctx, u.Store)
	if err != nil {
		return nil, err
	}
	u.lastSurvey.Store(survey)
	team := roles.TeamOf(page.Asked.Get("team"))
	ours := func(place oncall.Place) bool { return team == "" || slices.Contains(place.Teams(), team) }
	// A team is also told of others' failures that block it.
	incidents := slices.DeleteFunc(slices.Clone(survey.Incidents), func(i *oncall.Incident) bool { return !ours(i.Place) && !slices.ContainsFunc(i.Blocked, ours) })
	late := slices.DeleteFunc(slices.Clone(survey.Late), func(place oncall.Place) bool { return !ours(place) })
	page.Pager = newPager(page.Asked, incidentsPerPage)
	page.Partial = survey.Partial
	page.Late = collect(first(late, maxLateRuns), spotOf)
	page.LateTotal = len(late)
	incidents = pageOf(&page.Pager, incidents)
	results, resultsErr := u.Store.Attempts.Results(ctx, collect(incidents, func(i *oncall.Incident) int64 { return i.Lead.AttemptID }))
	page.Incidents = collect(incidents, func(i *oncall.Incident) incident { return newIncident(ctx, i, results[i.Lead.AttemptID]) })
	queues, _, queuesErr := u.queues(ctx)
	page.Unserved = slices.DeleteFunc(queues, func(q *queue) bool { return !q.Unserved() })
	var teamsErr error
	page.Teams, teamsErr = u.Store.DAGs.TeamNames(ctx)
	page.NoDAGs = len(page.Teams) == 0
	page.Problems, err = u.problems(ctx, "")
	return &view{template: "home", Section: "home", Title: phrase("On call"), Content: page}, cmp.Or(resultsErr, queuesErr, teamsErr, err)
}

func newIncident(ctx context.Context, found *oncall.Incident, result *flow.Result) incident {
	row := incident{
		spot: spotOf(found.Place), FailedAt: found.Lead.EndedAt, Result: result, Failures: len(found.Failures), Blocked: len(found.Blocked),
		Blocks: collect(first(found.BlockedDAGs, maxChips), spotOf), MoreDAGs: max(len(found.BlockedDAGs)-maxChips, 0),
	}
	row.MapIndex = found.Lead.MapIndex
	var targets []target
	for _, failure := range found.Failures {
		targets = append(targets, target{failure.DAGName, failure.RunName, failure.TaskID, failure.MapIndex})
		if (failure.RunID != row.RunID || failure.MapIndex != row.MapIndex) && len(row.Others) < maxChips {
			other := spotOf(oncall.Place{RunBrief: failure.RunBrief, Version: found.Version, TaskID: failure.TaskID})
			other.MapIndex = failure.MapIndex
			row.Others = append(row.Others, other)
		}
	}
	if operates(ctx, found.Version.DAG.Owners()...) {
		text, _ := json.Marshal(targets) // strings and numbers
		row.Targets = string(text)
	}
	return row
}
