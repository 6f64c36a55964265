package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/dibs/dibs/internal/job/cache"
	"github.com/dibs/dibs/internal/source/git/gittest"
	"github.com/dibs/dibs/internal/source/vfs"
)

func TestMain(m *testing.M) {
	if errors.Join(os.Setenv("GIT_CONFIG_GLOBAL", os.DevNull), os.Setenv("GIT_CONFIG_NOSYSTEM", "1")) != nil {
		os.Exit(1)
	}
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t testing.TB, dir string) *Checkout {
	t.Helper()
	c, err := Open(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	return c
}

// contents reads a whole tree, in the notation of gittest.Repo.Write.
func contents(t testing.TB, tree vfs.Tree, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	for _, entry := range must(tree.Dir(t.Context(), dir)) {
		name := path.Join(dir, entry.Name)
		if entry.Kind == vfs.Dir {
			maps.Copy(files, contents(t, tree, name))
			continue
		}
		if entry.Kind == vfs.Submodule {
			files[name] = "(submodule)"
			continue
		}
		content, err := tree.Blob(t.Context(), entry.Blob, 1<<20)
		switch _, unavailable := errors.AsType[*vfs.UnavailableError](err); {
		case unavailable:
			files[name] = "(unavailable)"
		case errors.Is(err, vfs.ErrTooLarge):
			files[name] = "(large)"
		case err != nil:
			t.Fatal(err)
		case entry.Kind == vfs.Symlink:
			files[name] = "-> " + string(content)
		default:
			files[name] = string(content)
		}
	}
	return files
}

func wantFiles(t testing.TB, snapshot *Snapshot, pairs ...string) {
	t.Helper()
	want := map[string]string{}
	for ; len(pairs) > 1; pairs = pairs[2:] {
		want[pairs[0]] = pairs[1]
	}
	if got := contents(t, snapshot.tree, "."); !maps.Equal(got, want) {
		t.Errorf("files:\n got %q\nwant %q", got, want)
	}
}

func wantError(t testing.TB, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("error is %v, want one with %q", err, part)
	}
}

// untouched fails the test if anything in dir has changed by its end.
func untouched(t *testing.T, dir string) {
	ctx := context.WithoutCancel(t.Context())
	read := func() string {
		dotGit := readLine(filepath.Join(dir, ".git"))
		gitDir := from(dir, cmp.Or(strings.TrimPrefix(dotGit, "gitdir: "), ".git"))
		return must(openFolder(ctx, dir)).Snapshot.ID() + must(openFolder(ctx, gitDir)).Snapshot.ID()
	}
	before := read()
	t.Cleanup(func() {
		if read() != before {
			t.Error("the checkout was written to")
		}
	})
}

func TestWorkingTreeHoldsEveryKindOfEdit(t *testing.T) {
	for _, format := range []string{"sha1", "sha256"} {
		t.Run(format, func(t *testing.T) {
			r := gittest.New(t, "--object-format="+format)
			r.Git("config", "core.splitIndex", "true")
			head := r.Commit(".gitignore", "*.log", "kept", "k", "edited", "old", "gone", "g", "staged", "old", "both", "old",
				"uncached", "u", "was-file", "f", "was-dir/x", "x", "moved", "m")
			if id := open(t, r.Dir).Snapshot.ID(); id != head {
				t.Errorf("a clean tree's id is %s, want %s", id, head)
			}
			r.Write("staged", "new", "both", "staged", "added then removed", "a")
			r.Git("add", ".")
			r.Git("rm", "--cached", "uncached")
			r.Git("mv", "moved", "moved to")
			r.Write("edited", "new", "gone", "", "both", "new", "added then removed", "", "x.log", "ignored", "link", "-> kept", "intent", "i",
				"new/größe \"1\"\n.yaml", "odd", "was-file", "", "was-file/y", "y", "was-dir", "d", "huge", "h", ":(top)*", "magic")
			r.Git("add", "--intent-to-add", "intent")
			r.Git("init", "--quiet", "--template=", "nested")
			if err := os.Truncate(filepath.Join(r.Dir, "huge"), 8<<30); err != nil {
				t.Fatal(err)
			}
			untouched(t, r.Dir)
			c := open(t, r.Dir)
			wantFiles(t, c.Snapshot, ".gitignore", "*.log", "kept", "k", "edited", "new", "staged", "new", "both", "new", "uncached", "u",
				"moved to", "m", "link", "-> kept", "intent", "i", "new/größe \"1\"\n.yaml", "odd", "was-file/y", "y", "was-dir", "d",
				"huge", "(large)", "nested", "(submodule)", ":(top)*", "magic")
			if id := c.Snapshot.ID(); IsObjectID(id) || id != open(t, r.Dir).Snapshot.ID() {
				t.Errorf("id %s must be stable, and not pass for a commit", id)
			}
		})
	}
}

