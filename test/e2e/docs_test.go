package e2e

import (
	"cmp"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// inProject gives the text of each file with an ending, by its path.
func inProject(t *testing.T, ending string) map[string]string {
	texts := map[string]string{}
	err := filepath.WalkDir("../..", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && strings.HasPrefix(entry.Name(), ".") && path != "../..":
			return fs.SkipDir
		case strings.HasSuffix(path, ending):
			var text []byte
			text, err = os.ReadFile(path)
			texts[path] = string(text)
		}
		return err
	})
	if err != nil || len(texts) == 0 {
		t.Fatalf("found %d files: %v", len(texts), err)
	}
	return texts
}

func TestTheDocsNameOnlyTestsThatExist(t *testing.T) {
	tests := strings.Join(slices.Collect(maps.Values(inProject(t, "_test.go"))), "")
	for path, text := range inProject(t, ".md") {
		for _, name := range regexp.MustCompile("`((?:Test|Fuzz)[A-Z]\\w+)`").FindAllStringSubmatch(text, -1) {
			if !strings.Contains(tests, "func "+name[1]+"(") {
				t.Errorf("%s names %s", path, name[1])
			}
		}
	}
}

func TestTheLinksOfTheDocsLeadSomewhere(t *testing.T) {
	pages := inProject(t, ".md")
	anchor := func(heading string) string {
		return strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
	}
	for path, text := range pages {
		for _, link := range regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`).FindAllStringSubmatch(text, -1) {
			target := filepath.Join(filepath.Dir(path), cmp.Or(link[1], filepath.Base(path)))
			_, err := os.Stat(target)
			headings := regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(pages[target], -1)
			isTarget := func(heading []string) bool { return anchor(heading[1]) == link[2] }
			anchorExists := link[2] == "" || slices.ContainsFunc(headings, isTarget)
			if err != nil || !anchorExists {
				t.Errorf("%s links to %s", path, link[0][1:])
			}
		}
	}
}
