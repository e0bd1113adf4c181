package ui

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"strings"
	"sync"

	"github.com/medusa-scheduler/medusa/internal/tasklog"
	"github.com/medusa-scheduler/medusa/web/internal/attempts"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
	"github.com/medusa-scheduler/medusa/web/internal/masking"
)

//go:embed templates static
var files embed.FS

// templatesIn gives every template, bound to a language and to the prefix.
func (u *UI) templatesIn(l *language) *template.Template {
	if parsed, found := u.templates.Load(l); found {
		return parsed.(*template.Template)
	}
	parsed := template.Must(template.New("").Funcs(template.FuncMap{
		"t": l.translate, "say": l.say, "sentence": l.sentence, "stateName": l.stateName, "spell": l.spell, "took": l.took, "fromNow": l.fromNow,
		"cells": l.cells, "url": func(path string) string { return u.Prefix + path }, "static": u.staticURL, "dagURL": u.dagURL,
		"panelURL": u.panelURL, "api": u.apiURL, "query": query, "object": object, "join": strings.Join, "stateKey": stateKey,
		"attemptState": attempts.State, "worker": attempts.Worker, "plain": tasklog.Plain, "errorLine": tasklog.ErrorLine, "masked": masking.Text,
		"markdown": markdown, "zone": newZone, "hasProvider": func() bool { return u.Auth.HasProvider() }, "list": func(items ...any) []any { return items },
	}).ParseFS(files, "templates/*.html"))
	u.templates.Store(l, parsed)
	return parsed
}

func (u *UI) execute(r *http.Request, v *view) (page bytes.Buffer, err error) {
	l := languageOf(r)
	v.Theme, v.Language = preference(r, "theme"), l.tag
	err = u.templatesIn(l).ExecuteTemplate(&page, v.template, v.Content)
	if err != nil || v.bare {
		return page, err
	}
	// A live page asks at every change, and most are of something that it does not show.
	v.Main = template.HTML(page.String())
	_, _ = fmt.Fprint(&page, v.User, v.Theme, v.NoScheduler, v.Watch)
	v.Tag = fmt.Sprintf(`"%.12x"`, sha256.Sum256(page.Bytes()))
	page.Reset()
	err = u.templatesIn(l).ExecuteTemplate(&page, "layout", v)
	return page, err
}

// preference gives one of the reader's choices, which the scripts keep in cookies.
func preference(r *http.Request, name string) string {
	if cookie, err := r.Cookie("medusa_" + name); err == nil {
		return cookie.Value
	}
	return ""
}

func (u *UI) render(w http.ResponseWriter, r *http.Request, status int, v *view) {
	page, err := u.execute(r, v)
	if err != nil {
		refusal := edge.Refusal(u.Logger, r, err)
		http.Error(w, refusal.Message.String(), refusal.Status)
		return
	}
	w.Header().Set("ETag", v.Tag)
	if status == http.StatusOK && !v.bare && r.Header.Get("If-None-Match") == v.Tag {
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

func (u *UI) staticURL(file string) string {
	return u.Prefix + "/static/" + staticEdition() + "/" + file
}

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
