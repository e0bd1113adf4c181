package ui

import (
	"net/http"

	"github.com/medusa-scheduler/medusa/internal/store/assetdb"
	"github.com/medusa-scheduler/medusa/internal/store/paging"
)

type assetsPage struct {
	*listPage[assetdb.Listed]
	// Events are the latest of the asset that the URL selects.
	Selected int64
	Events   []assetdb.ListedEvent
}

func (u *UI) assets(r *http.Request) (v *view, err error) {
	page := &assetsPage{listPage: newListPage[assetdb.Listed](r, "assets")}
	filter := assetdb.Filter{NamePattern: page.Asked.Get("q"), OnlyActive: true}
	page.Rows, page.Pager.Total, err = u.Store.Assets.List(r.Context(), filter, page.Pager.page("name"))
	page.Selected = int64(page.Asked.number("asset", 0))
	if err == nil && page.Selected != 0 {
		page.Events, _, err = u.Store.Assets.ListEvents(r.Context(), assetdb.EventFilter{AssetID: page.Selected}, paging.Page{Limit: maxNamedTasks, OrderBy: []string{"-id"}})
	}
	return &view{template: "assets", Section: "assets", Title: phrase("Assets"), Content: page}, err
}
