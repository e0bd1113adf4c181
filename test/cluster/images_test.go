//go:build cluster

package cluster

import (
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/kjob"
	"github.com/medusa-scheduler/medusa/test/browser"
	"github.com/medusa-scheduler/medusa/test/gitserver"
	"github.com/medusa-scheduler/medusa/test/harness"
	"github.com/medusa-scheduler/medusa/test/servers"
)

// taskCode is a team's repository, whose image goes into the cluster's registry.
type taskCode struct {
	*gitserver.Server
	t               *testing.T
	name, namespace string
}

func newTaskCode(t *testing.T) *taskCode {
	return &taskCode{gitserver.New(t), t, path.Dir(shellImage) + "/" + servers.Unique("etl-"), newNamespace(t)}
}

func (c *taskCode) recipe(base, rest string) string {
	return fmt.Sprintf("name: %s\nbase: %s\n%s", c.name, base, rest)
}

func (c *taskCode) build(flags ...string) harness.Result {
	return harness.Run(c.t, append([]string{"MEDUSA_NAMESPACE=" + c.namespace, "image", "build", c.Work, "--push"}, flags...)...)
}

// publish gives the image's digest, and what the build said.
func (c *taskCode) publish(flags ...string) (digest, said string) {
	c.t.Helper()
	result := c.build(flags...)
	if result.Status != 0 {
		c.t.Fatal(result.Stderr)
	}
	return strings.TrimPrefix(strings.TrimSpace(result.Stdout), c.name+"@"), result.Stderr
}

// inImage gives what a script prints in the latest image.
func (c *taskCode) inImage(script string) string {
	c.t.Helper()
	client, err := kjob.Connect(kjob.Config{Namespace: c.namespace})
	if err != nil {
		c.t.Fatal(err)
	}
	var log strings.Builder
	outcome, err := client.Run(c.t.Context(), kjob.Spec{Image: c.name, Script: "exec 2>&1; " + script + "; sleep 1"}, kjob.FollowOptions{Log: &log})
	if err != nil || !outcome.Succeeded {
		c.t.Fatalf("%+v, %v\n%s", outcome, err, &log)
	}
	return log.String()
}

// kubeconfigWithTheRole logs in as an account that has the example's Role, and no other.
func (c *taskCode) kubeconfigWithTheRole() string {
	file := filepath.Join(c.t.TempDir(), "kubeconfig")
	kubectl(c.t, "-n", c.namespace, "create", "-f", "../../deploy/ci/setup-role.yml")
	kubectl(c.t, "-n", c.namespace, "create", "serviceaccount", "builder")
	kubectl(c.t, "-n", c.namespace, "create", "rolebinding", "builder", "--role=image-setup", "--serviceaccount="+c.namespace+":builder")
	harness.FolderAt(c.t, filepath.Dir(file)).Write("kubeconfig", kubectl(c.t, "config", "view", "--minify", "--flatten"))
	kubectl(c.t, "--kubeconfig", file, "config", "set-credentials", "builder", "--token", kubectl(c.t, "-n", c.namespace, "create", "token", "builder"))
	kubectl(c.t, "--kubeconfig", file, "config", "set-context", "--current", "--user", "builder")
	return file
}

