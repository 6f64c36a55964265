package helmfile

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"dario.cat/mergo"
	"go.yaml.in/yaml/v3"

	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/tool"
)

// maxRounds is how often Helmfile renders the fields of a release, which may refer to each other.
const maxRounds = 6

// addReleases lists the releases that a state file installs.
func (l *loader) addReleases(v visit, file loaded) {
	s := file.state
	if arg, found := seq.Find(s.Defaults.Args, func(arg placed[string]) bool { return arg.Value == "--include-crds" }); found {
		l.engine.faults = append(l.engine.faults, fault{
			at: l.at(arg.Place), remedy: acceptRemedy,
			reason: "only `helm template` takes --include-crds, so these releases are not installed as they are",
		})
		return
	}
	s.Namespace, s.Context = cmp.Or(l.command.Namespace, s.Namespace), cmp.Or(placed[string]{Value: l.command.Context}, s.Context)
	scope := releaseScope{loader: l, state: s, values: file.values, dir: path.Dir(v.file)}
	seen := map[model.Location]int{}
	for _, entry := range s.Releases {
		at := l.at(entry.Place)
		r := release{Entry: fmt.Sprintf("%s%s %s:%d.%d", v.via, v.file, at.Path, at.Line, seen[at]), Top: l.outcome.top, At: at}
		seen[at]++
		spec, isSound := scope.resolve(entry.Spec, at)
		if !isSound && entry.Err == nil && spec.Name == "" {
			l.engine.fail(at, "the release has no name")
		}
		if !isSound || !scope.isInstalled(spec, at) {
			continue
		}
		spec.Namespace, spec.Context = cmp.Or(s.Namespace, spec.Namespace), cmp.Or(s.Context, spec.Context, file.values.context)
		r.Context, r.PlacedAt, r.isSelected = spec.Context.Value, l.at(spec.Context.Place), isSelected(spec, v.selectors)
		r.Job = scope.job(scope.withArguments(spec), at)
		l.outcome.releases = append(l.outcome.releases, r)
	}
}

// withArguments adds the command's values to those of a release.
func (s *releaseScope) withArguments(spec releaseSpec) releaseSpec {
	up := strings.Repeat("../", strings.Count(path.Join("root", s.dir), "/"))
	for _, file := range s.loader.command.Values {
		spec.Values = append(slices.Clip(spec.Values), placed[any]{Value: up + file})
	}
	for _, assignments := range s.loader.command.Set {
		for one := range strings.SplitSeq(assignments, ",") {
			name, value, _ := strings.Cut(one, "=")
			spec.Set = append(slices.Clip(spec.Set), placed[assignment]{Value: assignment{Name: name, Value: value}})
		}
	}
	return spec
}

// releaseScope is what the releases of one state file share.
type releaseScope struct {
	loader *loader
	state  state
	values stateValues
	dir    string
}

// resolve applies a release's templates, and renders its fields. It is not sound if its name or namespace is in doubt.
func (s *releaseScope) resolve(spec releaseSpec, at model.Location) (resolved releaseSpec, isSound bool) {
	for _, name := range reversed(s.state.DefaultInherit) {
		if !slices.ContainsFunc(spec.Inherit, func(own inheritance) bool { return own.Template == name }) {
			spec.Inherit = append([]inheritance{{Template: name}}, spec.Inherit...)
		}
	}
	inherited, err := s.inherit(spec, nil)
	if err != nil {
		s.loader.engine.want(at, "%v", err)
		return spec, spec.Name != "" && spec.Namespace != "" && !strings.Contains(spec.Name+spec.Namespace, "{{")
	}
	spec = inherited
	spec.Chart, spec.Context = cmp.Or(s.state.Chart, spec.Chart, spec.Directory), cmp.Or(spec.Context, s.state.Defaults.Context)
	spec.Labels = maps.Collect(maps.All(spec.Labels))
	maps.Copy(spec.Labels, s.state.CommonLabels)

	start, previous := s.loader.checkpoint(), spec
	for range maxRounds {
		s.loader.rollBack(start) // Only the last round sees the true fields.
		resolved = s.renderFields(spec, previous, at)
		if reflect.DeepEqual(resolved, previous) {
			return resolved, resolved.Name != ""
		}
		previous = resolved
	}
	s.loader.engine.fail(at, "the fields of this release refer to each other without end")
	return resolved, false
}

// inherit merges a release with its templates. Lists add up, and of other fields the last that is set counts.
func (s *releaseScope) inherit(spec releaseSpec, chain []string) (all releaseSpec, err error) {
	add := func(more releaseSpec) {
		// Helmfile's merge takes false for unset.
		if isOn, _ := parseSwitch(all.Installed); isOn {
			more.Installed = ""
		}
		more.Labels = maps.Clone(more.Labels)
		_ = mergo.Merge(&all, more, mergo.WithOverride, mergo.WithAppendSlice) // It fails only for values of two types.
	}
	for _, from := range spec.Inherit {
		parent, isDefined := s.state.Templates[from.Template]
		switch {
		case !isDefined:
			return all, fmt.Errorf("there is no release template %q", from.Template)
		case slices.Contains(chain, from.Template):
			return all, fmt.Errorf("the release template %q inherits from itself", from.Template)
		}
		parent, err = s.inherit(parent, append(slices.Clip(chain), from.Template))
		if err != nil {
			return all, err
		}
		for _, field := range from.Except {
			parent.drop(field)
		}
		add(parent)
	}
	add(spec)
	all.Inherit = nil
	return all, nil
}

