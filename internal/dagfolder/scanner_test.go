package dagfolder

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

const dagSource = "from AirFlow import DAG"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, dir, name, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
	must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
}

func folderOf(t *testing.T, names ...string) string {
	t.Helper()
	dir := t.TempDir() + "/dags"
	must(t, os.Mkdir(dir, 0o755))
	for _, name := range names {
		write(t, dir, name, dagSource)
	}
	return dir
}

// link makes or switches a symbolic link in one step.
func link(t *testing.T, target, name string) {
	t.Helper()
	must(t, os.Symlink(target, name+"~"))
	must(t, os.Rename(name+"~", name))
}

func scan(t *testing.T, scanner *Scanner) *Snapshot {
	t.Helper()
	snapshot, err := scanner.Scan()
	must(t, err)
	return snapshot
}

func paths(m Manifest) (names []string) {
	for _, entry := range m {
		names = append(names, entry.Path)
	}
	return names
}

func expect(t *testing.T, got []string, want string) {
	t.Helper()
	if !slices.Equal(got, strings.Fields(want)) {
		t.Errorf("got %q, want %s", got, want)
	}
}

func TestScanListsContentAndPicksDAGFiles(t *testing.T) {
	dir := folderOf(t, "a.py", "a/b.py", "a.sql", ".git/x.py", "__pycache__/a.py", "a.pyc", ".a.py.swp", "a.py~",
		"env/pyvenv.cfg", "env/lib/x.py", "home/x.py")
	write(t, dir, "helper.py", "import airflow")
	write(t, dir, "assets.py", "from airflow.sdk import asset")
	must(t, syscall.Mkfifo(dir+"/pipe.py", 0o644))
	scanner := NewScanner(dir, 0)
	scanner.Exclude = dir + "/home"
	snapshot := scan(t, scanner)
	expect(t, paths(snapshot.Manifest), "a.py a.sql a/b.py assets.py helper.py")
	expect(t, snapshot.DAGFiles, "a.py a/b.py assets.py")
}

func TestMissingFolder(t *testing.T) {
	if _, err := NewScanner(t.TempDir()+"/none", 2).Scan(); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestScanFollowsLinksButNotLoops(t *testing.T) {
	dir := folderOf(t, "..2024/a.py", "..2024/team/b.py")
	for name, target := range map[string]string{
		"..data": "..2024", "a.py": "..data/a.py", "team": "..data/team", "outside": folderOf(t, "c.py"),
		"self": ".", "up": "..", "broken": "nowhere", "knot": "knot",
	} {
		link(t, target, filepath.Join(dir, name))
	}
	snapshot := scan(t, NewScanner(dir, 2))
	expect(t, paths(snapshot.Manifest), "a.py outside/c.py team/b.py")
	if len(snapshot.Warnings) != 4 {
		t.Errorf("warnings: %v", snapshot.Warnings)
	}
}

func TestRescanReadsOnlyWhatMayHaveChanged(t *testing.T) {
	dir := folderOf(t, "a.py", "b.py")
	scanner := NewScanner(dir, 2)
	var read []string
	scanner.read = func(path string) ([]byte, error) {
		read = append(read, filepath.Base(path))
		return readFile(path)
	}
	rescan := func(clock time.Duration, want string) {
		t.Helper()
		read, scanner.now = nil, func() time.Time { return time.Now().Add(clock) }
		scan(t, scanner)
		expect(t, read, want)
	}
	rescan(-time.Hour, "a.py b.py")
	rescan(time.Hour, "a.py b.py") // They were too fresh to trust.
	rescan(time.Hour, "")
	write(t, dir, "b.py", "edited")
	rescan(time.Hour, "b.py")
}

func TestReadNoticesAChange(t *testing.T) {
	dir := folderOf(t, "a.py", "b.py", "c.py")
	snapshot := scan(t, NewScanner(dir, 2))
	write(t, dir, "b.py", strings.ToUpper(dagSource))
	must(t, os.Remove(dir+"/c.py"))
	for i, want := range []error{nil, ErrChanged, ErrChanged} {
		if _, err := snapshot.Read(snapshot.Manifest[i]); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", snapshot.Manifest[i].Path, err, want)
		}
	}
}

