package dags

import (
	"cmp"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/rest"
	"github.com/medusa-scheduler/medusa/internal/store/paging"
	"github.com/medusa-scheduler/medusa/internal/store/rundb"
	"github.com/medusa-scheduler/medusa/internal/store/versiondb"
	"github.com/medusa-scheduler/medusa/web/api/route"
	"github.com/medusa-scheduler/medusa/web/api/wire"
)

func versionBody(id int64, label *versiondb.Label, dagName, dagTitle string) rest.DAGVersion {
	return rest.DAGVersion{
		ID: wire.UUID(id), Number: label.Number, DAGID: dagName, DAGTitle: dagTitle,
		BundleName: rest.BundleName, BundleVersion: wire.OrNull(label.CommitHash), CreatedAt: wire.Time(label.CreatedAt),
	}
}

func listedVersionBody(version *versiondb.Listed) rest.DAGVersion {
	return versionBody(version.ID, &version.Label, version.DAGName, version.DAGTitle)
}

// VersionOfRun gives the version that a run is pinned to.
func VersionOfRun(run *rundb.Listed) rest.DAGVersion {
	return versionBody(run.VersionID, &run.Version, run.DAGName, run.DAGTitle)
}

func (h *Handler) listVersions(c *route.Call) (rest.DAGVersionList, error) {
	ofPath, err := h.Find.RunFilter(c)
	filter := versiondb.Filter{DAGID: ofPath.DAGID, Numbers: c.Numbers("version_number", 0), Commit: c.Text("bundle_version")}
	page := c.Page()
	matchesNothing := namesOtherBundle(c)
	if err := c.FaultOr(err); err != nil || matchesNothing {
		return rest.DAGVersionList{Versions: []rest.DAGVersion{}}, err
	}
	versions, total, err := h.Versions.List(c.Ctx, filter, page)
	return rest.DAGVersionList{Versions: wire.List(versions, listedVersionBody), Total: total}, err
}

// numberedVersion gives a version of the DAG that the path names. With no number it gives the latest.
func (h *Handler) numberedVersion(c *route.Call, numbers ...int) (*versiondb.Listed, error) {
	dag, err := h.DAGs.Get(c.Ctx, c.Path("dag"))
	if err := c.FaultOr(err); err != nil {
		return nil, err
	}
	latest := paging.Page{Limit: 1, OrderBy: []string{"-version_number"}}
	versions, _, err := h.Versions.List(c.Ctx, versiondb.Filter{DAGID: dag.ID, Numbers: numbers}, latest)
	if err != nil {
		return nil, err
	}
	if len(versions) == 0 {
		return nil, flow.NotFoundf("there is no version_number %d", cmp.Or(numbers...))
	}
	return &versions[0], nil
}

func (h *Handler) getVersion(c *route.Call) (rest.DAGVersion, error) {
	version, err := h.numberedVersion(c, c.PathNumber("version_number"))
	if err != nil {
		return rest.DAGVersion{}, err
	}
	return listedVersionBody(version), nil
}

func (h *Handler) getSource(c *route.Call) (rest.DAGSource, error) {
	listed, err := h.numberedVersion(c, c.Numbers("version_number", 0)...)
	if err != nil {
		return rest.DAGSource{}, err
	}
	version, err := h.Versions.Get(c.Ctx, listed.ID)
	if err != nil {
		return rest.DAGSource{}, err
	}
	source, err := h.Deploys.VersionSource(c.Ctx, version)
	if err != nil {
		return rest.DAGSource{}, err
	}
	if c.Accepts("text/plain") {
		_, _ = c.Stream("text/plain; charset=utf-8").Write(source) // A write fails only if the client has gone.
		return rest.DAGSource{}, nil
	}
	return rest.DAGSource{Content: wire.OrNull(string(source)), DAGID: listed.DAGName, DAGTitle: listed.DAGTitle, Version: listed.Number}, nil
}
