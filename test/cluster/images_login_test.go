//go:build cluster

package cluster

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
	"golang.org/x/crypto/bcrypt"

	"github.com/medusa-scheduler/medusa/test/gitserver"
	"github.com/medusa-scheduler/medusa/test/harness"
)

const registryPassword = `a long password, with a : and a " in it, that base64 would wrap`

// newLockedRegistry starts a real registry that admits only the user ci, and gives its address.
func newLockedRegistry(t *testing.T) string {
	home := harness.FolderAt(t, t.TempDir())
	hash, _ := bcrypt.GenerateFromPassword([]byte(registryPassword), bcrypt.MinCost) // the password is short enough
	home.Write("htpasswd", "ci:"+string(hash))
	home.Write("config.yml", `{version: 0.1, storage: {inmemory: {}}, http: {addr: "127.0.0.1:0"}, auth: {htpasswd: {realm: test, path: htpasswd}}}`)
	cmd := exec.Command("docker-registry", "serve", "config.yml")
	cmd.Dir = home.Path
	return harness.StartProgram(t, cmd).Await(`listening on ([\d.:]+)`)
}

func readExample(t *testing.T, name string) (example harness.JSON) {
	if err := yaml.Unmarshal([]byte(harness.FolderAt(t, "../../deploy/ci").Read(name)), &example.Value); err != nil {
		t.Fatal(err)
	}
	return example
}

func TestImagesArePushedWithTheUsualLogins(t *testing.T) {
	t.Parallel()
	registry := newLockedRegistry(t)
	code := gitserver.New(t)
	files := harness.FolderAt(t, t.TempDir())
	code.Commit("Start", gitserver.Files{"med.yml": fmt.Sprintf("name: %s/team/etl\nbase: %s\nfiles: [.]", registry, shellImage)})
	login := func(password string) string {
		return fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, registry, base64.StdEncoding.EncodeToString([]byte("ci:"+password)))
	}
	push := func(config string) harness.Result {
		files.Write("config.json", config)
		return harness.Run(t, "DOCKER_CONFIG="+files.Path, "PATH="+files.Path+":"+os.Getenv("PATH"), "image", "build", code.Work, "--push")
	}
	for _, config := range []string{"{}", login("hunter2")} {
		if result := push(config); result.Status != 1 || !strings.Contains(result.Stderr, "docker login "+registry) || strings.Contains(result.Stderr, "hunter2") {
			t.Errorf("with %s: %+v", config, result)
		}
	}

	self, _ := os.Executable() // the harness has just used it
	files.Write("medusa", fmt.Sprintf("#!/bin/bash\nexec -a medusa %q \"$@\"", self))
	files.Write("docker-credential-test", fmt.Sprintf("#!/bin/sh\n[ \"$(cat)\" = %s ] && printf %%s '{\"Username\": \"ci\", \"Secret\": %q}'", registry, registryPassword))
	shell(t, files.Path, "chmod +x medusa docker-credential-test; tar -czf medusa.tar.gz medusa")
	expectContains(t, push(fmt.Sprintf(`{"credHelpers": {%q: "test"}}`, registry)).Stderr, "Pushed")

	releases := httptest.NewServer(http.FileServer(http.Dir(files.Path)))
	defer releases.Close()
	archive := "MEDUSA_ARCHIVE=" + releases.URL + "/medusa.tar.gz"
	var lines []string
	for _, line := range readExample(t, "gitlab-ci.yml").At("task-image", "script").List() {
		lines = append(lines, line.String())
	}
	commit := code.Commit("Merge on GitLab", gitserver.Files{"a.py": ""})
	expectContains(t, shell(t, code.Work, strings.Join(lines, "\n"), archive, "TMPDIR="+t.TempDir(),
		"CI_REGISTRY="+registry, "CI_REGISTRY_USER=ci", "CI_REGISTRY_PASSWORD="+registryPassword), commit+" and latest")

	files.Write("config.json", login(registryPassword)) // as the step before leaves it
	step := readExample(t, "github-actions.yml").At("jobs", "publish", "steps", -1, "run").String()
	commit = code.Commit("Merge on GitHub", gitserver.Files{"b.py": ""})
	expectContains(t, shell(t, code.Work, step, archive, "DOCKER_CONFIG="+files.Path, "SETUP_KUBECONFIG="), commit+" and latest")
}
