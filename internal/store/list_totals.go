package store

import (
	"context"
	"encoding/json"
	"maps"
	"sync"
	"time"
)

// Neither database can count a million rows in the time that a page may take. So a total that is this large is
// kept for a while, and any smaller one is counted each time.
const (
	largeTotal = 10_000
	totalLife  = 30 * time.Second
	maxTotals  = 1000
)

type keptTotal struct {
	count int
	at    time.Time
}

// totalCache holds large totals by their query.
type totalCache struct {
	mutex sync.Mutex
	kept  map[string]keptTotal
}

func (c *totalCache) get(query string) (int, bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	total, ok := c.kept[query]
	return total.count, ok && time.Since(total.at) < totalLife
}

func (c *totalCache) put(query string, count int) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	maps.DeleteFunc(c.kept, func(_ string, total keptTotal) bool { return time.Since(total.at) >= totalLife })
	if c.kept == nil || len(c.kept) >= maxTotals {
		c.kept = map[string]keptTotal{}
	}
	c.kept[query] = keptTotal{count, time.Now()}
}

func (s *Store) total(ctx context.Context, l *listing) (total int, err error) {
	counted := *l
	if l.countFrom != "" {
		counted.from = l.countFrom
	}
	query := "SELECT COUNT(*)" + counted.source()
	values, err := json.Marshal(l.args)
	if err != nil {
		return 0, err
	}
	key := query + string(values)
	if total, ok := s.totals.get(key); ok {
		return total, nil
	}
	err = s.read(ctx).Raw(query, l.args...).Scan(&total).Error
	if err == nil && total > largeTotal {
		s.totals.put(key, total)
	}
	return total, err
}
