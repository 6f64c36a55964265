package git

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing/format/index"

	"github.com/dibs/dibs/internal/job/cache"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/git/gittest"
)

func indexOf(r gittest.Repo) (content, tree string) {
	return string(must(os.ReadFile(filepath.Join(r.Dir, ".git", "index")))), r.Git("rev-parse", "HEAD^{tree}")
}

// stagedRepo has names of every length modulo the padding, and one that version 4 needs two bytes to shorten.
func stagedRepo(t testing.TB, version string) gittest.Repo {
	r, pairs := gittest.New(t), []string{"link", "-> a", strings.Repeat("d", 200) + "/größe", "1"}
	for length := range 9 {
		pairs = append(pairs, strings.Repeat("a", length+1), fmt.Sprint(length))
	}
	r.Commit(pairs...)
	if version != "2" {
		r.Git("update-index", "--skip-worktree", "aa") // It takes more flags.
	}
	r.Git("update-index", "--index-version", version)
	r.Git("write-tree")
	return r
}

func TestStagedFilesAreThoseThatGoGitReads(t *testing.T) {
	for _, version := range []string{"2", "3", "4"} {
		content, tree := indexOf(stagedRepo(t, version))
		var decoded index.Index
		must(0, index.NewDecoder(strings.NewReader(content)).Decode(&decoded))
		want := seq.Map(decoded.Entries, func(e *index.Entry) string {
			return fmt.Sprintln(e.Name, e.Hash, uint32(e.Mode), e.Size, e.Inode, e.CreatedAt.UnixNano(), e.ModifiedAt.UnixNano())
		})
		got := seq.Map(parseStaged(content, tree), func(f stagedFile) string {
			return fmt.Sprintln(f.name, f.blob(), f.mode(), f.size(), f.inode(), f.changed().UnixNano(), f.modified().UnixNano())
		})
		if fmt.Sprint(decoded.Version) != version || !slices.Equal(got, want) {
			t.Errorf("version %d gives\n%v\nwant\n%v", decoded.Version, got, want)
		}
	}
}

func TestAnIndexThatIsNotJustTheTreeGivesNoFiles(t *testing.T) {
	for name, change := range map[string]func(gittest.Repo){
		"a staged edit":   func(r gittest.Repo) { r.Write("a", "other"); r.Git("add", "a") },
		"another tree":    func(r gittest.Repo) { r.Write("a", "other"); r.Git("add", "a"); r.Git("write-tree") },
		"a file to add":   func(r gittest.Repo) { r.Write("new", "1"); r.Git("add", "--intent-to-add", "new") },
		"a split index":   func(r gittest.Repo) { r.Git("update-index", "--split-index") },
		"a sparse folder": func(r gittest.Repo) { r.Git("sparse-checkout", "set", "--sparse-index", "none") },
	} {
		r := stagedRepo(t, "2")
		change(r)
		if files := parseStaged(indexOf(r)); files != nil {
			t.Errorf("with %s, the index gives %d files", name, len(files))
		}
	}
}

func TestAKeptHeadCountsOnlyWhileItIsHead(t *testing.T) {
	r := gittest.New(t)
	first := r.Commit("a", "1")
	c := open(t, r.Dir)
	c.hope = &Hope{Store: cache.Open("", 1<<20)}
	for _, move := range [][]string{
		{"status"}, {"status"}, {"commit", "--allow-empty", "-m", "Next"}, {"pack-refs", "--all"}, {"reset", first},
		{"checkout", "--detach", "HEAD@{1}"}, {"status"},
	} {
		r.Git(move...)
		if head, tree := c.headAndTree(t.Context()); head+"\n"+tree != r.Git("rev-parse", "HEAD", "HEAD^{tree}") {
			t.Errorf("after git %s, got %s and %s", move, head, tree)
		}
	}
	fakeGit(t, "exit 1")
	if head, _ := c.headAndTree(t.Context()); head == "" {
		t.Error("git was asked again, though nothing moved")
	}
}

func FuzzParseStaged(f *testing.F) {
	for _, version := range []string{"2", "3", "4"} {
		content, tree := indexOf(stagedRepo(f, version))
		f.Add(content, tree)
	}
	f.Fuzz(func(t *testing.T, content, tree string) {
		files := parseStaged(content, tree)
		for i, file := range files {
			if len(file.blob()) != sha1IDLength || i > 0 && files[i-1].name >= file.name {
				t.Fatalf("file %d is %q", i, file)
			}
		}
	})
}

func BenchmarkStaged(b *testing.B) {
	r, pairs := gittest.New(b), []string{}
	for i := range 5000 {
		pairs = append(pairs, fmt.Sprintf("apps/app-%d/overlays/production/kustomization.yaml", i), "1")
	}
	r.Commit(pairs...)
	content, tree := indexOf(r)
	b.Run("dibs", func(b *testing.B) {
		for b.Loop() {
			if parseStaged(content, tree) == nil {
				b.Fatal("no files")
			}
		}
	})
	b.Run("go-git", func(b *testing.B) {
		for b.Loop() {
			must(0, index.NewDecoder(strings.NewReader(content)).Decode(&index.Index{}))
		}
	})
}