func (r *releaseSpec) drop(field string) {
	switch field {
	case "labels":
		r.Labels = nil
	case "values":
		r.Values = nil
	case "valuesTemplate":
		r.ValuesTemplate = nil
	case "set":
		r.Set = nil
	case "setString":
		r.SetString = nil
	case "setTemplate":
		r.SetTemplate = nil
	case "secrets":
		r.Secrets = nil
	}
}

// templateData returns what the fields and the values files of a release see.
func (s *releaseScope) templateData(spec releaseSpec) map[string]any {
	labels := map[string]any{}
	for key, value := range spec.Labels {
		labels[key] = value
	}
	data := s.loader.templateData(s.values)
	data["Namespace"], data["KubeContext"], data["Chart"] = s.state.Namespace, s.state.Context.Value, s.state.Chart
	data["Release"] = map[string]any{
		"Name": spec.Name, "Namespace": spec.Namespace, "Chart": spec.Chart, "ChartVersion": spec.Version,
		"KubeContext": spec.Context.Value, "Labels": labels,
	}
	return data
}

// renderFields renders the fields that may be templates, with what the last round made of the release.
func (s *releaseScope) renderFields(spec, previous releaseSpec, at model.Location) releaseSpec {
	var data map[string]any
	fill := func(text string) string {
		if !strings.Contains(text, "{{") {
			return text
		}
		if data == nil {
			data = s.templateData(previous)
		}
		return s.loader.engine.render(source{text: text, dir: s.dir, at: at, isInline: true}, data).text
	}
	fillPath := func(entry placed[any]) placed[any] {
		if name, isPath := entry.Value.(string); isPath {
			entry.Value = fill(name)
		}
		return entry
	}
	spec.Name, spec.Namespace, spec.Chart, spec.Version = fill(spec.Name), fill(spec.Namespace), fill(spec.Chart), fill(spec.Version)
	spec.InstalledTemplate, spec.ConditionTemplate = fill(spec.InstalledTemplate), fill(spec.ConditionTemplate)
	spec.Labels = maps.Clone(spec.Labels)
	for _, key := range slices.Sorted(maps.Keys(spec.Labels)) {
		spec.Labels[key] = fill(spec.Labels[key])
	}
	templated := seq.Map(spec.ValuesTemplate, func(entry placed[any]) placed[any] {
		if _, isPath := entry.Value.(string); !isPath {
			entry.Value, _ = parseYAML(fill(asText(entry.Value))).values()
		}
		return entry
	})
	spec.Values, spec.Secrets = seq.Map(slices.Concat(templated, spec.Values), fillPath), seq.Map(spec.Secrets, fillPath)
	spec.Set = slices.Concat(seq.Map(spec.SetTemplate, func(set placed[assignment]) placed[assignment] {
		a := set.Value
		items := seq.Map(a.Values, func(item any) any { return fill(fmt.Sprint(item)) })
		set.Value = assignment{fill(a.Name), fill(a.Value), fill(a.File), items}
		return set
	}), spec.Set)
	return spec
}

func parseSwitch(text string) (isOn, isSwitch bool) {
	err := yaml.Unmarshal([]byte(text), &isOn)
	return isOn, err == nil
}

// isInstalled reports whether "installed" and "condition" enable a release. If that is not known, it notes a fault.
func (s *releaseScope) isInstalled(spec releaseSpec, at model.Location) bool {
	e := s.loader.engine
	switches := []string{
		cmp.Or(spec.InstalledTemplate, spec.Installed, "true"), cmp.Or(spec.ConditionTemplate, s.condition(spec.Condition, at)),
	}
	for _, text := range seq.Without(switches, tool.Unknown) {
		isOn, isSwitch := parseSwitch(text)
		if !isSwitch {
			e.fail(at, "whether release %s is installed must be true or false", spec.Name)
		}
		if !isOn {
			return false
		}
	}
	if slices.ContainsFunc(switches, tool.Unknown) {
		e.faults = append(e.faults, unknownFault(at, "whether release "+spec.Name+" is installed", switches...))
		return false
	}
	return true
}

// condition returns "true", "false" or an unknown value.
func (s *releaseScope) condition(condition string, at model.Location) string {
	keys := strings.Split(condition, ".")
	switch {
	case condition == "", strings.EqualFold(condition, "true"):
		return "true"
	case strings.EqualFold(condition, "false"), tool.Unknown(condition):
		return condition
	case keys[len(keys)-1] != "enabled":
		s.loader.engine.fail(at, "a condition must end in .enabled")
		return "false"
	}
	var value any = s.values.all()
	for i, key := range keys {
		if isUnknown(value) {
			break
		}
		if manifest.Map(value) == nil {
			s.loader.engine.want(at, "the condition of this release needs the state value %s", strings.Join(keys[:i], "."))
			return "false"
		}
		value = manifest.Get(value, key)
	}
	if isUnknown(value) {
		return value.(string)
	}
	return fmt.Sprint(value == true)
}

// isSelected reports whether any of the selectors picks a release. A term with an unknown value counts as a match.
func isSelected(spec releaseSpec, selectors []string) bool {
	labels := labelsOf(spec)
	holds := func(term string) bool {
		key, wanted, _ := strings.Cut(term, "=")
		key, isNegative := strings.CutSuffix(key, "!")
		value, isSet := labels[key]
		return tool.Unknown(term+value) || isNegative != (isSet && value == wanted)
	}
	picks := func(selector string) bool { return seq.All(strings.Split(selector, ","), holds) }
	return len(selectors) == 0 || slices.ContainsFunc(selectors, picks)
}

func labelsOf(spec releaseSpec) map[string]string {
	labels := maps.Collect(maps.All(spec.Labels))
	labels["name"], labels["namespace"], labels["chart"] = spec.Name, spec.Namespace, path.Base(spec.Chart)
	return labels
}
