package argocd

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/internal/tools/helm"
)

func (s *source) helm() tool.Output {
	options := manifest.Map(s.fields, "helm")
	values := s.layers(s.valueFiles(options))
	if object := manifest.Map(options, "valuesObject"); object != nil {
		values = append(values, helm.Values{Map: object})
	} else if text := manifest.String(options, "values"); text != "" {
		values = append(values, helm.Values{Text: text})
	}
	parameters := s.parameters(options)
	apiVersions := manifest.Scalars(options, "apiVersions")
	const remedy = "Commit the values that the chart needs"
	out := helm.RenderWithUnknowns(s.tree, helm.Job{
		Dir:         s.dir,
		Release:     cmp.Or(manifest.String(options, "releaseName"), s.app.Name),
		Namespace:   cmp.Or(manifest.String(options, "namespace"), s.app.Namespace),
		Values:      append(values, parameters...),
		Guessed:     s.app.GuessedValues,
		SkipCRDs:    manifest.True(options, "skipCrds"),
		KubeVersion: manifest.Scalar(options, "kubeVersion"),
		APIVersions: apiVersions,
		ServedAPIs:  len(apiVersions) == 0, // Argo CD runs helm template, so Helm's own list stays either way
	}, remedy)
	if manifest.AnyText(manifest.Pick(options, "releaseName", "namespace", "kubeVersion", "apiVersions"), unresolved) {
		tool.Excuse(&out, "some options are not in Git, and without them the chart fails", remedy)
	}
	if s.lacksValues {
		s.doubtDefaultNames(out.Docs)
	}
	return out
}

// doubtDefaultNames keeps the ids that come from the chart's default values from being compared with other owners' ids.
// The values that dibs lacks may well change exactly those.
func (s *source) doubtDefaultNames(docs []manifest.Doc) {
	defaults := s.tree.At(path.Join(s.dir, "values.yaml"), 1).File()
	isDefault := func(at model.Location) bool { return at.File() == defaults }
	for i, doc := range docs {
		if isDefault(doc.At) || slices.ContainsFunc(doc.Also, isDefault) {
			docs[i].Traits |= model.Placeholder
		}
	}
}

// parameters returns the single values in the order in which Helm applies --set, --set-string and --set-file.
func (s *source) parameters(options map[string]any) []helm.Values {
	var typed, texts []helm.Values
	for _, parameter := range manifest.Maps(options, "parameters") {
		argument := manifest.String(parameter, "name") + "=" + escapeCommas(s.env(manifest.Scalar(parameter, "value")))
		if manifest.True(parameter, "forceString") {
			texts = append(texts, helm.Values{SetString: argument})
		} else {
			typed = append(typed, helm.Values{Set: argument})
		}
	}
	for _, parameter := range manifest.Maps(options, "fileParameters") {
		file, err := s.locate(manifest.String(parameter, "path"))
		if err != nil {
			s.lackValues(err)
			continue
		}
		content, err := file.tree.ReadFile(file.name)
		if err != nil {
			s.lackValues(err)
			continue
		}
		texts = append(texts, helm.Values{SetString: tool.SetLiteral(manifest.String(parameter, "name"), string(content))})
	}
	return append(typed, texts...)
}

// escapeCommas keeps Helm from splitting a value, unless it is a list in braces.
func escapeCommas(value string) string {
	if strings.HasPrefix(value, "{") && strings.HasSuffix(value, "}") {
		return value
	}
	return strings.NewReplacer(`\,`, `\,`, ",", `\,`).Replace(value)
}

// valueFile is a file or a glob that a chart's options name.
type valueFile struct {
	tree *vfs.FS
	name string
	// entry is how the options spell it.
	entry     string
	encrypted bool
}

func (f valueFile) isGlob() bool { return strings.ContainsAny(f.name, "*?[") }

// same reports whether both are one file, even if one is reached through the source and one through another's ref.
func (f valueFile) same(other valueFile) bool {
	return f.name == other.name && f.tree.SameSource(other.tree)
}

