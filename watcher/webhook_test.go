package watcher

import (
	"encoding/base64"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/medusa-scheduler/medusa/test/testlog"
)

// The proofs were made with Python's hmac module.
const (
	secret      = "whsec_YSBrZXkgZm9yIHRoZSB0ZXN0cw=="
	body        = `{"ref":"refs/heads/main"}`
	hexProof    = "22750cb4f62eb65c480cbf1e52eedb63fea6c9dcd7a3513b566e768b11985dfc"
	gitLabProof = "v1,NIVMJveJCIxXq5sVG3u3lwwB/pWhGezFMQfMZoF6L28="
	giteeProof  = "YFPD/gmd888g3ezFSKOxO68eWqkgbkDUQNv+TqzYEBw="
	giteeStamp  = "1700000000002"
)

var signedAt = time.Unix(1700000000, 0)

func headers(pairs ...string) http.Header {
	header := http.Header{}
	for ; len(pairs) > 0; pairs = pairs[2:] {
		header.Set(pairs[0], pairs[1])
	}
	return header
}

var deliveries = map[string]struct {
	header                http.Header
	coversBody, mayExpire bool
}{
	"GitHub":         {headers("X-Hub-Signature-256", "sha256="+hexProof), true, false},
	"Bitbucket":      {headers("X-Hub-Signature", "sha256="+hexProof), true, false},
	"Azure DevOps":   {headers("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte("any:"+secret))), false, false},
	"Gitea":          {headers("X-Gitea-Signature", hexProof), true, false},
	"GitLab token":   {headers("X-Gitlab-Token", secret, "webhook-id", "id-1", "webhook-timestamp", "1700000000"), false, false},
	"GitLab signed":  {headers("webhook-signature", "v1,b2xk "+gitLabProof, "webhook-id", "id-1", "webhook-timestamp", "1700000000"), true, true},
	"Gitee password": {headers("X-Gitee-Token", secret, "X-Gitee-Timestamp", giteeStamp), false, false},
	"Gitee signed":   {headers("X-Gitee-Token", giteeProof, "X-Gitee-Timestamp", giteeStamp), false, true},
	"Gitee encoded":  {headers("X-Gitee-Token", url.QueryEscape(giteeProof), "X-Gitee-Timestamp", giteeStamp), false, true},
}

func TestEachForgesSignature(t *testing.T) {
	for name, d := range deliveries {
		expect := func(what, body, secret string, now time.Time, valid bool) {
			if err := verify(d.header, strings.NewReader(body), secret, now); (err == nil) != valid {
				t.Errorf("%s, %s: got %v", name, what, err)
			}
		}
		expect("as sent", body, secret, signedAt, true)
		expect("another secret", body, "whsec_b3RoZXI=", signedAt, false)
		expect("a secret that is not base64", body, "other!", signedAt, false)
		expect("another body", body+" ", secret, signedAt, !d.coversBody)
		expect("much later", body, secret, signedAt.Add(2*time.Hour), !d.mayExpire)
		expect("much earlier", body, secret, signedAt.Add(-2*time.Hour), !d.mayExpire)
	}
}

func TestARefusalIsLoggedOnceAndWakesNobody(t *testing.T) {
	huge := strings.Repeat(" ", maxBodyBytes+1)
	for name, c := range map[string]struct {
		secret string
		header http.Header
		body   func() io.Reader
		status int
	}{
		"no signature":            {secret, headers(), func() io.Reader { return http.NoBody }, http.StatusUnauthorized},
		"X-Gitlab-Token is wrong": {secret, headers("X-Gitlab-Token", "hunter2"), func() io.Reader { return http.NoBody }, http.StatusUnauthorized},
		"webhooks are off":        {"", headers("X-Gitlab-Token", ""), func() io.Reader { return http.NoBody }, http.StatusNotFound},
		"larger than 25 MiB":      {secret, deliveries["GitLab token"].header, func() io.Reader { return strings.NewReader(huge) }, http.StatusRequestEntityTooLarge},
		"the body is larger":      {secret, deliveries["GitHub"].header, func() io.Reader { return io.MultiReader(strings.NewReader(huge)) }, http.StatusRequestEntityTooLarge},
	} {
		log := testlog.New(t)
		w := New(Config{Secret: c.secret, Logger: log.Logger})
		handler := w.Webhook()
		for range 2 {
			request, response := httptest.NewRequest(http.MethodPost, "/webhook", c.body()), httptest.NewRecorder()
			request.Header = c.header
			handler.ServeHTTP(response, request)
			if response.Code != c.status || !strings.Contains(response.Body.String(), name) {
				t.Errorf("%s: got %d %s", name, response.Code, response.Body)
			}
		}
		if len(w.bell) > 0 || log.Count(name) != 1 || log.Count("hunter2")+log.Count(secret) > 0 {
			t.Errorf("%s: %d rings, logged %d times", name, len(w.bell), log.Count(name))
		}
	}
}

// FuzzWebhook checks that nothing passes without the secret.
func FuzzWebhook(f *testing.F) {
	for i, scheme := range schemes {
		for _, d := range deliveries {
			if proof := d.header.Get(scheme.header); proof != "" {
				f.Add(uint(i), proof, "1700000000", body)
			}
		}
	}
	const unknown = "whsec_dGhlIGZ1enplciBuZXZlciBzZWVzIHRoaXMga2V5"
	handler := New(Config{Secret: unknown, Logger: slog.New(slog.DiscardHandler)}).Webhook()
	f.Fuzz(func(t *testing.T, scheme uint, proof, stamp, body string) {
		request, response := httptest.NewRequest(http.MethodPost, "/webhook", strings.NewReader(body)), httptest.NewRecorder()
		request.Header = headers(schemes[scheme%uint(len(schemes))].header, proof, "webhook-timestamp", stamp, "X-Gitee-Timestamp", stamp)
		handler.ServeHTTP(response, request)
		if response.Code != http.StatusUnauthorized && proof != unknown || strings.Contains(response.Body.String(), unknown) {
			t.Errorf("got %d %s", response.Code, response.Body)
		}
	})
}
