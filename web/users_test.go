package web_test

import (
	"bufio"
	"crypto/sha256"
	"fmt"
	"net/netip"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/medusa-scheduler/medusa/internal/broker"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/roles"
	"github.com/medusa-scheduler/medusa/internal/store/accountdb"
	"github.com/medusa-scheduler/medusa/internal/store/auditdb"
	"github.com/medusa-scheduler/medusa/internal/store/paging"
	"github.com/medusa-scheduler/medusa/internal/store/termdb"
)

func init() {
	scenarios["users"] = users
	scenarios["API tokens"] = apiTokens
	scenarios["audit"] = audit
}

func cookieOf(r *reply) string {
	last := r.Cookies()[len(r.Cookies())-1]
	return last.Name + "=" + last.Value
}

func users(s *site) {
	s.publish(etl())
	mei := "Bearer " + s.logIn("mei", "Viewer")
	s.want(409, "POST", v1+"/users", `{"username": "mei", "password": "long enough", "roles": ["viewer"]}`)
	s.mentions(s.want(422, "POST", v1+"/users", `{"username": "li", "password": "short", "roles": ["viewer"]}`), "password")
	s.mentions(s.want(422, "POST", v1+"/users", `{"username": "li", "password": "long enough", "roles": ["root"]}`), "roles", "ROLE:TEAM")
	s.has(s.get(v1+"/users"), "users.*.username", "admin mei", "users.*.roles.*", "admin viewer")

	s.want(403, "PATCH", etlURL, `{"is_paused": true}`, "Authorization", mei)
	s.want(200, "PATCH", v1+"/users/mei", `{"roles": ["op:data"]}`)
	s.want(200, "PATCH", etlURL, `{"is_paused": true}`, "Authorization", mei)

	s.mentions(s.want(422, "POST", v1+"/me/password", `{"current_password": "wrong", "password": "another one"}`, "Authorization", mei),
		"current_password")
	s.want(200, "POST", v1+"/me/password", `{"current_password": "`+password+`", "password": "another one"}`, "Authorization", mei)
	s.want(401, "GET", etlURL, "", "Authorization", mei)
	mei = "Bearer " + s.want(201, "POST", "/auth/token", `{"username": "mei", "password": "another one"}`).at("access_token")
	s.want(204, "DELETE", v1+"/users/mei", "")
	s.logIn("mei", "admin:data")
	s.want(401, "GET", etlURL, "", "Authorization", mei)

	s.want(409, "DELETE", v1+"/users/admin", "")
	s.want(409, "PATCH", v1+"/users/admin", `{"roles": ["admin:data"]}`)
}

func apiTokens(s *site) {
	s.publish(etl())
	admin := s.token
	mei := s.logIn("mei", "operator")
	li := s.logIn("li", "operator")
	s.token = mei
	issue := func(body string) (id, header string) {
		issued := s.want(201, "POST", v1+"/tokens", body)
		return issued.at("id"), "Bearer " + issued.at("token")
	}
	readerID, reader := issue(`{"name": "reads", "role": "viewer"}`)
	writerID, writer := issue(`{"name": "writes", "role": "admin", "expires_in_days": 1}`)
	s.want(409, "POST", v1+"/tokens", `{"name": "reads"}`)
	if listed := s.get(v1 + "/tokens"); strings.Contains(listed.text, "medusa_") || !strings.Contains(listed.text, `"operator"`) {
		s.Errorf("the list is %s", listed.text)
	}
	s.get(etlURL, "Authorization", reader)
	s.want(403, "PATCH", etlURL, `{"is_paused": true}`, "Authorization", reader)
	s.want(200, "PATCH", etlURL, `{"is_paused": true}`, "Authorization", writer)
	s.want(403, "POST", v1+"/tokens", `{"name": "child"}`, "Authorization", writer)

	s.want(404, "DELETE", v1+"/tokens/"+readerID, "", "Authorization", "Bearer "+li)
	s.want(204, "DELETE", v1+"/tokens/"+readerID, "")
	s.want(401, "GET", etlURL, "", "Authorization", reader)

	s.token = admin
	s.want(200, "PATCH", v1+"/users/mei", `{"roles": ["viewer"]}`)
	s.want(403, "PATCH", etlURL, `{"is_paused": true}`, "Authorization", writer)
	s.want(204, "DELETE", v1+"/tokens/"+writerID, "")
	s.want(401, "GET", etlURL, "", "Authorization", writer)

	for name, life := range map[string]time.Duration{"medusa_good": time.Hour, "medusa_expired": -time.Second} {
		s.check(s.store.Accounts.AddToken(s.Context(), &accountdb.Token{
			UserID: must(s.store.Accounts.User(s.Context(), "mei")).ID, Name: name, Hash: fmt.Sprintf("%x", sha256.Sum256([]byte(name))),
			Role: roles.Viewer, CreatedAt: flow.Now(), ExpiresAt: new(flow.Now().Add(life)),
		}))
	}
	s.get(etlURL, "Authorization", "Bearer medusa_good")
	s.want(401, "GET", etlURL, "", "Authorization", "Bearer medusa_expired")
}

