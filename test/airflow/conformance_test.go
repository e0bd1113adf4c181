//go:build cluster

package airflow_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

func TestEveryConformanceCasePassesOnTheAirflowThatRecordedIt(t *testing.T) {
	onRealAirflow(t, func(t *testing.T, p python) {
		// The test binary is medusa when it is started under that name.
		self, err := os.Executable()
		if err != nil {
			t.Fatal(err)
		}
		medusa := filepath.Join(t.TempDir(), "medusa")
		if err := os.WriteFile(medusa, []byte("#!/bin/bash\nexec -a medusa '"+self+"' \"$@\"\n"), 0o755); err != nil {
			t.Fatal(err)
		}
		checker := exec.Command(builtin.path(t), "../conformance/conform.py", "../conformance/cases", "--medusa", medusa, "--airflow", p.major)
		// The checker drops Airflow's variables, so Airflow's home is in HOME.
		checker.Env = slices.Concat(os.Environ(), p.env(t, "MEDUSA_RUNTIME=airflow", "HOME="+t.TempDir()))
		output, err := checker.CombinedOutput()
		if err != nil {
			t.Errorf("%v:\n%s", err, output)
		}
		t.Logf("%s", output[max(len(output)-40, 0):])
	})
}

// Each file of testdata/faults uses something that an imitation of Airflow easily gets wrong.
func TestTasksGiveAirflowsAnswers(t *testing.T) {
	onRealAirflow(t, func(t *testing.T, p python) {
		wanted := map[string]map[string]string{
			"env_set_at_load":            {"t": "region=eu-1"},
			"stale_command":              {"load": "b17"},
			"self_params":                {"t": "append"},
			"callback_before_downstream": {"b": "rows=12"},
			"sensor_start_date":          {},
			"nested_template_hook":       {"t": "out/2024-03-05"},
			"callable_template_field":    {"t": "day 2024-03-05"},
			"file_path":                  {"t": "s3://lake/file_path"},
			"factory":                    {"t": "made"},
		}
		if p == airflow2 {
			wanted["missing_members"] = map[string]string{"tries": "1 tries missing_members", "no_context": "inner", "twice": "2024-03-05"}
		} else {
			wanted["repository_script"] = map[string]string{"beside": "4", "usual_path": "4"}
		}
		s := p.standalone(t, "faults")
		s.Env = append(s.Env, "TMPDIR="+t.TempDir())
		s.Home = t.TempDir() // The usual one has a space in its name, and these files do not quote their own path.
		s.Start("--runtime", "airflow")
		for dagID, results := range wanted {
			s.AwaitDAG(dagID)
			s.Call("PATCH", "/api/v2/dags/"+dagID, map[string]any{"is_paused": false})
			body := map[string]any{"dag_run_id": "trial", "logical_date": "2024-03-05T06:00:00Z", "conf": map[string]any{"mode": "append"}}
			s.Call("POST", "/api/v2/dags/"+dagID+"/dagRuns", body)
			run := s.Run(dagID, "trial")
			run.Await("success")
			expectResults(t, run, results)
		}
	})
}
