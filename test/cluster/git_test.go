//go:build cluster

package cluster

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/medusa-scheduler/medusa/test/gitserver"
	"github.com/medusa-scheduler/medusa/test/harness"
	"github.com/medusa-scheduler/medusa/test/servers"
)

const webhookSecret = "the webhook's secret"

// gitSite is a site whose DAGs come from a repository, by webhook alone.
type gitSite struct {
	*site
	git     *gitserver.Server
	watcher *harness.Process
	webhook string
}

func newGitSite(t testing.TB, files gitserver.Files) *gitSite {
	s := &gitSite{site: newSite(t, servers.MySQL), git: gitserver.New(t)}
	s.git.Commit("Start", files)
	s.settings = append(s.settings, "MEDUSA_GIT="+s.git.URL, "MEDUSA_GIT_TOKEN="+s.git.Token, "MEDUSA_BRANCH="+gitserver.Branch,
		"MEDUSA_ETCD="+servers.Etcd, "MEDUSA_ETCD_PREFIX=/"+s.queue)
	s.watcher = s.start("watcher", "--webhook-secret", webhookSecret, "--poll-interval", "1h")
	s.webhook = "http://" + s.watcher.Await(`listening" address=(\S+)`) + "/webhook"
	return s
}

// pod is a scheduler with its confd.
type pod struct {
	member
	confd  *harness.Process
	folder string
}

func (s *gitSite) pod() pod {
	folder := filepath.Join(s.t.TempDir(), "dags")
	confd := s.start("confd", "--dags-folder", folder)
	return pod{s.readyScheduler("--dags-folder", folder), confd, folder}
}

func (s *gitSite) merge(subject string, files gitserver.Files) string {
	commit := s.git.Commit(subject, files)
	s.git.Webhook(s.webhook, webhookSecret)
	return commit
}

func (s *gitSite) awaitCommit(commit string) {
	s.t.Helper()
	s.AwaitValue("/api/medusa/v1/cluster", commit, "deploy", "commit")
}

func (s *gitSite) awaitWord(word string) {
	s.t.Helper()
	s.AwaitValue("/api/v2/dags/d", word, "description")
}

// wordy is a DAG that takes its description, and what its last task says, from a helper.
const wordy = harness.Prelude + prelude + `
import words
while os.path.exists(os.environ["HOLD"]): open(os.environ["HOLD"] + ".seen", "w"); time.sleep(0.02)
with DAG("d", schedule=timedelta(days=1), start_date=datetime.now(), description=words.WORD, default_args=ARGS):
    bash("wait", "{% if dag_run.conf.wait is defined %}" + until("go") + "{% endif %}") >> task(lambda: words.WORD, task_id="say")()
`

func saying(word string) gitserver.Files {
	return gitserver.Files{"words.py": fmt.Sprintf("WORD = %q\n", word)}
}

func newWordySite(t *testing.T) (*gitSite, harness.Folder) {
	s, scratch := newGitSite(t, gitserver.Files{"d.py": wordy, "words.py": `WORD = "one"`}), harness.NewFolder(t)
	s.settings = append(s.settings, "HOLD="+filepath.Join(scratch.Path, "hold"))
	s.processWorker()
	return s, scratch
}

// expectRun checks which code a new run gets.
func (s *gitSite) expectRun(word, commit string) {
	s.t.Helper()
	s.expectCode(s.Trigger("d", nil), word, commit)
}

func (s *gitSite) expectCode(run harness.DAGRun, word, commit string) {
	s.t.Helper()
	run.Await("success")
	got := fmt.Sprint(run.XCom("say"), " ", s.Get("/api/medusa/v1"+run.Path()).At("commit"), " ", run.Task("say").At("attempts", -1, "commit"))
	expectEqual(s.t, "the word, and the commit of the run and of its attempt", got, word+" "+commit+" "+commit)
}

