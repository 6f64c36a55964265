package fakegithub

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// gitCommand runs git on a bare repository, with none of the user's settings.
func gitCommand(ctx context.Context, dir string, args ...string) *exec.Cmd {
	settings := []string{"--git-dir", dir, "-c", "user.name=dev", "-c", "user.email=dev@example.com", "-c", "core.fsync=none"}
	command := exec.CommandContext(ctx, "git", append(settings, args...)...)
	command.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "GIT_") })
	command.Env = append(command.Env, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+os.DevNull)
	return command
}

func (r *Repo) git(input string, args ...string) string {
	var stderr bytes.Buffer
	command := gitCommand(context.Background(), r.dir, args...)
	command.Stdin, command.Stderr = strings.NewReader(input), &stderr
	output, err := command.Output()
	if err != nil {
		r.github.complain("git %s in %s: %w: %s", args[0], r.name, err, stderr.String())
	}
	return strings.TrimSpace(string(output))
}

func (r *Repo) create() {
	err := errors.Join(
		os.MkdirAll(filepath.Join(r.dir, "objects"), 0o700),
		os.MkdirAll(filepath.Join(r.dir, "refs"), 0o700),
		os.WriteFile(filepath.Join(r.dir, "HEAD"), []byte("ref: refs/heads/main\n"), 0o600),
		os.WriteFile(filepath.Join(r.dir, "config"), []byte("[core]\nbare = true\n[uploadpack]\nallowAnySHA1InWant = true\n"), 0o600),
	)
	if err != nil {
		r.github.complain("create %s: %w", r.name, err)
	}
}

func (r *Repo) commit(ref, parent string, files Files) {
	var script strings.Builder
	fmt.Fprintf(&script, "commit %s\nmark :1\ncommitter dev <dev@example.com> %d +0000\ndata 4\nEdit\n", ref, r.github.now().Unix())
	if parent != "" {
		fmt.Fprintf(&script, "from %s\n", parent)
	}
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	for _, path := range slices.Sorted(maps.Keys(files)) {
		if files[path] == Deleted {
			fmt.Fprintf(&script, "D \"%s\"\n", quote.Replace(path))
		} else {
			fmt.Fprintf(&script, "M 644 inline \"%s\"\ndata %d\n%s\n", quote.Replace(path), len(files[path]), files[path])
		}
	}
	commit := r.git(script.String()+"\nget-mark :1\n", "fast-import", "--quiet", "--force")
	r.refs[ref], r.commits[commit] = commit, true
}

func (r *Repo) merge(base, head string) string {
	tree := r.git("", "merge-tree", "--write-tree", base, head)
	commit := r.git("", "commit-tree", tree, "-p", base, "-p", head, "-m", fmt.Sprint("Merge ", r.github.nextID()))
	r.commits[commit] = true
	return commit
}

// setRef moves a ref, or with no commit deletes it.
func (r *Repo) setRef(ref, commit string) {
	if commit == "" {
		r.git("", "update-ref", "-d", ref)
		delete(r.refs, ref)
		return
	}
	r.git("", "update-ref", ref, commit)
	r.refs[ref] = commit
}

// AddOldPulls leaves the references of long-closed pull requests in the repository, as GitHub does for ever.
func (r *Repo) AddOldPulls(count int) {
	r.github.locked(func() {
		var refs strings.Builder
		for number := range count {
			fmt.Fprintf(&refs, "%s refs/pull/%d/head\n", r.refs["refs/heads/"+r.defaultBranch], 1_000_000+number)
		}
		if err := os.WriteFile(filepath.Join(r.dir, "packed-refs"), []byte(refs.String()), 0o600); err != nil {
			r.github.complain("add old pull requests to %s: %w", r.name, err)
		}
	})
}

// GitBytes returns the size of all answers to fetches so far.
func (g *GitHub) GitBytes() (size int) {
	g.locked(func() { size = g.gitBytes })
	return size
}

// serveGit answers both requests of Git's smart HTTP protocol.
func (g *GitHub) serveGit(w http.ResponseWriter, request *http.Request) {
	var repo *Repo
	user, token, _ := request.BasicAuth()
	var installation *Installation
	g.locked(func() {
		if installation = g.tokens[token]; installation != nil && !installation.suspended && !installation.deleted {
			repo = installation.repoNamed(request.PathValue("owner"), strings.TrimSuffix(request.PathValue("repo"), ".git"))
		}
	})
	switch {
	case user != "x-access-token" || installation == nil:
		w.Header().Set("WWW-Authenticate", `Basic realm="GitHub"`)
		http.Error(w, "Bad credentials", http.StatusUnauthorized)
	case repo == nil:
		http.Error(w, "Repository not found", http.StatusNotFound)
	default:
		sent := uploadPack(w, request, repo.dir)
		g.locked(func() { g.gitBytes += sent })
	}
}

// uploadPack speaks the version of the protocol that the client asks for, and returns the size of its answer.
func uploadPack(w http.ResponseWriter, request *http.Request, dir string) int {
	args, kind, prefix := []string{"upload-pack", "--stateless-rpc"}, "result", ""
	if request.Method == http.MethodGet {
		args, kind, prefix = append(args, "--advertise-refs"), "advertisement", "001e# service=git-upload-pack\n0000"
	}
	var body io.Reader = request.Body
	if request.Header.Get("Content-Encoding") == "gzip" {
		var err error
		if body, err = gzip.NewReader(body); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return 0
		}
	}
	command := gitCommand(request.Context(), dir, append(args, dir)...)
	command.Stdin, command.Env = body, append(command.Env, "GIT_PROTOCOL="+request.Header.Get("Git-Protocol"))
	output, err := command.Output()
	if err != nil && len(output) == 0 {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return 0
	}
	w.Header().Set("Content-Type", "application/x-git-upload-pack-"+kind)
	_, _ = w.Write(append([]byte(prefix), output...))
	return len(output)
}
