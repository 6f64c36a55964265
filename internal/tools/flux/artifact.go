package flux

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/fluxcd/pkg/sourceignore"
	"github.com/fluxcd/pkg/sourceignore/gitignore"
	"sigs.k8s.io/yaml"

	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
)

// artifact is the content of a source, as its consumers see it.
type artifact struct {
	*vfs.FS
	// hidden tells of the files that the source leaves out.
	hidden func(name string) bool
}

func (s source) open(fs *vfs.FS) (artifact, error) {
	if s.Candidates != nil {
		return s.openCandidate(fs)
	}
	if s.Copies != nil {
		files := map[string]vfs.Origin{}
		for _, rule := range s.Copies {
			if err := rule.apply(fs, files); err != nil {
				return artifact{}, err
			}
		}
		return artifact{fs.View(files), func(string) bool { return false }}, nil
	}
	var err error
	if s.Remote.Kind != "" {
		fs, err = fs.Remote(s.Remote, model.Location{})
	}
	return artifact{fs, newIgnorer(fs, s).hides}, err
}

func (s source) openCandidate(fs *vfs.FS) (tree artifact, err error) {
	for _, candidate := range s.Candidates {
		tree, err = candidate.open(fs)
		if err == nil {
			return tree, nil
		}
	}
	if isUnavailable(err) {
		return tree, err
	}
	return tree, tool.Unavailable("Correct the artifact's name, or name its folders in lower case",
		"no folder fits the ArtifactGenerator's pathPattern: %v", err)
}

// composed reports whether the source's files are copied from other sources.
func (s source) composed() bool { return s.Copies != nil || s.Candidates != nil }

// folder returns the repository folder that a folder of the source shows, or "" if it is not known.
func (s source) folder(dir string) string {
	if len(s.Candidates) == 1 {
		return s.Candidates[0].folder(dir)
	}
	if !s.composed() && s.Remote.Kind != vfs.Artifact {
		return dir
	}
	for _, rule := range slices.Backward(s.Copies) {
		from, whole := strings.CutSuffix("/"+rule.From, "/**")
		if to := tool.Inside(rule.To); whole && vfs.Holds(to, dir) {
			return rule.Source.folder(path.Join(rule.Source.Top, tool.Inside(from+"/"+below(to, dir))))
		}
	}
	return ""
}

// missing returns the error for a folder that the source lacks.
func (s source) missing(tree artifact, dir string) error {
	if gap := tree.Gap(); gap != nil {
		return gap
	}
	return s.doubt(fmt.Errorf("the source has no folder %s", dir))
}

// doubt softens an error that rests on taking the source for this repository.
func (s source) doubt(err error) error {
	if !s.Assumed {
		return err
	}
	return tool.Unavailable("Correct the path, or commit the GitRepository so that dibs knows its URL",
		"%v, if the GitRepository %s is this repository", err, bootstrapName)
}

// below returns name as seen from dir, which holds it.
func below(dir, name string) string {
	if dir == "." {
		return name
	}
	return strings.TrimPrefix(name[len(dir):], "/")
}

func (r copyRule) apply(fs *vfs.FS, files map[string]vfs.Origin) error {
	tree, err := r.Source.open(fs)
	if err != nil {
		return err
	}
	names, place, err := r.match(tree, files)
	if err != nil {
		return err
	}
	if len(names) == 0 {
		return r.Source.doubt(fmt.Errorf("no file matches %s, which the artifact copies", r.From))
	}
	for _, name := range names {
		file := path.Join(r.Source.Top, name)
		if tree.hidden(file) || r.excludes(name) {
			continue
		}
		target, origin := tool.Inside(place(name)), vfs.Origin{FS: tree.FS, Path: file}
		if earlier, ok := files[target]; ok && r.Merge {
			origin.Content, err = mergeFiles(earlier, origin)
			if err != nil {
				return err
			}
		}
		files[target] = origin
	}
	return nil
}

// match lists the files to copy, by their paths from the source's top, and says where each goes. The rules are those of cp.
func (r copyRule) match(tree artifact, files map[string]vfs.Origin) (names []string, place func(string) string, err error) {
	from, top := tool.Inside(r.From), cmp.Or(r.Source.Top, ".")
	fromTop := func(files []string, err error) ([]string, error) {
		return seq.Map(files, func(file string) string { return below(top, file) }), err
	}
	if strings.ContainsAny(from, "*?[") {
		prefix, recursive := strings.CutSuffix(from, "**")
		if !recursive {
			from += "{,/**}" // a folder that matches is copied whole
		}
		names, err = fromTop(tool.Glob(tree.FS, path.Join(top, from)))
		return names, func(name string) string { return path.Join(r.To, strings.TrimPrefix(name, prefix)) }, err
	}
	names, err = fromTop(tool.FilesBelow(tree.FS, path.Join(top, from)))
	inTarget := func(name string) bool { return strings.HasPrefix(name, tool.Inside(r.To)+"/") }
	isOneFile := tree.Stat(path.Join(top, from)) == vfs.File && !strings.HasSuffix(r.To, "/")
	if isOneFile && !slices.ContainsFunc(slices.Collect(maps.Keys(files)), inTarget) {
		return names, func(string) string { return r.To }, err
	}
	return names, func(name string) string { return path.Join(r.To, below(path.Dir(from), name)) }, err
}

