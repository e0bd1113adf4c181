package web_test

import (
	"cmp"
	"io"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/internal/store/auditdb"
	"github.com/medusa-scheduler/medusa/internal/store/paging"
	"github.com/medusa-scheduler/medusa/web"
)

const nobody, pod = "nobody", "a pod"

// person is a kind of caller, with the kinds of route that let them in.
type person struct {
	name   string
	roles  []string
	admits string
}

var people = []person{
	{"site admin", []string{"admin"}, "any-operator viewer operator admin site-viewer site-operator site-admin"},
	{"site operator", []string{"operator"}, "any-operator viewer operator site-viewer site-operator"},
	{"site viewer", []string{"viewer"}, "viewer site-viewer"},
	{"team admin", []string{"admin:data"}, "any-operator viewer operator admin"},
	{"team operator", []string{"operator:DATA"}, "any-operator viewer operator"},
	{"team viewer", []string{"viewer:data"}, "viewer"},
	{"onlooker", []string{"viewer", "admin:other"}, "any-operator viewer site-viewer"},
	{"other team", []string{"admin:other"}, "any-operator"},
}

// accessRow is a line of testdata/access.txt.
type accessRow struct {
	who, pattern       string
	method, path, body string
	status             int
}

var wildcard = regexp.MustCompile(`\{(\w+)(\.\.\.)?\}`)

func accessRows() (rows []accessRow) {
	for line := range strings.Lines(string(must(os.ReadFile("testdata/access.txt")))) {
		if strings.HasPrefix(line, "#") || strings.TrimSpace(line) == "" {
			continue
		}
		cells := append(strings.SplitN(line, "|", 4), "", "")
		row := accessRow{who: strings.TrimSpace(cells[0]), pattern: strings.TrimSpace(cells[1]), body: strings.TrimSpace(cells[3])}
		values := map[string]string{"dag": "etl", "run": "one", "task": "transform", "map_index": "-1", "try_number": "1", "id": "1",
			"asset_id": "1", "name": "spare", "key": "spare"}
		for change := range strings.FieldsSeq(cells[2]) {
			if name, value, _ := strings.Cut(change, "="); change[0] == '?' {
				values["?"] = change
			} else {
				values[name] = value
			}
		}
		method, path, named := strings.Cut(row.pattern, " ")
		row.method = method
		if !named {
			row.method = "GET"
		}
		path = wildcard.ReplaceAllStringFunc(path, func(name string) string { return values[strings.Trim(name, "{.}")] })
		row.path = cmp.Or(values["path"], path) + values["?"]
		row.status, _ = strconv.Atoi(values["status"])
		rows = append(rows, row)
	}
	return rows
}

func TestAccessTableHasEveryRoute(t *testing.T) {
	listed := map[string]bool{}
	for _, row := range accessRows() {
		listed[row.pattern] = true
	}
	s := newSite(t)
	for _, pattern := range must(web.New(t.Context(), web.Config{Store: s.store, Broker: s.broker, Key: s.key})).Patterns() {
		if !listed[pattern] {
			t.Errorf("testdata/access.txt does not say who may use %s", pattern)
		}
		delete(listed, pattern)
	}
	if len(listed) > 0 {
		t.Errorf("testdata/access.txt has routes that the web lacks: %q", slices.Sorted(maps.Keys(listed)))
	}
}

func (row accessRow) admits(caller string) bool {
	at := slices.IndexFunc(people, func(p person) bool { return p.name == caller })
	switch {
	case row.who == "anybody":
		return true
	case at < 0:
		return row.who == "pod" && caller == pod
	}
	return row.who == "any-role" || slices.Contains(strings.Fields(people[at].admits), row.who)
}

// refusal gives the status for a caller who is not let in.
func (row accessRow) refusal(caller string) int {
	switch isPage := !regexp.MustCompile(`^/(api|task)/`).MatchString(row.path); {
	case (caller == nobody || caller == pod) && isPage:
		return http.StatusSeeOther
	case caller == nobody || caller == pod || row.who == "pod":
		return http.StatusUnauthorized
	case caller == "other team" && !strings.HasPrefix(row.who, "site-"):
		return http.StatusNotFound // it may not learn that the DAG exists
	}
	return http.StatusForbidden
}

var ofTeamData = regexp.MustCompile(`\betl\b|\btransform\b|private`)

func (row accessRow) try(s *site, caller, token string) int {
	s.token = token
	response := s.open(row.method, row.path, row.body)
	defer func() { _ = response.Body.Close() }()
	if response.Header.Get("Content-Type") == "text/event-stream" {
		return response.StatusCode
	}
	text := string(must(io.ReadAll(response.Body)))
	if caller == "site admin" && row.who != "pod" && response.StatusCode > 399 && response.StatusCode != row.status {
		s.Fatalf("the example %s %s does not work: %s %.500s", row.method, row.path, response.Status, text)
	}
	if caller == "other team" || caller == nobody {
		for _, word := range ofTeamData.FindAllString(text, -1) {
			if !strings.Contains(row.path+row.body, word) {
				s.Errorf("%s is shown %q: %.3000s", caller, word, text)
				break
			}
		}
	}
	return response.StatusCode
}

func (s *site) auditSize() int {
	_, total, err := s.store.Audit.List(s.Context(), auditdb.Filter{}, paging.Page{Limit: 1})
	s.check(err)
	return total
}

func TestEveryRouteHoldsItsCallersToTheirRoles(t *testing.T) {
	world := newAccessWorld(t)
	callers := slices.Sorted(maps.Keys(world.tokens))
	for _, row := range accessRows() {
		t.Run(row.method+" "+row.path, func(t *testing.T) {
			t.Parallel()
			untouched := world.copy(t)
			entries := untouched.auditSize()
			for _, caller := range slices.DeleteFunc(slices.Clone(callers), row.admits) {
				if got, want := row.try(untouched, caller, world.tokens[caller]), row.refusal(caller); got != want {
					t.Errorf("%s got %d, want %d", caller, got, want)
				}
			}
			if untouched.auditSize() != entries {
				t.Error("a refused call changed something")
			}
			for _, caller := range callers {
				if !row.admits(caller) {
					continue
				}
				s := untouched
				if row.method != "GET" {
					s = world.copy(t)
				}
				got := row.try(s, caller, world.tokens[caller])
				if got != row.status && (got > 399 || row.status != 0) {
					t.Errorf("%s got %d, and should be let in", caller, got)
				}
				changes := row.method != "GET" && got < 300 && !strings.Contains(row.path+row.body, `dry_run": true`) && !strings.HasSuffix(row.path,
					"dry_run")
				if changes && row.who != "anybody" && row.who != "pod" && !strings.HasSuffix(row.path, "/list") && s.auditSize() == entries {
					t.Errorf("the change that %s made is not in the audit", caller)
				}
			}
		})
	}
}
