package main

import (
	"bytes"
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

const (
	jobToken   = "job-token"
	peersToken = "peers-token"
)

// gitServer serves the repositories of "acme", and release files, on loopback as GitHub would.
type gitServer struct {
	t         *testing.T
	url, root string

	mutex sync.Mutex
	// tokens holds the token that each private repository needs.
	tokens    map[string]string
	sawTokens bool
}

func newGitServer(t *testing.T) *gitServer {
	s := &gitServer{t: t, root: t.TempDir(), tokens: map[string]string{}}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func (s *gitServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name, _, isGit := strings.Cut(strings.TrimPrefix(r.URL.Path, "/acme/"), ".git/")
	_, token, hasToken := r.BasicAuth()
	s.mutex.Lock()
	needed := s.tokens[name]
	s.sawTokens = s.sawTokens || r.Header.Get("Authorization") != ""
	s.mutex.Unlock()
	switch {
	case !isGit:
		http.FileServer(http.Dir(s.root)).ServeHTTP(w, r)
	case len(r.Header.Values("Authorization")) > 1:
		http.Error(w, "Duplicate header", http.StatusBadRequest)
	case needed != "" && !hasToken:
		w.Header().Set("WWW-Authenticate", `Basic realm="GitHub"`)
		w.WriteHeader(http.StatusUnauthorized)
	case needed != "" && token != needed:
		http.NotFound(w, r)
	default:
		// CGI cannot take a chunked body.
		body, _ := io.ReadAll(r.Body)
		r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
		backend := cgi.Handler{
			Path: must(exec.LookPath("git")), Args: []string{"http-backend"}, Stderr: io.Discard,
			Env: append(gitEnv(), "GIT_PROJECT_ROOT="+s.root, "GIT_HTTP_EXPORT_ALL=1"),
		}
		backend.ServeHTTP(w, r)
	}
}

// servedRepo is a repository on a gitServer, with a working tree to make commits in.
type servedRepo struct {
	t        *testing.T
	dir, url string
}

// repo makes a repository with one commit. It is private if token is set.
func (s *gitServer) repo(name, token string, files map[string]string) servedRepo {
	s.mutex.Lock()
	s.tokens[name] = token
	s.mutex.Unlock()
	r := servedRepo{t: s.t, dir: filepath.Join(s.root, "acme", name+".git"), url: s.url + "/acme/" + name + ".git"}
	git(s.t, s.root, "init", "-q", "-b", "main", r.dir)
	r.commit(files)
	return r
}

func (r servedRepo) git(args ...string) string { return git(r.t, r.dir, args...) }

func (r servedRepo) commit(files map[string]string) string {
	writeFiles(r.t, r.dir, files)
	r.git("add", "-A")
	r.git("commit", "-q", "--allow-empty", "-m", "Change")
	return r.git("rev-parse", "HEAD")
}

func git(t *testing.T, dir string, args ...string) string {
	t.Helper()
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), gitEnv()...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("git %s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return strings.TrimSpace(string(out))
}
