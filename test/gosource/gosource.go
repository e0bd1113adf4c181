// Package gosource lets a test read the repository's own source.
package gosource

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// EachFile visits every file below a folder, except those that are built or downloaded.
func EachFile(t *testing.T, root string, visit func(path string)) {
	t.Helper()
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == root {
			return err
		}
		if !entry.IsDir() {
			visit(path)
			return nil
		}
		if strings.HasPrefix(entry.Name(), ".") || slices.Contains([]string{"bin", "dist", "build"}, entry.Name()) {
			return filepath.SkipDir
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

// IsTest reports whether a Go or Python file holds tests.
func IsTest(path string) bool {
	return strings.HasSuffix(path, "_test.go") || strings.HasPrefix(filepath.Base(path), "test_")
}

// EachNode visits the syntax of every Go file below a folder, tests included.
func EachNode(t *testing.T, root string, visit func(node ast.Node, at token.Position)) {
	t.Helper()
	files := token.NewFileSet()
	EachFile(t, root, func(path string) {
		if filepath.Ext(path) != ".go" {
			return
		}
		file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			visit(node, files.Position(node.Pos()))
		}
	})
}

// EachSourceNode is EachNode without the tests.
func EachSourceNode(t *testing.T, root string, visit func(node ast.Node, at token.Position)) {
	t.Helper()
	EachNode(t, root, func(node ast.Node, at token.Position) {
		if !IsTest(at.Filename) {
			visit(node, at)
		}
	})
}
