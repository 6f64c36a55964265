package fix_test

import (
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dibs/dibs/internal/fix"
	"github.com/dibs/dibs/internal/source/vfs"
)

type files = map[string]string

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, dir string, content files) string {
	for name, text := range content {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	return dir
}

// read lists folders too, with a final slash.
func read(t *testing.T, dir string) files {
	found := files{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		content, _ := os.ReadFile(filepath.Join(dir, name))
		if entry.IsDir() {
			name += "/"
		}
		found[name] = string(content)
		return err
	}))
	return found
}

func annotate(file *fix.File) (fix.Edit, bool) {
	key, metadata := fix.Field(file.Documents()[0], "metadata")
	return file.AddField(key, metadata, []string{"annotations", "a"}, "!b")
}

func rename(file *fix.File) (fix.Edit, bool) {
	_, name := fix.Field(file.Documents()[0], "metadata", "name")
	if name == nil {
		return fix.Edit{}, false
	}
	return file.SetValue(name, name.Value+`-$(a\.b)$`)
}

func TestEditsKeepTheRestAndGitAppliesTheirDiffs(t *testing.T) {
	const kind = "kind: A\n"
	for name, test := range map[string]struct {
		edit          func(*fix.File) (fix.Edit, bool)
		before, after string
	}{
		"block.yaml": {
			annotate, kind + "metadata: # Who.\n    name: x\n", kind + "metadata: # Who.\n    annotations:\n      a: \"!b\"\n    name: x\n",
		},
		"windows.yaml": {
			annotate, "\ufeffkind: A\r\nmetadata:\r\n  name: x",
			"\ufeffkind: A\r\nmetadata:\r\n  annotations:\r\n    a: \"!b\"\r\n  name: x",
		},
		"flow.yaml":  {annotate, kind + "metadata: {name: x}\n", kind + "metadata: {annotations: {a: \"!b\"}, name: x}\n"},
		"empty.yaml": {annotate, kind + "metadata: {}\n", kind + "metadata: {annotations: {a: \"!b\"}}\n"},
		"tabs.json": {
			annotate, "{\n\t\"kind\": \"A\",\n\t\"metadata\": {\n\t\t\"name\": \"x\"\n\t}\n}\n",
			"{\n\t\"kind\": \"A\",\n\t\"metadata\": {\n\t\t\"annotations\": {\"a\": \"!b\"},\n\t\t\"name\": \"x\"\n\t}\n}\n",
		},
		"a space.yaml":  {rename, kind + "metadata: {é: é, name: x} # Why.", kind + `metadata: {é: é, name: x-$(a\.b)$} # Why.`},
		"quoted.yaml":   {rename, kind + "metadata:\n  name: \"x\"\n", kind + "metadata:\n  name: \"x-$(a\\\\.b)$\"\n"},
		"anchor.yaml":   {edit: rename, before: "metadata:\n  name: &n x\n"},
		"shared.yaml":   {edit: annotate, before: "metadata: &m\n  name: x\n"},
		"merged.yaml":   {edit: annotate, before: "metadata:\n  <<: {annotations: {c: d}}\n"},
		"folded.yaml":   {edit: rename, before: "metadata:\n  name: >-\n    x\n"},
		"template.yaml": {edit: rename, before: "metadata:\n  name: '{{ .Values.name }}'\n"},
	} {
		t.Run(name, func(t *testing.T) {
			tree := fix.NewTree(t.Context(), vfs.Memory(files{name: test.before}))
			edit, ok := test.edit(tree.Open(name))
			if ok != (test.after != "") {
				t.Fatalf("got %+v, %v", edit, ok)
			}
			if !ok {
				return
			}
			change := fix.Fix{Edits: []fix.Edit{edit}}
			fixed, patched := write(t, t.TempDir(), files{name: test.before}), write(t, t.TempDir(), files{name: test.before})
			must(t, change.Apply(fixed))
			diff, _ := tree.Diff(change)
			gitApply(t, patched, diff)
			if got, byGit := read(t, fixed)[name], read(t, patched)[name]; got != test.after || byGit != test.after {
				t.Errorf("got %q, and from the diff %q; want %q", got, byGit, test.after)
			}
		})
	}
}

func gitApply(t *testing.T, dir, diff string, flags ...string) {
	t.Helper()
	git := exec.CommandContext(t.Context(), "git", append([]string{"apply"}, flags...)...)
	git.Dir, git.Stdin = dir, strings.NewReader(diff)
	git.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	if output, err := git.CombinedOutput(); err != nil {
		t.Fatalf("%s\n%s", output, diff)
	}
}

func TestADiffShowsNoCommentThatStoodBelowASecret(t *testing.T) {
	const text = "apiVersion: v1\nkind: Secret\nstringData:\n  pin: a\n# old: hunter2\napiVersion: v1\nkind: ConfigMap\n"
	tree := fix.NewTree(t.Context(), vfs.Memory(files{"a.yaml": text}))
	file := tree.Open("a.yaml")
	edit, _ := file.InsertAbove(fix.Keys(file.Documents()[0])[3], "---")
	diff, _ := tree.Diff(fix.Fix{Edits: []fix.Edit{edit}})
	if strings.Contains(diff, "hunter2") || !strings.Contains(diff, "+---") {
		t.Errorf("got\n%s", diff)
	}
}

