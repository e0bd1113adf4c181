package ui

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var phraseUse = regexp.MustCompile(`(?:\bphrase\(|\bt\(|[({]t )("(?:[^"\\]|\\.)*")`)

func readAll(t *testing.T, patterns ...string) string {
	var all strings.Builder
	for _, pattern := range patterns {
		paths, _ := filepath.Glob(pattern)
		for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			all.Write(text)
		}
	}
	return all.String()
}

func places(text string) []string {
	return slices.Compact(slices.Sorted(slices.Values(place.FindAllString(text, -1))))
}

func TestEveryPhraseIsTranslated(t *testing.T) {
	unused := maps.Clone(chinese().catalogue)
	for _, use := range phraseUse.FindAllStringSubmatch(readAll(t, "*.go", "templates/*", "static/*.js"), -1) {
		text, _ := strconv.Unquote(use[1])
		if translated := chinese().catalogue[text]; translated == "" || !slices.Equal(places(text), places(translated)) {
			t.Errorf("static/zh.json has %q for %q", translated, text)
		}
		delete(unused, text)
	}
	if len(unused) > 0 {
		t.Errorf("static/zh.json has phrases that nothing uses: %q", slices.Sorted(maps.Keys(unused)))
	}
}

func TestTemplatesHaveNoTextOutsideTheCatalogue(t *testing.T) {
	actions := regexp.MustCompile(`(?s)\{\{.*?\}\}`)
	markup := regexp.MustCompile(`(?s)<(code|pre|kbd)\b.*?</(code|pre|kbd)>|<[^>]*>`)
	labels := regexp.MustCompile(`(?:title|aria-label|placeholder)="([^"]*)"`)
	names := strings.Fields("Medusa DAG Airflow OIDC EN Esc viewer operator admin mysql nightly-report")
	text := actions.ReplaceAllString(readAll(t, "templates/*"), " ")
	shown := markup.ReplaceAllString(text, " ")
	for _, label := range labels.FindAllStringSubmatch(text, -1) {
		shown += " " + label[1]
	}
	for _, word := range regexp.MustCompile(`[A-Za-z][A-Za-z-]+`).FindAllString(shown, -1) {
		if !slices.Contains(names, word) {
			t.Errorf("a template says %q in every language", word)
		}
	}
}
