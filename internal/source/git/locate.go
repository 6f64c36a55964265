package git

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	gitconfig "github.com/go-git/go-git/v5/plumbing/format/config"
)

// locate finds the repository around dir without starting a process. There may be none.
func locate(dir string) (root string, repo *Repo, err error) {
	for root = dir; ; root = filepath.Dir(root) {
		dotGit := filepath.Join(root, ".git")
		if target, linked := strings.CutPrefix(readLine(dotGit), "gitdir: "); linked {
			if repo = repoAt(from(root, target)); repo == nil {
				return "", nil, fmt.Errorf("%s points to %s, which is not a Git repository", dotGit, target)
			}
		} else if repo = repoAt(dotGit); repo == nil && root == dir {
			repo = repoAt(dir)
		}
		if repo != nil || root == filepath.Dir(root) {
			return root, repo, nil
		}
	}
}

func repoAt(gitDir string) *Repo {
	if !exists(filepath.Join(gitDir, "HEAD")) {
		return nil
	}
	common := from(gitDir, readLine(filepath.Join(gitDir, "commondir")))
	if !exists(filepath.Join(common, "objects")) || !exists(filepath.Join(common, "refs")) {
		return nil
	}
	return &Repo{gitDir: gitDir, commonDir: common, onDisk: map[string]diskFile{}}
}

func from(dir, name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(dir, name)
}

// readLine returns a small file's text, or nothing.
func readLine(name string) string {
	content, _ := os.ReadFile(name)
	return string(bytes.TrimSpace(content))
}

type settings struct {
	origin string
	bare   bool
}

// settings asks git only where the repository's own file does not tell all.
func (r *Repo) settings(ctx context.Context) settings {
	text := readLine(filepath.Join(r.commonDir, "config"))
	if found, complete := parseSettings(text); complete {
		return found
	}
	origin, _ := r.command("remote", "get-url", "origin").line(ctx)
	bare, _ := r.command("config", "--type=bool", "core.bare").line(ctx)
	return settings{origin: origin, bare: bare == "true"}
}

func parseSettings(text string) (found settings, complete bool) {
	config := gitconfig.New()
	if strings.Contains(strings.ToLower(text), "[include") || gitconfig.NewDecoder(strings.NewReader(text)).Decode(config) != nil {
		return settings{}, false
	}
	found.bare = config.Section("core").Option("bare") == "true"
	if urls := config.Section("remote").Subsection("origin").OptionAll("url"); len(urls) > 0 {
		found.origin = urls[0]
	}
	// An origin such as gh:acme/shop is a shorthand that url.*.insteadOf spells out.
	host, _, short := strings.Cut(found.origin, ":")
	return found, !short || strings.Contains(found.origin, "://") || strings.Contains(host, ".")
}

// defaultBranch is what the origin's HEAD names, else main or master if there is such a branch.
func (r *Repo) defaultBranch(ctx context.Context, bare bool) string {
	const origin, local = originPrefix, branchPrefix
	packed := func() string { return readLine(filepath.Join(r.commonDir, "packed-refs")) }
	if exists(filepath.Join(r.commonDir, "reftable")) {
		packed = func() string {
			listed, _ := r.command("show-ref", "main", "master").line(ctx)
			return listed
		}
	}
	head, prefix := origin+"HEAD", origin
	if bare {
		head, prefix = "HEAD", local
	}
	if branch, ok := strings.CutPrefix(r.symbolicRef(ctx, head), prefix); ok {
		return branch
	}
	listed := packed() + "\n"
	for _, ref := range []string{origin + "main", origin + "master", local + "main", local + "master"} {
		if exists(filepath.Join(r.commonDir, ref)) || strings.Contains(listed, " "+ref+"\n") {
			return filepath.Base(ref)
		}
	}
	return ""
}

// symbolicRef returns the reference that another one names. It starts a process only where references are no files.
func (r *Repo) symbolicRef(ctx context.Context, ref string) string {
	if exists(filepath.Join(r.commonDir, "reftable")) {
		named, _ := r.command("symbolic-ref", "--quiet", ref).line(ctx)
		return named
	}
	dir := r.commonDir
	if ref == "HEAD" { // Each working tree has its own.
		dir = r.gitDir
	}
	return strings.TrimPrefix(readLine(filepath.Join(dir, ref)), "ref: ")
}

// IsRepository reports whether a folder is the root of a working tree, or a bare repository.
func IsRepository(dir string) bool { return exists(filepath.Join(dir, ".git")) || repoAt(dir) != nil }
