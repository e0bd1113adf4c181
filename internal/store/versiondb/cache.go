package versiondb

import (
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// spareVersions is the cache's room for versions that are no longer live, which older runs are pinned to.
const spareVersions = 256

// Cache holds the compiled versions that were used last. A version never changes, so no entry goes out of date.
type Cache struct {
	versions *lru.Cache[int64, *flow.Version]
	mu       sync.Mutex
	capacity int
}

// NewCache makes an empty cache.
func NewCache() *Cache {
	versions, _ := lru.New[int64, *flow.Version](spareVersions) // This fails only for a size below 1.
	return &Cache{versions: versions, capacity: spareVersions}
}

func (c *Cache) get(id int64) *flow.Version {
	version, _ := c.versions.Get(id)
	return version
}

// share gives the cached copy of a version. If there is none, the version becomes that copy.
func (c *Cache) share(dagID int64, version *flow.Version) *flow.Version {
	c.makeRoom(dagID)
	if cached, found, _ := c.versions.PeekOrAdd(version.ID, version); found {
		return cached
	}
	return version
}

// makeRoom lets the cache hold every DAG's live version, or a pass over all DAGs would miss each time. DAGs are numbered
// from 1, so the highest number seen is at least their count.
func (c *Cache) makeRoom(dagID int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if needed := int(dagID) + spareVersions; needed > c.capacity {
		c.capacity = needed
		c.versions.Resize(needed)
	}
}
