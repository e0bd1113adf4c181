package dagfolder

import (
	"strings"
	"testing"
)

func TestMarkerGivesOriginAndOmissions(t *testing.T) {
	dir := folderOf(t, "a.py", "team/b.py")
	if origin := scan(t, NewScanner(dir, 2)).Origin; origin != (Origin{}) {
		t.Errorf("a plain folder comes from %v", origin)
	}
	origin := Origin{Commit: strings.Repeat("a", 40), Sequence: 1 << 60, Subject: `Add "a"`, Author: "Zoë"}
	must(t, WriteMarker(dir, "", origin, []Omission{{"big.py", "it is large"}, {"vendor", "it is a submodule"}, {"team/.airflowignore", "it links out"}}))
	snapshot := scan(t, NewScanner(dir, 2))
	expect(t, paths(snapshot.Manifest), "a.py team/b.py")
	expect(t, snapshot.DAGFiles, "a.py")
	if snapshot.Origin != origin || len(snapshot.Warnings) != 3 || snapshot.Warnings[0].Message != "left out: it is large" {
		t.Errorf("got %+v", snapshot)
	}
	for path, want := range map[string]bool{"big.py": true, "vendor/x.py": true, "team/b.py": true, "deleted.py": false} {
		if snapshot.Unreadable(path) != want {
			t.Errorf("Unreadable(%s) is not %v", path, want)
		}
	}
}

func TestDamagedMarkerIsNotAPlainFolder(t *testing.T) {
	if _, err := NewScanner(folderOf(t, "a.py", MarkerName), 2).Scan(); err == nil || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("got %v", err)
	}
}
