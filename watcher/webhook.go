package watcher

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"golang.org/x/time/rate"
)

const (
	// maxBodyBytes is the most that GitHub sends.
	maxBodyBytes = 25 << 20
	bodyTimeout  = 30 * time.Second
)

var errBodyTooLarge = fmt.Errorf("the body is larger than %d MiB; the next poll will find the commit", maxBodyBytes>>20)

// Webhook answers a forge's POST. Any event with the right secret wakes the watcher. The body is hashed as it
// arrives, and is never kept, parsed or logged.
func (w *Watcher) Webhook() http.Handler {
	// Anyone can send a bad request, so each kind is logged once a minute, and none affects readiness.
	logs := map[int]*rate.Sometimes{}
	for _, status := range []int{http.StatusNotFound, http.StatusUnauthorized, http.StatusRequestEntityTooLarge} {
		logs[status] = &rate.Sometimes{Interval: time.Minute}
	}
	return http.HandlerFunc(func(response http.ResponseWriter, r *http.Request) {
		status, err := w.admit(response, r)
		if err != nil {
			logs[status].Do(func() { w.config.Logger.Warn("refused a webhook", "from", r.RemoteAddr, "error", err) })
			http.Error(response, err.Error(), status)
			return
		}
		w.bell.Ring()
		_, _ = io.WriteString(response, "ok\n")
	})
}

// admit checks a request. If the error is not nil, the status is the one to refuse the request with.
func (w *Watcher) admit(response http.ResponseWriter, r *http.Request) (int, error) {
	if w.config.Secret == "" {
		return http.StatusNotFound, errors.New("webhooks are off; start Medusa with --webhook-secret")
	}
	if r.ContentLength > maxBodyBytes {
		return http.StatusRequestEntityTooLarge, errBodyTooLarge
	}
	_ = http.NewResponseController(response).SetReadDeadline(time.Now().Add(bodyTimeout)) // Not every writer supports a deadline.
	err := verify(r.Header, http.MaxBytesReader(response, r.Body, maxBodyBytes), w.config.Secret, time.Now())
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return http.StatusRequestEntityTooLarge, errBodyTooLarge
	}
	return http.StatusUnauthorized, err
}
