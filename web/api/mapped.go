package api

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// mappedRoutes are those that name a map index in their path.
func (a *API) mappedRoutes(instance string) []route {
	return []route{
		{"GET " + instance + "/listMapped", viewer, a.listInstances},
		{"GET " + instance + "/{map_index}", viewer, a.belowMapped},
		{"GET " + instance + "/{map_index}/{rest...}", viewer, a.belowMapped},
		{"PATCH " + instance + "/{map_index}", operator, a.markInstance(false)},
		{"PATCH " + instance + "/{map_index}/{rest...}", operator, a.tryMappedMark},
	}
}

// belowMapped routes by hand, since the mux cannot rank {map_index}/tries against tries/{try_number}.
func (a *API) belowMapped(c *call) (any, error) {
	_, notAnIndex := strconv.Atoi(c.r.PathValue("map_index"))
	rest := c.r.PathValue("rest")
	number, isTry := strings.CutPrefix(rest, "tries/")
	switch {
	case notAnIndex != nil:
	case rest == "":
		return a.getInstance(c)
	case rest == "dependencies":
		return a.getDependencies(c)
	case rest == "tries":
		return a.listTries(c)
	case isTry:
		c.r.SetPathValue("try_number", number)
		return a.getTry(c)
	}
	return notImplemented(c)
}

// tryMappedMark is likewise, for {map_index}/dry_run against xcomEntries/{key}.
func (a *API) tryMappedMark(c *call) (any, error) {
	if c.r.PathValue("rest") != "dry_run" {
		return notImplemented(c)
	}
	return a.markInstance(true)(c)
}

// mapIndex reads it from the path or else from the query.
func (c *call) mapIndex() int {
	if text := c.r.PathValue("map_index"); text != "" {
		return c.parseNumber("path", "map_index", text, flow.Unmapped)
	}
	return c.number("map_index", flow.Unmapped, flow.Unmapped)
}

func renderedMapIndex(instance *flow.Instance) *string {
	if instance.MapIndex == flow.Unmapped {
		return nil
	}
	return new(cmp.Or(instance.MapLabel, strconv.Itoa(instance.MapIndex)))
}
