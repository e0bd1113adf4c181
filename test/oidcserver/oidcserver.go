//go:build cluster

// Package oidcserver runs Glewlwyd, a real OIDC provider, for one test.
package oidcserver

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"database/sql"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/libtnb/sqlite"
)

// The client that the provider knows.
const (
	ClientID     = "medusa"
	ClientSecret = "the-secret-of-the-client"
)

// password is that of Glewlwyd's first user, and serves for all.
const password = "password"

// Provider is a running provider.
type Provider struct {
	t      testing.TB
	api    string
	admin  *http.Client
	Issuer string
}

type object = map[string]any

func (p *Provider) check(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

// Start starts a provider whose one client has a redirect address.
func Start(t testing.TB, redirect string) *Provider {
	t.Helper()
	p := &Provider{t: t}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	p.check(err)
	address := free.Addr().(*net.TCPAddr)
	p.check(free.Close())
	p.api = fmt.Sprintf("http://%s/api", address)
	p.Issuer = fmt.Sprintf("http://%s/api/oidc", address)
	p.launch(address)
	p.admin = p.session("admin")

	groups := object{"multiple": true, "read": true, "write": true, "profile-read": true}
	p.call(p.admin, "PUT", "/mod/user/database", object{
		"module": "database", "name": "database", "order_rank": 0, "readonly": false, "enabled": true,
		"parameters": object{"use-glewlwyd-connection": true, "data-format": object{"groups": groups, "handle": object{"read": true, "write": true}}},
	})
	p.call(p.admin, "PUT", "/mod/user/database/reset", nil)
	p.call(p.admin, "POST", "/mod/plugin/", object{"module": "oidc", "name": "oidc", "parameters": p.settings()})
	p.call(p.admin, "POST", "/client/", object{
		"client_id": ClientID, "password": ClientSecret, "confidential": true, "redirect_uri": []string{redirect}, "scope": []string{},
		"authorization_type": []string{"code"}, "token_endpoint_auth_method": []string{"client_secret_basic"},
	})
	return p
}

func (p *Provider) launch(address *net.TCPAddr) {
	files := filepath.Join(os.Getenv("MEDUSA_TEST_HOME"), "glewlwyd/usr")
	database := filepath.Join(p.t.TempDir(), "provider.db")
	schema, err := os.ReadFile(files + "/share/dbconfig-common/data/glewlwyd/install/sqlite3")
	p.check(err)
	db, err := sql.Open(sqlite.DriverName, database+"?_pragma=synchronous(OFF)")
	p.check(err)
	_, err = db.Exec(string(schema))
	p.check(err)
	p.check(db.Close())

	cmd := exec.Command(files+"/bin/glewlwyd", "--env-variables")
	modules := files + "/lib/glewlwyd/"
	for name, value := range (object{
		"BIND_ADDRESS": address.IP, "PORT": address.Port, "EXTERNAL_URL": "http://" + address.String(), "API_PREFIX": "api", "LOGIN_URL": "login.html",
		"LOG_MODE": "console", "LOG_LEVEL": "WARNING", "COOKIE_SECURE": 0, "HASH_ALGORITHM": "SHA512", "DATABASE_TYPE": "sqlite3", "DATABASE_SQLITE3_PATH": database,
		"USER_MODULE_PATH": modules + "user", "CLIENT_MODULE_PATH": modules + "client", "AUTH_SCHEME_MODULE_PATH": modules + "scheme",
		"PLUGIN_MODULE_PATH": modules + "plugin", "USER_MIDDLEWARE_MODULE_PATH": p.t.TempDir(),
	}) {
		cmd.Env = append(cmd.Env, fmt.Sprintf("GLWD_%s=%v", name, value))
	}
	cmd.Stdout, cmd.Stderr = p.t.Output(), p.t.Output()
	p.check(cmd.Start())
	p.t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if connection, err := net.Dial("tcp", address.String()); err == nil {
			p.check(connection.Close())
			return
		} else if time.Now().After(deadline) {
			p.t.Fatal(err)
		}
	}
}

func (p *Provider) settings() object {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	p.check(err)
	public, err := x509.MarshalPKIXPublicKey(&key.PublicKey)
	p.check(err)
	claim := func(name, property string) object {
		return object{"name": name, "user-property": property, "type": "string", "mandatory": true, "on-demand": false, "scope": []string{}}
	}
	return object{
		"iss": p.Issuer, "jwt-type": "rsa", "jwt-key-size": "256", "jwks-show": true,
		"key":  string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})),
		"cert": string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public})),

		"access-token-duration": 3600, "refresh-token-duration": 3600, "code-duration": 600, "subject-type": "public", "allowed-scope": []string{"openid"},
		"auth-type-code-enabled": true, "pkce-allowed": true, "pkce-required": true,
		"claims": []object{claim("groups", "groups"), claim("preferred_username", "handle")},
	}
}

func (p *Provider) call(as *http.Client, method, path string, body any) {
	p.t.Helper()
	text, err := json.Marshal(body)
	p.check(err)
	request, err := http.NewRequest(method, p.api+path, bytes.NewReader(text))
	p.check(err)
	request.Header.Set("Content-Type", "application/json")
	response, err := as.Do(request)
	p.check(err)
	defer func() { _ = response.Body.Close() }()
	if answer, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusOK {
		p.t.Fatalf("%s %s: %s %s", method, path, response.Status, answer)
	}
}

func (p *Provider) session(account string) *http.Client {
	jar, err := cookiejar.New(nil)
	p.check(err)
	client := &http.Client{Jar: jar, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	p.call(client, "POST", "/auth/", object{"username": account, "password": password})
	return client
}

// AddPerson makes an account, whose preferred_username is name.
func (p *Provider) AddPerson(account, name string, groups ...string) {
	p.call(p.admin, "POST", "/user/", object{"username": account, "password": password, "scope": []string{"openid", "g_profile"}, "handle": name, "groups": groups})
}

// SetGroups replaces an account's groups.
func (p *Provider) SetGroups(account, name string, groups ...string) {
	p.call(p.admin, "PUT", "/user/"+account, object{"scope": []string{"openid", "g_profile"}, "handle": name, "groups": groups})
}

// Approve logs a person in and consents, as the provider's own page does. It gives where the browser is then sent.
func (p *Provider) Approve(account, authorizationURL string) string {
	person := p.session(account)
	p.call(person, "PUT", "/auth/grant/"+ClientID, object{"scope": "openid"})
	response, err := person.Get(authorizationURL + "&g_continue")
	p.check(err)
	p.check(response.Body.Close())
	return response.Header.Get("Location")
}
