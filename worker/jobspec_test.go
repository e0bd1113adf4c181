package worker

import (
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/i18n"
	"github.com/medusa-scheduler/medusa/internal/mask"
	"github.com/medusa-scheduler/medusa/internal/tasklog"
	"github.com/medusa-scheduler/medusa/kjob"
)

func shellAttempt(t *testing.T, script string, secrets ...string) *Attempt {
	log, err := tasklog.Create(filepath.Join(t.TempDir(), "log"), mask.New(), nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = log.Close() })
	return &Attempt{Attempt: &flow.Attempt{ID: 7, Queue: "prod"}, log: log, spec: &flow.Spec{
		Kind: flow.KindShell, Context: flow.TaskContext{DAGID: "sales", TaskID: "load"}, Secrets: secrets,
		Command: &flow.Command{Script: script, Env: map[string]string{"DAY": "a monday"}},
	}}
}

func TestWhichScriptsAreOneCallOfKJob(t *testing.T) {
	for script, want := range map[string][]string{
		`kjob --script 'echo $$ $(date) *'`:          {"--script", "echo $$ $(date) *"},
		"\n  /usr/bin/kjob \\\n --image i # note \n": {"--image", "i"},
		"kjob \\\r\n --image i\r\n":                  {"--image", "i"},
		`kjob "$DAY" $DAY ${NONE:-x} * ~root`:        {"a monday", "a", "monday", "x", "*", "~root"},
		`kjob a && kjob b`:                           nil,
		`kjob a | tee log`:                           nil,
		`kjob a > log`:                               nil,
		"kjob a\nkjob b":                             nil,
		`kjob --script "$(cat /etc/passwd)"`:         nil,
		`echo kjob`:                                  nil,
		`kjob 'unclosed`:                             nil,
	} {
		line, err := parseKJobLine(script, map[string]string{"DAY": "a monday"})
		var got []string
		if line != nil {
			got = line.args
		}
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %q, %v; want %q", script, got, err, want)
		}
	}
}

func TestAnEnvironmentFillsInAndBoundsAJob(t *testing.T) {
	environment := Environment{Namespace: "etl", DefaultImage: "base", ServiceAccount: "tasks", Memory: "1Gi", OtherNamespaces: []string{"spare"}}
	attempt := shellAttempt(t, "kjob --image spark -n spare --cpu 2 --timeout 1h --env DAY --script run")
	attempt.spec.Timeout = new(flow.Seconds(60))
	spec, err := environment.jobSpec(attempt, "site", podAccess{})
	got := []any{spec.Image, spec.Script, spec.Namespace, spec.ServiceAccount, spec.CPU, spec.Memory, spec.Timeout, spec.Env["DAY"], spec.Env["AIRFLOW_CTX_TASK_ID"]}
	if want := []any{"spark", "run", "spare", "tasks", "2", "1Gi", time.Minute, "a monday", "load"}; err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
	spec, err = environment.jobSpec(shellAttempt(t, "echo hi"), "site", podAccess{})
	if err != nil || spec.Image != "base" || spec.Shell != kjob.BashOrSh {
		t.Errorf("a plain command gave %+v, %v", spec, err)
	}
	for flags, mentions := range map[string]string{
		"-n kube-system": "--allow-namespace", "--service-account admin": "--allow-service-account",
		"--kubeconfig /etc/worker.conf": "kubeconfig", "--imgae x": "imgae",
	} {
		_, err := environment.jobSpec(shellAttempt(t, "kjob --image i --script s "+flags), "site", podAccess{})
		if err == nil || !strings.Contains(err.Error(), mentions) {
			t.Errorf("%s: got %v", flags, err)
		}
	}
}

func TestAJobsDefinitionHoldsNoSecret(t *testing.T) {
	environment := Environment{DefaultImage: "base", TaskAPI: "http://web"}
	shell, python := shellAttempt(t, "mysql -phunter2", "hunter2"), shellAttempt(t, "")
	shell.spec.Command.Env["URL"] = "mysql://me:hunter2@db"
	python.spec.Kind, python.spec.Command = flow.KindPython, nil
	for _, attempt := range []*Attempt{shell, python, shellAttempt(t, "kjob --image i -- mysql -phunter2", "hunter2")} {
		spec, err := environment.jobSpec(attempt, "site", podAccess{token: "hunter2"})
		if err != nil {
			t.Fatal(err)
		}
		job, secret, err := kjob.Render(spec)
		if err != nil || secret == nil || strings.Contains(job.String(), "hunter2") {
			t.Errorf("got %v, %v", job, err)
		}
	}
}

func TestAPythonTaskNeedsBothItsReportAndStatusZero(t *testing.T) {
	exited := func(code int) flow.Result {
		if code == 0 {
			return flow.Result{Outcome: flow.Success}
		}
		return flow.Failure(flow.CauseExitCode, flow.BlameTask, i18n.Verbatim("exit code"))
	}
	evicted := flow.Failure(flow.CauseEvicted, flow.BlameInterrupted, i18n.Text{})
	for name, c := range map[string]struct {
		process flow.Result
		report  *flow.Report
		want    string
	}{
		"both":           {exited(0), &flow.Report{State: flow.Success}, "success//"},
		"skipped":        {exited(0), &flow.Report{State: flow.Skipped}, "skipped//"},
		"no report":      {exited(0), nil, "failed/exit_code/"},
		"crash after it": {exited(139), &flow.Report{State: flow.Success}, "failed/exit_code/"},
		"exception":      {exited(1), &flow.Report{State: flow.Failed, NoRetry: true}, "failed/exception/final"},
		"evicted":        {evicted, &flow.Report{State: flow.Failed, NoRetry: true}, "failed/evicted/interrupted"},
	} {
		result := judgePython(c.process, c.report)
		if got := string(result.Outcome) + "/" + string(result.Cause) + "/" + string(result.Blame); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
