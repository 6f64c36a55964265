package argocd

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/dibs/dibs/render/internal/engine"
	"github.com/dibs/dibs/render/internal/expand"
	"github.com/dibs/dibs/render/internal/manifest"
	"github.com/dibs/dibs/render/internal/vfs"
	"github.com/dibs/dibs/render/inventory"
)

func (s *source) helm() (engine.Output, error) {
	options := manifest.Map(s.fields, "helm")
	values, err := s.valueFiles(options)
	if err != nil {
		return engine.Output{}, err
	}
	if object := manifest.Map(options, "valuesObject"); object != nil {
		values = append(values, engine.Values{Map: object})
	} else if text := manifest.String(options, "values"); text != "" {
		values = append(values, engine.Values{Text: text})
	}
	parameters, err := s.parameters(options)
	if err != nil {
		return engine.Output{}, err
	}
	const remedy = "Commit the values that the chart needs"
	out := expand.RenderChart(s.tree, s.engines, engine.Helm{
		Dir:         s.dir,
		Release:     cmp.Or(manifest.String(options, "releaseName"), s.app.Name),
		Namespace:   cmp.Or(manifest.String(options, "namespace"), s.app.Namespace),
		Values:      append(values, parameters...),
		Guessed:     s.app.GuessedValues,
		SkipCRDs:    expand.True(options, "skipCrds"),
		KubeVersion: expand.Scalar(options, "kubeVersion"),
		APIVersions: expand.Scalars(options, "apiVersions"),
	}, remedy)
	if expand.AnyText(expand.Pick(options, "releaseName", "namespace", "kubeVersion", "apiVersions"), unresolved) {
		expand.Excuse(&out, "some options are not in Git, and without them the chart fails", remedy)
	}
	return out, nil
}

func (s *source) valueFiles(options map[string]any) ([]engine.Values, error) {
	var values []engine.Values
	for _, entry := range expand.Scalars(options, "valueFiles") {
		tree, files, err := s.locate(entry)
		if err != nil {
			return nil, err
		}
		if len(files) == 0 && !expand.True(options, "ignoreMissingValueFiles") {
			return nil, s.missing("values file", entry)
		}
		for _, file := range files {
			if tree == s.tree {
				values = append(values, engine.Values{File: file})
				continue
			}
			text, err := readText(tree, file)
			if err != nil {
				return nil, err
			}
			if len(text) > 0 {
				values = append(values, engine.Values{Text: string(text), At: tree.At(file, 1)})
			}
		}
	}
	return values, nil
}

// locate returns the files that an entry names: in the source, in another source by its ref, or at a URL.
func (s *source) locate(entry string) (*vfs.FS, []string, error) {
	if scheme, _, ok := strings.Cut(entry, "://"); ok {
		if scheme != "http" && scheme != "https" {
			return nil, nil, expand.Unavailable("Keep the values that shape names in a plain file", "a values file is read by the Helm plugin for %s://", scheme)
		}
		tree, err := s.own.Remote(vfs.Remote{Kind: vfs.Download, URL: entry}, inventory.Location{})
		return tree, []string{vfs.DownloadName}, err
	}
	tree, name, err := s.reference(entry)
	if err != nil {
		return nil, nil, err
	}
	if unresolved(name) {
		return nil, nil, expand.Unavailable(deploysRemedy, "the name of the values file %s needs a value that is not in Git", entry)
	}
	if strings.ContainsAny(name, "*?[") {
		files, err := expand.Glob(tree, name)
		return tree, files, err
	}
	if _, err := tree.ReadFile(name); errors.Is(err, fs.ErrNotExist) {
		return tree, nil, nil
	}
	return tree, []string{name}, nil
}

// reference returns the tree that a file name points into, and the path from its root.
func (s *source) reference(entry string) (*vfs.FS, string, error) {
	first, rest, _ := strings.Cut(entry, "/")
	i := slices.IndexFunc(s.app.Sources, func(other map[string]any) bool {
		ref := manifest.String(other, "ref")
		return ref != "" && first == "$"+ref
	})
	if i >= 0 {
		tree, err := s.own.Remote(remote(s.app.Sources[i]), inventory.Location{})
		return tree, expand.Inside(s.env(rest)), err
	}
	if strings.HasPrefix(first, "$") && s.env(first) == "" {
		return nil, "", fmt.Errorf("%s refers to %s, but no source has that ref", entry, first)
	}
	if entry = s.env(entry); path.IsAbs(entry) {
		return s.tree, expand.Inside(entry), nil
	}
	return s.tree, path.Join(s.dir, entry), nil
}

// parameters returns the single values in the order in which Helm applies --set, --set-string and --set-file.
func (s *source) parameters(options map[string]any) ([]engine.Values, error) {
	var typed, texts []engine.Values
	for _, parameter := range expand.Maps(options, "parameters") {
		argument := manifest.String(parameter, "name") + "=" + escapeCommas(s.env(expand.Scalar(parameter, "value")))
		if expand.True(parameter, "forceString") {
			texts = append(texts, engine.Values{SetString: argument})
		} else {
			typed = append(typed, engine.Values{Set: argument})
		}
	}
	for _, parameter := range expand.Maps(options, "fileParameters") {
		tree, file, err := s.reference(manifest.String(parameter, "path"))
		if err != nil {
			return nil, err
		}
		content, err := tree.ReadFile(file)
		if err != nil {
			return nil, err
		}
		texts = append(texts, engine.Values{SetString: expand.SetLiteral(manifest.String(parameter, "name"), string(content))})
	}
	return append(typed, texts...), nil
}

// escapeCommas keeps Helm from splitting a value, unless it is a list in braces.
func escapeCommas(value string) string {
	if strings.HasPrefix(value, "{") && strings.HasSuffix(value, "}") {
		return value
	}
	return strings.NewReplacer(`\,`, `\,`, ",", `\,`).Replace(value)
}
