package ui

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/dagfolder"
	"github.com/medusa-scheduler/medusa/internal/store/deploydb"
)

const filesPerPage = 20

type deploysPage struct {
	*listPage[deploydb.Deploy]
	Live     *deploydb.Deploy
	Pinned   *deploydb.Rollback
	Problems problems
}

func (u *UI) deploys(r *http.Request) (v *view, err error) {
	ctx := r.Context()
	page := &deploysPage{listPage: newListPage[deploydb.Deploy](r, "deploys")}
	var listErr, liveErr, pinErr error
	page.Rows, page.Pager.Total, listErr = u.Store.Deploys.List(ctx, page.Pager.page())
	page.Live, liveErr = u.Store.Deploys.Live(ctx)
	page.Pinned, pinErr = u.Store.Deploys.CurrentRollback(ctx)
	page.Problems, err = u.problems(ctx, "")
	return &view{template: "deploys", Section: "system", Title: phrase("Deploys"), Content: page}, cmp.Or(listErr, liveErr, pinErr, err)
}

type deployPage struct {
	*listPage[changedFile]
	Deploy *deploydb.Deploy
}

// changedFile has no Diff if it is not text, or too large.
type changedFile struct {
	Path   string
	Change phrase
	Diff   []diffLine
}

func (u *UI) deploy(r *http.Request) (*view, error) {
	ctx := r.Context()
	page := &deployPage{listPage: newListPage[changedFile](r, "deploys")}
	id, err := pathNumber(r, "deploy")
	if err == nil {
		page.Deploy, err = u.Store.Deploys.Get(ctx, id)
	}
	if err != nil {
		return nil, err
	}
	var before dagfolder.Manifest
	earlier, err := u.Store.Deploys.Before(ctx, id)
	if earlier != nil {
		before, err = u.Store.Deploys.Manifest(ctx, earlier.ID)
	}
	after, afterErr := u.Store.Deploys.Manifest(ctx, id)
	changed, changedErr := u.changedFiles(ctx, before.Files(), after.Files())
	err = cmp.Or(err, afterErr, changedErr)
	page.Pager.Size = filesPerPage
	page.Rows = pageOf(&page.Pager, changed)
	for i, file := range page.Rows {
		old, oldShown, oldErr := u.fileOf(ctx, before, file.Path)
		fresh, freshShown, freshErr := u.fileOf(ctx, after, file.Path)
		err = cmp.Or(err, oldErr, freshErr)
		if oldShown && freshShown {
			page.Rows[i].Diff = diff(old, fresh)
		}
	}
	return &view{template: "deploy", Section: "system", Title: phrase("Deploys"), Content: page, Still: true}, err
}

// changedFiles keeps to the files of the visitor's DAGs, unless they may read Variables: any other file may hold a secret.
func (u *UI) changedFiles(ctx context.Context, before, after dagfolder.Manifest) (changed []changedFile, err error) {
	for _, entry := range after {
		if old, found := before.Lookup(entry.Path); !found {
			changed = append(changed, changedFile{Path: entry.Path, Change: phrase("Added")})
		} else if old.Hash != entry.Hash {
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
	own, err := u.Store.DAGs.Files(ctx)
	return slices.DeleteFunc(changed, func(file changedFile) bool { return !own[file.Path] }), err
}