func audit(s *site) {
	s.publish(etl())
	s.failedRun("one", 1)
	s.want(200, "POST", runURL+"/clear", `{"dry_run": true}`)
	s.want(404, "PATCH", "/api/v2/dags/nope", `{"is_paused": true}`)
	s.mentions(s.want(422, "PATCH", etlURL, `{"is_paused": true}`, "Medusa-Note", "100%"), "Medusa-Note")
	s.want(200, "PATCH", etlURL, `{"is_paused": true}`, "Medusa-Note", url.PathEscape("<b>上游</b> is down"))
	s.want(200, "PATCH", runURL+"/taskInstances/transform", `{"new_state": "success"}`, "Medusa-Note", "checked")
	s.want(200, "POST", etlURL+"/dagRuns", `{"logical_date": null, "conf": {"api_key": "hunter2", "day": 3}}`)
	s.want(201, "POST", "/api/v2/variables", `{"key": "plain", "value": "hunter2"}`)
	s.want(201, "POST", "/api/v2/connections",
		`{"connection_id": "db", "conn_type": "mysql", "password": "hunter2", "extra": "{\"a\": \"hunter2\"}"}`)
	s.want(201, "POST", v1+"/users", `{"username": "mei", "password": "hunter2hunter2", "roles": ["viewer"]}`)
	s.get(v1 + "/export/variables")

	entries, _, err := s.store.Audit.List(s.Context(), auditdb.Filter{}, paging.Page{Limit: 100})
	s.check(err)
	var got []string
	for _, e := range entries {
		got = append(got, strings.Join(strings.Fields(strings.Join([]string{e.UserName, e.Action, e.DAGName, e.RunName, e.TaskID, e.Note}, " ")),
			" "))
		if strings.Contains(e.Detail+e.Request, "hunter2") {
			s.Errorf("the audit holds a secret: %s", e.Detail)
		}
	}
	want := "admin pause etl <b>上游</b> is down|admin mark etl one transform checked|admin trigger etl|" +
		"admin create_variable|admin create_connection|admin create_user|admin export_variables"
	if strings.Join(got, "|") != want {
		s.Errorf("the audit is\n%s, want\n%s", strings.Join(got, "|"), want)
	}
}

// auditOfOddBodies sends what decoding takes and a careless audit would misread.
func auditOfOddBodies(s *site) {
	s.publish(etl(), daily(chain("theirs", "t"), "other"))
	s.failedRun("one", 1)
	s.trigger("theirs", "r", 1)
	last := func(n int) (text string) {
		entries, _, err := s.store.Audit.List(s.Context(), auditdb.Filter{}, paging.Page{Limit: n, OrderBy: []string{"-id"}})
		s.check(err)
		for _, e := range entries {
			text = e.Action + " " + e.DAGName + " " + e.Detail + "|" + text
		}
		return text
	}
	for _, c := range []struct {
		status                   int
		method, path, body, want string
	}{
		{201, "POST", "/api/v2/variables", `{"Key": "k", "Value": "hunter2"}`, `create_variable  {"key":"k","value":"***"}|`},
		{200, "PATCH", "/api/v2/variables",
			`{"actions": [{"action": "create", "entities": [{"key": "a", "value": "1"}]}, {"action": "delete", "entities": ["k"]}]}`,
			`change_variable  {"create":{"key":"a","value":"***"}}|change_variable  {"delete":{"key":"k"}}|`},
		{200, "PATCH", "/api/v2/dags?dag_id_pattern=etl&update_mask=is_paused", `{"is_paused": true, "dag_id": "theirs"}`,
			`pause etl {"is_paused":true}|`},
		{200, "POST", v1 + "/instances/mark",
			`{"dry_run": false, "new_state": "failed", "targets": [{"dag_id": "etl", "dag_run_id": "one"}, {"dag_id": "theirs", "dag_run_id": "r"}]}`,
			`mark etl {"dry_run":false,"new_state":"failed","targets":[{"dag_id":"etl","dag_run_id":"one"}]}|mark theirs {"by_way_of_another_dag":true}|`},
	} {
		s.want(c.status, c.method, c.path, c.body)
		if got := last(strings.Count(c.want, "|")); got != c.want {
			s.Errorf("the audit is\n%s, want\n%s", got, c.want)
		}
	}
	s.want(401, "POST", "/auth/token", `{"username": "admin ", "password": "`+password+`"}`)
}

