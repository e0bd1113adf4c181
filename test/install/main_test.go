//go:build long

// Package install runs Medusa as each way of installing it leaves it, outside any checkout. Run prepare.sh first.
package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/test/harness"
)

const (
	checkout = "../.."
	platform = runtime.GOOS + "_" + runtime.GOARCH
)

// offline keeps installers to what prepare.sh has fetched.
var offline = []string{"GOPROXY=off", "PIP_NO_INDEX=1", "MAMBA_OFFLINE=true"}

// dag needs each of the Python libraries: Jinja2, pendulum with its time zones, and dateutil.
const dag = harness.Prelude + `
import pendulum
with manual("installed"):
    @task
    def evening():
        return pendulum.datetime(2024, 3, 1, 12).in_timezone("Asia/Shanghai").hour
    evening() >> bash("say", "echo {{ ti.xcom_pull('evening') }} {{ macros.dateutil.parser.parse('1 May 2024').month }} $(id -un)")
`

func expectToRunTheDAG(t *testing.T, standalone *exec.Cmd, user string) {
	t.Helper()
	medusa := harness.StartProgram(t, standalone)
	run := harness.Connect(t, medusa).Trigger("installed", nil)
	run.Await("success")
	if got := run.XCom("say"); got != "20 5 "+user {
		t.Errorf("the DAG gave %q", got)
	}
	if status := medusa.Stop(); status != 0 || strings.Contains(medusa.Output(), "WARN") {
		t.Errorf("medusa ended with status %d, or warned", status)
	}
}

// expectToRunFrom starts a medusa in a prefix, with none of this process's environment.
func expectToRunFrom(t *testing.T, prefix string) {
	t.Helper()
	home := harness.NewFolder(t)
	home.Write("dags/installed.py", dag)
	cmd := exec.Command(filepath.Join(prefix, "bin/medusa"), "standalone", "--dags-folder", "dags", "--listen", "127.0.0.1:0")
	cmd.Dir, cmd.Env = home.Path, []string{"PATH=/usr/bin:/bin", "HOME=" + home.Path, "MEDUSA_ADMIN_PASSWORD=" + harness.Password}
	expectToRunTheDAG(t, cmd, run(t, ".", "id", "-un"))
}

func run(t *testing.T, folder string, command ...string) string {
	t.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Env = folder, slices.Concat(os.Environ(), offline)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", command, err, output)
	}
	return strings.TrimSpace(string(output))
}

// makeDist gives the path of this platform's files, without their ending.
func makeDist(t *testing.T, version string) string {
	t.Helper()
	folder := t.TempDir()
	run(t, checkout, "make", "dist", "PLATFORMS="+platform, "DIST="+folder, "VERSION="+version)
	name := "medusa_" + version + "_" + platform
	expectContains(t, run(t, folder, "sha256sum", "--check", "checksums.txt"), name+".tar.gz: OK", name+".deb: OK", name+".rpm: OK", "-py3-none-any.whl: OK")
	return filepath.Join(folder, name)
}

func expectContains(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from:\n%s", want, text)
		}
	}
}
