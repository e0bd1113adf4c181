//go:build cluster

package cluster

import (
	"bufio"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/ops"
	"github.com/medusa-scheduler/medusa/internal/secret"
	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/internal/store/dialect"
	"github.com/medusa-scheduler/medusa/internal/store/logdb"
	"github.com/medusa-scheduler/medusa/internal/tasklog"
	"github.com/medusa-scheduler/medusa/test/harness"
	"github.com/medusa-scheduler/medusa/test/servers"
)

// chattyStream prints 400,000 numbered lines of 100 bytes when it is told to.
const chattyStream = `
from medusa import streaming
FLOOD = """awk 'BEGIN { for (i = 1; i <= 400000; i++) printf "line %094d\\n", i }'"""
with manual("feed", default_args=ARGS):
    streaming(bash("tail", f"echo first; {until('flood')}; {FLOOD}; while sleep 0.1; do echo beat; done"))
`

func (s *site) openStore() *store.Store {
	setting := func(name string) string {
		for _, each := range s.settings {
			if value, found := strings.CutPrefix(each, name+"="); found {
				return value
			}
		}
		return ""
	}
	key, _ := secret.NewKey(setting("MEDUSA_SECRET_KEY"))
	location, _ := dialect.ParseLocation(setting("MEDUSA_DATABASE"))
	opened, err := store.Open(s.t.Context(), location, key)
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { _ = opened.Close() })
	return opened.AsSystem()
}

func (s *site) startChattyStream() (run harness.DAGRun, stop func()) {
	s.writeDAG("feed.py", chattyStream)
	s.scheduler()
	s.AwaitDAG("feed")
	db := s.openStore()
	made, err := ops.New(db).StartStream(s.t.Context(), "feed", "tail", flow.Trigger{By: "test"})
	if err != nil {
		s.t.Fatal(err)
	}
	run = s.Run("feed", made.Name)
	run.AwaitLog("tail", "first\n")
	return run, func() {
		dag, err := db.DAGs.Get(s.t.Context(), "feed")
		if err == nil {
			_, err = ops.New(db).StopStream(s.t.Context(), dag, "tail", "test")
		}
		if err != nil {
			s.t.Fatal(err)
		}
	}
}

func (s *site) followLog(path string) *bufio.Scanner {
	request, _ := http.NewRequestWithContext(s.t.Context(), http.MethodGet, s.URL+path+"?follow=true", nil)
	request.Header.Set("Authorization", "Bearer "+s.Token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { _ = response.Body.Close() })
	return bufio.NewScanner(response.Body)
}

func TestAStreamsLogIsBoundedAndCanBeFollowed(t *testing.T) {
	const dropped = "[medusa] " + tasklog.DroppedNote + "\n"
	s := newSite(t, servers.MySQL)
	s.processWorker()
	run, stop := s.startChattyStream()
	path := "/api/medusa/v1" + run.Path() + "/taskInstances/tail/log"
	follower := s.followLog(path)
	s.ledger.say("flood")
	harness.Eventually(t, "the end of the flood", func() bool { return strings.HasSuffix(s.Get(path+"/window").At("text").String(), "beat\n") })

	check := func(where string) {
		log := run.Log("tail")
		if !strings.HasPrefix(log, dropped+"line 0") || len(log) < tasklog.KeptBytes-100 || len(log) > tasklog.KeptBytes+logdb.ChunkBytes+len(dropped) {
			t.Errorf("%s, the log has %d bytes and begins %.120q", where, len(log), log)
		}
		oldest := s.Get(path + "/window?from=6")
		expectEqual(t, where+", the oldest window", strings.HasPrefix(log, oldest.At("text").String()) && oldest.At("dropped").String() == "true", true)
		expectEqual(t, where+", the window before it", s.Get(path+"/window?before="+oldest.At("start").String()).At("text").String(), dropped)
		next := s.Get(path + "/window?from=" + oldest.At("end").String())
		expectEqual(t, where+", the window after it", strings.HasPrefix(log, oldest.At("text").String()+next.At("text").String()) && next.At("more").String() == "true", true)
	}
	check("on the worker")

	// The follower has not been reading, so it may have fallen behind. Lines may be missing only where it is told so.
	last, told := 0, false
	for follower.Scan() && follower.Text() != "beat" {
		var number int
		if _, err := fmt.Sscanf(follower.Text(), "line %d", &number); err == nil && len(follower.Text()) == 99 {
			if number <= last || number != last+1 && !told {
				t.Fatalf("line %d follows line %d", number, last)
			}
			last = number
		}
		told = follower.Text()+"\n" == dropped
	}
	expectEqual(t, "the last line followed", last, 400_000)
	stop()
	for follower.Scan() {
		if line := follower.Text(); line != "beat" && !strings.HasPrefix(line, "[medusa] ") && line != "Terminated" {
			t.Fatalf("the follower got %q from the archive", line)
		}
	}
	expectEqual(t, "the follower's error", follower.Err(), nil)
	check("in the archive")
	expectEqual(t, "the pieces archived", s.count("SELECT count(*) FROM log_chunks"), tasklog.KeptBytes/logdb.ChunkBytes+1)
}

func TestTakingOverAStreamReadsOnlyTheEndOfItsLog(t *testing.T) {
	s, namespace := newSite(t, servers.MySQL), newNamespace(t)
	first := s.podWorker(s.queue, namespace, shellImage)
	run, stop := s.startChattyStream()
	defer stop()
	first.Kill()
	s.ledger.say("flood")
	s.podWorker(s.queue, namespace, shellImage)
	window := "/api/medusa/v1" + run.Path() + "/taskInstances/tail/log/window"
	harness.Eventually(t, "the end of the flood", func() bool { return strings.HasSuffix(s.Get(window).At("text").String(), "beat\n") })
	log := run.Log("tail")
	if len(log) > tasklog.KeptBytes+2*logdb.ChunkBytes || !strings.Contains(log, "dropped") && !strings.Contains(log, "may be missing") {
		t.Errorf("the log has %d bytes and begins %.300q", len(log), log)
	}
	expectEqual(t, "the attempts", len(run.Task("tail").At("attempts").List()), 1)
}
