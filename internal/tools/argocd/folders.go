package argocd

import (
	"errors"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
)

// This file compares the paths in a stand-in's Applications with those in Git. A folder that exists may name a
// cluster, and an Application whose folder does not exist is left out.

// errNoFolder says that an Application is for no real cluster, since Git has no files for it.
var errNoFolder = errors.New("its folder does not exist")

// need is a file or a folder that an Application reads.
type need struct {
	from               vfs.Remote
	path               string
	isFolder, optional bool
}

// needsOf lists what some sources read.
func needsOf(all []map[string]any) (needs []need) {
	for _, source := range all {
		from, dir := remote(source), manifest.String(source, "path")
		if dir != "" {
			needs = append(needs, need{from: from, path: tool.Inside(dir), isFolder: true})
		}
		for _, file := range manifest.Scalars(source, "helm", "valueFiles") {
			found := valuesNeed(all, source, file)
			found.optional = manifest.True(source, "helm", "ignoreMissingValueFiles")
			needs = append(needs, found)
		}
		for _, component := range manifest.Scalars(source, "kustomize", "components") {
			optional := manifest.True(source, "kustomize", "ignoreMissingComponents")
			needs = append(needs, need{from: from, path: tool.Inside(path.Join(dir, component)), optional: optional})
		}
		if include := manifest.String(source, "directory", "include"); include != "" {
			for pattern := range strings.SplitSeq(strings.Trim(include, "{}"), ",") {
				needs = append(needs, need{from: from, path: tool.Inside(path.Join(dir, pattern)), optional: true})
			}
		}
	}
	return needs
}

// valuesNeed says where a source's values file is. One that is in no source has only a path.
func valuesNeed(all []map[string]any, source map[string]any, file string) need {
	first, rest, _ := strings.Cut(file, "/")
	ref, isRef := seq.Find(all, func(other map[string]any) bool { return first == "$"+manifest.String(other, "ref") })
	switch {
	case isRef:
		return need{from: remote(ref), path: tool.Inside(rest)}
	case strings.Contains(file, "://"):
		return need{path: tool.Inside(file)}
	case first == "":
		return need{from: remote(source), path: tool.Inside(file)}
	}
	return need{from: remote(source), path: tool.Inside(path.Join(manifest.String(source, "path"), file))}
}

// checkPaths fails unless Git has the files for an Application of a stand-in. It also notes the clusters that other
// existing files are named for.
func (g *generator) checkPaths(spec map[string]any, on *standIn) error {
	for _, source := range sources(spec) {
		for _, field := range []string{"repoURL", "chart", "targetRevision"} {
			if keys := g.splitter.openIn(manifest.String(source, field)); keys != nil {
				return errNeeds("its "+field, keys[0])
			}
		}
	}
	needs := needsOf(sources(spec))
	var failures []error
	for _, n := range needs {
		if err := g.checkPath(n, needs, on); err != nil {
			failures = append(failures, err)
		}
	}
	switch {
	case slices.Contains(failures, errNoFolder):
		return errNoFolder
	case failures != nil:
		return failures[0]
	}
	return nil
}

// errNeeds says that a part of a set needs metadata of clusters that Git does not describe.
func errNeeds(what string, key metadataKey) error {
	remedy := clustersRemedy
	if key.kind == annotationKind {
		remedy = secretRemedy
	}
	return tool.Unavailable(remedy, "%s needs %s of each cluster, which is not in Git", what, key)
}

// checkPath is checkPaths for one of the needs. It returns errNoFolder if a cluster's own path is missing.
func (g *generator) checkPath(n need, all []need, on *standIn) error {
	open, tree := g.splitter.openIn(n.path), g.treeOf(n)
	if tree == nil || slices.ContainsFunc(open, metadataKey.isAnnotation) {
		if open != nil && !n.optional {
			return errNeeds("a path in its template", open[len(open)-1])
		}
		return nil // the render reports it
	}
	// Optional files for each label would multiply the Applications, and say little.
	if open != nil && (!n.optional || seq.All(open, func(key metadataKey) bool { return key.kind == nameKind })) {
		if err := g.splitter.notePaths(tree, n.path, seq.Map(all, func(other need) string { return other.path })); err != nil {
			return err
		}
	}
	isForCluster := n.isFolder || open != nil || on.isIn(n.path) && !strings.ContainsAny(n.path, "*?[$")
	if isForCluster && !n.optional && tree.Stat(n.path) == vfs.Missing && tree.Gap() == nil {
		return errNoFolder
	}
	return nil
}

// treeOf returns the repository that has a path, or nil if that cannot be looked into.
func (g *generator) treeOf(n need) *vfs.FS {
	if n.from.Kind != vfs.Git || n.from.URL == "" || unresolved(n.from.URL+n.from.Ref) || tool.Unknown(n.path) {
		return nil
	}
	tree, err := g.own.Remote(n.from, model.Location{})
	if err != nil {
		return nil
	}
	return tree
}

// noteGitPattern notes the clusters for which a git generator's pattern may find something.
func (s *splitter) noteGitPattern(tree *vfs.FS, pattern string) error {
	if key, found := seq.Find(s.openIn(pattern), metadataKey.isAnnotation); found {
		return errNeeds("its git generator", key)
	}
	for pattern = tool.Inside(pattern); s.openIn(pattern) != nil; pattern = path.Dir(pattern) {
		if s.openIn(path.Base(pattern)) != nil {
			return s.notePaths(tree, pattern, nil)
		}
	}
	return nil
}

// notePaths matches a pattern against the existing paths, and notes the cluster names and labels that stand where the
// pattern has made-up values. Shared paths are read for every cluster, so they name no cluster.
func (s *splitter) notePaths(tree *vfs.FS, pattern string, shared []string) error {
	replace := func(text, with string) string {
		return madeUpForm().ReplaceAllStringFunc(text, func(value string) string {
			if _, isMadeUp := s.open[value]; isMadeUp {
				return with
			}
			return value
		})
	}
	form, err := regexp.Compile("^" + replace(strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, `[^/]*`), `([^/]+?)`) + "$")
	if err != nil {
		return err
	}
	var found []string
	err = tree.Walk(fixedFolder(replace(pattern, "*")), func(name string, kind vfs.Kind) error {
		isHidden := strings.HasPrefix(path.Base(name), ".")
		if !isHidden && form.MatchString(name) && (kind != vfs.File || path.Ext(pattern) != "") {
			found = append(found, name)
		}
		if isHidden || strings.Count(name, "/") >= strings.Count(pattern, "/") {
			return fs.SkipDir
		}
		return nil
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	shared, keys := slices.Concat(shared, basesOf(tree, found)), s.openIn(pattern)
	for _, name := range found {
		if slices.ContainsFunc(shared, func(other string) bool { return vfs.Holds(name, other) }) {
			continue
		}
		for i, value := range form.FindStringSubmatch(name)[1:] {
			s.noteValue(keys[i], value)
		}
	}
	return nil
}

// basesOf returns what the kustomizations in some folders include from outside their own.
func basesOf(tree *vfs.FS, dirs []string) (bases []string) {
	for _, dir := range dirs {
		file := tool.KustomizationIn(tree, dir)
		if file == "" {
			continue
		}
		fields := fieldsIn(tree, file) // The render reports a broken one.
		for _, list := range []string{"resources", "bases", "components"} {
			for _, entry := range manifest.Scalars(fields, list) {
				if base := path.Join(dir, entry); !vfs.Holds(dir, base) {
					bases = append(bases, base)
				}
			}
		}
	}
	return bases
}
