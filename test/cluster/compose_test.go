//go:build cluster

package cluster

import (
	"cmp"
	"os"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/medusa-scheduler/medusa/test/harness"
	"github.com/medusa-scheduler/medusa/test/servers"
)

// There is no Docker engine here, so the file's commands run as processes, on the tests' own servers.
func TestTheComposeFilesCommandsRunTheExamples(t *testing.T) {
	var compose struct {
		Services map[string]struct {
			Command     []string
			Environment map[string]string
		}
	}
	text, err := os.ReadFile("../../docker-compose.yml")
	if err == nil {
		err = yaml.Unmarshal(text, &compose)
	}
	if err != nil {
		t.Fatal(err)
	}
	database := servers.NewDatabase(t, servers.MySQL)
	here := map[string]string{
		"MEDUSA_DATABASE": database, "MEDUSA_BROKER": servers.Broker, "MEDUSA_ZOOKEEPER": servers.ZooKeeper + servers.Unique("/compose-"),
		"MEDUSA_ADMIN_PASSWORD": harness.Password, "/dags": "../../dags", "0.0.0.0:8080": "127.0.0.1:0",
	}
	processes := map[string]*harness.Process{}
	for _, name := range []string{"migrate", "scheduler", "worker", "web"} {
		args := []string{"MEDUSA_HOME=" + t.TempDir()}
		for setting, value := range compose.Services[name].Environment {
			args = append(args, setting+"="+cmp.Or(here[setting], value))
		}
		for _, word := range compose.Services[name].Command {
			args = append(args, cmp.Or(here[word], word))
		}
		processes[name] = harness.Start(t, args...)
	}
	api := harness.Connect(t, processes["web"])
	for _, dagID := range []string{"hello", "orders", "regions", "in_its_own_image"} {
		api.Trigger(dagID, nil).Await("success")
	}
}
