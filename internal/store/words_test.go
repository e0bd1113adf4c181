package store_test

import (
	"go/scanner"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// reservedLately has the words that MySQL or MariaDB have reserved since the oldest releases that the other tests run on.
var reservedLately = strings.Fields(`external library manual parallel qualify sets tablesample
	conversion st_collect sys_refcursor to_date vector`)

var (
	quotedOrComment = regexp.MustCompile("'[^']*'|`[a-z_]+`|--.*")
	// SQL's own words are in capitals here, so a word in lower case is a name.
	lowerCaseWord = regexp.MustCompile(`\b[a-z_]+\b`)
	looksLikeSQL  = regexp.MustCompile(`\b[A-Z]{2,}\b.*[a-z]|[=?]|^[\w.]+(,\s+[\w.]+)*$`)
)

// sqlIn gives a migration, or the string literals of a Go file that may be parts of statements.
func sqlIn(path string, content []byte) (texts []string) {
	if filepath.Base(filepath.Dir(path)) == "mysql" {
		return []string{string(content)}
	}
	if filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") {
		return nil
	}
	var source scanner.Scanner
	source.Init(token.NewFileSet().AddFile(path, -1, len(content)), content, nil, 0)
	for {
		_, kind, literal := source.Scan()
		if kind == token.EOF {
			return texts
		}
		if kind == token.STRING && looksLikeSQL.MatchString(literal[1:len(literal)-1]) {
			texts = append(texts, literal[1:len(literal)-1])
		}
	}
}

func TestNoBareNameIsReservedByANewerServer(t *testing.T) {
	names := 0
	err := filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		for _, text := range sqlIn(path, content) {
			for _, name := range lowerCaseWord.FindAllString(quotedOrComment.ReplaceAllString(text, " "), -1) {
				names++
				if slices.Contains(reservedLately, name) {
					t.Errorf("%s must put `%s` in backquotes", path, name)
				}
			}
		}
		return err
	})
	if err != nil || names < 1000 {
		t.Errorf("%d names were checked, with the error %v", names, err)
	}
}
