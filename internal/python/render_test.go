package python_test

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/python"
)

func render(t *testing.T, h *host, context flow.TaskContext, command string) (*python.Rendered, error) {
	t.Helper()
	quoted, err := json.Marshal(command)
	must(t, err)
	root := folder(t, header+`
from airflow.models.param import Param
with DAG("d", schedule=None, params={"n": Param(1, type="integer", minimum=1)}, user_defined_macros={"region": Variable.get("region", "")}):
    BashOperator(task_id="t", bash_command=`+string(quoted)+`)
`, "script.sh", "\ufeffecho {{ ds }}\r\necho done\r\n")
	return shared.Render(t.Context(), python.TaskRequest{Folder: root, Context: context, Host: h})
}

func TestTemplatesOfAScheduledRun(t *testing.T) {
	context := taskContext("t")
	context.Conf, context.LoadVariables = []byte(`{"n": 5}`), map[string]*string{"region": new("pinned")}
	for template, want := range map[string]string{
		"{{ prev_ds }} {{ ds }} {{ next_ds }} {{ data_interval_end }}": "2024-02-29 2024-03-01 2024-03-02 2024-03-02 00:00:00+00:00",
		"{{ logical_date.add(days=1) | ts_nodash }}":                   "20240302T000000",
		"{{ dag_run.run_type }} {{ dag_run.start_date | ts }}":         "scheduled 2024-03-02T00:00:00+00:00",
		"{{ params.n }} {{ region }} {{ var.value.region }}":           "5 pinned current",
		"{{ ti.xcom_pull('other') }} {{ conn.get('absent') }}":         "[1] None",
		"script.sh": "echo 2024-03-01\necho done",
	} {
		h := &host{variables: map[string]string{"region": "current"}, xcoms: []flow.XCom{{TaskID: "other", MapIndex: -1, Key: flow.ReturnValueKey, Value: []byte("[1]")}}}
		rendered, err := render(t, h, context, template)
		must(t, err)
		equal(t, template, rendered.Command.Script, want)
		equal(t, "env", string(rendered.Fields["env"]), "null")
		equal(t, "questions about earlier runs", h.pastAsks, 0)
	}
}

func TestRenderAsksOnceForThePreviousSuccessAndGivesSecrets(t *testing.T) {
	context := taskContext("t")
	h := &host{variables: map[string]string{"api_key": "k-123"}, past: &flow.PastRun{IntervalStart: context.PreviousLogicalDate}}
	rendered, err := render(t, h, context, "{{ prev_data_interval_start_success | ds }} {{ prev_end_date_success }} {{ var.value.api_key }}")
	must(t, err)
	equal(t, "script", rendered.Command.Script, "2024-02-29 None k-123")
	equal(t, "the field", string(rendered.Fields["bash_command"]), `"2024-02-29 None k-123"`)
	equal(t, "questions", h.pastAsks, 1)
	equal(t, "secrets", rendered.Secrets, []string{"k-123"})
}

func TestFaultsOfTemplatesAreTheUsers(t *testing.T) {
	for _, c := range []struct {
		template, conf string
		version        int
		message        string
	}{
		{"{{ nothing }}", "", 2, "'nothing' is undefined (in bash_command of the task t)"},
		{"{{ execution_date }}", "", 3, "'execution_date' is undefined"},
		{"{% if %}", "", 2, "TemplateSyntaxError"},
		{"{{ var.value.absent }}", "", 2, "Variable absent does not exist"},
		{"bash missing.sh", "", 2, "add a space"},
		{"{{ ds }}", `{"n": 0}`, 2, "the param n is invalid: 0 must be at least 1"},
	} {
		context := taskContext("t")
		context.AirflowVersion, context.Conf = c.version, []byte(c.conf)
		_, err := render(t, &host{}, context, c.template)
		fault, ok := errors.AsType[*python.UserError](err)
		if !ok {
			t.Fatalf("%s: got %v", c.template, err)
		}
		contains(t, fault.Message, c.message)
		equal(t, c.template+" line", fault.Line, 4)
	}
}

func TestQuotingDoesNotUncoverASecret(t *testing.T) {
	operators := []string{
		`SparkOperator(task_id="t", image="i", sql="x", conf={"a": T})`,
		`MySqlOperator(task_id="t", image="i", conn_id="db", sql="SELECT %(p)s", parameters={"p": T})`,
		`MySqlSyncOperator(task_id="t", image="i", source_conn_id="db", source_table="s", target_conn_id="db", target_table="t",
			where="a = %(p)s", parameters={"p": T})`,
	}
	const templates = `T = "{{ P }} {{ P | tojson }} {{ P | urlencode }} {{ [P] }}".replace("P", "var.value.password")`
	inHex := hex.EncodeToString([]byte("rd9"))
	for _, operator := range operators {
		root := folder(t, header+"\nfrom medusa import *\n"+templates+"\nwith DAG('d', schedule=None):\n    "+operator)
		for _, password := range []string{"p@ss'w&rd9", `p@ss\w"é rd9`, "p@ss\nw'rd9"} {
			h := &host{variables: map[string]string{"password": password}, connections: map[string]string{"db": "mysql://me@host/shop"}}
			rendered, err := shared.Render(t.Context(), python.TaskRequest{Folder: root, Context: taskContext("t"), Host: h})
			must(t, err)
			shown := h.masker.Text(rendered.Command.Script)
			contains(t, shown, "***")
			for _, ending := range []string{"rd9", inHex, hex.EncodeToString([]byte(inHex))} {
				if strings.Contains(shown, ending) {
					t.Errorf("%q shows in:\n%s", password, shown)
				}
			}
		}
	}
}
