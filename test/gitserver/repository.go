package gitserver

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Author makes every commit.
const Author = "Ada Tester"

// Files gives content by path.
type Files map[string]string

// Git runs git in Work, and gives its output without the last line break.
func (s *Server) Git(args ...string) string {
	s.t.Helper()
	return s.GitWithInput("", args...)
}

// GitWithInput is Git for a command that reads its standard input.
func (s *Server) GitWithInput(input string, args ...string) string {
	s.t.Helper()
	var complaints bytes.Buffer
	cmd := exec.Command("git", args...)
	cmd.Dir = s.Work
	cmd.Env = environment()
	cmd.Stdin = strings.NewReader(input)
	cmd.Stderr = &complaints
	output, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("git %s: %v\n%s", strings.Join(args, " "), err, &complaints)
	}
	return strings.TrimSuffix(string(output), "\n")
}

// Commit writes files, commits them with every other change in Work, pushes, and gives the hash.
func (s *Server) Commit(subject string, files Files) string {
	s.t.Helper()
	s.Write(files)
	s.Git("add", "--all")
	s.Git("commit", "--quiet", "--allow-empty", "--message", subject)
	return s.Push("HEAD")
}

// ForcePush replaces the commits after base by a new one.
func (s *Server) ForcePush(base, subject string, files Files) string {
	s.t.Helper()
	s.Git("reset", "--hard", base)
	return s.Commit(subject, files)
}

// Push points the served branch at a revision of Work, whatever it held before, and gives the hash.
func (s *Server) Push(revision string) string {
	s.t.Helper()
	s.Git("push", "--quiet", "--force", s.Bare, revision+":refs/heads/"+Branch)
	return s.Git("rev-parse", revision)
}

// DeleteBranch removes the served branch, until the next push.
func (s *Server) DeleteBranch() {
	s.t.Helper()
	s.Git("--git-dir", s.Bare, "update-ref", "-d", "refs/heads/"+Branch)
}

// Write puts files into Work, for the next commit.
func (s *Server) Write(files Files) {
	s.t.Helper()
	for name, content := range files {
		s.must(os.WriteFile(s.makeRoom(name), []byte(content), 0o644))
	}
}

// Link puts a symbolic link into Work, for the next commit.
func (s *Server) Link(name, target string) {
	s.t.Helper()
	s.must(os.Symlink(target, s.makeRoom(name)))
}

// Remove takes a file or folder out of Work, for the next commit.
func (s *Server) Remove(name string) {
	s.t.Helper()
	s.must(os.RemoveAll(filepath.Join(s.Work, name)))
}

// makeRoom clears a path, so that writing to it cannot pass through a link that was there.
func (s *Server) makeRoom(name string) string {
	s.t.Helper()
	path := filepath.Join(s.Work, name)
	s.must(os.MkdirAll(filepath.Dir(path), 0o755))
	s.Remove(name)
	return path
}

// Webhook posts a push event to url, signed as GitHub does it, and gives the status of the answer.
func (s *Server) Webhook(url, secret string) int {
	s.t.Helper()
	body := fmt.Sprintf(`{"ref":"refs/heads/%s"}`, Branch)
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(body))
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodPost, url, strings.NewReader(body))
	s.must(err)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-GitHub-Event", "push")
	request.Header.Set("X-Hub-Signature-256", "sha256="+hex.EncodeToString(mac.Sum(nil)))
	response, err := http.DefaultClient.Do(request)
	s.must(err)
	s.must(response.Body.Close())
	return response.StatusCode
}
