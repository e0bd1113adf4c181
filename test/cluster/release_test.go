//go:build cluster

package cluster

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/medusa-scheduler/medusa/test/gitserver"
	"github.com/medusa-scheduler/medusa/test/harness"
	"github.com/medusa-scheduler/medusa/test/servers"
)

const chart = "../../deploy/helm/medusa"

// registry is where the tests' images are.
var registry, _, _ = strings.Cut(shellImage, "/")

// airflowImage is laid out as Airflow's own image is. scripts/test-images makes it.
func airflowImage(major int) string { return fmt.Sprint(registry, "/airflow:", major) }

type values = map[string]any

// release is the chart, installed in a namespace of its own.
type release struct {
	*harness.API
	t *testing.T
	// namespace is Medusa's, and jobs is the tasks'.
	namespace, jobs string
	git             *gitserver.Server
	ledger          *ledger
	secrets         map[string]string
	values          values
}

// pushImage commits files beside a med.yml, and publishes the image as a team's pipeline would.
func pushImage(t *testing.T, repository *gitserver.Server, files gitserver.Files) (commit, digest string) {
	t.Helper()
	commit = repository.Commit("Change the image", files)
	built := harness.Run(t, "image", "build", repository.Work, "--push")
	_, digest, pushed := strings.Cut(strings.TrimSpace(built.Stdout), "@")
	if built.Status != 0 || !pushed {
		t.Fatal(built.Stderr)
	}
	return commit, digest
}

var medusaImage struct {
	sync.Once
	tags [2]string
}

// medusaTags gives two versions of an image that is laid out as deploy/Dockerfile's is, on the Python that this registry has.
func medusaTags(t *testing.T) [2]string {
	medusaImage.Do(func() {
		repository := gitserver.New(t)
		output(t, "env", "CGO_ENABLED=0", "go", "build", "-trimpath", "-ldflags", "-s -w", "-o", filepath.Join(repository.Work, "medusa"), "../../cmd/medusa")
		output(t, os.Getenv("MEDUSA_PYTHON"), "-c", `
import importlib, shutil, sys
for name in "jinja2 markupsafe pendulum dateutil tzdata".split():
    shutil.copytree(importlib.import_module(name).__path__[0], f"{sys.argv[1]}/{name}", ignore=shutil.ignore_patterns("__pycache__", "*.so"))
shutil.copy(importlib.import_module("six").__file__, sys.argv[1])`, filepath.Join(repository.Work, "libraries"))
		repository.Git("config", "core.compression", "0")
		for i := range medusaImage.tags {
			medusaImage.tags[i], _ = pushImage(t, repository, gitserver.Files{"med.yml": fmt.Sprintf(`
name: %s/medusa
base: %s
user: "10001"
env: {PATH: "/usr/local/bin:/usr/bin:/bin", EDITION: "%d"}
files:
  - {from: medusa, to: /usr/local/bin/}
  - {from: libraries, to: /usr/lib/python3/dist-packages}
`, registry, pythonImage, i)})
		}
	})
	if medusaImage.tags[1] == "" {
		t.Fatal("the image could not be built")
	}
	return medusaImage.tags
}

func newRelease(t *testing.T) *release {
	r := &release{t: t, namespace: newNamespace(t), jobs: servers.Unique("medusa-jobs-"), git: gitserver.New(t), ledger: newLedger(t)}
	kubectl(t, "label", "namespace", r.namespace, "pod-security.kubernetes.io/enforce=restricted")
	r.secrets = map[string]string{"admin-password": harness.Password, "git-token": r.git.Token, "webhook-secret": webhookSecret}
	r.values = values{
		"image": values{"repository": registry + "/medusa", "tag": medusaTags(t)[0]},
		"git":   values{"url": r.forPods(r.git.URL), "subfolder": "dags"},
		// This cluster has neither DNS nor a proxy for Services.
		"taskURL":  r.service("web"),
		"env":      []values{{"name": "KUBERNETES_SERVICE_HOST", "value": hostIP}, {"name": "KUBERNETES_SERVICE_PORT", "value": "6443"}},
		"settings": values{"poll-interval": "1h", "paused-at-creation": false, "etcd-prefix": "/" + r.namespace},
		"environments": values{"default": values{
			"queue": r.namespace, "namespace": r.jobs, "taskRequests": values{"cpu": "10m"}, "settings": values{"task-env": []string{"LEDGER=" + r.ledger.URL}},
		}},
		"interpreter": values{"env": []values{{"name": "LEDGER", "value": r.ledger.URL}, {"name": "QUEUE", "value": r.namespace}}},
	}
	t.Cleanup(func() {
		if t.Failed() {
			for _, words := range []string{"get pods,events -o wide", "logs --all-containers --prefix --tail=40 --ignore-errors -l app.kubernetes.io/name=medusa"} {
				said, _ := exec.Command("kubectl", append(strings.Fields(words), "-n", r.namespace)...).CombinedOutput()
				t.Logf("%s", said)
			}
		}
		kubectl(t, "delete", "deployments", "--all", "-n", r.namespace, "--wait=false")
		kubectl(t, "delete", "namespace", r.jobs, "--wait=false", "--ignore-not-found")
	})
	return r
}