// valueFiles returns the files that are at hand. A file counts once: where it is first named, else where a glob finds it.
func (s *source) valueFiles(options map[string]any) (files []valueFile) {
	var named []valueFile
	for _, entry := range manifest.Scalars(options, "valueFiles") {
		name, encrypted := encryptedFile(entry)
		file, err := s.locate(cmp.Or(name, entry))
		if err != nil {
			s.lackValues(err)
			continue
		}
		file.entry, file.encrypted = entry, encrypted
		named = append(named, file)
	}
	for _, entry := range named {
		if entry.encrypted {
			files = append(files, entry)
			continue
		}
		matches, err := entry.matches()
		switch {
		case err != nil:
			s.lackValues(err)
		case len(matches) == 0 && !manifest.True(options, "ignoreMissingValueFiles"):
			s.lackValues(s.missing("values file", entry.entry))
		}
		for _, name := range matches {
			file := valueFile{tree: entry.tree, name: name}
			namedElsewhere := entry.isGlob() && slices.ContainsFunc(named, file.same)
			if !namedElsewhere && !slices.ContainsFunc(files, file.same) {
				files = append(files, file)
			}
		}
	}
	return files
}

// matches returns the files that exist. A glob gives each folder's own files before those of its subfolders.
func (f valueFile) matches() ([]string, error) {
	if !f.isGlob() {
		if _, err := f.tree.ReadFile(f.name); errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
		return []string{f.name}, nil
	}
	names, err := tool.Glob(f.tree, f.name)
	slices.SortFunc(names, func(a, b string) int {
		dirA, baseA := path.Split(a)
		dirB, baseB := path.Split(b)
		return cmp.Or(slices.Compare(strings.Split(dirA, "/"), strings.Split(dirB, "/")), cmp.Compare(baseA, baseB))
	})
	return names, err
}

func (s *source) layers(files []valueFile) (values []helm.Values) {
	for _, file := range files {
		layer, err := s.layer(file)
		if err != nil {
			s.lackValues(err)
		} else if layer.File != "" || layer.Text != "" || layer.Map != nil {
			values = append(values, layer)
		}
	}
	return values
}

func (s *source) layer(file valueFile) (helm.Values, error) {
	switch {
	case file.encrypted:
		s.gaps = append(s.gaps, errPluginValues("secrets"))
		return encryptedLayer(file)
	case file.tree == s.tree:
		return helm.Values{File: file.name}, nil
	}
	text, err := readText(file.tree, file.name)
	return helm.Values{Text: string(text), At: file.tree.At(file.name, 1)}, err
}

// locate finds what an entry names: in the source, in another source by its ref, or at a URL.
func (s *source) locate(entry string) (valueFile, error) {
	if scheme, _, ok := strings.Cut(entry, "://"); ok {
		if scheme != "http" && scheme != "https" {
			return valueFile{}, errPluginValues(scheme)
		}
		tree, err := s.own.Remote(vfs.Remote{Kind: vfs.Download, URL: entry}, model.Location{})
		return valueFile{tree: tree, name: vfs.DownloadName}, err
	}
	tree, name, err := s.reference(entry)
	if err == nil && unresolved(name) {
		err = tool.Unavailable(deploysRemedy, "the name of the values file %s needs a value that is not in Git", entry)
	}
	return valueFile{tree: tree, name: name}, err
}

// reference returns the tree that a file name points into, and the path from its root.
func (s *source) reference(entry string) (*vfs.FS, string, error) {
	first, rest, _ := strings.Cut(entry, "/")
	referred, found := seq.Find(s.app.Sources, func(other map[string]any) bool {
		ref := manifest.String(other, "ref")
		return ref != "" && first == "$"+ref
	})
	if found {
		if err := s.app.checkLocation(referred); err != nil {
			return nil, "", err
		}
		tree, err := s.checkOut(referred)
		return tree, tool.Inside(s.env(rest)), err
	}
	if strings.HasPrefix(first, "$") && s.env(first) == "" {
		return nil, "", fmt.Errorf("%s refers to %s, but no source has that ref", entry, first)
	}
	entry = s.env(entry)
	if path.IsAbs(entry) {
		return s.tree, tool.Inside(entry), nil
	}
	return s.tree, path.Join(s.dir, entry), nil
}
