package ui

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"sync"

	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

//go:embed templates static
var files embed.FS

// pages holds each page's templates together with those that all share.
var pages = sync.OnceValue(func() map[string]*template.Template {
	parts := map[string][]string{"login": nil, "error": nil, "dags": nil, "dag": {"templates/grid.html", "templates/panels.html"}}
	parsed := map[string]*template.Template{}
	for name, own := range parts {
		paths := append(own, "templates/layout.html", "templates/parts.html", "templates/"+name+".html")
		parsed[name] = template.Must(template.New(name).Funcs(templateFuncs).ParseFS(files, paths...))
	}
	return parsed
})

func (u *UI) render(w http.ResponseWriter, r *http.Request, status int, v *view) {
	if theme, err := r.Cookie("medusa_theme"); err == nil {
		v.Theme = theme.Value
	}
	var page bytes.Buffer
	if err := pages()[v.template].ExecuteTemplate(&page, "layout", v); err != nil {
		refusal := edge.Refusal(u.Logger, r, err)
		http.Error(w, refusal.Message, refusal.Status)
		return
	}
	// A live page asks every second, and mostly nothing has changed.
	tag := fmt.Sprintf(`"%.12x"`, sha256.Sum256(page.Bytes()))
	if w.Header().Set("ETag", tag); status == http.StatusOK && r.Header.Get("If-None-Match") == tag {
		w.WriteHeader(http.StatusNotModified)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = page.WriteTo(w) // nobody is left to tell
}

// staticEdition is in the path of every static file, so that a browser can keep each for good.
var staticEdition = sync.OnceValue(func() string {
	hash := sha256.New()
	_ = fs.WalkDir(files, "static", func(path string, _ fs.DirEntry, _ error) error {
		content, _ := files.ReadFile(path) // only a folder fails
		hash.Write(content)
		return nil
	})
	return fmt.Sprintf("%.6x", hash.Sum(nil))
})

func staticURL(file string) string { return "/static/" + staticEdition() + "/" + file }

func serveStatic(w http.ResponseWriter, r *http.Request) {
	path := "static/" + r.PathValue("file")
	if info, err := fs.Stat(files, path); err != nil || info.IsDir() {
		http.NotFound(w, r)
		return
	}
	if r.PathValue("edition") == staticEdition() { // during an upgrade, a page may come from another replica
		w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	http.ServeFileFS(w, r, files, path)
}
