package gitsource

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/internal/dagfolder"
	"github.com/medusa-scheduler/medusa/test/gitserver"
)

func commitOf(t *testing.T, m *Mirror, hash string) *Commit {
	t.Helper()
	commit, err := m.Commit(t.Context(), hash)
	must(t, err)
	return commit
}

func layOut(t *testing.T, m *Mirror, hash, subfolder string, previous *Layout) *Layout {
	t.Helper()
	layout, err := commitOf(t, m, hash).LayOut(subfolder, t.TempDir(), previous)
	must(t, err)
	return layout
}

// expectFiles takes every path=content, and also checks that each is a read-only file.
func expectFiles(t *testing.T, layout *Layout, want string) {
	t.Helper()
	var found []string
	must(t, fs.WalkDir(os.DirFS(layout.Dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if mode := stat(t, layout, name).Mode(); !mode.IsRegular() || mode&0o222 != 0 {
			t.Errorf("%s has the mode %s", name, mode)
		}
		content, err := os.ReadFile(filepath.Join(layout.Dir, name))
		found = append(found, name+"="+string(content))
		return err
	}))
	if got := strings.Join(found, " "); got != want {
		t.Errorf("got %.500s, want %s", got, want)
	}
}

func expectOmissions(t *testing.T, layout *Layout, want map[string]omission) {
	t.Helper()
	got := map[string]omission{}
	for _, o := range layout.Omissions {
		got[o.Path] = omission(o.Reason)
	}
	if !maps.Equal(got, want) {
		t.Errorf("left out %q, want %q", got, want)
	}
}

func stat(t *testing.T, layout *Layout, name string) fs.FileInfo {
	t.Helper()
	info, err := os.Lstat(filepath.Join(layout.Dir, name))
	must(t, err)
	return info
}

// pushTree commits the entries, which are as `git mktree` takes them.
func pushTree(s *gitserver.Server, entries string) string {
	return s.Push(s.Git("commit-tree", "-m", "Made by hand", s.GitWithInput(entries, "mktree")))
}

func TestLinksAreResolvedWithinTheRepositoryOnly(t *testing.T) {
	server := gitserver.New(t)
	for name, target := range map[string]string{
		"dags/alias.py": "./team//b.py", "dags/lib": "../current", "current": "shared/v1", "dags/up.py": "lib/../c.py", "live": "dags",
		"dags/absolute.py": server.SSHKey, "dags/out.py": "../../id_ed25519", "dags/via.py": "out.py", "dags/gone.py": "nothing",
		"dags/knot": "knot", "dags/team/back": "..", "dags/root": "..", "shared/v1/home": "../../dags", "dags/file": "a.py/x",
	} {
		server.Link(name, target)
	}
	hash := server.Commit("Links", gitserver.Files{"dags/a.py": "a", "dags/team/b.py": "b", "shared/c.py": "c", "shared/v1/d.py": "d", "README": "no"})
	m := mirror(t, Options{URL: server.TokenURL})
	for _, subfolder := range []string{"dags", "live"} {
		layout := layOut(t, m, hash, subfolder, nil)
		expectFiles(t, layout, "a.py=a alias.py=b lib/d.py=d team/b.py=b up.py=c")
		expectOmissions(t, layout, map[string]omission{
			"absolute.py": leavesTree, "out.py": leavesTree, "via.py": leavesTree, "gone.py": brokenLink, "knot": brokenLink,
			"file": brokenLink, "team/back": linkLoop, "root": linkLoop, "lib/home": linkLoop,
		})
	}
	for _, subfolder := range []string{"none", "README", "dags/out.py"} {
		if _, err := commitOf(t, m, hash).LayOut(subfolder, t.TempDir(), nil); !errors.Is(err, ErrRefused) {
			t.Errorf("%s: got %v", subfolder, err)
		}
	}
}

func TestWhatCannotBeLaidOutIsNamed(t *testing.T) {
	server := gitserver.New(t)
	server.Commit("Odd files\r\n\r\nWhy.", gitserver.Files{
		"a.py": "a", "big.py": strings.Repeat("#", dagfolder.MaxFileBytes+1), "tab\t.py": "", dagfolder.MarkerName: "mine",
		"model.py": "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n",
	})
	server.Git("update-index", "--add", "--cacheinfo", "160000,"+strings.Repeat("1", 40)+",vendor")
	server.Git("commit", "--amend", "--no-edit")
	hash := server.Push("HEAD")
	layout := layOut(t, mirror(t, Options{URL: server.TokenURL}), hash, "", nil)
	expectFiles(t, layout, "a.py=a")
	expectOmissions(t, layout, map[string]omission{"big.py": tooBig, "model.py": isLFS, "vendor": isSubmodule, "tab\t.py": badName})
	if want := (dagfolder.Origin{Commit: hash, Subject: "Odd files", Author: gitserver.Author}); layout.Origin != want {
		t.Errorf("got %+v", layout.Origin)
	}
}

func TestNamesThatWouldLeaveTheFolder(t *testing.T) {
	server := gitserver.New(t)
	blob := server.GitWithInput("x", "hash-object", "-w", "--stdin")
	inner := server.GitWithInput("100644 blob "+blob+"\tx.py\n", "mktree")
	hash := pushTree(server, fmt.Sprintf("040000 tree %s\t..\n040000 tree %[1]s\t.GIT\n040000 tree %[1]s\tfine\n", inner))
	layout := layOut(t, mirror(t, Options{URL: server.Bare}), hash, "", nil)
	expectFiles(t, layout, "fine/x.py=x")
	expectOmissions(t, layout, map[string]omission{"..": badName, ".GIT": badName})
}