func TestPristineOnlyWhenGitAgrees(t *testing.T) {
	r := gittest.New(t)
	r.Commit("a", "1", "d/b", "1", "d.x", "1", "d0", "1", "link", "-> a")
	head := r.Commit("d/e/c", "1")
	c, name := open(t, r.Dir), filepath.Join(r.Dir, "d/b")
	overwrite := func() { must(0, os.WriteFile(name, []byte("2"), 0o600)) }
	// The walk before each edit leaves the folders' sizes in the store.
	var verdict error
	c.hope = &Hope{Later: func(verify func() error) { verdict = verify() }, Store: cache.Open("", 1<<20)}
	for edit, apply := range map[string]func(){
		"same size": overwrite,
		"same size and time": func() {
			before := must(os.Stat(name)).ModTime()
			overwrite()
			must(0, os.Chtimes(name, before, before))
		},
		"staged":         func() { overwrite(); r.Git("add", ".") },
		"staged as tree": func() { overwrite(); r.Git("add", "."); r.Git("write-tree") },
		"HEAD moved":     func() { r.Git("reset", "--soft", "HEAD^") },
		"untracked":      func() { r.Write("d/e/new", "1") },
		"intended":       func() { r.Write("new", "1"); r.Git("add", "--intent-to-add", "new") },
		"removed":        func() { r.Write("d/b", "") },
		"folder removed": func() { r.Write("d/e", "") },
		"relinked":       func() { r.Write("link", "-> d") },
		"folder linked":  func() { r.Write("d/e", "-> ..") },
	} {
		time.Sleep(20 * time.Millisecond) // Only a folder that is older than the index is remembered.
		must(0, os.Chtimes(filepath.Join(r.Dir, ".git/index"), time.Now(), time.Now().Add(-10*time.Millisecond)))
		if clean := c.pristine(t.Context()); verdict != nil || clean.id != head {
			t.Fatalf("a clean tree was not recognised before %q", edit)
		}
		if stored, _ := c.hope.Store.Get(c.lastWalkKey()); len(stored) != 3*storedStampBytes {
			t.Fatalf("%d bytes are kept for three folders", len(stored))
		}
		apply()
		c.pristine(t.Context())
		if verdict == nil {
			t.Errorf("%q passed for clean", edit)
		}
		r.Git("reset", "--quiet", "--hard", head)
		r.Git("clean", "--quiet", "--force", "-d")
		r.Write("a", "", "d.x", "", "d0", "", "d", "", "link", "")
		r.Git("reset", "--quiet", "--hard")
	}
}

func TestSnapshotOutlivesEditsAndItsProcess(t *testing.T) {
	r := gittest.New(t)
	r.Commit("a", "1")
	r.Write("b", "2")
	c := open(t, r.Dir)
	r.Write("a", "later", "b", "later")
	var readers sync.WaitGroup
	for range 4 {
		readers.Go(func() { wantFiles(t, c.Snapshot, "a", "1", "b", "2") })
		readers.Go(c.repo.reader.stop)
	}
	readers.Wait()
	wantFiles(t, c.Snapshot, "a", "1", "b", "2")
	if process := c.repo.reader.cmd; process != nil {
		_ = process.Process.Kill()
	}
	wantFiles(t, c.Snapshot, "a", "1", "b", "2")
	scratch := c.repo.scratch
	if err := c.Close(); err != nil || scratch == "" || exists(scratch) || c.repo.reader.cmd != nil {
		t.Errorf("Close left something behind: %v", err)
	}
}

