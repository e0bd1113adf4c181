package gitsource

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/medusa-scheduler/medusa/test/gitserver"
)

// forge stands in front of a real git server, at a path of its own. It answers the status that refuse gives, unless that is 0.
func forge(t *testing.T, server *gitserver.Server, path string, refuse func(r *http.Request, body []byte) int) string {
	behind, err := url.Parse(server.URL)
	must(t, err)
	front := httptest.NewServer(http.StripPrefix(path, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if status := refuse(r, body); status != 0 {
			w.WriteHeader(status)
			return
		}
		httputil.NewSingleHostReverseProxy(behind).ServeHTTP(w, r)
	})))
	t.Cleanup(front.Close)
	return front.URL + (&url.URL{Path: path}).EscapedPath()
}

func followCommits(t *testing.T, server *gitserver.Server, options Options) {
	t.Helper()
	m := mirror(t, options)
	for n := range 4 {
		hash := server.Commit("change", gitserver.Files{"d.py": fmt.Sprint("# ", n)})
		tip, err := m.remote.Tip(t.Context())
		must(t, err)
		_, err = m.Commit(t.Context(), tip)
		if err != nil || tip != hash {
			t.Fatalf("commit %d: got %s and %v, want %s", n, tip, err, hash)
		}
	}
}

func TestAzureDevOpsInsistsOnMultiAck(t *testing.T) {
	server := gitserver.New(t)
	var incremental atomic.Int32
	address := forge(t, server, "/org/Data Platform/_git/dags", func(r *http.Request, body []byte) int {
		if bytes.Contains(body, []byte("have ")) {
			incremental.Add(1)
		}
		if r.Method == http.MethodPost && !bytes.Contains(body, []byte("multi_ack")) {
			return http.StatusBadRequest
		}
		return 0
	})
	followCommits(t, server, Options{URL: strings.Replace(address, "://", "://org@", 1), Token: server.Token})
	if got := incremental.Load(); got != 3 {
		t.Errorf("%d fetches brought only what was new, want 3", got)
	}
}

func TestBitbucketTakesATokenFromOneUser(t *testing.T) {
	for user, inURL := range map[string]string{"x-token-auth": "", "x-bitbucket-api-token-auth": "ann@"} {
		server := gitserver.New(t)
		var refusals atomic.Int32
		address := forge(t, server, "/team/dags.git", func(r *http.Request, _ []byte) int {
			if given, _, _ := r.BasicAuth(); given != user {
				refusals.Add(1)
				return http.StatusUnauthorized
			}
			return 0
		})
		followCommits(t, server, Options{URL: strings.Replace(address, "://", "://"+inURL, 1), Token: server.Token})
		if got := refusals.Load(); got > 3 {
			t.Errorf("%s: %d logins were refused, so the user that works was not remembered", user, got)
		}
	}
}
