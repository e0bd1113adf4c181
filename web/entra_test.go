package web_test

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/medusa-scheduler/medusa/internal/roles"
	"github.com/medusa-scheduler/medusa/web/auth"
)

// entra answers as Microsoft's provider and its Graph do, for one person.
type entra struct {
	*httptest.Server
	key *rsa.PrivateKey

	mu     sync.Mutex
	claims jwt.MapClaims
	// groups is nil if Graph refuses to tell.
	groups []string
}

func (e *entra) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	e.mu.Lock()
	defer e.mu.Unlock()
	type object = map[string]any
	var answer object
	w.Header().Set("Content-Type", "application/json")
	switch r.Method + " " + r.URL.Path {
	case "GET /.well-known/openid-configuration":
		answer = object{
			"issuer": e.URL, "authorization_endpoint": e.URL + "/authorize", "token_endpoint": e.URL + "/token",
			"jwks_uri": e.URL + "/keys", "userinfo_endpoint": e.URL + "/oidc/userinfo",
		}
	case "GET /keys":
		answer = object{"keys": []object{{"kty": "RSA", "e": "AQAB", "n": base64.RawURLEncoding.EncodeToString(e.key.N.Bytes())}}}
	case "POST /token":
		// The test gives the nonce as the code.
		claims := jwt.MapClaims{"iss": e.URL, "aud": "medusa", "sub": "mei", "nonce": r.FormValue("code")}
		claims["exp"] = time.Now().Add(time.Hour).Unix()
		maps.Copy(claims, e.claims)
		identity := must(jwt.NewWithClaims(jwt.SigningMethodRS256, claims).SignedString(e.key))
		answer = object{"access_token": "access", "token_type": "Bearer", "id_token": identity}
	case "GET /oidc/userinfo":
		answer = object{"sub": "mei"}
	case "POST /v1.0/me/getMemberObjects":
		answer = object{"value": e.groups}
		if e.groups == nil || r.Header.Get("Authorization") != "Bearer access" {
			w.WriteHeader(http.StatusForbidden)
			answer = object{"error": object{"code": "Authorization_RequestDenied"}}
		}
	}
	_ = json.NewEncoder(w).Encode(answer)
}

func TestGroupsThatEntraLeavesOutAreNotTakenForNone(t *testing.T) {
	provider := &entra{key: must(rsa.GenerateKey(rand.Reader, 2048))}
	provider.Server = httptest.NewServer(provider)
	t.Cleanup(provider.Close)
	s := newSite(t)
	s.options = auth.Options{BaseURL: *must(url.Parse("http://127.0.0.1:1")), Provider: &auth.Provider{
		Issuer: provider.URL, ClientID: "medusa", GroupsClaim: "groups",
		Grants: map[string]roles.Grants{"etl": {{Role: roles.Operator}}, auth.Everybody: {{Role: roles.Viewer}}},
	}}
	s.url, _ = s.serve()
	logIn := func(status int, claims jwt.MapClaims, groups []string, wantRoles string) *reply {
		t.Helper()
		provider.mu.Lock()
		provider.claims, provider.groups = claims, groups
		provider.mu.Unlock()
		sent := s.want(303, "GET", "/auth/oidc/login", "")
		asked := must(sent.Location()).Query()
		back := url.Values{"state": asked["state"], "code": asked["nonce"]}
		answer := s.want(status, "GET", auth.CallbackPath+"?"+back.Encode(), "", "Cookie", cookieOf(sent))
		s.has(s.get(v1+"/users/mei"), "roles.*", wantRoles)
		return answer
	}
	overage := jwt.MapClaims{
		"_claim_names":   map[string]string{"groups": "src1"},
		"_claim_sources": map[string]any{"src1": map[string]string{"endpoint": provider.URL + "/retired/getMemberObjects"}},
	}
	logIn(303, overage, []string{"canteen", "etl"}, "operator viewer")
	s.mentions(logIn(502, overage, nil, "operator viewer"), "over 200", "User.Read")
	logIn(502, jwt.MapClaims{"hasgroups": true}, nil, "operator viewer")
	logIn(303, nil, nil, "viewer")
}