func TestAnOversizedTreeIsRefusedBeforeAnythingIsWritten(t *testing.T) {
	server := gitserver.New(t)
	m := mirror(t, Options{URL: server.TokenURL})
	copies := func(count int, entry string) (entries string) {
		for i := range count {
			entries += fmt.Sprintf("%s\t%d\n", entry, i)
		}
		return entries
	}
	small := "100644 blob " + server.GitWithInput("x", "hash-object", "-w", "--stdin")
	large := "100644 blob " + server.GitWithInput(strings.Repeat("x", dagfolder.MaxFileBytes), "hash-object", "-w", "--stdin")
	for want, entries := range map[string]string{
		"100000 files": copies(400, "040000 tree "+server.GitWithInput(copies(400, small), "mktree")),
		"1024 MiB":     copies(129, large),
	} {
		dir := t.TempDir()
		_, err := commitOf(t, m, pushTree(server, entries)).LayOut("", dir, nil)
		expectError(t, err, want)
		if written, _ := os.ReadDir(dir); !errors.Is(err, ErrRefused) || len(written) > 0 {
			t.Errorf("got %v, and %d files", err, len(written))
		}
	}
}

func TestAMissingObjectIsNotAShorterTree(t *testing.T) {
	server := gitserver.New(t)
	hash := server.Commit("First", gitserver.Files{"a.py": "a", "team/b.py": "b"})
	team := server.Git("rev-parse", "HEAD:team")
	must(t, os.Remove(filepath.Join(server.Bare, "objects", team[:2], team[2:])))
	if _, err := commitOf(t, mirror(t, Options{URL: server.Bare}), hash).LayOut("", t.TempDir(), nil); !errors.Is(err, ErrDamaged) {
		t.Errorf("got %v", err)
	}
}

func TestUnchangedFilesAreSharedUnlessEdited(t *testing.T) {
	server := gitserver.New(t)
	m := mirror(t, Options{URL: server.TokenURL})
	first := layOut(t, m, server.Commit("First", gitserver.Files{"same": "1", "changed": "1", "edited": "1", "run": "1"}), "", nil)
	must(t, errors.Join(os.Chmod(first.Dir+"/edited", 0o644), os.WriteFile(first.Dir+"/edited", []byte("by hand"), 0), os.Chmod(first.Dir+"/edited", 0o444)))
	must(t, os.Chmod(server.Work+"/run", 0o755))
	second := layOut(t, m, server.Commit("Second", gitserver.Files{"changed": "2"}), "", first)
	expectFiles(t, first, "changed=1 edited=by hand run=1 same=1")
	expectFiles(t, second, "changed=2 edited=1 run=1 same=1")
	if !os.SameFile(stat(t, first, "same"), stat(t, second, "same")) || stat(t, first, "run").Mode()&0o100 != 0 || stat(t, second, "run").Mode()&0o100 == 0 {
		t.Error("want same to be shared, and run to be executable only in the second")
	}
}

func TestCompactLeavesOnePack(t *testing.T) {
	server := gitserver.New(t)
	hash, m := server.Commit("First", gitserver.Files{"a.py": "a"}), mirror(t, Options{URL: server.TokenURL})
	commitOf(t, m, hash)
	for i := range mostPacks {
		must(t, os.WriteFile(fmt.Sprintf("%s/objects/pack/pack-%040x.pack", m.dir, i+1), nil, 0o644))
	}
	must(t, m.Compact(t.Context()))
	if packs, err := m.objects.ObjectPacks(); len(packs) != 1 {
		t.Errorf("%d packs, %v", len(packs), err)
	}
	server.Down()
	expectFiles(t, layOut(t, m, hash, "", nil), "a.py=a")
}

func TestExport(t *testing.T) {
	server := gitserver.New(t)
	server.Commit("Before", gitserver.Files{"README": ""})
	server.Commit("First", gitserver.Files{"dags/a.py": "1"})
	server.Git("tag", "--annotate", "--message", "One", "v1")
	server.Commit("Second", gitserver.Files{"dags/a.py": "2"})
	clones := t.TempDir()
	server.Git("clone", "--depth", "1", "file://"+server.Bare, clones+"/shallow")
	server.Git("clone", "--shared", server.Bare, clones+"/shared")
	server.Git("worktree", "add", clones+"/linked")
	server.Git("init", "--object-format", "sha256", clones+"/new")
	server.Git("config", "extensions.worktreeConfig", "true")
	for _, c := range [][3]string{
		{server.Work, "v1", "a.py=1"}, {server.Work, "main~2", ""}, {server.Work, server.Git("rev-parse", "--short", "HEAD^"), "a.py=1"},
		{clones + "/shallow", "origin/main", "a.py=2"}, {clones + "/shared", "HEAD^", "a.py=1"}, {clones + "/linked", "main~1", "a.py=1"},
	} {
		layout, err := Export(c[0]+"/dags", c[1], t.TempDir())
		if err != nil {
			t.Errorf("%s: %v", c, err)
			continue
		}
		expectFiles(t, layout, c[2])
	}
	for _, c := range [][3]string{
		{clones + "/shallow", "HEAD~1", "shallow clone lacks"}, {server.Work, "none", "no commit"}, {server.Work, "HEAD~9", "no commit"},
		{server.Work, "main@{1}", "not understood"}, {clones, "main", "not in a git repository"}, {clones + "/new", "main", "SHA-256"},
	} {
		_, err := Export(c[0], c[1], t.TempDir())
		expectError(t, err, c[2])
	}
}
