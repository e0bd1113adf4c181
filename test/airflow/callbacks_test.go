//go:build cluster

package airflow_test

import (
	"testing"

	"github.com/medusa-scheduler/medusa/test/harness"
)

func TestASuccessStandsIfItsCallbackIsCutShort(t *testing.T) {
	for _, p := range []python{builtin, airflow2, airflow3} {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			s := p.standalone(t, "", "MEDUSA_AIRFLOW_VERSION="+p.major)
			s.DAGs.Write("d.py", `
import os, time
from datetime import datetime
from airflow import DAG
from airflow.decorators import task
def note(word):
    with open(os.environ["SCRATCH"] + "/notes", "a") as notes:
        print(word, end=";", file=notes)
def callback(context):
    note("callback")
    while not os.path.exists(os.environ["SCRATCH"] + "/go"):
        time.sleep(0.01)
with DAG("d", schedule=None, start_date=datetime(2024, 1, 1)):
    @task(on_success_callback=callback, on_failure_callback=lambda context: note("failure"))
    def work():
        note("work")
        return 12
    @task
    def after(rows):
        note(rows)
    after(work())
`)
			run := s.Start().Trigger("d", nil)
			harness.Eventually(t, "the callback", func() bool { return s.Scratch.Read("notes") == "work;callback;" })
			s.Process.Kill()
			s.Start()
			harness.Eventually(t, "the callback's repeat", func() bool { return s.Scratch.Read("notes") == "work;callback;callback;" })
			s.Scratch.Write("go", "")
			run.Await("success")
			if notes := s.Scratch.Read("notes"); notes != "work;callback;callback;12;" {
				t.Errorf("the notes are %q", notes)
			}
		})
	}
}
