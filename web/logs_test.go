package web_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/i18n"
	"github.com/medusa-scheduler/medusa/internal/reasons"
	"github.com/medusa-scheduler/medusa/internal/tasklog"
)

const (
	eventsURL = runURL + "/taskInstances/extract/logs/1"
	rawLogURL = ourURL + "/taskInstances/extract/log"
	events    = "content.*.event"
)

func (s *site) startExtract() *job {
	s.publish(etl())
	s.trigger("etl", "one", 1)
	return s.start("etl", "one", "extract")
}

// takeOver loses the worker, and has another claim the attempt.
func (j *job) takeOver() *job {
	j.check(j.lease.Release(j.Context(), reasons.Reason{}))
	return j.claim()
}

// numbered gives lines whose characters straddle the edges of reads.
func numbered(count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, "第%d行数据数据数据数据数据数据\n", i)
	}
	return text.String()
}

func logEvents(s *site) {
	job := s.startExtract().print("one\r\ntw")
	first := s.get(eventsURL)
	s.has(first, events, "one")
	job.print("o\n")
	second := s.get(eventsURL + "?token=" + first.at("continuation_token"))
	s.has(second, events, "two")
	resume := eventsURL + "?token=" + second.at("continuation_token")

	job.worker.Close()
	away := s.get(resume)
	s.mentions(away, "does not answer")
	s.has(away, "continuation_token", second.at("continuation_token"))
	job.takeOver().print("again\nno newline")
	lines := s.get(resume, "Accept", "application/x-ndjson")
	s.mentions(lines, "starts again.\"}\n{\"event\":\"again\"}\n")
	job.finish(succeeded)
	s.has(s.get(eventsURL+"?token="+lines.Header.Get("Airflow-Continuation-Token")), events, "no newline", "continuation_token", "null")
	s.want(400, "GET", eventsURL+"?token=x", "")
	s.has(s.get(runURL+"/taskInstances/load/logs/0"), "content", "[]")
}

func TestLogOfATryIsItsLatestAttempt(t *testing.T) {
	s := newSite(t)
	s.publish(etl())
	s.trigger("etl", "one", 1)
	s.admit("etl", "one", "extract",
		1).claim().print("no quota\n").finish(flow.Failure(flow.CauseCouldNotStart, flow.BlameNotStarted, i18n.Verbatim("")))
	s.admit("etl", "one", "extract", 1).claim().print("ran\n").finish(succeeded)
	s.has(s.get(eventsURL), events, "ran")
	s.mentions(s.get(rawLogURL+"?try_number=1"), "ran")
	s.mentions(s.get(rawLogURL+"?attempt=1"), "no quota")
	s.has(s.get(runURL+"/taskInstances/extract/tries"), states, "success")
	s.want(404, "GET", ourURL+"/taskInstances/load/log?attempt=1", "")
}

func TestLargeLogArrivesWhole(t *testing.T) {
	s := newSite(t)
	text := numbered(30_000) + strings.Repeat("长", 500_000) + "\nlast\n"
	job := s.startExtract().print(text)
	check := func(way, got, want string) {
		t.Helper()
		if got != want {
			t.Errorf("%s gave %d bytes that differ from the %d wanted", way, len(got), len(want))
		}
	}
	unbroken := strings.NewReplacer("\n", "", " ", "").Replace
	var paged, token string
	for !strings.HasSuffix(paged, "last") {
		page := s.get(eventsURL + "?token=" + token)
		paged, token = paged+page.at(events), page.at("continuation_token")
	}
	check("paging", unbroken(paged), unbroken(text))
	readEveryWay := func() {
		check("the raw log", s.get(rawLogURL).text, text)
		check("full_content", unbroken(s.get(eventsURL+"?full_content=true").at(events)), unbroken(text))
		window := s.get(rawLogURL + "/window")
		backward := window.at("text")
		for window.at("start") != "0" {
			window = s.get(rawLogURL + "/window?before=" + window.at("start"))
			backward = window.at("text") + backward
		}
		check("windows from the end", backward, text)
		forward := window.at("text")
		for window.at("more") == "true" {
			window = s.get(rawLogURL + "/window?from=" + window.at("end"))
			forward += window.at("text")
		}
		check("windows from the start", forward, text)
	}
	readEveryWay()
	job.finish(succeeded)
	readEveryWay()
}

