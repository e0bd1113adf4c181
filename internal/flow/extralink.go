package flow

import (
	"net/url"
	"strings"
)

// DAGPages begins the path of each DAG's pages, below the web's base URL.
const DAGPages = "/dags/"

// The names that Airflow gives the extra links of the operators that the scheduler settles.
const (
	LinkExternalDAG  = "External DAG"
	LinkTriggeredDAG = "Triggered DAG"
)

// SafeLink reports whether a URL may be shown as a link: it is http or https, or a path on this site.
func SafeLink(link string) bool {
	parsed, err := url.Parse(link)
	switch {
	case err != nil:
		return false
	case parsed.Scheme == "http" || parsed.Scheme == "https":
		return parsed.Host != ""
	default:
		// A browser takes what follows // or /\ for another host.
		return strings.HasPrefix(link, "/") && !strings.HasPrefix(link, "//") && !strings.HasPrefix(link, `/\`)
	}
}

// ExtraLinks leads to the DAG that a condition triggers or waits for. The condition may be nil.
func (c *Condition) ExtraLinks() map[string]string {
	switch {
	case c == nil:
		return nil
	case c.Launch != nil:
		return map[string]string{LinkTriggeredDAG: dagPage(c.Launch.DAGID)}
	case c.External != nil:
		return map[string]string{LinkExternalDAG: dagPage(c.External.DAGID)}
	case c.Marker != nil:
		return map[string]string{LinkExternalDAG: dagPage(c.Marker.DAGID)}
	default:
		return nil
	}
}

// ExtraLinks gives those that are known before the task has run.
func (t *Task) ExtraLinks() map[string]string {
	if t.Condition == nil && t.Watches != "" {
		return map[string]string{LinkExternalDAG: dagPage(t.Watches)}
	}
	return t.Condition.ExtraLinks()
}

func dagPage(dagID string) string { return DAGPages + url.PathEscape(dagID) }

// RunPage gives the path of a run's page, below the web's base URL.
func RunPage(dagID, runID string) string { return dagPage(dagID) + "/runs/" + url.PathEscape(runID) }
