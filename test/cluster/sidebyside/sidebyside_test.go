//go:build long

// Package sidebyside tests that the test clusters of two checkouts leave each other alone.
package sidebyside

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// jobTest is a short test of kjob that runs a Job.
const jobTest = "TestExistingSecrets"

// checkout is a copy of the scripts in a folder of its own, which is all that gives a checkout its own cluster.
type checkout struct {
	t   *testing.T
	dir string
}

func newCheckout(t *testing.T) checkout {
	c := checkout{t: t, dir: t.TempDir()}
	for _, name := range []string{"cluster.sh", "services.sh"} {
		script, err := os.ReadFile(filepath.Join("..", name))
		if err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(c.dir, name), script, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	t.Cleanup(func() { c.cluster("down") })
	return c
}

func (c checkout) command(args ...string) *exec.Cmd {
	cmd := exec.Command("./cluster.sh", args...)
	cmd.Dir = c.dir
	cmd.Env = append(os.Environ(), "MEDUSA_TEST_CLUSTER=", "MEDUSA_TEST_CLUSTER_NAME=")
	return cmd
}

// cluster runs cluster.sh, and gives its output.
func (c checkout) cluster(args ...string) string {
	c.t.Helper()
	output, err := c.command(args...).CombinedOutput()
	if err != nil {
		c.t.Fatalf("cluster.sh %v: %v\n%s", args, err, output)
	}
	return strings.TrimSpace(string(output))
}

func (c checkout) runJob(kjobTests string) {
	c.t.Helper()
	output := c.cluster("exec", kjobTests, "-test.v", "-test.run", "^"+jobTest+"$")
	if !strings.Contains(output, "--- PASS: "+jobTest) {
		c.t.Fatalf("no Job ran:\n%s", output)
	}
}

// s3 sends a request to the cluster's SeaweedFS, and gives the answer's body.
func (c checkout) s3(method, path, body string) string {
	c.t.Helper()
	return c.cluster("exec", "curl", "-fsS", "-X", method, "--data-binary", body, "-H", "Content-Type: text/plain",
		"--aws-sigv4", "aws:amz:us-east-1:s3", "-u", "test:test-secret", "-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD",
		"http://127.0.0.1:28333/"+path)
}

// footprint is what a running cluster has on the machine.
type footprint struct {
	// paths are its folder, its network namespace and its cgroups.
	paths           []string
	initPID, server int
}

func (c checkout) footprint() footprint {
	c.t.Helper()
	folder := c.cluster("folder")
	var namespace string
	for line := range strings.Lines(c.cluster("list")) {
		fields := strings.Fields(line)
		if fields[0] == filepath.Base(folder) {
			namespace = fields[2]
		}
	}
	cgroupsV1, _ := filepath.Glob("/sys/fs/cgroup/*/" + namespace) // The pattern is well formed.
	cgroupsV2, _ := filepath.Glob("/sys/fs/cgroup/" + namespace)
	cgroups := slices.Concat(cgroupsV1, cgroupsV2)
	if namespace == "" || len(cgroups) == 0 {
		c.t.Fatalf("the cluster in %s has the namespace %q and the cgroups %v", folder, namespace, cgroups)
	}
	return footprint{
		paths:   append(cgroups, folder, "/run/netns/"+namespace),
		initPID: c.readPID(filepath.Join(folder, "init.pid")),
		server:  c.readPID(filepath.Join(folder, "services/seaweedfs/seaweedfs.pid")),
	}
}

func (c checkout) readPID(path string) int {
	c.t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		c.t.Fatal(err)
	}
	pid, err := strconv.Atoi(strings.Fields(string(text))[0])
	if err != nil {
		c.t.Fatal(err)
	}
	return pid
}

// running counts a zombie as ended, since the machine's init may be slow to reap it.
func running(pid int) bool {
	status, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/status")
	return err == nil && !strings.Contains(string(status), "(zombie)")
}

// expect checks that all of a footprint is present, or that none of it is.
func (f footprint) expect(t *testing.T, present bool) {
	t.Helper()
	for _, path := range f.paths {
		_, err := os.Stat(path)
		if exists := err == nil; exists != present {
			t.Errorf("%s exists: %t, want %t", path, exists, present)
		}
	}
	for _, pid := range []int{f.initPID, f.server} {
		if running(pid) != present {
			t.Errorf("process %d runs: %t, want %t", pid, !present, present)
		}
	}
}

// crash kills a cluster's init, and leaves everything else behind.
func (f footprint) crash(t *testing.T) {
	t.Helper()
	if err := syscall.Kill(f.initPID, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	deadline := time.Now().Add(time.Minute)
	for running(f.initPID) {
		if time.Now().After(deadline) {
			t.Fatal("the cluster's init outlives SIGKILL")
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// upTogether starts the clusters at the same moment, so that each sees the other half made.
func upTogether(t *testing.T, checkouts ...checkout) {
	t.Helper()
	done := make(chan struct{})
	for _, c := range checkouts {
		go func() {
			output, err := c.command("up").CombinedOutput()
			if err != nil {
				t.Errorf("cluster.sh up: %v\n%s", err, output)
			}
			done <- struct{}{}
		}()
	}
	for range checkouts {
		<-done
	}
	if t.Failed() {
		t.FailNow()
	}
}

func TestLongTwoClustersRunSideBySide(t *testing.T) {
	kjobTests := filepath.Join(t.TempDir(), "kjob.test")
	output, err := exec.Command("go", "test", "-vet", "off", "-c", "-tags", "cluster", "-o", kjobTests, "../../../kjob").CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	first, second := newCheckout(t), newCheckout(t)
	first.cluster("install")

	upTogether(t, first, second)
	for _, c := range []checkout{first, second} {
		c.runJob(kjobTests)
		c.cluster("exec", "./services.sh", "up", "seaweedfs")
	}
	// Both servers have the same ports, and both buckets have the same name.
	for _, c := range []checkout{first, second} {
		c.s3(http.MethodPut, "logs", "")
		c.s3(http.MethodPut, "logs/owner", c.dir)
	}
	for _, c := range []checkout{first, second} {
		if owner := c.s3(http.MethodGet, "logs/owner", ""); owner != c.dir {
			t.Errorf("the checkout %s reads what %s stored", c.dir, owner)
		}
	}
	ofFirst, ofSecond := first.footprint(), second.footprint()

	t.Log("Taking the first cluster down leaves the second working.")
	first.cluster("down")
	ofFirst.expect(t, false)
	ofSecond.expect(t, true)
	second.runJob(kjobTests)
	second.s3(http.MethodPut, "logs/later", "more")

	t.Log("Starting the first cluster again leaves the second alone.")
	first.cluster("up")
	ofSecond.expect(t, true)

	t.Log("Once the second cluster is dead, the next up removes its remains.")
	ofSecond.crash(t)
	first.cluster("up")
	ofSecond.expect(t, false)
	first.runJob(kjobTests)
}
