package argocd

import (
	"bytes"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/gobwas/glob"

	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/internal/tools/plain"
	"github.com/dibs/dibs/internal/tools/tanka"
)

const skipMarker = "+argocd:skip-file-rendering"

func (s *source) directory() (tool.Output, error) {
	options := manifest.Map(s.fields, "directory")
	recurse, anyExtension := manifest.True(options, "recurse"), manifest.True(options, "disableExtensionFilter")
	extensions := []string{".yaml", ".yml", ".json", ".jsonnet"}
	excluded, included := matcher(manifest.String(options, "exclude"), false), matcher(manifest.String(options, "include"), true)
	var out tool.Output
	err := s.tree.Walk(s.dir, func(name string, kind vfs.Kind) error {
		relative := strings.TrimPrefix(name, s.dir+"/")
		switch {
		case kind == vfs.Dir && !recurse && !s.passesOver(name):
			return fs.SkipDir
		case kind == vfs.Submodule && recurse && !excluded(relative+"/"):
			out.Add(tool.Failed(tool.Unavailable("Check that repository as a peer, or vendor the files",
				"%s is a Git submodule, whose files dibs does not read", name)))
		case !anyExtension && !slices.Contains(extensions, path.Ext(name)) || s.tree.Stat(name) != vfs.File:
		case !excluded(relative) && included(relative) && (recurse || path.Dir(name) == s.dir):
			out.Add(s.file(name))
		case s.tree.Editable() && kind == vfs.File:
			out.Skipped = append(out.Skipped, s.tree.At(name, 1))
		}
		return nil
	})
	return out, err
}

// passesOver reports whether a subfolder that the source leaves out can be assumed not to be deployed. That is not so
// for a kustomization or a chart, which a directory source never builds, nor for the folders at a repository's root.
func (s *source) passesOver(dir string) bool {
	return s.dir != "." && s.tree.Editable() && tool.KustomizationIn(s.tree, dir) == "" && !s.isChart(dir)
}

func (s *source) isChart(dir string) bool {
	return s.tree.Stat(path.Join(dir, "Chart.yaml")) == vfs.File
}

// matcher compiles a glob in which * crosses folders. As in Argo CD, a broken one matches nothing.
func matcher(pattern string, ifEmpty bool) func(string) bool {
	if pattern == "" {
		return func(string) bool { return ifEmpty }
	}
	compiled, err := glob.Compile(pattern)
	if err != nil {
		return func(string) bool { return false }
	}
	return compiled.Match
}

func (s *source) file(name string) tool.Output {
	if path.Ext(name) == ".jsonnet" {
		return tanka.Evaluate(s.tree, s.jsonnet(name))
	}
	text, err := readText(s.tree, name)
	if err != nil {
		return tool.Failed(err, s.tree.At(name, 1))
	}
	if bytes.Contains(text, []byte(skipMarker)) {
		return tool.Output{}
	}
	out := plain.Render(s.tree, plain.Job{Files: []string{name}})
	if !looksLikeManifest(name, text) {
		out.Notes = slices.DeleteFunc(out.Notes, model.Note.IsError)
	}
	return out
}

// looksLikeManifest is Argo CD's test of whether a file that does not parse is an error.
func looksLikeManifest(name string, text []byte) bool {
	form := "%s:"
	if path.Ext(name) == ".json" {
		form = "%q:"
	}
	isThere := func(key string) bool { return bytes.Contains(text, fmt.Appendf(nil, form, key)) }
	return isThere("apiVersion") && isThere("kind") && isThere("metadata")
}

func (s *source) jsonnet(file string) tanka.Program {
	options := manifest.Map(s.fields, "directory", "jsonnet")
	job := tanka.Program{File: file, Libs: append([]string{s.dir}, seq.Map(manifest.Scalars(options, "libs"), tool.Inside)...)}
	job.ExtStr, job.ExtCode = s.jsonnetVariables(manifest.Maps(options, "extVars"))
	job.TLAStr, job.TLACode = s.jsonnetVariables(manifest.Maps(options, "tlas"))
	return job
}

func (s *source) jsonnetVariables(list []map[string]any) (texts, code map[string]string) {
	texts, code = map[string]string{}, map[string]string{}
	for _, variable := range list {
		into := texts
		if manifest.True(variable, "code") {
			into = code
		}
		into[manifest.String(variable, "name")] = s.env(manifest.Scalar(variable, "value"))
	}
	return texts, code
}