func secretParams(s *site) {
	dag := etl()
	dag.Params = []flow.Param{{Name: "db", Default: []byte(`"me:hunter22"`)}, {Name: "region", Default: []byte(`"east"`)}}
	version := &flow.Version{DAG: dag, Secrets: []string{"hunter22"}}
	s.check(version.Compile())
	s.load(termdb.FileResult{File: dag.File, Versions: []*flow.Version{version}})
	for _, path := range []string{etlURL + "/details", etlURL + "/tasks", "/dags/etl/trigger"} {
		s.shows(path, "east", "!hunter22")
	}
}

func TestEventsReachOnlyThoseWhoMaySeeTheDAG(t *testing.T) {
	s := newSite(t)
	s.publish(etl(), daily(chain("theirs", "t"), "other"))
	listen := func(token, query string) *bufio.Reader {
		stream := bufio.NewReader(s.open("GET", v1+"/events"+query, "", "Authorization", "Bearer "+token).Body)
		s.readLine(stream, "retry")
		s.readLine(stream, "\n")
		return stream
	}
	ours, theirs := s.logIn("ours", "viewer:data"), s.logIn("theirs", "viewer:other")
	// Making users is news to all, and must have passed before anybody listens.
	heard := s.broker.Hear(t.Context())
	for marker := []int64{-1}; ; {
		s.broker.Tell(broker.News{Runs: marker})
		if !(<-heard).Empty() {
			break
		}
	}
	writer := s.url
	s.url, s.stop = s.serve()
	told, deaf := listen(ours, ""), []*bufio.Reader{listen(theirs, ""), listen(s.token, "?dag_id=theirs")}
	s.url = writer
	for _, paused := range []string{"true", "false"} { // by the second event the first has long been handed to all
		s.want(200, "PATCH", etlURL, `{"is_paused": `+paused+`}`)
		for _, line := range []string{"event: change", "data: {}", "\n"} {
			s.readLine(told, line)
		}
	}
	s.check(s.stop())
	for _, stream := range deaf {
		if rest, _ := stream.ReadString(0); strings.Contains(rest, "change") {
			t.Errorf("a listener to another DAG heard %q", rest)
		}
	}
}

func TestBehindAProxy(t *testing.T) {
	s := newSite(t)
	s.publish(etl())
	s.options.BaseURL, s.options.Proxies = *must(url.Parse("https://example.com/data/medusa")),
		[]netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}
	s.url, _ = s.serve()
	s.get("/data/medusa" + etlURL)
	s.get(etlURL)

	s.token = ""
	login := s.want(303, "POST", "/data/medusa/login",
		url.Values{"username": {"admin"}, "password": {password}, "next": {"/dags/etl"}}.Encode(),
		"X-Forwarded-Proto", "https", "Origin", "https://example.com")
	if cookie := login.Cookies()[0]; login.Header.Get("Location") != "/data/medusa/dags/etl" || cookie.Path != "/data/medusa/" || !cookie.Secure {
		t.Errorf("the login gave %v", login.Header)
	}
	s.want(403, "POST", "/data/medusa/logout", "", "Cookie", cookieOf(login), "Origin", "https://other.example.com")
	s.get(etlURL, "Cookie", cookieOf(login))
	s.want(303, "POST", "/data/medusa/logout", "", "Cookie", cookieOf(login))
	s.want(401, "GET", etlURL, "", "Cookie", cookieOf(login))

	const wrong = `{"username": "admin", "password": "wrong"}`
	for try := 0; s.open("POST", "/auth/token", wrong, "X-Forwarded-For",
		fmt.Sprintf("198.51.100.%d, 192.0.2.1", try)).StatusCode != 429; try++ {
		if try > 50 {
			t.Fatal("what a client writes in X-Forwarded-For lifts the limit")
		}
	}
	s.want(401, "POST", "/auth/token", wrong, "X-Forwarded-For", "192.0.2.2")
}