func shell(t *testing.T, folder, script string, env ...string) string {
	t.Helper()
	cmd := exec.Command("bash", "-ec", script)
	cmd.Dir, cmd.Env = folder, append(os.Environ(), env...)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

func TestTheNextAttemptRunsMergedTaskCode(t *testing.T) {
	s, code := newSite(t, servers.MySQL), newTaskCode(t)
	s.writeDAG("d.py", `
with manual("d", default_args=ARGS):
    @task
    def work():
        import etl
        return etl.EDITION
    work()
`)
	s.scheduler()
	s.podWorker(s.queue, code.namespace, code.name)
	code.Commit("Start", gitserver.Files{"etl.py": "EDITION = 'one'", "med.yml": code.recipe(pythonImage, "files: [etl.py]\nenv: {PYTHONPATH: /app}\nuser: 1000")})
	first, _ := code.publish()
	run := s.Trigger("d", nil)
	run.Await("success")
	expectEqual(t, "the first result", run.XCom("work"), "one")

	harness.FolderAt(t, code.Work).Write("etl.py", "EDITION = 'two'")
	refused := code.build()
	expectEqual(t, "the status with a change that is not committed", refused.Status, 1)
	expectContains(t, refused.Stderr, `"etl.py"`, "--allow-dirty")
	expectContains(t, code.build("--allow-dirty", "-o", "json").Stdout, code.Git("rev-parse", "HEAD")+`-dirty"`+"\n  ]", `"pushed": true`)

	code.Commit("Change the code", nil)
	second, _ := code.publish()
	run.Clear("work")
	run.AwaitTask("work", "success", "attempts", 1, "state")
	expectEqual(t, "the second result", run.XCom("work"), "two")
	expectEqual(t, "the first digest", run.Task("work").At("attempts", 0, "image_digest").String(), first)
	expectEqual(t, "the second digest", run.Task("work").At("attempts", 1, "image_digest").String(), second)

	b := browser.Open(t, s.URL+"/dags/d", harness.Password)
	b.Click(`tr[data-task="work"] td[data-state="success"]`)
	b.Click("#tab-command")
	b.Sees("#task-panel", second)
}

// everyKindOfChange is a med.yml after its base. inspect shows what it must have made.
const (
	everyKindOfChange = `
files: [.]
env: {GREETING: 'say "hi" \ $$HOME', PATH: "/opt/tools:$PATH"}
user: 1000
setup_files: [requirements.txt]
setup:
  - test ! -e main.sh; mkdir -p /opt/tools /opt/empty; cp requirements.txt /opt/installed
  - |
    cd /opt
    printf '#!/bin/sh\necho "$GREETING"' >tools/greet
    chmod 4755 tools/greet
    chown 1000:2000 empty
    ln installed twin
    ln -s installed link
    echo odd >"-a\\b
    订单"
  - rm /bin/vi /app/requirements.txt; rm -r /usr/lib/python3.11/json /usr/lib/python3.11/xml; mkdir /usr/lib/python3.11/xml
  - chmod 600 /usr/lib/python3.11/this.py; echo x >/tmp/left
`
	inspect = `id -u; greet; sh main.sh; ls; cat /opt/link /opt/-a*; stat -c '%n %a %u:%g' /opt/tools/greet /opt/empty /tmp /usr/lib/python3.11/this.py
		stat -c %h /opt/twin; ls -d /bin/vi /usr/lib/python3.11/json /usr/lib/python3.11/xml/* /.medusa-setup 2>/dev/null; echo "[$TOKEN]"`
	inspected = `1000
say "hi" \ $HOME
code
main.sh
med.yml
pandas
odd
/opt/tools/greet 4755 0:0
/opt/empty 755 1000:2000
/tmp 1777 0:0
/usr/lib/python3.11/this.py 600 0:0
2
[]
`
)

func TestASetUpRunsInAJobAndIsNotRepeatedForCode(t *testing.T) {
	t.Parallel()
	code := newTaskCode(t)
	kubectl(t, "-n", code.namespace, "create", "secret", "generic", "index", "--from-literal=TOKEN=hunter2")
	recipe := code.recipe(pythonImage, everyKindOfChange+"  - test ${#TOKEN} = 7; test ! -e /var/run/secrets; if grep broken /opt/installed; then exit 3; fi")
	flags := []string{"--kubeconfig", code.kubeconfigWithTheRole(), "--setup-secret", "index"}
	code.Commit("Start", gitserver.Files{"requirements.txt": "pandas\n", "main.sh": "echo old", "med.yml": recipe})
	_, said := code.publish(flags...)
	expectContains(t, said, "+ rm /bin/vi")

	code.Commit("Change the code", gitserver.Files{"main.sh": "echo code"})
	digest, said := code.publish("--kubeconfig", os.DevNull)
	expectContains(t, said, "not run again")
	expectEqual(t, "the image", code.inImage(inspect), inspected)
	expectContains(t, code.build("--kubeconfig", os.DevNull, "--no-cache").Stderr, "no Kubernetes cluster is configured")

	code.Commit("Change the requirements", gitserver.Files{"requirements.txt": "broken\n"})
	failed := code.build(flags...)
	expectEqual(t, "the status", failed.Status, 1)
	expectContains(t, failed.Stderr, "\nbroken\n", "med.yml:21: setup[4]: the command failed with status 3")
	expectContains(t, shell(t, ".", `curl -fsSI -H 'Accept: application/vnd.oci.image.manifest.v1+json' "http://${NAME%/*}/v2/${NAME##*/}/manifests/latest"`, "NAME="+code.name), digest)
	awaitNoJobs(t, code.namespace)
}

func TestAnotherBuilderMakesTheSameImageFromAnExport(t *testing.T) {
	t.Parallel()
	code, scratch := newTaskCode(t), t.TempDir()
	commit := code.Commit("Start", gitserver.Files{"requirements.txt": "pandas\n", "main.sh": "echo code", "med.yml": code.recipe(pythonImage, everyKindOfChange)})
	result := harness.Run(t, "image", "export", code.Work, "--to", scratch+"/context")
	expectEqual(t, "the tags", result.Stdout+result.Stderr, code.name+":"+commit+"\n"+code.name+":latest\n")
	shell(t, scratch, `buildah="unshare --mount buildah --root $PWD/root --runroot $PWD/run --storage-driver vfs"
		$buildah build --isolation chroot --tls-verify=false --tag "$NAME" context
		$buildah push --tls-verify=false "$NAME"`, "NAME="+code.name)
	expectEqual(t, "the image", code.inImage(inspect), inspected)
}

// Its base has GNU's tools, as Debian's images do, and its names fill several command lines.
func TestASetUpAtSize(t *testing.T) {
	t.Parallel()
	code := newTaskCode(t)
	size, files := atSize(20_000_000, 400_000_000), atSize(2000, 30_000)
	shell(t, code.Work, `for program in dash find stat tail tar xargs sha256sum; do
			cp --parents -L /usr/bin/$program $(ldd /usr/bin/$program | grep -o '/lib[^ ]*' | sed 's,^,/usr,') .
		done`)
	code.Commit("Make the base", gitserver.Files{"med.yml": code.recipe(pythonImage, "files: [{from: usr, to: /usr}]\nsetup: ln -sf /usr/bin/dash /bin/sh")})
	base, _ := code.publish()
	code.Commit("Use it", gitserver.Files{"med.yml": code.recipe(code.name+"@"+base, fmt.Sprintf(`
setup:
  - tar --version | grep GNU
  - head -c %d /dev/urandom >big; sha256sum big >sum; echo odd >'a\nb'
  - mkdir many; cd many; seq %d | sed "s/^/$(printf %%0150d 0)/" | xargs touch
`, size, files))})
	build := harness.Start(t, "image", "build", code.Work, "--push", "--namespace", code.namespace)
	build.Await("Fetching")
	build.Await("Pushed")
	expectEqual(t, "the image", code.inImage(`sha256sum -c sum; cat 'a\nb'; ls many | wc -l`), fmt.Sprintf("big: OK\nodd\n%d\n", files))
}

func TestASetUpsSecretsAreHiddenInItsOutput(t *testing.T) {
	t.Parallel()
	code := newTaskCode(t)
	kubectl(t, "-n", code.namespace, "create", "secret", "generic", "index",
		"--from-literal=PLAIN=hunter2", "--from-literal=INDEX=https://ci:swordfish@index.example/simple")
	code.Commit("Start", gitserver.Files{"med.yml": code.recipe(pythonImage, `
setup:
  - echo "plain $PLAIN, index $INDEX, path $PATH"
  - login=${INDEX%@*}; echo "password ${login##*:}"
  - printf 'last %s' "$PLAIN"; exit 3
`)})
	said := code.build("--kubeconfig", code.kubeconfigWithTheRole(), "--setup-secret", "index").Stderr
	expectContains(t, said, "plain ***, index ***, path /", "password ***", "last ***", "the command failed with status 3")
	expectEqual(t, "a secret shows", strings.Contains(said, "hunter2") || strings.Contains(said, "swordfish"), false)
}