func TestGitRacesAndFaultsNeverMixOrLoseCode(t *testing.T) {
	s, scratch := newWordySite(t)
	s.pod()
	first := s.git.Git("rev-parse", "HEAD")
	s.awaitWord("one")
	inFlight := s.Trigger("d", map[string]any{"wait": true})

	// A merge lands while the one before it is being evaluated, and both while a run is in flight.
	scratch.Write("hold", "")
	s.merge("Two", saying("two"))
	harness.Eventually(t, "the evaluation to begin", func() bool { return scratch.Has("hold.seen") })
	third := s.merge("Three", saying("three"))
	s.awaitCommit(third)
	meanwhile := s.Trigger("d", nil)
	scratch.Remove("hold")
	s.awaitWord("three")
	s.ledger.say("go")
	s.expectCode(inFlight, "one", first)
	s.expectCode(meanwhile, "one", first)
	s.expectRun("three", third)

	// Neither a merge elsewhere nor start_date=datetime.now() makes a version.
	unrelated := s.merge("Unrelated", gitserver.Files{"README.md": "hello"})
	s.awaitCommit(unrelated)
	s.expectRun("three", unrelated)
	expectEqual(t, "versions", s.count("SELECT COUNT(*) FROM dag_versions"), 2)

	broken := s.merge("Break the helper", gitserver.Files{"words.py": "\nWORD = oops\n"})
	s.AwaitValue("/api/medusa/v1/problems", broken, "problems", 0, "commit")
	expectContains(t, s.Get("/api/medusa/v1/problems"), `"file":"d.py"`, `"line":13`, "words.py", "oops")
	s.expectRun("three", unrelated)

	forced := s.git.ForcePush(first, "Rewrite", saying("forced"))
	s.git.Webhook(s.webhook, webhookSecret)
	s.awaitWord("forced")

	s.git.DeleteBranch()
	s.git.Webhook(s.webhook, webhookSecret)
	s.watcher.Await("WARN.*" + gitserver.Branch)
	s.git.Down()
	s.expectRun("forced", forced)
	s.git.Up()
	s.git.Push(first)
	s.git.Webhook(s.webhook, webhookSecret)
	s.awaitWord("one")
	s.expectRun("one", first)
}

func TestAStandbyThatIsBehindRollsNothingBack(t *testing.T) {
	s, _ := newWordySite(t)
	leader := s.pod()
	s.awaitLeader(leader.member)
	standby := s.pod()
	standby.confd.Stop()
	second := s.merge("Two", saying("two"))
	s.awaitWord("two")

	leader.Stop()
	standby.Await("DAG folder is behind")
	s.expectRun("two", second)
	s.start("confd", "--dags-folder", standby.folder)
	third := s.merge("Three", saying("three"))
	s.awaitWord("three")
	s.expectRun("three", third)
	expectEqual(t, "deploys", s.count("SELECT COUNT(*) FROM deploys"), 3)
}

func TestARollbackHoldsUntilSomeoneResumes(t *testing.T) {
	s, _ := newWordySite(t)
	deploys := func(args ...string) harness.Result {
		return harness.Run(t, append([]string{"MEDUSA_URL=" + s.URL, "MEDUSA_TOKEN=" + s.Token, "deploys"}, args...)...)
	}
	leader, first := s.pod(), s.git.Git("rev-parse", "HEAD")
	s.awaitWord("one")
	expectContains(t, deploys("rollback").Stderr, "no earlier deploy")
	second := s.merge("Two", saying("two"))
	s.awaitWord("two")

	expectEqual(t, "rollback's status", deploys("rollback").Status, 0)
	s.awaitWord("one")
	third := s.merge("Three", saying("three"))
	successor := s.pod()
	harness.Eventually(t, "the merge to reach the folder", func() bool {
		return harness.FolderAt(t, successor.folder).Read("words.py") == saying("three")["words.py"]
	})
	leader.Stop()
	s.awaitLeader(successor.member)
	s.expectRun("one", first)
	expectContains(t, deploys("list").Stdout, first[:7], second[:7], "Two", gitserver.Author)

	expectEqual(t, "the status of a rollback to a commit", deploys("rollback", second[:8]).Status, 0)
	s.awaitWord("two")
	expectEqual(t, "resume's status", deploys("resume").Status, 0)
	s.awaitWord("three")
	s.expectRun("three", third)
	expectEqual(t, "the status of a second resume", deploys("resume").Status, 1)
}