func TestUnreadableIsNotDeleted(t *testing.T) {
	dir := folderOf(t, "a.py", "b.py", "team/hidden.py")
	write(t, dir, "team/.airflowignore", "hidden")
	veteran, newcomer := NewScanner(dir, 2), NewScanner(dir, 2)
	veteran.now = func() time.Time { return time.Time{} }
	scan(t, veteran)
	// File modes would not stop root.
	veteran.read = func(path string) ([]byte, error) {
		if name := filepath.Base(path); name == "a.py" || name == ignoreFileName {
			return nil, fs.ErrPermission
		}
		return readFile(path)
	}
	newcomer.read = veteran.read
	expect(t, scan(t, veteran).DAGFiles, "a.py b.py")
	snapshot := scan(t, newcomer)
	expect(t, snapshot.DAGFiles, "b.py")
	if !snapshot.Unreadable("a.py") || !snapshot.Unreadable("team/x.py") || snapshot.Unreadable("b.py") || len(snapshot.Warnings) != 2 {
		t.Errorf("got %+v", snapshot)
	}
}

func TestSizeLimits(t *testing.T) {
	dir := folderOf(t, "a.py", "big.py")
	must(t, os.Truncate(dir+"/big.py", MaxFileBytes+1))
	snapshot := scan(t, NewScanner(dir, 2))
	expect(t, paths(snapshot.Manifest), "a.py")
	if len(snapshot.Warnings) != 1 || !snapshot.Unreadable("big.py") {
		t.Errorf("got %+v", snapshot)
	}
	must(t, os.Truncate(dir+"/big.py", MaxFileBytes))
	for i := range MaxTotalBytes / MaxFileBytes {
		link(t, "big.py", fmt.Sprint(dir, "/copy", i))
	}
	if _, err := NewScanner(dir, 2).Scan(); err == nil || !strings.Contains(err.Error(), "1024 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestTooManyFiles(t *testing.T) {
	dir := t.TempDir()
	for i := range 320 {
		write(t, dir, fmt.Sprint("files/", i), "")
		link(t, "files", fmt.Sprint(dir, "/copy", i))
	}
	if _, err := NewScanner(dir, 2).Scan(); err == nil || !strings.Contains(err.Error(), "100000 files") {
		t.Errorf("got %v", err)
	}
}

func TestAirflowIgnore(t *testing.T) {
	const all = "a.py a_test.py old/a.py team/a.py team/old/b.py"
	for _, c := range []struct {
		version           int
		top, nested, want string
		badLine           int
	}{
		{2, "\uFEFFold # why\r\n\r\n# a\r\n_test\\.py$\r\n", "", "a.py team/a.py", 0},
		{2, "^old", "^team/a", "a.py a_test.py team/old/b.py", 0},
		{2, "*_test.py\nteam/**", "", "a.py old/a.py", 0},
		{2, "^(?!team)", "", "team/a.py team/old/b.py", 0},
		{2, "\n(old.*", "", all, 2},
		{3, "old/", "", "a.py a_test.py team/a.py", 0},
		{3, "/old\na.py/", "/a.py", "a.py a_test.py team/old/b.py", 0},
		{3, "a*.py\n!a_????.py", "![!b].py", "a_test.py team/a.py team/old/b.py", 0},
		{3, "**/old/*.py\n!b.py", "", "a.py a_test.py team/a.py team/old/b.py", 0},
		{3, "team\n!team/a.py", "", "a.py a_test.py old/a.py", 0},
		{3, "ol\n[a", "", all, 2},
	} {
		t.Run(c.top, func(t *testing.T) {
			dir := folderOf(t, strings.Fields(all)...)
			write(t, dir, ".airflowignore", c.top)
			write(t, dir, "team/.airflowignore", c.nested)
			snapshot := scan(t, NewScanner(dir, c.version))
			expect(t, snapshot.DAGFiles, c.want)
			if len(snapshot.Manifest) != 7 {
				t.Errorf("hidden files must stay in the manifest: %q", paths(snapshot.Manifest))
			}
			if w := snapshot.Warnings; len(w) != min(c.badLine, 1) || len(w) > 0 && (w[0].Line != c.badLine || w[0].File != ".airflowignore") {
				t.Errorf("warnings: %v", w)
			}
		})
	}
}
