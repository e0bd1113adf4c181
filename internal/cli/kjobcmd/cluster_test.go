//go:build cluster

package kjobcmd

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/medusa-scheduler/medusa/kjob"
)

var shellImage = cmp.Or(os.Getenv("MEDUSA_TEST_SHELL_IMAGE"), "127.0.0.1:5000/busybox:1")

// lab runs the built command in a namespace of its own.
type lab struct {
	t                 *testing.T
	ctx               context.Context
	binary, namespace string
}

func TestOnACluster(t *testing.T) {
	if os.Getenv("KUBECONFIG") == "" {
		t.Fatal("KUBECONFIG is not set: run this through test/cluster/cluster.sh exec")
	}
	binary := filepath.Join(t.TempDir(), "kjob")
	build := exec.Command("go", "build", "-o", binary, "github.com/medusa-scheduler/medusa/cmd/kjob")
	build.Env = append(os.Environ(), "CGO_ENABLED=0") // it must run in busybox
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	for name, test := range map[string]func(lab){
		"exit status": lab.testExitStatus, "no status": lab.testNoStatus, "detach and attach": lab.testDetachAndAttach,
		"Ctrl-C": lab.testCtrlC, "closed pipe": lab.testClosedPipe, "dry run": lab.testDryRunCanBeApplied, "in a pod": lab.testInAPod,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
			defer cancel()
			l := lab{t, ctx, binary, kjob.JobName(name, rand.Text())}
			l.kubectl("", "create", "namespace", l.namespace)
			defer l.kubectl("", "delete", "namespace", l.namespace, "--wait=false")
			l.kubectl("", "wait", "--for=create", "--timeout=2m", "serviceaccount/default")
			test(l)
		})
	}
}

