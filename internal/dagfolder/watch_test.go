package dagfolder

import (
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"
)

// follow watches dir with no fallback tick. The result waits until a scan after a fire lists these files.
func follow(t *testing.T, dir string) func(want string) {
	fires := watch(t.Context(), dir, Reach{}, slog.Default(), nil, time.Hour)
	return func(want string) {
		t.Helper()
		for {
			select {
			case <-fires:
			case <-time.After(30 * time.Second):
				t.Fatalf("no fire showed %s", want)
			}
			if snapshot, err := NewScanner(dir, 2).Scan(); err == nil && strings.Join(snapshot.DAGFiles, " ") == want {
				return
			}
		}
	}
}

func TestWatchSeesSavesInNewFolders(t *testing.T) {
	dir := t.TempDir() + "/not/yet"
	await := follow(t, dir)
	write(t, dir, "a.py", dagSource)
	await("a.py")
	must(t, os.Rename(folderOf(t, "deep/b.py"), dir+"/team"))
	await("a.py team/deep/b.py")
	must(t, os.Rename(dir+"/team", dir+"/unit"))
	await("a.py unit/deep/b.py")
	write(t, dir, "unit/deep/b.py~", "")
	must(t, os.Rename(dir+"/unit/deep/b.py~", dir+"/unit/deep/b.py"))
	await("a.py")
	must(t, os.RemoveAll(dir))
	write(t, dir, "unit/c.py", dagSource)
	await("unit/c.py")
	write(t, dir, "unit/d.py", dagSource)
	await("unit/c.py unit/d.py")
}

func TestWatchFollowsASwitchedLink(t *testing.T) {
	for _, below := range []string{"", "/dags"} {
		current, second := t.TempDir()+"/current", folderOf(t, below+"/b.py")
		link(t, folderOf(t, below+"/a.py"), current)
		await := follow(t, current+below)
		link(t, second, current)
		await("b.py")
		write(t, second+below, "c.py", dagSource)
		await("b.py c.py")
	}
}

func TestWatchSeesAConfigMapUpdate(t *testing.T) {
	dir := folderOf(t, "..2/a.py")
	write(t, dir, "..1/a.py", "")
	link(t, "..1", dir+"/..data")
	link(t, "..data/a.py", dir+"/a.py")
	await := follow(t, dir)
	link(t, "..2", dir+"/..data")
	await("a.py")
}

func TestWatchPassesOverExcludedNames(t *testing.T) {
	dir, err := resolve(folderOf(t, "a.py", "home/db", ".git/index"))
	must(t, err)
	targets := findWatchTargets(dir, []string{dir + "/home"}, Reach{})
	for name, want := range map[string]bool{"/b.py": true, "/home/db": false, "/.git/index": false, "/.a.py.swp": false, "-sibling": false} {
		if targets.concern(dir+name) != want {
			t.Errorf("%s: want %t", name, want)
		}
	}
}

func TestWatchTicksWithoutEvents(t *testing.T) {
	select {
	case <-watch(t.Context(), t.TempDir(), Reach{}, slog.Default(), nil, time.Millisecond):
	case <-time.After(30 * time.Second):
		t.Fatal("no fire")
	}
}