func TestUnusualCheckouts(t *testing.T) {
	r := gittest.New(t)
	r.Commit("in/a", "a\n", "out/b", "b\n", "out/c", "c\n")
	all := []string{"in/a", "edit\n", "out/b", "b\n", "out/c", "c\n"}
	for name, test := range map[string]struct {
		make func(r gittest.Repo) gittest.Repo
		want []string
	}{
		"shallow": {func(r gittest.Repo) gittest.Repo { return r.Clone("--depth=1") }, all},
		"shared":  {func(r gittest.Repo) gittest.Repo { return r.Clone("--reference", r.Dir) }, all},
		"sparse": {func(r gittest.Repo) gittest.Repo {
			clone := r.Clone()
			clone.Git("sparse-checkout", "set", "--sparse-index", "in")
			return clone
		}, all},
		"blobless": {func(r gittest.Repo) gittest.Repo {
			clone := r.Clone("--filter=blob:none", "--sparse")
			clone.Git("sparse-checkout", "set", "in")
			return clone
		}, []string{"in/a", "edit\n", "out/b", "(unavailable)", "out/c", "(unavailable)"}},
		"linked": {func(r gittest.Repo) gittest.Repo {
			linked := gittest.Repo{T: r.T, Dir: filepath.Join(r.T.TempDir(), "linked")}
			r.Clone().Git("worktree", "add", linked.Dir)
			return linked
		}, all},
	} {
		t.Run(name, func(t *testing.T) {
			clone := test.make(gittest.Repo{T: t, Dir: r.Dir})
			clone.Write("in/a", "edit\n")
			untouched(t, clone.Dir)
			c := open(t, filepath.Join(clone.Dir, "in"))
			wantFiles(t, c.Snapshot, test.want...)
			if c.Name != "shop" || c.Under != "in" || c.Branch != "main" {
				t.Errorf("got %+v", c)
			}
		})
	}
	t.Run("autocrlf", func(t *testing.T) {
		clone := r.Clone("--config=core.autocrlf=true")
		clone.Write("in/a", "edit\r\n")
		wantFiles(t, open(t, clone.Dir).Snapshot, all...)
	})
	t.Run("bare", func(t *testing.T) {
		wantFiles(t, open(t, r.Clone("--bare").Dir).Snapshot, "in/a", "a\n", "out/b", "b\n", "out/c", "c\n")
	})
	t.Run("bare with a wrong HEAD", func(t *testing.T) {
		bare := r.Clone("--bare")
		bare.Git("symbolic-ref", "HEAD", "refs/heads/nothing")
		_, err := Open(t.Context(), bare.Dir)
		wantError(t, err, "git symbolic-ref HEAD refs/heads/main")
	})
	t.Run("submodule", func(t *testing.T) {
		outer := gittest.New(t)
		outer.Git("-c", "protocol.file.allow=always", "submodule", "add", r.Dir, "lib")
		outer.Commit(".gitmodules", "#")
		wantFiles(t, open(t, outer.Dir).Snapshot, ".gitmodules", "#", "lib", "(submodule)")
		inner := gittest.Repo{T: t, Dir: filepath.Join(outer.Dir, "lib")}
		inner.Write("in/a", "edit\n")
		wantFiles(t, open(t, inner.Dir).Snapshot, all...)
	})
	t.Run("no commit", func(t *testing.T) {
		fresh := gittest.New(t)
		wantFiles(t, open(t, fresh.Dir).Snapshot)
		fresh.Write("a", "1")
		wantFiles(t, open(t, fresh.Dir).Snapshot, "a", "1")
	})
}

func TestCallersVariablesAndHooksPlayNoPart(t *testing.T) {
	r, other := gittest.New(t), gittest.New(t)
	r.Commit("a", "mine")
	other.Commit("a", "theirs")
	hook := filepath.Join(r.Dir, ".git", "hooks", "post-index-change")
	r.Write("b", "new", ".git/hooks/post-index-change", "#!/bin/sh\ntouch '"+r.Dir+"/ran'\n")
	if err := os.Chmod(hook, 0o700); err != nil {
		t.Fatal(err)
	}
	r.Git("config", "core.fsmonitor", hook)
	t.Setenv("GIT_DIR", filepath.Join(other.Dir, ".git"))
	t.Setenv("GIT_WORK_TREE", other.Dir)
	t.Setenv("GIT_INDEX_FILE", filepath.Join(other.Dir, ".git", "index"))
	untouched(t, r.Dir)
	untouched(t, other.Dir)
	wantFiles(t, open(t, r.Dir).Snapshot, "a", "mine", "b", "new")
}

func TestPlainFolderNeedsNoGit(t *testing.T) {
	folder := gittest.Repo{T: t, Dir: filepath.Join(t.TempDir(), "plain")}
	folder.Write("a/b", "1", "link", "-> ../outside", "huge", "h")
	if err := os.Truncate(filepath.Join(folder.Dir, "huge"), 8<<30); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", "")
	c := open(t, folder.Dir)
	wantFiles(t, c.Snapshot, "a/b", "1", "link", "-> ../outside", "huge", "(large)")
	_, err := c.Compare(t.Context(), "main")
	wantError(t, err, "is not in a Git repository")

	folder.Write("a/b", "2")
	_, err = vfs.New(t.Context(), c.Snapshot.tree, vfs.Options{}).ReadFile("a/b")
	wantError(t, err, "changed while dibs was reading it")
	if c.Name != "plain" || open(t, folder.Dir).Snapshot.ID() == c.Snapshot.ID() {
		t.Error("want the folder's name, and a new id after an edit")
	}
	if _, err := Open(t.Context(), filepath.Join(folder.Dir, "absent")); !errors.Is(err, fs.ErrNotExist) {
		t.Error(err)
	}
}

