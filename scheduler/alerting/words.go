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

// namesOf names each place once, those of other DAGs than own first.
func namesOf(places []oncall.Place, own string) []string {
	var near, far []string
	seen := map[string]bool{}
	for _, place := range places {
		dagID := place.Version.DAG.ID
		switch name := nameOf(dagID, place.TaskID); {
		case seen[name]:
		case dagID == own:
			seen[name], near = true, append(near, name)
		default:
			seen[name], far = true, append(far, name)
		}
	}
	return slices.Concat(far, near)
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
