package ui

import (
	"net/http"
	"strconv"

	"github.com/medusa-scheduler/medusa/internal/store"
)

// pager is one page of a list, counted from 1.
type pager struct {
	Number, Size, Total int
}

// newPager takes a page number that is missing or makes no sense for the first.
func newPager(r *http.Request, size int) pager {
	number, err := strconv.ParseInt(r.URL.Query().Get("page"), 10, 24)
	if err != nil {
		number = 1
	}
	return pager{Number: max(int(number), 1), Size: size}
}

func (p pager) page(order ...string) store.Page {
	return store.Page{Limit: p.Size, Offset: p.First() - 1, OrderBy: order}
}

// First and Last number the page's items from 1.
func (p pager) First() int { return (p.Number-1)*p.Size + 1 }
func (p pager) Last() int  { return min(p.Number*p.Size, p.Total) }

// Previous and Next give a page number, or "" when there is no such page.
func (p pager) Previous() string { return unless(strconv.Itoa(p.Number-1), "0") }
func (p pager) Next() string {
	if p.Last() >= p.Total {
		return ""
	}
	return strconv.Itoa(p.Number + 1)
}
