package ui

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store/paging"
)

const maxAskedRunes = 250

// asked is a page's query, which holds all its filters and what is selected.
type asked url.Values

func askedOf(r *http.Request) asked { return asked(r.URL.Query()) }

// Get gives a parameter as text that any database takes.
func (a asked) Get(name string) string {
	return string(first([]rune(strings.TrimSpace(url.Values(a).Get(name))), maxAskedRunes))
}

// number takes one that is missing, or makes no sense, for the least.
func (a asked) number(name string, least int) int {
	number, err := strconv.ParseInt(a.Get(name), 10, 32)
	if err != nil {
		return least
	}
	return max(int(number), least)
}

// with sets pairs of a name and a value in a copy. An empty value removes the name.
func (a asked) with(pairs ...string) asked {
	changed := asked{}
	maps.Copy(changed, a)
	for i := 0; i < len(pairs); i += 2 {
		changed[pairs[i]] = []string{pairs[i+1]}
		if pairs[i+1] == "" {
			delete(changed, pairs[i])
		}
	}
	return changed
}

// Link leads to the same page with some parameters changed.
func (a asked) Link(pairs ...string) string { return "?" + url.Values(a.with(pairs...)).Encode() }

// Filtered reports whether a list may be hiding something.
func (a asked) Filtered() bool { return len(a) > 0 }

// query spells pairs of names and values, leaving out those whose value is empty.
func query(pairs ...string) string { return unless(asked{}.Link(pairs...), "?") }

// unless keeps a default out of a URL.
func unless(value, usual string) string {
	if value == usual {
		return ""
	}
	return value
}

func indexText(mapIndex int) string { return unless(strconv.Itoa(mapIndex), "-1") }

func (u *UI) dagURL(name string) string { return u.Prefix + "/dags/" + url.PathEscape(name) }

// panelURL opens a run or, with a task and perhaps its map index, an instance.
func (u *UI) panelURL(dag, run, task string, mapIndex ...int) string {
	return u.dagURL(dag) + query("run", run, "task", task, "map_index", indexText(append(mapIndex, flow.Unmapped)[0]))
}

// apiURL joins a path under /api with further segments, which it escapes.
func (u *UI) apiURL(path string, segments ...any) string {
	for _, segment := range segments {
		path += "/" + url.PathEscape(fmt.Sprint(segment))
	}
	return u.Prefix + "/api/" + path
}

// pager is one page of a list, counted from 1.
type pager struct {
	Number, Size, Total int
	name                string
	around              asked
}

func newPager(around asked, size int) pager { return pagerNamed("page", around, size) }

func pagerNamed(name string, around asked, size int) pager {
	return pager{Number: around.number(name, 1), Size: size, name: name, around: around}
}

func (p pager) page(order ...string) paging.Page {
	return paging.Page{Limit: p.Size, Offset: p.First() - 1, OrderBy: order}
}

// pageOf cuts the page out of a whole list.
func pageOf[T any](p *pager, all []T) []T {
	p.Total = len(all)
	return all[min(p.First()-1, p.Total):p.Last()]
}

// First and Last number the page's items from 1.
func (p pager) First() int { return (p.Number-1)*p.Size + 1 }
func (p pager) Last() int  { return min(p.Number*p.Size, p.Total) }

// Previous and Next give a link, or "" when there is no such page.
func (p pager) Previous() string { return p.link(p.Number-1, p.Number > 1) }
func (p pager) Next() string     { return p.link(p.Number+1, p.Last() < p.Total) }

func (p pager) link(number int, exists bool) string {
	if !exists {
		return ""
	}
	return p.around.Link(p.name, unless(strconv.Itoa(number), "1"))
}
