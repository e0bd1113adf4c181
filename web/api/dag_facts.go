package api

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store/paging"
	"github.com/medusa-scheduler/medusa/internal/store/pooldb"
	"github.com/medusa-scheduler/medusa/internal/store/rundb"
	"github.com/medusa-scheduler/medusa/internal/store/versiondb"
)

func listedVersionBody(v *versiondb.Listed) *versionBody {
	return newVersionBody(v.ID, &v.Label, v.DAGName, v.DAGTitle)
}

func (a *API) listVersions(c *call) (any, error) {
	dag, err := a.runsOfPath(c)
	filter := versiondb.Filter{DAGID: dag.DAGID, Numbers: c.numbers("version_number", 0), Commit: c.text("bundle_version")}
	page := c.page()
	if elsewhere := c.otherBundle(); elsewhere || c.fault != nil || err != nil {
		return nothing("dag_versions"), cmp.Or(c.fault, err)
	}
	versions, total, err := a.Store.Versions.List(c.ctx, filter, page)
	return collection("dag_versions", convert(versions, listedVersionBody), total), err
}

// numberedVersion gives a version of the DAG that the path names, or with no number the latest.
func (a *API) numberedVersion(c *call, numbers ...int) (*versiondb.Listed, error) {
	dag, err := a.Store.DAGs.Get(c.ctx, c.r.PathValue("dag"))
	err = cmp.Or(c.fault, err)
	if err != nil {
		return nil, err
	}
	versions, _, err := a.Store.Versions.List(c.ctx, versiondb.Filter{DAGID: dag.ID, Numbers: numbers}, paging.Page{Limit: 1, OrderBy: []string{"-version_number"}})
	return only(versions, err, "version_number", cmp.Or(numbers...))
}

func (a *API) getDAGVersion(c *call) (any, error) {
	version, err := a.numberedVersion(c, c.pathNumber("version_number"))
	if err != nil {
		return nil, err
	}
	return listedVersionBody(version), nil
}

func (a *API) getSource(c *call) (any, error) {
	listed, err := a.numberedVersion(c, c.numbers("version_number", 0)...)
	if err != nil {
		return nil, err
	}
	version, err := a.Store.Versions.Get(c.ctx, listed.ID)
	if err != nil {
		return nil, err
	}
	source, err := a.Store.Deploys.VersionSource(c.ctx, version)
	if err != nil || !strings.HasPrefix(c.r.Header.Get("Accept"), "text/plain") {
		return map[string]any{"content": orNull(string(source)), "dag_id": listed.DAGName, "dag_display_name": listed.DAGTitle, "version_number": listed.Number}, err
	}
	c.w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = c.w.Write(source) // nobody is left to tell
	return streamed{}, nil
}

func (a *API) listTags(c *call) (any, error) {
	pattern := c.pattern("tag_name_pattern")
	page := c.page()
	if c.fault != nil {
		return nil, c.fault
	}
	tags, total, err := a.Store.DAGs.ListTags(c.ctx, pattern, page)
	return collection("tags", orEmpty(tags), total), err
}

type statsBody struct {
	DAGID    string       `json:"dag_id"`
	DAGTitle string       `json:"dag_display_name"`
	Stats    []stateCount `json:"stats"`
}

type stateCount struct {
	State flow.State `json:"state"`
	Count int        `json:"count"`
}

func (a *API) listStats(c *call) (any, error) {
	names := c.texts("dag_ids")
	if c.fault != nil {
		return nil, c.fault
	}
	tallies, err := a.Store.Runs.Tallies(c.ctx, names)
	return collection("dags", convert(tallies, func(t *rundb.Tally) statsBody {
		return statsBody{t.DAGName, t.DAGTitle, []stateCount{{flow.Queued, t.Queued}, {flow.Running, t.Running}, {flow.Success, t.Success}, {flow.Failed, t.Failed}}}
	}), len(tallies)), err
}

const missingPoolWarning = "non-existent pool"

type warningBody struct {
	DAGID    string  `json:"dag_id"`
	DAGTitle string  `json:"dag_display_name"`
	Type     string  `json:"warning_type"`
	Message  string  `json:"message"`
	LoadedAt *string `json:"timestamp"`
}

var warningOrders = orders[warningBody]{
	"dag_id":       by(func(w warningBody) string { return w.DAGID }),
	"warning_type": by(func(w warningBody) string { return w.Type }),
	"message":      by(func(w warningBody) string { return w.Message }),
	"timestamp":    by(func(w warningBody) string { return *w.LoadedAt }),
}

// listWarnings has no conflicts of assets, since Medusa tells those apart by their URIs alone.
func (a *API) listWarnings(c *call) (any, error) {
	dagName := c.text("dag_id")
	types := c.choices("warning_type", missingPoolWarning, "asset conflict")
	page := c.page()
	if c.fault != nil || types != nil && !slices.Contains(types, missingPoolWarning) {
		return nothing("dag_warnings"), c.fault
	}
	missing, err := a.Store.Pools.Missing(c.ctx, dagName)
	if err != nil {
		return nil, err
	}
	shown, err := warningOrders.page(convert(missing, func(m *pooldb.Missing) warningBody {
		return warningBody{m.DAGName, m.DAGTitle, missingPoolWarning, fmt.Sprintf("its tasks wait for the pool %q, which does not exist", m.Pool), stamp(&m.LoadedAt)}
	}), page)
	return collection("dag_warnings", shown, len(missing)), err
}
