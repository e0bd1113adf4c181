package ui

import (
	"net/http"

	"github.com/medusa-scheduler/medusa/internal/store"
)

type assetsPage struct {
	*listPage[store.ListedAsset]
	// Events are the latest of the asset that the URL selects.
	Selected int64
	Events   []store.ListedAssetEvent
}

func (u *UI) assets(r *http.Request) (v *view, err error) {
	page := &assetsPage{listPage: newListPage[store.ListedAsset](r, "assets")}
	filter := store.AssetFilter{NamePattern: page.Asked.Get("q"), OnlyActive: true}
	page.Rows, page.Pager.Total, err = u.Store.ListAssets(r.Context(), filter, page.Pager.page("name"))
	page.Selected = int64(page.Asked.number("asset", 0))
	if err == nil && page.Selected != 0 {
		page.Events, _, err = u.Store.ListAssetEvents(r.Context(), store.AssetEventFilter{AssetID: page.Selected}, store.Page{Limit: maxNamedTasks, OrderBy: []string{"-id"}})
	}
	return &view{template: "assets", Section: "assets", Title: phrase("Assets"), Content: page}, err
}
