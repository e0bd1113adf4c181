//go:build long

package install

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/test/gitserver"
	"github.com/medusa-scheduler/medusa/test/harness"
)

func TestLongInstalledFromTheArchive(t *testing.T) {
	unpacked, prefix := t.TempDir(), harness.NewFolder(t).Path
	run(t, unpacked, "tar", "-xzf", makeDist(t, "1.2.0")+".tar.gz")
	run(t, unpacked, "install", "-d", prefix+"/bin")
	run(t, unpacked, "install", "medusa", "kjob", prefix+"/bin")
	run(t, unpacked, "./python-env", prefix+"/lib/medusa/python")
	expectContains(t, run(t, prefix, "bin/medusa", "--version"), " 1.2.0")
	expectContains(t, run(t, prefix, "bin/kjob", "--version"), " 1.2.0")
	expectToRunFrom(t, prefix)
}

func TestLongInstalledFromAGitURL(t *testing.T) {
	server := gitserver.New(t)
	clone := t.TempDir()
	prefix := harness.NewFolder(t).Path
	run(t, checkout, "sh", "-ec", `git ls-files -z --cached --others --exclude-standard | tar -c --null -T - --ignore-failed-read | tar -x -C "$0"`, server.Work)
	commit := server.Commit("The project as it stands", nil)
	run(t, clone, "git", "clone", server.TokenURL, ".")
	run(t, clone, "make", "install", "PREFIX="+prefix)
	run(t, "/", "rm", "-r", clone)
	expectContains(t, run(t, prefix, "bin/medusa", "--version"), " 0.0.0+1.g"+commit[:7])
	expectToRunFrom(t, prefix)
}

func TestLongTheRPMHoldsWhatTheDebDoes(t *testing.T) {
	name := makeDist(t, "1.2.0-rc1")
	query := func(args ...string) string {
		return run(t, ".", append([]string{"rpm", "--dbpath", t.TempDir(), "--query", "--package", name + ".rpm"}, args...)...)
	}
	expectContains(t, run(t, ".", "rpm", "--dbpath", t.TempDir(), "--checksig", name+".rpm"), "digests OK")
	expectContains(t, query("--queryformat", "%{NAME} %{VERSION}"), "medusa 1.2.0~rc1")
	expectContains(t, query("--requires"), "python3 >= 3.9", "python3-jinja2", "python3-dateutil", "shadow-utils")
	expectContains(t, query("--recommends"), "python3-pendulum")
	expectContains(t, query("--queryformat", "[%{FILENAMES} %{FILEMODES:perms} %{FILEFLAGS:fflags}\n]"),
		"/usr/bin/medusa -rwxr-xr-x", "/etc/medusa/medusa.yml -rw-r--r-- cn")

	deb := t.TempDir()
	run(t, deb, "dpkg-deb", "--raw-extract", name+".deb", ".")
	for tag, script := range map[string]string{"POSTIN": "postinst", "PREUN": "prerm", "POSTUN": "postrm"} {
		expectContains(t, query("--queryformat", "%{"+tag+"}"), run(t, deb, "cat", "DEBIAN/"+script))
	}
	digests := query("--queryformat", "[%{FILEDIGESTS}  %{FILENAMES}\n]")
	for sum := range strings.Lines(run(t, deb, "sh", "-c", "find etc usr/bin usr/lib -type f | xargs sha256sum")) {
		expectContains(t, digests, strings.Replace(strings.TrimSpace(sum), "  ", "  /", 1))
	}
}

func TestLongVersionsSortAsTheirCommitsDo(t *testing.T) {
	script, _ := filepath.Abs(checkout + "/scripts/version")
	server := gitserver.New(t)
	expectContains(t, run(t, server.Work, script), "0.0.0+dev")
	var versions []string
	note := func() { versions = append(versions, strings.ReplaceAll(run(t, server.Work, script), "-", "~")) }
	for _, tag := range []string{"", "not-a-version", "v1.2.0-rc1", "", "v1.2.0", "", "", "v1.10.0"} {
		server.Commit("A change", gitserver.Files{"file": strings.Join(versions, " ") + "."})
		if tag != "" {
			server.Git("tag", tag)
		}
		note()
	}
	harness.FolderAt(t, server.Work).Write("file", "edited")
	note()
	expectContains(t, strings.Join(versions, " "), "0.0.0+2.g", " 1.2.0~rc1 1.2.0~rc1+1.g", " 1.2.0 1.2.0+1.g", " 1.10.0 1.10.0+0.g", ".dirty")
	for i, later := range versions[1:] {
		run(t, ".", "dpkg", "--compare-versions", versions[i], "lt", later)
		expectContains(t, run(t, ".", "rpm", "--eval", "%{lua:print(rpm.vercmp('"+versions[i]+"', '"+later+"'))}"), "-1")
	}
}
