package client

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestEachKindOfFailureIsToldApart(t *testing.T) {
	cases := []struct {
		name     string
		status   int
		location string
		body     string
		want     string
		refused  bool
		mayPass  bool
	}{
		{name: "refusal", status: 404, body: `{"detail": "no such DAG"}`, want: "no such DAG", refused: true},
		{name: "bad field", status: 422, body: `{"detail": [{"msg": "limit is wrong"}]}`, want: "limit is wrong", refused: true},
		{name: "not implemented", status: 501, body: `{"detail": "lacking"}`, want: "lacking", refused: true},
		{name: "proxy's fault", status: 502, body: "<html>", want: "502 Bad Gateway", mayPass: true},
		{name: "redirect", status: 302, location: "/elsewhere", want: `redirects to "/elsewhere"`},
		{name: "another site's error", status: 404, body: "<html>", want: "not as Medusa's API would"},
		{name: "another site's page", status: 200, body: "<html>", want: "not as Medusa's API would"},
		{name: "no object", status: 200, body: "null", want: "not as Medusa's API would"},
	}
	for _, test := range cases {
		t.Run(test.name, func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Location", test.location)
				w.WriteHeader(test.status)
				_, _ = io.WriteString(w, test.body)
			}))
			defer server.Close()
			_, err := New(server.URL).DAGs().Get(t.Context(), "etl")
			if err == nil || !strings.Contains(err.Error(), test.want) {
				t.Fatalf("got %v, want %q", err, test.want)
			}
			if Refused(err, test.status) != test.refused || errors.Is(err, ErrUnavailable) != test.mayPass {
				t.Errorf("%v is of the wrong kind", err)
			}
		})
	}
}