func TestADiffShowsNoSecret(t *testing.T) {
	const secret = "kind: Secret\ndata:\n  pin: hunter2\n"
	tree := fix.NewTree(t.Context(), vfs.Memory(files{
		"two.yaml":  secret + "# hunter2\n" + secret + "# hunter2\n" + secret,
		"line.yaml": "{kind: Secret, metadata: {name: x}, data: {pin: hunter2}}\n",
	}))
	two := tree.Open("two.yaml")
	keys := fix.Keys(two.Documents()[0])
	first, _ := two.InsertAbove(keys[2], "---")
	second, _ := two.InsertAbove(keys[4], "---")
	inLine, _ := annotate(tree.Open("line.yaml"))
	diff, withheld := tree.Diff(fix.Fix{Edits: []fix.Edit{second, inLine, first}})
	if strings.Contains(diff, "hunter2") || strings.Join(withheld, " ") != "line.yaml" {
		t.Errorf("%q is withheld from\n%s", withheld, diff)
	}
	dir := write(t, t.TempDir(), files{"two.yaml": two.Text})
	gitApply(t, dir, diff, "--unidiff-zero")
	if got := read(t, dir)["two.yaml"]; got != strings.ReplaceAll(two.Text, "#", "---\n#") {
		t.Errorf("the diff gives %q", got)
	}
}

const object = "kind: A\nmetadata:\n  name: x\n"

// editAndMoves returns some files, and a fix that edits one and moves two folders.
func editAndMoves(t *testing.T) (files, fix.Fix) {
	content := files{"app/a.yaml": object, "one/main": "1\n", "two/sub/main": "2\n"}
	tree := fix.NewTree(t.Context(), vfs.Memory(content))
	edit, _ := rename(tree.Open("app/a.yaml"))
	change, _ := fix.Fix{Edits: []fix.Edit{edit}}.Join(tree.Move("one", "new/one"))
	change, _ = change.Join(tree.Move("two", "other/two"))
	return content, change
}

func TestApplyKeepsTheModeAndTheLineEndsOfTheCheckout(t *testing.T) {
	content, change := editAndMoves(t)
	content["app/a.yaml"] = strings.ReplaceAll(object, "\n", "\r\n")
	dir := write(t, t.TempDir(), content)
	must(t, os.Chmod(filepath.Join(dir, "app/a.yaml"), 0o750))
	must(t, change.Apply(dir))
	info, err := os.Stat(filepath.Join(dir, "app/a.yaml"))
	must(t, err)
	got := read(t, dir)
	if got["app/a.yaml"] != "kind: A\r\nmetadata:\r\n  name: x-$(a\\.b)$\r\n" || info.Mode() != 0o750 || got["other/two/sub/main"] != "2\n" {
		t.Errorf("got %q, mode %v", got, info.Mode())
	}
}

func TestApplyIsAllOrNothing(t *testing.T) {
	with := func(more files) func(string) { return func(dir string) { write(t, dir, more) } }
	linkAway := func(name string) func(string) {
		return func(dir string) {
			outside := filepath.Join(t.TempDir(), "outside")
			must(t, os.MkdirAll(filepath.Join(dir, name), 0o755))
			must(t, os.Rename(filepath.Join(dir, name), outside))
			must(t, os.Symlink(outside, filepath.Join(dir, name)))
		}
	}
	for complaint, spoil := range map[string]func(dir string){
		"app/a.yaml in the working tree has changed":   with(files{"app/a.yaml": object + "# More.\n"}),
		"two/sub/main in the working tree has changed": with(files{"two/sub/main": "3\n"}),
		"two/.env would move too":                      with(files{"two/.env": "A=1\n"}),
		"other/two, which exists already":              with(files{"other/two/main": ""}),
		"cannot move two to other/two":                 with(files{"other": "The last step fails on this file."}),
		"app is a symlink":                             linkAway("app"),
		"new is a symlink":                             linkAway("new"),
	} {
		content, change := editAndMoves(t)
		dir := write(t, t.TempDir(), content)
		spoil(dir)
		before := read(t, dir)
		err := change.Apply(dir)
		if err == nil || !strings.Contains(err.Error(), complaint) || !maps.Equal(before, read(t, dir)) {
			t.Errorf("want %q, got %v and %q", complaint, err, read(t, dir))
		}
	}
}

func TestJoinRefusesFixesThatMeet(t *testing.T) {
	content, change := editAndMoves(t)
	tree := fix.NewTree(t.Context(), vfs.Memory(content))
	inFront, _ := annotate(tree.Open("app/a.yaml"))
	for _, other := range []fix.Fix{tree.Move("app", "elsewhere"), tree.Move("one", "else"), {Edits: []fix.Edit{inFront}}} {
		if _, ok := change.Join(other); ok {
			t.Errorf("%+v was joined", other)
		}
	}
	if twice, ok := change.Join(change); !ok || len(twice.Edits) != 1 || len(twice.Moves) != 2 {
		t.Errorf("a fix with itself is %+v", twice)
	}
}
