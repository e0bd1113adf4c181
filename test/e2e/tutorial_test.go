package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/test/harness"
)

func TestTheTutorialsCommandsDoWhatItSays(t *testing.T) {
	page, err := os.ReadFile("../../docs/tutorial.md")
	if err != nil {
		t.Fatal(err)
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	programs := t.TempDir()
	if err := os.Symlink(self, filepath.Join(programs, "medusa")); err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	t.Setenv("PATH", programs+":"+os.Getenv("PATH"))
	var api *harness.API
	var said strings.Builder
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		script := strings.ReplaceAll(block[1], "choose-a-password", "'"+harness.Password+"'")
		if _, flags, serves := strings.Cut(script, "medusa standalone"); serves {
			api = harness.Connect(t, harness.Start(t, append([]string{"standalone", "--listen", "127.0.0.1:0"}, strings.Fields(flags)...)...))
			api.AwaitDAG("sales")
			t.Setenv("MEDUSA_URL", api.URL)
			t.Setenv("MEDUSA_ADMIN_PASSWORD", harness.Password)
			continue
		}
		// Where a reader waits a moment, the test waits for the new version.
		for i, part := range strings.Split(script, " && sleep 2\n") {
			if i > 0 {
				harness.Eventually(t, "the edit to be live", func() bool {
					file, _ := os.ReadFile("dags/sales.py")
					return api.Get("/api/v2/dagSources/sales").At("content").String() == string(file)
				})
			}
			output, err := exec.CommandContext(t.Context(), "bash", "-ec", part).CombinedOutput()
			said.Write(output)
			if err != nil {
				t.Fatalf("%s: %v\n%s", part, err, output)
			}
		}
	}
	expectContains(t, said.String(), "echo exporting 2026-03-01", "1200 rows on 2026-03-01", "orders.csv: No such file",
		"1200 rows on 2026-03-02", "2026-03-09")
}
