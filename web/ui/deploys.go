package ui

import (
	"context"
	"net/http"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/dagfolder"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store/deploydb"
	"github.com/medusa-scheduler/medusa/web/ui/source"
)

const filesPerPage = 20

type deploysPage struct {
	*listPage[deploydb.Deploy]
	Live     *deploydb.Deploy
	Pinned   *deploydb.Rollback
	Problems problems
}

func (s *systemPages) deploys(r *http.Request) (v *view, err error) {
	ctx := r.Context()
	page := &deploysPage{listPage: newListPage[deploydb.Deploy](r, "deploys")}
	page.Rows, page.Pager.Total, err = s.store.Deploys.List(ctx, page.Pager.page())
	if err != nil {
		return nil, err
	}
	page.Live, err = s.store.Deploys.Live(ctx)
	if err != nil {
		return nil, err
	}
	page.Pinned, err = s.store.Deploys.CurrentRollback(ctx)
	if err != nil {
		return nil, err
	}
	page.Problems, err = readProblems(ctx, s.store.Deploys, "")
	return &view{template: "deploys", Section: "system", Title: phrase("Deploys"), Content: page}, err
}

type deployPage struct {
	*listPage[changedFile]
	Deploy *deploydb.Deploy
}

// changedFile has no Diff if it is not text, or too large.
type changedFile struct {
	Path   string
	Change phrase
	Diff   []source.DiffLine
}

func (s *systemPages) deploy(r *http.Request) (*view, error) {
	ctx := r.Context()
	id, ok := pathID(r)
	if !ok {
		return nil, flow.NotFoundf("there is no deploy %q", r.PathValue("id"))
	}
	deploy, err := s.store.Deploys.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	before, err := s.manifestBefore(ctx, id)
	if err != nil {
		return nil, err
	}
	after, err := s.store.Deploys.Manifest(ctx, id)
	if err != nil {
		return nil, err
	}
	changed, err := s.changedFiles(ctx, before.Files(), after.Files())
	if err != nil {
		return nil, err
	}
	page := &deployPage{listPage: newListPage[changedFile](r, "deploys"), Deploy: deploy}
	page.Pager.Size = filesPerPage
	page.Rows = pageOf(&page.Pager, changed)
	for i, file := range page.Rows {
		oldText, oldShown, err := s.sources.TextIn(ctx, before, file.Path)
		if err != nil {
			return nil, err
		}
		newText, newShown, err := s.sources.TextIn(ctx, after, file.Path)
		if err != nil {
			return nil, err
		}
		if oldShown && newShown {
			page.Rows[i].Diff = source.Diff(oldText, newText)
		}
	}
	return &view{template: "deploy", Section: "system", Title: phrase("Deploys"), Content: page, Still: true}, nil
}

// manifestBefore is empty for the first deploy.
func (s *systemPages) manifestBefore(ctx context.Context, id int64) (dagfolder.Manifest, error) {
	earlier, err := s.store.Deploys.Before(ctx, id)
	if err != nil || earlier == nil {
		return nil, err
	}
	return s.store.Deploys.Manifest(ctx, earlier.ID)
}

// changedFiles gives only the files of the visitor's DAGs, unless the visitor may read Variables.
// Any other file may contain a secret.
func (s *systemPages) changedFiles(ctx context.Context, before, after dagfolder.Manifest) (changed []changedFile, err error) {
	for _, entry := range after {
		old, found := before.Lookup(entry.Path)
		switch {
		case !found:
			changed = append(changed, changedFile{Path: entry.Path, Change: phrase("Added")})
		case old.Hash != entry.Hash:
			changed = append(changed, changedFile{Path: entry.Path, Change: phrase("Changed")})
		}
	}
	for _, entry := range before {
		if _, found := after.Lookup(entry.Path); !found {
			changed = append(changed, changedFile{Path: entry.Path, Change: phrase("Removed")})
		}
	}
	if has(ctx, siteOperator) {
		return changed, nil
	}
	own, err := s.store.DAGs.Files(ctx)
	return slices.DeleteFunc(changed, func(file changedFile) bool { return !own[file.Path] }), err
}
