package sqldb

import (
	"context"
	"encoding/json"
	"time"
)

// Neither database can count a million rows in the time that a page may take. So a large total is cached for a while,
// and a smaller one is counted each time.
const (
	largeTotal = 10_000
	totalLife  = 30 * time.Second
	maxTotals  = 1000
)

type cachedTotal struct {
	count int
	at    time.Time
}

// Total runs a query for a count. A large count may be up to totalLife old.
func (d *DB) Total(ctx context.Context, query string, args ...any) (int, error) {
	if err := d.CheckCaller(ctx); err != nil {
		return 0, err
	}
	values, err := json.Marshal(args)
	if err != nil {
		return 0, err
	}
	key := query + string(values)
	if cached, found := d.totals.Get(key); found && time.Since(cached.at) < totalLife {
		return cached.count, nil
	}
	count, err := SelectValue[int](d.Read(ctx), query, args...)
	if count > largeTotal {
		d.totals.Add(key, cachedTotal{count, time.Now()})
	}
	return count, err
}
