package web_test

import (
	"strings"
	"testing"
)

func TestTheAuditTellsNoMoreThanARoleMayRead(t *testing.T) {
	s := newSite(t)
	s.want(201, "POST", "/api/v2/connections", `{"connection_id": "ledger", "conn_type": "mysql", "host": "db.corp", "login": "etl_rw"}`)
	s.want(201, "POST", "/api/v2/variables", `{"key": "merger_date", "value": "soon"}`)
	s.want(201, "POST", "/api/v2/pools", `{"name": "small", "slots": 1}`)
	s.want(201, "POST", v1+"/users", `{"username": "newcomer", "password": "long enough", "roles": ["operator:payroll"]}`)
	s.want(201, "POST", v1+"/tokens", `{"name": "deploy-bot"}`)
	for role, mayRead := range map[string]string{
		"viewer":   "small",
		"operator": "small db.corp etl_rw merger_date",
		"admin":    "small db.corp etl_rw merger_date newcomer payroll deploy-bot",
	} {
		caller := "Bearer " + s.logIn("a-"+role, role)
		for _, path := range []string{"/api/v2/eventLogs", "/audit"} {
			audit := s.get(path, "Authorization", caller)
			s.mentions(audit, "create_connection", "create_user")
			for word := range strings.FieldsSeq("small db.corp etl_rw merger_date newcomer payroll deploy-bot") {
				if shows := strings.Contains(audit.text, word); shows != strings.Contains(mayRead, word) {
					t.Errorf("%s shows %s to the %s: %t", path, word, role, shows)
				}
			}
		}
	}
}

func TestATokenCannotRevokeAStrongerOne(t *testing.T) {
	s := newSite(t)
	strong := s.want(201, "POST", v1+"/tokens", `{"name": "strong"}`)
	weak := s.want(201, "POST", v1+"/tokens", `{"name": "weak", "role": "viewer"}`)
	asWeak := []string{"Authorization", "Bearer " + weak.at("token")}
	s.mentions(s.want(403, "DELETE", v1+"/tokens/"+strong.at("id"), "", asWeak...), "cannot revoke")
	s.get(v1+"/me", "Authorization", "Bearer "+strong.at("token"))
	s.want(204, "DELETE", v1+"/tokens/"+weak.at("id"), "", asWeak...)
}

func TestAnEditKeepsThePasswordWithinAURI(t *testing.T) {
	s := newSite(t)
	const variable, connection = "/api/v2/variables/url", "/api/v2/connections/db"
	s.has(s.want(201, "POST", "/api/v2/variables", `{"key": "url", "value": "mysql://me:p%40ss@old/x"}`), "value", "mysql://me:***@old/x")
	s.want(200, "PATCH", variable, `{"key": "url", "value": "mysql://me:***@new/x"}`)
	s.mentions(s.want(400, "PATCH", variable, `{"key": "url", "value": "mysql://***:***@new/x"}`), "which secret")
	s.has(s.get(v1+"/export/variables"), "variables.0.value", "mysql://me:p%40ss@new/x")

	shown := s.want(201, "POST", "/api/v2/connections",
		`{"connection_id": "db", "conn_type": "http", "host": "https://me:pw@old", "extra": "{\"credentials\": {\"id\": 7}, \"n\": 1}"}`)
	s.has(shown, "host", "https://me:***@old", "extra", `{"credentials":"***","n":1}`)
	s.want(200, "PATCH", connection, strings.NewReplacer("@old", "@new", `n\":1`, `n\":2`).Replace(shown.text))
	s.has(s.get(v1+"/export/connections"),
		"connections.0.host", "https://me:pw@new", "connections.0.extra", `{"credentials":{"id":7},"n":2}`)
}
