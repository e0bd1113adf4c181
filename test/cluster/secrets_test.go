//go:build cluster

package cluster

import (
	"regexp"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/test/servers"
)

// The password could be a word, so only those who were given it know to hide it.
func TestASecretStaysHiddenFromPodToPod(t *testing.T) {
	t.Parallel()
	s := newSite(t, servers.MySQL)
	namespace := newNamespace(t)
	s.writeDAG("d.py", `
with manual("d", default_args=ARGS):
    @task
    def read():
        return {"word": Variable.get("db_password")}

    @task
    def use(answer):
        print("python has", answer["word"], len(answer["word"]), flush=True)
        os.system("echo its child has " + answer["word"])
        time.sleep(600)

    answer = read()
    use(answer)
    answer >> bash("shell", "word={{ ti.xcom_pull('read').word }}; echo shell has $word $(printf $word | wc -c)")
`)
	s.Call("POST", "/api/v2/variables", map[string]any{"key": "db_password", "value": "sesame"})
	s.scheduler()
	s.podWorker(s.queue, namespace, pythonImage)
	run := s.Trigger("d", nil)
	run.AwaitLog("use", "its child has ***")
	run.AwaitTask("shell", "success", "state")
	expectContains(t, run.Log("use"), "python has *** 6")
	expectEqual(t, "the shell's XCom", run.XCom("shell"), "shell has *** 6")
	expectEqual(t, "the first XCom", run.XCom("read"), `{"word":"***"}`)
	expectEqual(t, "the password is in a log", strings.Contains(run.Log("read")+run.Log("shell"), "sesame"), false)

	running := kubectl(t, "get", "pods", "-n", namespace, "--field-selector", "status.phase=Running", "-o", "name")
	// The shell task's pod may not have gone yet.
	use := regexp.MustCompile(`pod/d-use-\S+`).FindString(running)
	expectContains(t, kubectl(t, "logs", "-n", namespace, use), "python has *** 6", "its child has ***")
	run.Mark("use", "success")
	run.Await("success")
}
