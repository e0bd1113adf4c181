package e2e

import (
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/test/harness"
	"github.com/medusa-scheduler/medusa/test/mailserver"
)

func TestARefusedRecipientKeepsTheMailFromNobodyElse(t *testing.T) {
	t.Parallel()
	server := mailserver.Start(t, 0)
	s := harness.NewStandalone(t)
	s.Env = []string{"AIRFLOW_CONN_SMTP_DEFAULT=" + server.URI, "MEDUSA_SWEEP_INTERVAL=200ms"}
	s.DAGs.WriteDAG("d.py", `
with manual("d"):
    bash("t", "false", email=["a@example.com", "nobody@example.com", "a typo", "greylisted@example.com", "a@example.com"])
`)
	s.Start().Trigger("d", nil).Await("failed")
	s.Process.Await("giving up on a mail")
	var envelopes []string
	for _, mail := range server.Received() {
		recipients, _, _ := strings.Cut(mail, "\n")
		envelopes = append(envelopes, recipients)
	}
	expectEqual(t, "the recipients of each mail", strings.Join(envelopes, " and then "), "a@example.com and then greylisted@example.com")
	expectContains(t, s.Process.Output(), "nobody@example.com>: 550", "is no address")
}
