package helmfile

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/dibs/dibs/internal/lazy"
	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/tools/helm"
)

// renderJob renders one release.
type renderJob struct {
	Name           string   `json:"name"`
	Namespace      string   `json:"namespace,omitempty"`
	Environment    string   `json:"environment"`
	Chart          chart    `json:"chart"`
	Values         []input  `json:"values,omitempty"`
	Patches        []input  `json:"patches,omitempty"`
	ForceNamespace string   `json:"forceNamespace,omitempty"`
	APIVersions    []string `json:"apiVersions,omitempty"`
	KubeVersion    string   `json:"kubeVersion,omitempty"`
	SkipCRDs       bool     `json:"skipCRDs,omitempty"`
	// Rewriter names the field, if any, through which something that dibs does not run may change every object.
	Rewriter        string `json:"rewriter,omitempty"`
	HasDependencies bool   `json:"hasDependencies,omitempty"`

	// Data is what the templates among the inputs see. It is YAML, since JSON would turn whole numbers into floats.
	Data string            `json:"data,omitempty"`
	Env  map[string]string `json:"env,omitempty"`
	// MayLackValues is set if a template's use of a missing state value is not an error.
	MayLackValues bool `json:"mayLackValues,omitempty"`

	// Otherwise is the release as it is if the conditions on the unknown values in Deciders do not hold.
	Otherwise *renderJob `json:"otherwise,omitempty"`
	Deciders  []string   `json:"deciders,omitempty"`
}

// JobName implements tool.Job.
func (renderJob) JobName() string { return "helmfile-release" }

// input is a file of values or patches, or else a layer that is ready for Helm.
type input struct {
	File     string `json:"file,omitempty"`
	IsSecret bool   `json:"isSecret,omitempty"`
	// Key is the value that the file's text is given to, as by --set-file.
	Key   string      `json:"key,omitempty"`
	Layer helm.Values `json:"layer,omitzero"`
}

func (in input) isTemplate() bool { return path.Ext(in.File) == templateExtension && in.Key == "" }

func (j renderJob) hasTemplates() bool {
	return slices.ContainsFunc(slices.Concat(j.Values, j.Patches), input.isTemplate) || j.Otherwise != nil && j.Otherwise.hasTemplates()
}

func (s *releaseScope) job(spec releaseSpec, at model.Location) renderJob {
	job := renderJob{
		Name: spec.Name, Namespace: spec.Namespace, Environment: s.loader.outcome.environment, Chart: s.chartOf(spec, at),
		ForceNamespace: spec.ForceNamespace, HasDependencies: len(spec.Dependencies) > 0, SkipCRDs: s.state.Defaults.SkipCRDs == true,
		APIVersions: spec.APIVersions, KubeVersion: cmp.Or(spec.KubeVersion, s.state.KubeVersion),
		MayLackValues: s.loader.engine.lacksValues,
		Patches:       s.inputs(spec, slices.Concat(spec.JSONPatches, spec.MergePatches), false),
	}
	if len(job.APIVersions) == 0 {
		job.APIVersions = s.state.APIVersions
	}
	switch {
	case cmp.Or(spec.PostRenderer, s.state.Defaults.PostRenderer) != "":
		job.Rewriter = "postRenderer"
	case len(spec.Transformers) > 0:
		job.Rewriter = "transformers"
	}
	job.Values = slices.Concat(s.inputs(spec, spec.Values, false), s.inputs(spec, spec.Secrets, true))
	for _, set := range spec.Set {
		job.Values = append(job.Values, s.assignment(set, false)...)
	}
	for _, set := range spec.SetString {
		job.Values = append(job.Values, s.assignment(set, true)...)
	}
	if job.hasTemplates() {
		spec.Labels = labelsOf(spec)
		data := s.templateData(spec)
		delete(data, "StateValues")
		job.Data = asText(withoutCredentials(data))
	}
	return job
}

// inputs resolves a list whose entries are maps, files or globs.
func (s *releaseScope) inputs(spec releaseSpec, entries []placed[any], isSecret bool) (inputs []input) {
	for _, entry := range entries {
		name, isFile := entry.Value.(string)
		if !isFile {
			if len(manifest.Map(entry.Value)) > 0 && !isSecret {
				inputs = append(inputs, input{Layer: helm.Values{Text: asText(withoutCredentials(entry.Value))}})
			}
			continue
		}
		files, problem := s.loader.match(placed[string]{spec.ValuesPathPrefix + name, entry.Place}, s.dir,
			cmp.Or(spec.MissingFileHandler, s.state.MissingFileHandler))
		switch {
		case problem != nil && isSecret:
			inputs = append(inputs, missingInput(missingSecrets(*problem)))
		case problem != nil:
			inputs = append(inputs, missingInput(s.excusedIfMade(spec, *problem)))
		}
		inputs = append(inputs, seq.Map(files, func(file string) input { return input{File: file, IsSecret: isSecret} })...)
	}
	return inputs
}

func missingInput(f fault) input { return input{Layer: helm.Values{Missing: new(f.note())}} }

// excusedIfMade makes a missing file a gap and not an error, if a hook or an earlier command may write it before Helm runs.
func (s *releaseScope) excusedIfMade(spec releaseSpec, f fault) fault {
	name := path.Base(strings.TrimSuffix(f.reason, " does not exist"))
	mayWrite := func(hook any) bool {
		text := fmt.Sprint(hook)
		return strings.Contains(text, "prepare") && (strings.Contains(text, name) || strings.Contains(text, ".Release."))
	}
	isMade := func(file string) bool { return strings.Contains(f.reason, path.Base(file)) }
	hasHook := slices.ContainsFunc(slices.Concat(spec.Hooks, s.state.Hooks), mayWrite)
	if f.remedy == "" && (hasHook || slices.ContainsFunc(s.loader.command.Made, isMade)) {
		f.reason, f.remedy = f.reason+", unless a hook or an earlier command makes it", "Commit that file. "+acceptRemedy
	}
	return f
}

var escapedVariable = lazy.Regexp(`\$\\\{(\w+)\\\}`)

// assignment returns an entry of set or setString as Helmfile hands it to Helm.
func (s *releaseScope) assignment(set placed[assignment], isString bool) []input {
	escape := strings.NewReplacer("{", `\{`, "}", `\}`, ",", `\,`).Replace
	a, argument := set.Value, escape(set.Value.Name)+"="
	switch {
	case a.Value != "":
		// With its braces escaped, an unknown value would not show.
		argument += escapedVariable().ReplaceAllString(escape(hideCredential(a.Name, a.Value)), "$${$1}")
	case a.File != "":
		files, problem := s.loader.match(placed[string]{a.File, set.Place}, s.dir, "")
		if problem != nil {
			return []input{missingInput(*problem)}
		}
		return []input{{File: files[0], Key: escape(a.Name)}}
	case len(a.Values) > 0:
		items := seq.Map(a.Values, func(item any) string { return escape(hideCredential(a.Name, fmt.Sprint(item))) })
		argument += "{" + strings.Join(items, ",") + "}"
	default:
		return nil
	}
	if isString {
		return []input{{Layer: helm.Values{SetString: argument}}}
	}
	return []input{{Layer: helm.Values{Set: argument}}}
}