func (r copyRule) excludes(name string) bool {
	base := tool.Inside(r.From)
	if strings.ContainsAny(base, "*?[") {
		base, _ = doublestar.SplitPattern(base)
	}
	if dir := path.Dir(name); len(dir) > len(base) && r.excludes(dir) {
		return true
	}
	return slices.ContainsFunc(r.Exclude, func(pattern string) bool {
		return doublestar.MatchUnvalidated(pattern, name) ||
			doublestar.MatchUnvalidated(pattern, strings.TrimPrefix(name, base+"/")) ||
			!strings.Contains(pattern, "/") && doublestar.MatchUnvalidated(pattern, path.Base(name))
	})
}

// mergeFiles merges two YAML maps, as Helm does with values.
func mergeFiles(origins ...vfs.Origin) ([]byte, error) {
	var merged map[string]any
	for _, origin := range origins {
		content := origin.Content
		if content == nil {
			var err error
			content, err = origin.FS.ReadFile(origin.Path)
			if err != nil {
				return nil, err
			}
		}
		var values map[string]any
		if yaml.Unmarshal(content, &values) != nil { // the parser's message may quote a value
			return nil, fmt.Errorf("%s cannot be merged into the artifact, as it is not a YAML map", origin.Path)
		}
		merged = manifest.Overlay(merged, values)
	}
	return yaml.Marshal(merged)
}

// ignorer knows which files the source controller leaves out of an artifact.
// It reads ignore files only as needed, so that a render does not depend on the whole tree.
type ignorer struct {
	tree     *vfs.FS
	top      string
	sparse   []string
	spec     []gitignore.Pattern
	defaults gitignore.Matcher
	byFolder map[string][]gitignore.Pattern
	// anyFile reports whether an ignore file anywhere has a pattern, which switches the defaults off.
	anyFile func() bool
}

func newIgnorer(tree *vfs.FS, src source) *ignorer {
	var domain []string
	if src.Top != "" {
		domain = strings.Split(src.Top, "/")
	}
	ig := &ignorer{
		tree: tree, top: cmp.Or(src.Top, "."), sparse: src.Sparse, byFolder: map[string][]gitignore.Pattern{},
		spec:     sourceignore.ReadPatterns(strings.NewReader(src.Ignore), domain),
		defaults: sourceignore.NewDefaultMatcher(nil, nil),
	}
	ig.anyFile = sync.OnceValue(func() bool {
		files, _ := tool.FilesBelow(tree, ig.top)
		return slices.ContainsFunc(files, func(name string) bool {
			return path.Base(name) == sourceignore.IgnoreFile && len(ig.patterns(path.Dir(name))) > 0
		})
	})
	return ig
}

// hides reports whether name is a file that is left out. A folder never is: a later pattern may bring back its files.
func (ig *ignorer) hides(name string) bool {
	name = tool.Inside(name)
	return ig.matches(name) && ig.tree.Stat(name) != vfs.Dir
}

func (ig *ignorer) matches(name string) bool {
	if ig.sparse != nil && !slices.ContainsFunc(ig.sparse, func(dir string) bool { return vfs.Holds(tool.Inside(dir), name) }) {
		return true
	}
	segments := strings.Split(name, "/")
	if patterns := slices.Concat(ig.patterns(path.Dir(name)), ig.spec); len(patterns) > 0 {
		return sourceignore.NewMatcher(patterns).Match(segments, false)
	}
	return ig.defaults.Match(segments, false) && !ig.anyFile()
}

// patterns returns those of the ignore files in dir and above it within the source, outermost first.
func (ig *ignorer) patterns(dir string) []gitignore.Pattern {
	patterns, ok := ig.byFolder[dir]
	if ok || !vfs.Holds(ig.top, dir) {
		return patterns
	}
	var domain []string
	if dir != "." {
		patterns, domain = ig.patterns(path.Dir(dir)), strings.Split(dir, "/")
	}
	if content, err := ig.tree.ReadFile(path.Join(dir, sourceignore.IgnoreFile)); err == nil {
		text, _ := manifest.Text(content)
		patterns = slices.Concat(patterns, sourceignore.ReadPatterns(bytes.NewReader(text), domain))
	}
	ig.byFolder[dir] = patterns
	return patterns
}
