//go:build cluster

package web_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/internal/roles"
	"github.com/medusa-scheduler/medusa/test/oidcserver"
	"github.com/medusa-scheduler/medusa/web/auth"
)

func TestLoginThroughARealProvider(t *testing.T) {
	const base = "http://127.0.0.1:1/medusa" // where a proxy would be
	s, provider := newSite(t), oidcserver.Start(t, base+auth.CallbackPath)
	s.publish(etl(), daily(chain("theirs", "t"), "other"))
	s.options = auth.Options{BaseURL: *must(url.Parse(base)), Provider: &auth.Provider{
		Issuer: provider.Issuer, ClientID: oidcserver.ClientID, ClientSecret: oidcserver.ClientSecret, GroupsClaim: "groups",
		Grants: map[string]roles.Grants{"warehouse": {{Role: roles.Operator, Team: "data"}}, "platform": {{Role: roles.Admin}}},
	}}
	first, _ := s.serve()
	second, _ := s.serve()
	s.token = ""
	// begin starts a login on one replica, and leaves its end to the other.
	begin := func(account string) (callback, errand string) {
		s.url = first
		sent := s.want(303, "GET", "/medusa/auth/oidc/login?next=/dags/etl", "")
		s.url = second
		return strings.TrimPrefix(provider.Approve(account, sent.Header.Get("Location")), "http://127.0.0.1:1"), cookieOf(sent)
	}
	logIn := func(status int, account string) *reply {
		t.Helper()
		callback, errand := begin(account)
		return s.want(status, "GET", callback, "", "Cookie", errand)
	}

	provider.AddPerson("a", "梅", "warehouse", "canteen")
	back := logIn(303, "a")
	if to := back.Header.Get("Location"); to != "/medusa/dags/etl" {
		t.Errorf("the login led to %s", to)
	}
	session := cookieOf(back)
	s.has(s.get(v1+"/me", "Cookie", session), "username", "梅", "roles.*", "operator:data", "login", "oidc")
	s.has(s.get("/api/v2/dags", "Cookie", session), "dags.*.dag_id", "etl")
	script := "Bearer " + s.want(201, "POST", v1+"/tokens", `{"name": "script"}`, "Cookie", session).at("token")
	s.want(401, "POST", "/auth/token", `{"username": "梅", "password": "password"}`)

	callback, errand := begin("a")
	_, anothersErrand := begin("a")
	s.mentions(s.want(401, "GET", callback, "", "Cookie", anothersErrand), "not begun in this browser")
	s.want(303, "GET", callback, "", "Cookie", errand)
	s.mentions(s.want(401, "GET", callback, "", "Cookie", errand), "did not confirm")

	provider.AddPerson("b", "admin", "platform")
	s.mentions(logIn(409, "b"), "nother user has the name")
	provider.AddPerson("c", "梅", "platform")
	logIn(409, "c")
	provider.AddPerson("d", "guest", "canteen")
	s.mentions(logIn(403, "d"), "--oidc-role")

	s.get(etlURL, "Authorization", script)
	provider.SetGroups("a", "mei", "warehouse")
	logIn(303, "a")
	s.has(s.get(v1+"/me", "Authorization", script), "username", "mei")
	provider.SetGroups("a", "renamed", "canteen")
	logIn(403, "a")
	s.want(403, "GET", etlURL, "", "Authorization", script)
}
