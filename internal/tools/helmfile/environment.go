package helmfile

import (
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/internal/tools/helm"
)

// stateValues is what a state file's templates see, weakest first. The maps are never changed.
type stateValues struct {
	// own holds the values of the environment, and overrides those of the command or of the file above.
	defaults, own, overrides map[string]any
	// context is the environment's kubeContext.
	context placed[string]
}

func (v stateValues) all() map[string]any { return merged(v.defaults, v.own, v.overrides) }

// merged returns a copy of some values, in which the later ones win.
func merged(layers ...map[string]any) map[string]any {
	all := map[string]any{}
	for _, layer := range layers {
		all = helm.Merge(all, layer)
	}
	return manifest.Map(manifest.Rewrite(all, func(leaf any) any { return leaf }))
}

func (l *loader) templateData(v stateValues) map[string]any {
	return templateData(l.outcome.environment, v.context.Value, l.command.Namespace, v.all(), merged(v.own, v.overrides))
}

func templateData(environment, kubeContext, namespace string, all, own map[string]any) map[string]any {
	return map[string]any{
		"Environment": map[string]any{"Name": environment, "KubeContext": kubeContext, "Values": own},
		"Namespace":   namespace, "Values": all, "StateValues": all,
	}
}

func (l *loader) commandValues() map[string]any {
	files := seq.Map(l.command.StateValuesFiles, func(file string) placed[any] { return placed[any]{Value: file} })
	values := l.readValues(environmentSpec{Values: files}, ".", stateValues{})
	for _, set := range l.command.StateValues {
		key, _, _ := strings.Cut(set, "=")
		if tool.Unknown(key) || helm.Assign("set", set, values) != nil {
			l.lack(unknownFault(model.Location{}, "what --state-values-set gives", key))
		}
	}
	return values
}

// readValues merges the values and secrets of an environment. Their templates see the values of earlier parts.
func (l *loader) readValues(spec environmentSpec, dir string, earlier stateValues) map[string]any {
	var layers []map[string]any
	start := l.checkpoint()
	// One fault here is enough: the values that it leaves missing are not reported one by one.
	defer func() { l.engine.lacksValues = l.engine.lacksValues || l.hasFailedSince(start) }()
	for _, entry := range spec.Values {
		name, isFile := entry.Value.(string)
		if !isFile {
			layers = append(layers, manifest.Map(entry.Value))
			continue
		}
		for _, file := range l.find(placed[string]{name, entry.Place}, dir, spec.MissingFileHandler) {
			seen := earlier
			if spec.MergeStrategy == "fallback" {
				seen.defaults = merged(merged(reversed(layers)...), seen.defaults)
			}
			layers = append(layers, l.readValuesFile(file, seen))
		}
	}
	if spec.MergeStrategy == "fallback" {
		layers = reversed(layers)
	}
	for _, entry := range spec.Secrets {
		layers = append(layers, l.readSecrets(entry, dir, spec.MissingFileHandler)...)
	}
	return merged(layers...)
}

func reversed[T any](items []T) []T {
	items = slices.Clone(items)
	slices.Reverse(items)
	return items
}

func (l *loader) readValuesFile(file string, earlier stateValues) map[string]any {
	start := model.Location{Path: file, Line: 1}
	content, isRead := l.read(file)
	if path.Ext(file) == ".hcl" {
		l.lack(fault{at: start, reason: "dibs does not read state values in HCL", remedy: "Write them in YAML. " + acceptRemedy})
		return nil
	}
	text := rendered{text: content, start: start}
	if isRead && path.Ext(file) == templateExtension {
		text = l.engine.render(source{text: content, dir: path.Dir(file), at: start}, l.templateData(earlier))
	}
	p := parseValues(l.engine.withoutReferences(text.text))
	l.noteDamage(p, text)
	values, err := p.values()
	if err != nil {
		l.engine.fail(start, "%v", err)
	}
	return values
}

// readSecrets returns the keys of some files of secrets. SOPS leaves those readable.
func (l *loader) readSecrets(entry placed[any], dir, handler string) (layers []map[string]any) {
	files, problem := l.match(placed[string]{manifest.String(entry.Value), entry.Place}, dir, handler)
	if problem != nil {
		l.lack(missingSecrets(*problem))
	}
	for _, file := range files {
		text, _ := l.read(file)
		values, isReadable := l.engine.secretValues(text)
		if !isReadable {
			l.lack(unreadableSecrets(file))
		}
		layers = append(layers, values)
	}
	return layers
}

