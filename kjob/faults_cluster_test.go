//go:build cluster

package kjob

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"
)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

// through gives a lab in the same namespace whose requests to the real cluster pass through fault.
func (l *lab) through(fault func(*http.Request, http.RoundTripper) (*http.Response, error)) *lab {
	l.t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	l.check(err)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) { return fault(request, next) })
	})
	client, err := newClient(config, l.namespace)
	l.check(err)
	client.timings.watch, client.timings.silence = 2*time.Second, 2*time.Second
	client.timings.recheck = time.Hour // so that the watches must recover by themselves
	return &lab{Client: client, t: l.t, ctx: l.ctx}
}

// brokenBody gives so many bytes, and then fails or, if silent, says nothing until its request ends.
type brokenBody struct {
	io.ReadCloser
	ctx    context.Context
	left   int
	silent bool
}

func (b *brokenBody) Read(p []byte) (int, error) {
	if b.left == 0 && b.silent {
		<-b.ctx.Done()
		return 0, b.ctx.Err()
	}
	if b.left == 0 {
		return 0, io.ErrUnexpectedEOF
	}
	n, err := b.ReadCloser.Read(p[:min(len(p), b.left)])
	b.left -= n
	return n, err
}

func TestLogSurvivesCutAndSilentStreams(t *testing.T) {
	l := newLab(t)
	var streams atomic.Int32
	faulty := l.through(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
		response, err := next.RoundTrip(request)
		if err == nil && strings.HasSuffix(request.URL.Path, "/log") {
			if n := int(streams.Add(1)); n <= 6 {
				response.Body = &brokenBody{ReadCloser: response.Body, ctx: request.Context(), left: n * 30011, silent: n == 2}
			}
		}
		return response, err
	})
	var want strings.Builder
	for i := range 20000 {
		fmt.Fprintln(&want, i+1)
	}
	want.WriteString(strings.Repeat("x", 200000) + "\n")

	f := faulty.follow(l.start(Spec{
		Script: `for i in 0 1 2 3; do seq $((i*5000+1)) $((i*5000+5000)); sleep 1; done; head -c 200000 /dev/zero | tr '\0' x; echo; sleep 2`,
	}), FollowOptions{})
	expect(t, "gap", f.ends("", true).LogGap, "")
	if got := f.log.String(); got != want.String() || streams.Load() < 4 {
		t.Errorf("got %d bytes of %d, over %d streams", len(got), want.Len(), streams.Load())
	}
}

func TestJobThatEndsDuringAFault(t *testing.T) {
	const expired = `{"type":"ERROR","object":{"kind":"Status","apiVersion":"v1","status":"Failure","reason":"Expired","code":410}}`
	for name, answer := range map[string]func(*http.Request) (*http.Response, error){
		"outage": func(*http.Request) (*http.Response, error) { return nil, errors.New("no route") },
		"silence": func(request *http.Request) (*http.Response, error) {
			return jsonResponse(&brokenBody{ReadCloser: http.NoBody, ctx: request.Context(), silent: true}), nil
		},
		"expiry": func(*http.Request) (*http.Response, error) {
			return jsonResponse(io.NopCloser(strings.NewReader(expired))), nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			var broken, podWatchHit atomic.Bool
			faulty := l.through(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
				isWatch := request.URL.Query().Get("watch") == "true"
				if !broken.Load() || !isWatch && name != "outage" {
					return next.RoundTrip(request)
				}
				if isWatch && strings.HasSuffix(request.URL.Path, "/pods") {
					podWatchHit.Store(true)
				}
				return answer(request)
			})
			ref := l.start(Spec{Script: trapScript})
			var outages atomic.Int32
			f := faulty.follow(ref, FollowOptions{OnOutage: func(error) { outages.Add(1) }}).sees("up\n")
			broken.Store(true)
			l.until("the watch meets the fault", podWatchHit.Load)
			l.check(l.Stop(l.ctx, ref))
			l.until("an outage is reported", func() bool { return name != "outage" || outages.Load() > 0 })
			broken.Store(false)
			f.ends(Stopped, true)
			expect(t, "log", f.log.String(), "up\nbye\n")
		})
	}
}

func jsonResponse(body io.ReadCloser) *http.Response {
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}, Body: body}
}

func TestFollowersShareOneWatch(t *testing.T) {
	l := newLab(t)
	var podWatches atomic.Int32
	counted := l.through(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
		if strings.HasSuffix(request.URL.Path, "/pods") && request.URL.Query().Get("watch") == "true" {
			podWatches.Add(1)
		}
		return next.RoundTrip(request)
	})
	counted.timings.watch = time.Hour
	ref, err := l.Create(l.ctx, Spec{Name: "shared", Image: shellImage, Script: "true"})
	l.check(err)
	followers := make([]*following, 200)
	for i := range followers {
		followers[i] = counted.follow(ref, FollowOptions{})
	}
	for _, f := range followers {
		f.sees("suspended")
	}
	l.check(l.Stop(l.ctx, ref))
	for _, f := range followers {
		f.ends(Stopped, false)
	}
	// An API server that cannot stream a list refuses the first watch, and gets a second.
	if n := podWatches.Load(); n < 1 || n > 2 {
		t.Errorf("200 followers opened %d watches of pods", n)
	}
}