func (l lab) kubectl(stdin string, args ...string) string {
	l.t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(l.ctx, "kubectl", append([]string{"-n", l.namespace}, args...)...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	output, err := cmd.Output()
	if err != nil {
		l.t.Fatalf("kubectl %v: %v: %s", args, err, &stderr)
	}
	return string(output)
}

// running is a kjob process.
type running struct {
	*exec.Cmd
	pipe   io.Closer
	stdout *bufio.Reader
	stderr strings.Builder
}

func (l lab) start(args ...string) *running {
	l.t.Helper()
	r := &running{Cmd: exec.CommandContext(l.ctx, l.binary, args...)}
	r.Env = append(os.Environ(), "MEDUSA_NAMESPACE="+l.namespace, "MEDUSA_IMAGE="+shellImage)
	r.Stderr = &r.stderr
	pipe, err := r.StdoutPipe()
	if err != nil || r.Start() != nil {
		l.t.Fatalf("cannot start %s", l.binary)
	}
	r.pipe, r.stdout = pipe, bufio.NewReader(pipe)
	return r
}

func (r *running) awaitOutput() *running {
	_, _ = r.stdout.Peek(1) // a failure shows in the result
	return r
}

func (r *running) interrupt() result {
	_ = r.Process.Signal(os.Interrupt) // a failure shows in the result
	return r.result()
}

func (r *running) result() result {
	stdout, _ := io.ReadAll(r.stdout) // the test may have closed it
	_ = r.Wait()                      // its error is the status
	return result{r.ProcessState.ExitCode(), string(stdout), r.stderr.String()}
}

func (l lab) kjob(args ...string) result { return l.start(args...).result() }

func (l lab) expect(what, got, want string) {
	l.t.Helper()
	if got != want {
		l.t.Errorf("%s = %q, want %q", what, got, want)
	}
}

func (l lab) expectNoJobs() {
	l.t.Helper()
	l.expect("Jobs", l.kubectl("", "get", "jobs", "-o", "name"), "")
}

func (l lab) testExitStatus() {
	got := l.kjob("-e", "X=$(Y)", "--script", `echo '$$ $(X)' "$X"; exit 42`).expect(l.t, 42, "exited with status 42")
	l.expect("stdout", got.stdout, "$$ $(X) $(Y)\n")
	l.expect("all of a quiet run", fmt.Sprint(l.kjob("-q", "--", "echo", "$$", "-n")), fmt.Sprint(result{stdout: "$$ -n\n"}))
	l.expectNoJobs()
}

func (l lab) testNoStatus() {
	l.kjob("-i", shellImage+"-missing", "-s", "true").expect(l.t, 125, "could not start: cannot pull the image")
	l.kjob("--", "no-such-program").expect(l.t, 125, "no-such-program")
	l.kjob("--timeout", "1s", "-s", "sleep 600").expect(l.t, 125, "timed out after 1s")
	l.expectNoJobs()
}

func (l lab) testDetachAndAttach() {
	got := l.kjob("--detach", "--name", "nightly", "-s", "echo one; sleep 2; echo two; exit 7").expect(l.t, 0, "kjob attach")
	l.expect("stdout", got.stdout, "nightly\n")
	l.kjob("--name", "nightly", "-s", "true").expect(l.t, 125, "already exists")
	l.expect("log", l.kjob("attach", "nightly", "--keep").expect(l.t, 7, "").stdout, "one\ntwo\n")
	l.expect("log", l.kjob("attach", l.namespace+"/nightly").expect(l.t, 7, "").stdout, "one\ntwo\n")
	l.kjob("attach", "nightly").expect(l.t, 125, "does not exist")
}

func (l lab) testCtrlC() {
	const script = "echo up; sleep 600"
	l.start("-s", script).awaitOutput().interrupt().expect(l.t, 130, "removed the Job")
	l.expectNoJobs()
	l.expect("running containers", l.kubectl("", "get", "pods", "-o", "jsonpath={..state.running}"), "")

	l.start("-s", script, "--keep", "--name", "kept").awaitOutput().interrupt().expect(l.t, 130, "kept the Job")
	l.kjob("delete", "kept").expect(l.t, 0, "removed the Job")
	l.expectNoJobs()
}

func (l lab) testClosedPipe() {
	r := l.start("-s", "while sleep 0.1; do echo more; done").awaitOutput()
	if err := r.pipe.Close(); err != nil {
		l.t.Fatal(err)
	}
	r.result().expect(l.t, 141, "")
	l.expectNoJobs()
}

func (l lab) testDryRunCanBeApplied() {
	script := writeFile(l.t, strings.Repeat("# padding\n", 20000)+"echo whole")
	l.kubectl(l.kjob("--dry-run", "--name", "by-hand", "-f", script).expect(l.t, 0, "").stdout, "create", "-f", "-")
	l.expect("log", l.kjob("attach", "by-hand").expect(l.t, 0, "").stdout, "whole\n")
}

// testInAPod uses every right in the manual's Role, and no other.
func (l lab) testInAPod() {
	role := regexp.MustCompile("(?s)apiVersion: rbac[^`]*").FindString(readManual(l.t))
	l.kubectl(role, "create", "-f", "-")
	l.kubectl("", "create", "serviceaccount", "runner")
	l.kubectl("", "create", "rolebinding", "kjob", "--role=kjob", "--serviceaccount="+l.namespace+":runner")

	server := httptest.NewUnstartedServer(http.FileServer(http.Dir(filepath.Dir(l.binary))))
	listener, err := net.Listen("tcp", net.JoinHostPort(cmp.Or(os.Getenv("MEDUSA_TEST_HOST_IP"), "10.88.0.1"), "0"))
	if err != nil || server.Listener.Close() != nil {
		l.t.Fatalf("cannot serve the binary to pods: %v", err)
	}
	server.Listener = listener
	server.Start()
	defer server.Close()
	// The test cluster has no Services, so the pod is given the API server's own address.
	api := strings.Fields(l.kubectl("", "get", "endpointslice", "kubernetes", "-n", "default", "-o",
		"jsonpath={.endpoints[0].addresses[0]} {.ports[0].port}"))

	got := l.kjob("--service-account", "runner", "-e", "MEDUSA_IMAGE="+shellImage, "-e", "KUBERNETES_SERVICE_HOST="+api[0], "-e",
		"KUBERNETES_SERVICE_PORT="+api[1],
		"-w", "/tmp", "-s", "wget -q "+server.URL+`/kjob && chmod +x kjob
		./kjob -q --secret-env WORD=inner --timeout 2 -s 'echo $WORD; sleep 600' 2>&1
		./kjob -q --mount-secret absent:/s -s true 2>&1
		./kjob -q -s 'exit 9' 2>&1`).expect(l.t, 9, "")
	want := regexp.MustCompile(`^inner\nkjob: timed out after 2s\nkjob: could not start: .*"absent" not found\nkjob: exited with status 9\n$`)
	if !want.MatchString(got.stdout) {
		l.t.Errorf("the pod printed:\n%s", got.stdout)
	}
	l.expectNoJobs()
}
