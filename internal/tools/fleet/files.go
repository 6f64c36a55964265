package fleet

import (
	"path"
	"slices"
	"strings"

	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
)

const (
	ignoreFile        = ".fleetignore"
	chartFile         = "Chart.yaml"
	kustomizationFile = "kustomization.yaml"
	overlaysDir       = "overlays"
)

// files is what lies in a bundle's folder. The names start there, and are in the order of a walk.
type files struct {
	tree *vfs.FS
	dir  string
	// packed holds those that Fleet reads, and ignored those that a .fleetignore keeps from it.
	packed, ignored []string
}

func listFiles(tree *vfs.FS, dir string) *files {
	f := &files{tree: tree, dir: dir}
	f.walk(".", nil, false)
	return f
}

func (f *files) path(name string) string { return path.Join(f.dir, name) }

func (f *files) has(name string) bool { return slices.Contains(f.packed, path.Join(".", name)) }

// walk passes over hidden files and folders. The patterns of a .fleetignore hold in its folder and below.
func (f *files) walk(dir string, patterns []string, isIgnored bool) {
	entries, _ := f.tree.ReadDir(f.path(dir)) // What cannot be read adds nothing.
	if slices.ContainsFunc(entries, func(entry vfs.Entry) bool { return entry.Name == ignoreFile }) {
		content, _ := f.tree.ReadFile(f.path(path.Join(dir, ignoreFile)))
		patterns = slices.Concat(patterns, ignorePatterns(content))
	}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name)
		ignored := isIgnored || slices.ContainsFunc(patterns, func(pattern string) bool { return ignores(pattern, entry) })
		switch {
		case strings.HasPrefix(entry.Name, "."):
		case entry.Kind == vfs.Dir:
			f.walk(name, patterns, ignored)
		case ignored:
			f.ignored = append(f.ignored, name)
		default:
			f.packed = append(f.packed, name)
		}
	}
}

func ignorePatterns(content []byte) (patterns []string) {
	text, _ := manifest.Text(content)
	for line := range strings.Lines(string(text)) {
		pattern := strings.TrimRight(line, " \t\n")
		if pattern != "" && !strings.HasPrefix(pattern, "#") {
			patterns = append(patterns, pattern)
		}
	}
	return patterns
}

// ignores compares a pattern with a name, and never with a path. NAME/* stands for the folder NAME.
func ignores(pattern string, entry vfs.Entry) bool {
	dir, isWholeDir := strings.CutSuffix(pattern, "/*")
	if isWholeDir {
		return entry.Kind == vfs.Dir && dir == entry.Name
	}
	return matches(pattern, entry.Name)
}

// outsideFoldersWith drops the names that lie in or below a subfolder which has one of the marker files.
func outsideFoldersWith(names []string, markers ...string) []string {
	marked := seq.Filter(names, func(name string) bool { return path.Dir(name) != "." && slices.Contains(markers, path.Base(name)) })
	dirs := seq.Set(seq.Map(marked, path.Dir))
	return seq.Without(names, func(name string) bool {
		for name != "." && !dirs[name] {
			name = path.Dir(name)
		}
		return dirs[name]
	})
}

// accountedFor returns the files that the bundle deploys or leaves out on purpose, so that they need no guessed owner.
// A bundle at a repository's root may have unrelated folders beside it. So it accounts only for the files at the top
// level, ignored files, and the folders that its options name.
func (f *files) accountedFor(s *settings) []model.Location {
	if !f.tree.Editable() {
		return nil
	}
	names := seq.Filter(outsideFoldersWith(slices.Concat(f.packed, f.ignored), optionsFiles()...), manifest.HasExtension)
	if f.dir == "." {
		dirs := []string{overlaysDir}
		for _, layer := range append(s.layers(nil), s.Targets...) {
			dirs = append(dirs, path.Join(".", layer.Helm.Chart), path.Join(".", layer.Kustomize.Dir))
		}
		names = seq.Filter(names, func(name string) bool {
			holdsName := func(dir string) bool { return dir != "." && vfs.Holds(dir, name) }
			return path.Dir(name) == "." || slices.Contains(f.ignored, name) || slices.ContainsFunc(dirs, holdsName)
		})
	}
	return seq.Map(names, func(name string) model.Location {
		return model.Location{Repo: f.tree.Repo(), Path: path.Join(f.tree.Target(f.dir), name)}
	})
}
