package confd

import (
	"fmt"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/medusa-scheduler/medusa/test/gitserver"
	"github.com/medusa-scheduler/medusa/test/testlog"
	"github.com/medusa-scheduler/medusa/watcher"
)

// BenchmarkWebhookToFolder changes one file among 1,000, over HTTP.
func BenchmarkWebhookToFolder(b *testing.B) {
	s, files := newSite(b).start(), gitserver.Files{}
	for i := range 1000 {
		files[fmt.Sprintf("dag_%d.py", i)] = fmt.Sprintf("from airflow import DAG\n\ndag = DAG('dag_%d')\n", i)
	}
	hash := s.git.Commit("First", files)
	w := watcher.New(watcher.Config{Remote: s.Remote, Key: s.Key, Secret: "secret", PollInterval: time.Hour, Logger: s.Logger})
	hook := httptest.NewServer(w.Webhook())
	defer hook.Close()
	testlog.Run(b, w.Run)
	s.await(hash, 0)
	for b.Loop() {
		b.StopTimer()
		hash = s.git.Commit("Change", gitserver.Files{"dag_0.py": hash})
		b.StartTimer()
		s.git.Webhook(hook.URL, "secret")
		s.await(hash, 0)
	}
}