func TestIgnoredSubfolderIsAPlainFolder(t *testing.T) {
	r := gittest.New(t)
	r.Commit(".gitignore", "out/\n")
	r.Write("out/deep/a", "1")
	wantFiles(t, open(t, filepath.Join(r.Dir, "out")).Snapshot, "deep/a", "1")
	wantFiles(t, open(t, filepath.Join(r.Dir, "out", "deep")).Snapshot, "a", "1")
}

// fakeGit puts a script in place of the git program.
func fakeGit(t *testing.T, script string) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "git"), []byte("#!/bin/sh\n"+script), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
}

func TestMissingOrOldGitIsNamed(t *testing.T) {
	r := gittest.New(t)
	t.Setenv("PATH", "")
	_, err := Open(t.Context(), r.Dir)
	wantError(t, err, "needs git 2.38 or newer, and there is no git")
	fakeGit(t, `case "$*" in *version) echo git version 2.30.2;; *) exit 129;; esac`)
	_, err = Open(t.Context(), r.Dir)
	wantError(t, err, "the one on the PATH is 2.30")
}

func TestOpeningACleanCheckoutTakesOneProcess(t *testing.T) {
	r := gittest.New(t)
	r.Commit("a", "1")
	r.Git("remote", "add", "origin", "https://bot:hunter2@example.com/acme/billing.git")
	log := filepath.Join(t.TempDir(), "log")
	fakeGit(t, fmt.Sprintf("echo call >>'%s'; exec '%s' \"$@\"", log, must(exec.LookPath("git"))))
	if c := open(t, r.Dir); c.Name != "billing" || c.URL != "https://example.com/acme/billing.git" || readLine(log) != "call" {
		t.Errorf("got %+v after %q", c, readLine(log))
	}
}

func TestOriginShorthandIsSpelledOut(t *testing.T) {
	r := gittest.New(t)
	r.Git("remote", "add", "origin", "gh:acme/web")
	r.Git("config", "url.https://token@example.com/.insteadOf", "gh:")
	if url := open(t, r.Dir).URL; url != "https://example.com/acme/web" {
		t.Error(url)
	}
}

func TestCleanURL(t *testing.T) {
	for url, want := range map[string]string{
		"https://token@host/a/b.git":      "https://host/a/b.git",
		"https://u:p@ss@host:8443/a?t=1":  "https://host:8443/a",
		"https://u:pa/ss@host/a":          "https://host/a",
		"ssh://git@host:22/a":             "ssh://git@host:22/a",
		"ssh://git:pw@host/a":             "ssh://host/a",
		"git@host:a/b.git":                "git@host:a/b.git",
		"u:pw@host:a/b":                   "host:a/b",
		"oci://host:5000/chart@sha256:ab": "oci://host:5000/chart@sha256:ab",
	} {
		if got := CleanURL(url); got != want {
			t.Errorf("%s: got %s, want %s", url, got, want)
		}
	}
}

func FuzzParsers(f *testing.F) {
	f.Add("1 .M N... 100644 100644 100644 a b name\x00? new\x00u UU\x00")
	f.Add("[remote \"origin\"]\nurl = https://a:b@c/d\n")
	f.Add("40000 dir\x00" + strings.Repeat("1", 20))
	f.Add("@@ -1,2 +3 @@\n")
	f.Fuzz(func(t *testing.T, text string) {
		parseStatus(text)
		parseSettings(text)
		_, _ = parseTree(text, 20)
		shift(parseHunks(text), 3)
		if clean := CleanURL("https://user:hunter2@" + text); strings.Contains(clean, "hunter2") && !strings.Contains(text, "hunter2") {
			t.Errorf("%q keeps the password", clean)
		}
	})
}

func BenchmarkOpenCleanCheckout(b *testing.B) {
	r := gittest.New(b)
	for i := range 1000 {
		r.Write(fmt.Sprintf("apps/%d/%d.yaml", i/10, i), fmt.Sprint(i))
	}
	r.Commit()
	for b.Loop() {
		open(b, r.Dir)
	}
}
