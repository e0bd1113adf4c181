package alert

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/medusa-scheduler/medusa/internal/mail"
	"github.com/medusa-scheduler/medusa/internal/mask"
	"github.com/medusa-scheduler/medusa/internal/version"
)

const (
	sendTimeout    = 30 * time.Second
	maxAnswerBytes = 64 << 10
	longestWait    = time.Hour
)

type webhook struct{ url, format, secret string }

// A redirect would turn the POST into a GET, whose success would be believed.
var client = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// Send tries once, and gives how long the receiver must then be left alone. Its error holds no part of a webhook's URL.
func (r *Receiver) Send(ctx context.Context, connections mail.Connections, message *Message) (rest time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	if r.webhook != nil {
		asked, err := r.webhook.post(ctx, message)
		return max(formats[r.webhook.format].pace, min(asked, longestWait)), err
	}
	letter, err := mail.Prepare(ctx, connections, message.mail(r.Name))
	if err != nil {
		return 0, err
	}
	return 0, letter.Send(ctx)
}

func (w *webhook) post(ctx context.Context, message *Message) (asked time.Duration, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url, nil)
	if err != nil {
		return 0, errors.New("its URL is not valid")
	}
	format := formats[w.format]
	body := format.write(message, request, w.secret, time.Now())
	request.Body = io.NopCloser(bytes.NewReader(body))
	request.ContentLength = int64(len(body))
	request.Header.Set("Content-Type", "application/json; charset=utf-8")
	request.Header.Set("User-Agent", "Medusa/"+version.Version)
	// The next message may be hours away, and a POST is not retried on a connection that has died meanwhile.
	request.Close = true
	asked, err = format.exchange(request)
	if err != nil {
		err = errors.New(oneLine(mask.New(w.secrets(request.URL)...).Text(err.Error())))
	}
	return asked, err
}

func (f format) exchange(request *http.Request) (asked time.Duration, err error) {
	response, err := client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return 0, failure.Err
	}
	defer func() { _ = response.Body.Close() }()
	answer, _ := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes)) // A body that is cut short fails the check of its code.
	if response.StatusCode/100 != 2 {
		seconds, _ := strconv.ParseInt(response.Header.Get("Retry-After"), 10, 32) // without it the usual pause applies
		return time.Duration(seconds) * time.Second, fmt.Errorf("it answered %d: %s", response.StatusCode, answer)
	}
	if f.codeKey == "" {
		return 0, nil
	}
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(answer, &fields) // anything else has no code
	code, err := strconv.Atoi(strings.Trim(string(fields[f.codeKey]), `"`))
	switch {
	case err != nil:
		return 0, fmt.Errorf("its answer has no %s, so check the route's format: %s", f.codeKey, answer)
	case code != 0:
		return f.throttled[code], fmt.Errorf("it refused the message: %s", answer)
	}
	return 0, nil
}

// secrets gives each part of a URL that may be its token, since a resolver or a receiver can quote any of them.
func (w *webhook) secrets(address *url.URL) []string {
	const shortestToken = 8 // shorter parts, such as send and hook, are words of the answer too
	parts := slices.Concat(strings.Split(address.Path, "/"), strings.Split(address.EscapedPath(), "/"),
		strings.FieldsFunc(address.RawQuery, func(r rune) bool { return r == '&' || r == '=' }))
	for _, values := range address.Query() {
		parts = append(parts, values...)
	}
	password, _ := address.User.Password()
	parts = slices.DeleteFunc(parts, func(part string) bool { return len(part) < shortestToken })
	return append(parts, w.url, w.secret, password, address.Hostname(), address.RequestURI())
}
