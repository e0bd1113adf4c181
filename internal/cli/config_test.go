package cli

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/console"
)

// parseLine gives the command that a line names, with its flags as it would run with them.
func parseLine(t *testing.T, config, line string) (*cobra.Command, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := os.WriteFile("medusa.yml", []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	root := rootCommand(console.New(io.Discard, io.Discard))
	cmd, rest, err := root.Find(strings.Fields(line))
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.ParseFlags(rest); err != nil {
		t.Fatal(err)
	}
	return cmd, root.PersistentPreRunE(cmd, cmd.Flags().Args())
}

func TestOneFileServesEveryCommand(t *testing.T) {
	const config = `database: mysql://top
listen: ":1"
slots: 3
username: mei
log-level: WARN
paused_at_creation: no
import-path: [../a, ../b]
task-env: ["A=1,2", B=3]
queue: x,y
tasks: [extract]
web:
  listen: ":2"
scheduler:
worker:
  listen: ""
db:
  database: mysql://db
  backup: {database: "mysql://backup"}
`
	for _, c := range []struct{ variable, line, flag, want string }{
		{"", "web", "database", "mysql://top"},
		{"", "web", "listen", ":2"},
		{"", "web", "log-level", "warn"},
		{"", "scheduler", "listen", ":1"},
		{"", "scheduler", "paused-at-creation", "false"},
		{"", "scheduler", "import-path", "../a:../b"},
		{"", "worker", "listen", ""},
		{"", "worker", "task-env", `["A=1,2",B=3]`},
		{"", "worker", "queue", "[x,y]"},
		{"", "db migrate", "database", "mysql://db"},
		{"", "db backup", "database", "mysql://backup"},
		{"", "backfill create", "tasks", "[extract]"},
		{"", "users create", "username", ""},
		{"", "users create", "login-as", "mei"},
		{"MEDUSA_USERNAME=li", "users create", "login-as", "li"},
		{"MEDUSA_LISTEN=:3", "web", "listen", ":3"},
		{"MEDUSA_LISTEN=:3", "web --listen :4", "listen", ":4"},
		{"MEDUSA_QUEUE=z", "worker", "queue", "[z]"},
		{"MEDUSA_CONFIG=missing.yml", "worker --config medusa.yml", "slots", "3"},
	} {
		t.Run(c.line+" "+c.flag, func(t *testing.T) {
			t.Setenv("MEDUSA_CONFIG", "medusa.yml")
			if name, value, ok := strings.Cut(c.variable, "="); ok {
				t.Setenv(name, value)
			}
			for _, saved := range []string{config, "\ufeff" + strings.ReplaceAll(config, "\n", "\r\n")} {
				cmd, err := parseLine(t, saved, c.line)
				if err != nil || cmd.Flag(c.flag).Value.String() != c.want {
					t.Errorf("got %q and %v, want %q", cmd.Flag(c.flag).Value, err, c.want)
				}
			}
		})
	}
}

func TestABadSettingIsNamedAndNotEchoed(t *testing.T) {
	for config, want := range map[string]string{
		"slots: 2\ndatabse: hunter2":         "medusa.yml:2: databse: unknown key; did you mean database?",
		"web:\n  lisen: hunter2":             "medusa.yml:2: web.lisen: unknown key; did you mean listen?",
		"wrker:\n  slots: 2":                 "wrker: unknown key; did you mean worker?",
		"web:\n  slots: 2":                   "web.slots: `medusa web` has no such flag",
		"web: hunter2":                       "web: it must be keys with values",
		"slots: hunter2":                     "medusa.yml:1: slots: it must be a whole number",
		"secret-key: [hunter2]":              "secret-key: it must be a single value",
		"ignore-images: hunter2":             "ignore-images: it must be true or false",
		"secret_key: a\nsecret-key: hunter2": "medusa.yml:2: secret-key: it is already set on line 1",
		"admin-password: hunter2":            "read only from the environment, as MEDUSA_ADMIN_PASSWORD",
		"config: other.yml":                  "config: unknown key",
	} {
		_, err := parseLine(t, config, "worker --config medusa.yml")
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gave %v, want %s", config, err, want)
		}
	}
	_, err := parseLine(t, "", "worker --config "+filepath.Join("no", "such.yml"))
	if err == nil || !strings.Contains(err.Error(), "--config: open no/such.yml") {
		t.Errorf("a missing file gave %v", err)
	}
	for variable, line := range map[string]string{
		"MEDUSA_SLOTS": "worker", "MEDUSA_IGNORE_IMAGES": "worker", "MEDUSA_QUEUE": "worker", "MEDUSA_AFTER": "dags next-execution",
		"MEDUSA_MAP_INDEX": "tasks render",
	} {
		t.Run(variable, func(t *testing.T) {
			t.Setenv(variable, `x"hunter2`)
			_, err := parseLine(t, "", line)
			if err == nil || !strings.HasPrefix(err.Error(), variable+": ") || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("got %v", err)
			}
		})
	}
}