func (e *engine) secretValues(text string) (values map[string]any, isReadable bool) {
	p := parseYAML(text)
	values, err := p.values()
	if err != nil || p.err != nil {
		return nil, false
	}
	return e.hideSecrets(values), true
}

// missingSecrets makes a missing file of secrets a gap and not an error, as those are often kept out of Git.
func missingSecrets(f fault) fault {
	if f.remedy == "" {
		f.remedy = "Commit the file, encrypted with SOPS. " + acceptRemedy
	}
	return f
}

func unreadableSecrets(file string) fault {
	return missingSecrets(fault{at: model.Location{Path: file, Line: 1}, reason: "the keys of the secrets in " + file + " cannot be read"})
}

// find returns the files or folders that a path or a glob names, and notes if there are none.
func (l *loader) find(name placed[string], dir, handler string) []string {
	files, problem := l.match(name, dir, handler)
	switch {
	case problem == nil:
	case problem.remedy == "":
		l.engine.want(problem.at, "%s", problem.reason)
	default:
		l.lack(*problem)
	}
	return files
}

func isRemote(name string) bool { return strings.Contains(name, "://") || strings.Contains(name, "::") }

func (l *loader) match(name placed[string], dir, handler string) (files []string, problem *fault) {
	at, file := l.at(name.Place), path.Join(dir, name.Value)
	switch {
	case tool.Unknown(name.Value):
		return nil, new(unknownFault(at, "the name of this file", name.Value))
	case isRemote(name.Value), path.IsAbs(name.Value), isOutside(file):
		return nil, &fault{at: at, reason: "this file lies outside the repository", remedy: "Commit a copy. " + acceptRemedy}
	case l.engine.fs.Probe(file) != vfs.Missing:
		return []string{file}, nil
	}
	var err error
	if strings.ContainsAny(name.Value, "*?[") {
		files, err = glob(l.engine.fs, dir, name.Value)
	} else if _, missed := l.engine.fs.ReadFile(file); errors.As(missed, new(*vfs.UnavailableError)) {
		err = missed
	}
	switch {
	case err != nil:
		return nil, new(faultOf(at, err))
	case len(files) > 0 || handler != "" && handler != "Error":
		return files, nil
	}
	return nil, &fault{at: at, reason: file + " does not exist"}
}

// glob lists what a pattern matches. As in filepath.Glob, no wildcard crosses a folder.
func glob(fs *vfs.FS, dir, pattern string) ([]string, error) {
	found := []string{dir}
	for segment := range strings.SplitSeq(path.Clean(pattern), "/") {
		var below []string
		for _, parent := range found {
			if segment == ".." {
				below = append(below, path.Join(parent, segment))
				continue
			}
			entries, _ := fs.ReadDir(parent) // A file has none.
			for _, entry := range entries {
				matches, err := path.Match(segment, entry.Name)
				if err != nil {
					return nil, err
				}
				if matches {
					below = append(below, path.Join(parent, entry.Name))
				}
			}
		}
		found = below
	}
	return found, nil
}

// withOpenEnvironments returns the environments of a file that may define whichever one is asked for, as in "{{
// .Environment.Name }}: {values: [envs/{{ .Environment.Name }}.yaml]}". An environment is assumed to exist for each
// such values file.
func withOpenEnvironments(fs *vfs.FS, command Command, top string, names []string) []string {
	dir := path.Dir(top)
	spec := newLoader(fs, command, anyEnvironment, true).load(top, dir, stateValues{}).state.Environments[anyEnvironment]
	var found []string
	for _, entry := range spec.Values {
		name := manifest.String(entry.Value)
		if !strings.Contains(name, anyEnvironment) {
			continue
		}
		files, _ := glob(fs, dir, strings.ReplaceAll(name, anyEnvironment, "*"))
		quoted := strings.ReplaceAll(regexp.QuoteMeta(path.Join(dir, name)), `\*`, "[^/]*")
		pattern, err := regexp.Compile("^" + strings.ReplaceAll(quoted, regexp.QuoteMeta(anyEnvironment), `([\w-]+)`) + "$")
		for i := 0; err == nil && i < len(files); i++ {
			isShared := slices.ContainsFunc(spec.Values, func(other placed[any]) bool {
				return path.Join(dir, manifest.String(other.Value)) == files[i]
			})
			if match := pattern.FindStringSubmatch(files[i]); len(match) > 1 && !isShared {
				found = append(found, match[1])
			}
		}
		if len(found) > 0 {
			return append(seq.Without(names, func(name string) bool { return name == defaultEnvironment }), found...)
		}
	}
	return names
}
