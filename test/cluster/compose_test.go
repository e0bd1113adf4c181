//go:build cluster

package cluster

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/test/gitserver"
	"github.com/medusa-scheduler/medusa/test/harness"
	"github.com/medusa-scheduler/medusa/test/servers"
)

func TestComposeRunsDAGCodeOnATeamsImage(t *testing.T) {
	for image, want := range map[string]string{"": "builtin", airflowImage(3): airflowImage(3)} {
		var compose struct {
			Services map[string]struct {
				Build struct{ Args map[string]string }
			}
		}
		text := output(t, "env", "AIRFLOW_IMAGE="+image, "docker-compose", "--file", "../../docker-compose.yml", "config", "--format", "json")
		sure(0, json.Unmarshal([]byte(text), &compose))(t)
		for service, base := range map[string]string{"scheduler": want, "worker": want, "web": ""} {
			expectEqual(t, "the base of "+service, compose.Services[service].Build.Args["BASE"], base)
		}
	}
}

// There is no Docker engine here. Compose validates the file, and its commands run as processes, on the tests' own servers.
func TestTheComposeFilesCommandsRunTheExamples(t *testing.T) {
	var compose struct {
		Services map[string]struct {
			Command     []string
			Environment map[string]string
			Healthcheck struct{ Test []string }
		}
	}
	sure(0, json.Unmarshal([]byte(output(t, "docker-compose", "--file", "../../docker-compose.yml", "config", "--format", "json")), &compose))(t)
	clone := gitserver.New(t)
	volume := t.TempDir()
	name := servers.Unique("/compose-")
	sure(0, os.CopyFS(filepath.Join(clone.Work, "dags"), os.DirFS("../../dags")))(t)
	clone.Commit("Add the examples", nil)
	database := servers.NewDatabase(t, servers.MySQL)

	var web *harness.Process
	var checks [][]string
	for _, service := range []string{"migrate", "watcher", "confd", "scheduler", "worker", "web"} {
		port := sure(net.Listen("tcp", "127.0.0.1:0"))(t)
		here := strings.NewReplacer(
			"mysql://medusa:medusa@mysql:3306/medusa", database, "amqp://medusa:medusa@rabbitmq:5672/", servers.Broker,
			"zookeeper:2181", servers.ZooKeeper+name, "http://etcd:2379", servers.Etcd, "change-me-please", harness.Password,
			"/repository", clone.Work, "/var/lib/medusa", volume, "0.0.0.0:8080", port.Addr().String(), "127.0.0.1:8080", port.Addr().String(),
		)
		args, wanted := []string{"MEDUSA_HOME=" + t.TempDir(), "MEDUSA_ETCD_PREFIX=" + name}, compose.Services[service]
		for setting, value := range wanted.Environment {
			args = append(args, setting+"="+here.Replace(value))
		}
		args = append(args, wanted.Command...)
		sure(0, port.Close())(t)
		if service == "migrate" {
			expectEqual(t, "the migration's status", harness.Run(t, args...).Status, 0)
			continue
		}
		web = harness.Start(t, args...)
		check := wanted.Healthcheck.Test[1:]
		check[len(check)-1] = here.Replace(check[len(check)-1])
		checks = append(checks, check)
	}
	for _, check := range checks {
		harness.Eventually(t, fmt.Sprint(check), func() bool { return exec.Command(check[0], check[1:]...).Run() == nil })
	}
	api := harness.Connect(t, web)
	for _, dagID := range []string{"hello", "orders", "regions", "in_its_own_image"} {
		api.Trigger(dagID, nil).Await("success")
	}
	clone.Commit("Add a DAG", gitserver.Files{"dags/new.py": harness.Prelude + `dag = manual("new")`})
	api.AwaitDAG("new")
}
