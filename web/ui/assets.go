package ui

import (
	"net/http"

	"github.com/medusa-scheduler/medusa/internal/store/assetdb"
	"github.com/medusa-scheduler/medusa/internal/store/paging"
	"github.com/medusa-scheduler/medusa/web/internal/masking"
)

type assetsPage struct {
	*listPage[assetdb.Listed]
	// Events are the latest of the asset that the URL selects.
	Selected int64
	Events   []assetdb.ListedEvent
}

// assetPages builds the list of assets.
type assetPages struct{ assets *assetdb.Store }

func (s *assetPages) pages() []page { return []page{pageAt("GET /assets", viewer, s.list)} }

func (s *assetPages) list(r *http.Request) (v *view, err error) {
	page := &assetsPage{listPage: newListPage[assetdb.Listed](r, "assets")}
	filter := assetdb.Filter{NamePattern: page.Query.Get("q"), OnlyActive: true}
	page.Rows, page.Pager.Total, err = s.assets.List(r.Context(), filter, page.Pager.page("name"))
	if err != nil {
		return nil, err
	}
	page.Selected = int64(page.Query.number("asset", 0))
	if page.Selected != 0 {
		latest := paging.Page{Limit: maxNamedTasks, OrderBy: []string{"-id"}}
		page.Events, _, err = s.assets.ListEvents(r.Context(), assetdb.EventFilter{AssetID: page.Selected}, latest)
	}
	for i, event := range page.Events {
		page.Events[i].Extra = string(masking.Of(r.Context()).Stored(event.Extra))
	}
	return &view{template: "assets", Section: "assets", Title: phrase("Assets"), Content: page}, err
}
