package watcher

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// How far each forge lets a signed time be from the receiver's.
const (
	gitLabLeeway = 5 * time.Minute
	giteeLeeway  = time.Hour
)

// delivery is a request to be verified.
type delivery struct {
	header http.Header
	body   io.Reader
	secret string
	now    time.Time
}

// schemes are chosen by the first header that is there, since a forge may send several.
var schemes = []struct {
	header string
	valid  func(d delivery, proof string) (bool, error)
}{
	{"Webhook-Signature", gitLabSigned},
	{"X-Gitea-Signature", hexSigned},
	{"X-Hub-Signature-256", gitHubSigned},
	{"X-Gitlab-Token", plainSecret},
	{"X-Gitee-Token", giteeSigned},
	{"X-Hub-Signature", gitHubSigned}, // Bitbucket puts SHA-256 in the header that GitHub keeps for SHA-1.
	{"Authorization", basicPassword},  // Azure DevOps signs nothing.
}

// verify gives nil if the sender knows the secret.
func verify(header http.Header, body io.Reader, secret string, now time.Time) error {
	for _, scheme := range schemes {
		proof := header.Get(scheme.header)
		if proof == "" {
			continue
		}
		valid, err := scheme.valid(delivery{header: header, body: body, secret: secret, now: now}, proof)
		if err == nil && !valid {
			return fmt.Errorf("%s is wrong; give the webhook the same secret as --webhook-secret", scheme.header)
		}
		return err
	}
	return errors.New("the request has no signature; give the webhook the same secret as --webhook-secret")
}

func gitHubSigned(d delivery, proof string) (bool, error) {
	signature, ok := strings.CutPrefix(proof, "sha256=")
	if !ok {
		return false, nil
	}
	return hexSigned(d, signature)
}

func hexSigned(d delivery, proof string) (bool, error) {
	sum, err := sign([]byte(d.secret), d.body)
	return same(strings.ToLower(proof), hex.EncodeToString(sum)), err
}

func plainSecret(d delivery, proof string) (bool, error) { return same(proof, d.secret), nil }

func basicPassword(d delivery, _ string) (bool, error) {
	_, password, _ := (&http.Request{Header: d.header}).BasicAuth()
	return same(password, d.secret), nil
}

// gitLabSigned follows the Standard Webhooks scheme, which lists several signatures while a key is changing.
func gitLabSigned(d delivery, proof string) (bool, error) {
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(d.secret, "whsec_"))
	if err != nil || len(key) == 0 {
		return false, nil
	}
	stamp := d.header.Get("Webhook-Timestamp")
	prefix := d.header.Get("Webhook-Id") + "." + stamp + "."
	sum, err := sign(key, io.MultiReader(strings.NewReader(prefix), d.body))
	if err != nil {
		return false, err
	}
	want := "v1," + base64.StdEncoding.EncodeToString(sum)
	if !slices.ContainsFunc(strings.Fields(proof), func(signature string) bool { return same(signature, want) }) {
		return false, nil
	}
	return true, d.recent(stamp, time.Second, gitLabLeeway)
}

// giteeSigned takes the secret itself, or a signature of the time alone, which may be URL-encoded.
func giteeSigned(d delivery, proof string) (bool, error) {
	if same(proof, d.secret) {
		return true, nil
	}
	stamp := d.header.Get("X-Gitee-Timestamp")
	sum, err := sign([]byte(d.secret), strings.NewReader(stamp+"\n"+d.secret))
	if err != nil {
		return false, err
	}
	decoded, _ := url.PathUnescape(proof) // Unlike QueryUnescape, it leaves a plus sign alone.
	if !same(decoded, base64.StdEncoding.EncodeToString(sum)) {
		return false, nil
	}
	return true, d.recent(stamp, time.Millisecond, giteeLeeway)
}

func (d delivery) recent(stamp string, unit, leeway time.Duration) error {
	sent, err := strconv.ParseInt(stamp, 10, 64)
	now := d.now.UnixNano() / int64(unit)
	slack := int64(leeway / unit)
	if err != nil || sent < now-slack || sent > now+slack {
		return fmt.Errorf("the signature's time is more than %s from now; check the clocks", leeway)
	}
	return nil
}

func sign(key []byte, message io.Reader) ([]byte, error) {
	mac := hmac.New(sha256.New, key)
	_, err := io.Copy(mac, message)
	return mac.Sum(nil), err
}

// same compares two texts in a time that reveals nothing about b, not even its length.
func same(a, b string) bool {
	hashA := sha256.Sum256([]byte(a))
	hashB := sha256.Sum256([]byte(b))
	return hmac.Equal(hashA[:], hashB[:])
}
