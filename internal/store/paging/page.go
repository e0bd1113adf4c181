package paging

import (
	"cmp"
	"context"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/store/sqldb"
)

// smallList is the most rows that a page is sorted from without trying the list's Head.
const smallList = 2000

// Page is a part of a list.
type Page struct {
	Limit, Offset int
	// OrderBy holds Airflow's names of fields. A leading minus reverses one.
	OrderBy []string
}

// List gives one page of rows, and how many rows there are in all.
func List[Row any](ctx context.Context, db *sqldb.DB, l *Listing, page Page) ([]Row, int, error) {
	order, err := l.Order(page.OrderBy)
	if err != nil {
		return nil, 0, err
	}
	readPage := func(l *Listing) ([]Row, error) {
		args := append(slices.Clip(l.Args), page.Limit, page.Offset)
		return sqldb.SelectAll[Row](db.Read(ctx), "SELECT "+l.Columns+l.Source()+order+" LIMIT ? OFFSET ?", args...)
	}
	total := 0
	if l.Head != nil {
		total, err = count(ctx, db, l)
		if err != nil || total == 0 || page.Limit == 0 {
			return nil, total, err
		}
		worthTrying := total > smallList && page.Offset+page.Limit < total
		for n := 8; worthTrying && n <= total/8; n *= 8 {
			part := l.Copy()
			l.Head(&part, n)
			rows, err := readPage(&part)
			if err != nil || len(rows) == page.Limit {
				return rows, total, err
			}
		}
	}
	rows, err := readPage(l)
	if err != nil {
		return nil, 0, err
	}
	// A page that is not full tells the total, unless the page lies beyond the end.
	beyondEnd := len(rows) == 0 && page.Offset > 0
	if len(rows) < page.Limit && !beyondEnd {
		return rows, page.Offset + len(rows), nil
	}
	if l.Head == nil {
		total, err = count(ctx, db, l)
	}
	return rows, total, err
}

func count(ctx context.Context, db *sqldb.DB, l *Listing) (int, error) {
	counted := *l
	counted.From = cmp.Or(l.CountFrom, l.From)
	return db.Total(ctx, "SELECT COUNT(*)"+counted.Source(), l.Args...)
}

// ListByID is List for a listing of ids, which an index may hold. The query then reads only the page's rows.
func ListByID[Row any](ctx context.Context, db *sqldb.DB, l *Listing, page Page, query string, id func(Row) int64) ([]Row, int, error) {
	ids, total, err := List[int64](ctx, db, l, page)
	if err != nil {
		return nil, 0, err
	}
	places := make(map[int64]int, len(ids))
	for place, id := range ids {
		places[id] = place
	}
	rows, err := sqldb.SelectIn[Row](db.Read(ctx), query, ids)
	slices.SortFunc(rows, func(a, b Row) int { return places[id(a)] - places[id(b)] })
	return rows, total, err
}