func (s *site) readLine(from *bufio.Reader, want string) {
	s.Helper()
	if line, err := from.ReadString('\n'); err != nil || !strings.Contains(line, want) {
		s.Fatalf("read %q (%v), want %q", line, err, want)
	}
}

func TestFollowingOutlastsAWorker(t *testing.T) {
	s := newSite(t)
	job := s.startExtract()
	stream := bufio.NewReader(s.open("GET", rawLogURL+"?follow=true", "").Body)
	job.print("first\n")
	s.readLine(stream, "first")
	job.worker.Close()
	s.readLine(stream, "does not answer")
	s.want(503, "GET", rawLogURL, "")
	s.has(s.get(rawLogURL+"/window"), "worker_away", "true")
	job.takeOver().print("first\nsecond\n").finish(succeeded)
	s.readLine(stream, "starts again")
	if rest := string(must(io.ReadAll(stream))); rest != "first\nsecond\n" {
		t.Errorf("the rest is %q", rest)
	}
}

func TestShutdownBreaksAFollowedLog(t *testing.T) {
	s := newSite(t)
	s.startExtract().print("first\n")
	stream := bufio.NewReader(s.open("GET", rawLogURL+"?follow=true", "").Body)
	s.readLine(stream, "first")
	s.check(s.stop())
	if _, err := io.ReadAll(stream); err == nil {
		t.Error("the log seemed to end, although the task still runs")
	}
}

func TestLogSearch(t *testing.T) {
	s := newSite(t)
	text := "a Needle\n" + strings.Repeat("x", tasklog.ReadBytes-12) + "NEEDLE across an edge\n" + numbered(30_000) + "needle"
	first := 2
	second := strings.Index(text, "NEEDLE")
	last := len(text) - len("needle")
	job := s.startExtract().print(text)
	search := func() {
		for query, want := range map[string]any{
			"q=needle": first, "q=needle&from=3": second, fmt.Sprint("q=neeDle&from=", second+1): last, fmt.Sprint("q=needle&from=", last+1): "null",
			"q=needle&before=99999999": last, fmt.Sprint("q=needle&before=", last): second, fmt.Sprint("q=needle&before=", second): first,
			"q=needle&before=2": "null", "q=第29999行": strings.Index(text, "第29999行"), "q=.*": "null",
		} {
			s.has(s.get(rawLogURL+"/search?"+query), "offset", fmt.Sprint(want), "next", "null")
		}
	}
	search()
	job.finish(succeeded)
	search()
	s.want(422, "GET", rawLogURL+"/search", "")
}

func TestLogWindowHoldsAThousandLinesWithTheirOffsets(t *testing.T) {
	s := newSite(t)
	s.startExtract().print(strings.Repeat("é\n", 1500)).finish(exited3)
	s.has(s.get(rawLogURL+"/window"), "start", "1500", "lines.0", "1500", "lines.999", "4497", "done", "true", "failed", "true")
	s.has(s.get(rawLogURL+"/window?from=0"), "end", "3000", "lines.1", "3", "more", "true", "done", "false")
	if got := s.get(rawLogURL + "?download=true").Header.Get("Content-Disposition"); got != "attachment; filename=etl.extract.1.log" {
		t.Errorf("a download has the header %q", got)
	}
}

func TestLogIsFetchedOnlyFromARegisteredWorker(t *testing.T) {
	s := newSite(t)
	job := s.startExtract().print("first\n")
	s.mentions(s.get(rawLogURL), "first")
	asked := false
	stranger := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { asked = true }))
	s.check(job.lease.Release(t.Context(), reasons.Reason{}))
	must(s.store.Leases.Claim(t.Context(), job.id, job.lease.Attempt.WorkerID, tasklog.URL(stranger.Listener.Addr().String(), job.id)))
	s.want(503, "GET", rawLogURL, "")
	stranger.Close()
	if asked {
		t.Error("the web asked an address at which no worker has registered")
	}
}
