package web_test

import (
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/secret"
	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/internal/store/dialect"
	"github.com/medusa-scheduler/medusa/web"
	"github.com/medusa-scheduler/medusa/web/auth"
)

func TestAdminGetsAPasswordOnce(t *testing.T) {
	ctx, location := t.Context(), dialect.SQLite(filepath.Join(t.TempDir(), "medusa.db"))
	if _, _, err := store.Migrate(ctx, location); err != nil {
		t.Fatal(err)
	}
	db := must(store.Open(ctx, location, must(secret.NewKey("key")))).AsSystem()
	defer func() { _ = db.Close() }()
	opens := func(password string) bool {
		return auth.PasswordMatches(must(db.Accounts.User(ctx, "admin")).PasswordHash, password)
	}
	generated := must(web.EnsureAdmin(ctx, db, ""))
	if again := must(web.EnsureAdmin(ctx, db, "")); len(generated) < 16 || again != "" || !opens(generated) {
		t.Errorf("generated %q and then %q", generated, again)
	}
	long := strings.Repeat("x", 100)
	if must(web.EnsureAdmin(ctx, db, long)) != "" || !opens(long) || opens(long[1:]) || opens(generated) {
		t.Error("a given password did not become admin's only one")
	}
}

func TestTokenHoldsOnEveryReplicaUntilThePasswordChanges(t *testing.T) {
	s := newSite(t)
	s.url, _ = s.serve()
	must(web.EnsureAdmin(t.Context(), s.store, password))
	s.get("/api/v2/dags")
	for _, header := range []string{"", "Bearer " + s.token + "x", "Bearer " + newSite(t).token} {
		for _, path := range []string{"/api/v2/dags", "/api/v2/assets", "/api/medusa/v1/workers", rawLogURL, "/task/v1/context"} {
			s.want(401, "GET", path, "", "Authorization", header)
		}
	}
	must(web.EnsureAdmin(t.Context(), s.store, "another"))
	s.want(401, "GET", "/api/v2/dags", "")
}

func TestWrongLoginsAreLimited(t *testing.T) {
	s := newSite(t)
	const wrong = `{"username": "somebody", "password": "wrong"}`
	s.want(401, "POST", "/auth/token", wrong)
	for tries := 0; ; tries++ {
		response := s.open("POST", "/auth/token", wrong)
		if response.StatusCode == 429 && response.Header.Get("Retry-After") != "" {
			break
		}
		if response.StatusCode != 401 || tries > 50 {
			t.Fatalf("try %d got %s", tries, response.Status)
		}
	}
	s.want(201, "POST", "/auth/token", `{"username": "admin", "password": "`+password+`"}`)
}

func TestBrowserSession(t *testing.T) {
	s := newSite(t)
	s.publish(etl())
	s.token = ""
	if to := s.want(303, "GET", "/dags/etl?run=a", "").Header.Get("Location"); to != "/login?next=%2Fdags%2Fetl%3Frun%3Da" {
		t.Errorf("nobody was sent to %s", to)
	}
	s.mentions(s.want(401, "POST", "/login", "username=admin&password=wrong"), "password is wrong")
	var cookie *http.Cookie
	for next, want := range map[string]string{"/dags/etl?run=a": "/dags/etl?run=a", "//site.invalid": "/", `/\site.invalid`: "/",
		"/\t/site.invalid": "/", "": "/"} {
		response := s.want(303, "POST", "/login", url.Values{"username": {"admin"}, "password": {password}, "next": {next}}.Encode())
		cookie = response.Cookies()[0]
		if response.Header.Get("Location") != want || !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode {
			t.Errorf("next=%q gave %v", next, response.Header)
		}
	}
	session := cookie.Name + "=" + cookie.Value
	if policy := s.get("/", "Cookie", session).Header.Get("Content-Security-Policy"); !strings.Contains(policy, "default-src 'none'") {
		t.Errorf("the content policy is %q", policy)
	}
	s.want(403, "PATCH", etlURL, `{"is_paused": true}`, "Cookie", session, "Sec-Fetch-Site", "cross-site")
	s.want(200, "PATCH", etlURL, `{"is_paused": true}`, "Cookie", session, "Sec-Fetch-Site", "same-origin")
	if s.want(303, "POST", "/logout", "", "Cookie", session).Cookies()[0].MaxAge >= 0 {
		t.Error("logging out kept the cookie")
	}
}

func pages(s *site) {
	s.mentions(s.get("/"), "No DAGs yet")
	dag := etl()
	dag.Description, dag.Tags = new("<script>x</script>"), []string{"a&b"}
	s.publish(dag, chain("other", "t"))
	s.mentions(s.get("/dags/etl"), "No runs yet", "transform")
	s.failedRun("one", 1)
	s.mentions(s.get("/dags?q=A%26B"), "&lt;script&gt;", `href="/dags?tag=a%26b"`, "2026-01-01 08:00 Asia/Shanghai: Failed")
	s.mentions(s.get("/dags?q=%25"), "Nothing matches")
	s.mentions(s.get("/dags/etl?run=one&task=transform"), "The script exited with status 3", "&lt;b&gt;no source file", `id="rerun"`)
	s.mentions(s.get("/dags/etl?run=one"), "&lt;b&gt;no source file", `id="rerun-failed"`)
	s.mentions(s.get("/dags/etl?run=one&task=nope"), "no instance of task")
	s.mentions(s.want(404, "GET", "/dags/nope", ""), "There is no DAG")
	s.want(304, "GET", "/dags/etl", "", "If-None-Match", s.get("/dags/etl").Header.Get("ETag"))

	for day := 2; day <= 52; day++ {
		s.trigger("etl", flow.RunName(flow.RunManual, flow.Now()), day)
	}
	if latest := s.get("/dags/etl"); strings.Contains(latest.text, `data-run="one"`) || !strings.Contains(latest.text, `href="?page=2"`) {
		s.Error("the first page should lead to the oldest run, and not show it")
	}
	s.mentions(s.get("/dags/etl?run=one&task=load"), `<th scope="col" data-run="one" class="selected">`, `id="later-runs"`,
		`href="?page=2" title="Close`)
}
