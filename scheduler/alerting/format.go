package alerting

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"

	"github.com/medusa-scheduler/medusa/internal/alert"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/oncall"
)

// audienceOf gives the owner of a task or else those of its DAG, with the DAG's tags.
func audienceOf(places ...oncall.Place) (audience alert.Audience) {
	for _, place := range places {
		audience.Teams = append(audience.Teams, place.Teams()...)
		audience.Tags = append(audience.Tags, place.Version.DAG.Tags...)
	}
	return audience
}

func count(n int, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return fmt.Sprintf("%d %ss", n, thing)
}

func nameOf(dagID, taskID string) string {
	if taskID == "" {
		return dagID
	}
	return dagID + "/" + taskID
}

// namesOf names each place once. Places in other DAGs come before those in ownDAG.
func namesOf(places []oncall.Place, ownDAG string) []string {
	var own, others []string
	seen := map[string]bool{}
	for _, place := range places {
		dagID := place.Version.DAG.ID
		name := nameOf(dagID, place.TaskID)
		if seen[name] {
			continue
		}
		seen[name] = true
		if dagID == ownDAG {
			own = append(own, name)
		} else {
			others = append(others, name)
		}
	}
	return slices.Concat(others, own)
}

func (a *alerter) linkTo(dagID, runName, taskID string, mapIndex int) string {
	path := "/dags/" + url.PathEscape(dagID)
	query := url.Values{"run": {runName}}
	if runName == "" {
		return a.link(path)
	}
	if taskID != "" {
		query.Set("task", taskID)
	}
	if mapIndex != flow.Unmapped {
		query.Set("map_index", strconv.Itoa(mapIndex))
	}
	return a.link(path + "?" + query.Encode())
}