// useServers gives the release the site's servers.
func (r *release) useServers() {
	maps.Copy(r.secrets, map[string]string{
		"database": r.forPods(servers.NewDatabase(r.t, servers.MySQL)), "broker": r.forPods(servers.Broker), "secret-key": servers.Unique("the key of the release "),
	})
	r.values["etcd"], r.values["zookeeper"] = r.forPods(servers.Etcd), strings.TrimPrefix(r.forPods("//"+servers.ZooKeeper), "//")+"/"+r.namespace
}

// forPods gives a URL at which pods reach a server that listens on loopback.
func (r *release) forPods(address string) string {
	parsed := sure(url.Parse(address))(r.t)
	server := parsed.Host
	parsed.Host = servers.NewProxyAt(r.t, hostIP, func() string { return server }).Address
	return parsed.String()
}

// service gives a URL that leads, as a cluster's own proxy would, to a ready endpoint of one of the chart's Services.
func (r *release) service(name string) string {
	return "http://" + servers.NewProxyAt(r.t, hostIP, func() string {
		const ready = `{{range .items}}{{$ports := .ports}}{{range .endpoints}}{{if .conditions.ready}}` +
			`{{index .addresses 0}}:{{(index $ports 0).port}} {{end}}{{end}}{{end}}`
		found, _ := exec.Command("kubectl", "get", "endpointslices", "-n", r.namespace, "-l", "kubernetes.io/service-name=medusa-"+name, "-o", "go-template="+ready).Output()
		address, _, _ := strings.Cut(string(found), " ")
		return address
	}).Address
}

func (r *release) install() {
	args := []string{"create", "secret", "generic", "medusa"}
	for key, value := range r.secrets {
		args = append(args, "--from-literal", key+"="+value)
	}
	r.kubectl(args...)
	r.helm("install")
	kubectl(r.t, "label", "namespace", r.jobs, "pod-security.kubernetes.io/enforce=restricted")
	r.API = harness.LogIn(r.t, r.values["taskURL"].(string))
}

// helm waits until the release is ready, and its old pods are gone.
func (r *release) helm(verb string, flags ...string) {
	r.t.Helper()
	output(r.t, "helm", slices.Concat([]string{verb, "medusa", chart, "-n", r.namespace, "--wait", "--timeout", "4m", "-f", valuesFile(r.t, r.values)}, flags)...)
	harness.Eventually(r.t, "the old pods to end", func() bool { return r.kubectl("get", "pods", "-o", "jsonpath={..deletionTimestamp}") == "" })
}

func valuesFile(t *testing.T, v values) string {
	path := filepath.Join(t.TempDir(), "values.json")
	sure(0, os.WriteFile(path, sure(json.Marshal(v))(t), 0o600))(t)
	return path
}

func (r *release) kubectl(args ...string) string {
	r.t.Helper()
	return kubectl(r.t, append([]string{"-n", r.namespace}, args...)...)
}

// merge commits a DAG file, and sends the webhook to the component that answers it.
func (r *release) merge(component, name, content string) {
	r.git.Commit("Change "+name, gitserver.Files{"dags/" + name: harness.Prelude + prelude + content})
	if r.API != nil {
		expectEqual(r.t, "the webhook's answer", r.git.Webhook(r.service(component)+"/webhook", webhookSecret)/100, 2)
	}
}
