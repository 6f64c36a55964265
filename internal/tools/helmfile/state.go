package helmfile

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"dario.cat/mergo"

	"github.com/dibs/dibs/internal/lazy"
	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
)

// loader loads a state file, and those that it leads to, in one environment.
type loader struct {
	engine  *engine
	command Command
	outcome outcome
	places  []spot
	// open lists the files that are being loaded, outermost first.
	open []string
}

func newLoader(fs *vfs.FS, command Command, environment string, assume bool) *loader {
	return &loader{engine: newEngine(fs, command.Env, assume), command: command, outcome: outcome{environment: environment}}
}

// visit is a state file with what the command, or the file above, hands to it.
type visit struct {
	file      string
	values    stateValues
	selectors []string
	// inherited fills the gaps of the file's own fields.
	inherited state
	// hasValues is set if any were handed down. The file then need not define the environment.
	hasValues bool
	// via names the entries of helmfiles that make this visit differ from a run of the file by itself.
	via string
}

// loaded is a state file whose parts and bases have been merged.
type loaded struct {
	state  state
	values stateValues
}

func (l *loader) loadTop(file string) outcome {
	l.outcome.top = file
	overrides := l.commandValues()
	l.visit(visit{file: file, values: stateValues{overrides: overrides}, selectors: l.command.Selectors, hasValues: len(overrides) > 0})
	l.outcome.faults = l.engine.faults
	return l.outcome
}

func (l *loader) visit(v visit) {
	before, lacked, dir := len(l.engine.faults), l.engine.lacksValues, path.Dir(v.file)
	defer func() { l.engine.lacksValues = lacked }()
	file := l.load(v.file, dir, v.values)
	l.outcome.names = append(l.outcome.names, slices.Sorted(maps.Keys(file.state.Environments))...)
	l.outcome.names = seq.Without(l.outcome.names, tool.Unknown)

	if l.lacksEnvironment(v, file) {
		l.forgetWants(before)
		// Helmfile passes over such a file. The files below one that has no environments can still be run by themselves.
		leadsOn := len(file.state.Environments) == 0 && len(l.open) == 0 && tool.Unknown(l.command.Environment)
		if !leadsOn {
			return
		}
		file.state.Releases = nil
	}
	file.state.Repositories = append(slices.Clone(v.inherited.Repositories), file.state.Repositories...)
	_ = mergo.Merge(&file.state, v.inherited) // It fails only for values of two types.

	l.open = append(l.open, v.file)
	seen := map[model.Location]int{}
	for _, nested := range file.state.Helmfiles {
		at := l.at(nested.Path.Place)
		l.visitNested(v, file, nested, fmt.Sprintf("%s:%d.%d ", at.Path, at.Line, seen[at]))
		seen[at]++
	}
	l.open = l.open[:len(l.open)-1]
	l.addReleases(v, file)
}

// lacksEnvironment reports whether a file knows nothing of the environment, and needs to.
func (l *loader) lacksEnvironment(v visit, file loaded) bool {
	_, isDefined := file.state.Environments[l.outcome.environment]
	takesAny := len(file.state.Environments) == 0 && v.hasValues
	return !isDefined && !takesAny && l.outcome.environment != defaultEnvironment
}

// forgetWants drops the faults after a given index that only report missing values.
func (l *loader) forgetWants(from int) {
	others := seq.Without(l.engine.faults[from:], func(f fault) bool { return f.wantsValues || f.remedy != "" })
	l.engine.faults = append(l.engine.faults[:from], others...)
}

func (l *loader) visitNested(parent visit, file loaded, nested nestedSpec, entry string) {
	dir := path.Dir(parent.file)
	v := visit{selectors: parent.selectors, inherited: inheritedFrom(file.state, nested.Inherits), hasValues: len(nested.Values) > 0}
	if nested.Selectors != nil && !nested.SelectorsInherited {
		v.selectors = *nested.Selectors
	}
	lacked := l.engine.lacksValues
	defer func() { l.engine.lacksValues = lacked }()
	v.values.overrides = l.readValues(environmentSpec{Values: nested.Values}, dir, stateValues{})
	if slices.Contains(nested.Inherits, "environments") {
		v.values.defaults, v.values.own, v.hasValues = file.values.defaults, merged(file.values.own, file.values.overrides), true
	}
	if len(nested.Values)+len(nested.Inherits) > 0 {
		v.via = parent.via + entry
	}
	for _, match := range l.find(nested.Path, dir, file.state.MissingFileHandler) {
		for _, name := range stateFilesAt(l.engine.fs, match) {
			v.file = name
			if l.mayOpen(v.file, nested.Path.Place) {
				l.visit(v)
			}
		}
	}
}

// inheritedFrom returns the fields that a nested file gets. Helm remembers the repositories whether it asks or not.
func inheritedFrom(parent state, fields []string) state {
	inherited := state{Repositories: parent.Repositories}
	for _, field := range fields {
		switch field {
		case "helmDefaults":
			inherited.Defaults = parent.Defaults
		case "commonLabels":
			inherited.CommonLabels = parent.CommonLabels
		case "apiVersions":
			inherited.APIVersions = parent.APIVersions
		case "kubeVersion":
			inherited.KubeVersion = parent.KubeVersion
		case "templates":
			inherited.Templates = parent.Templates
		}
	}
	return inherited
}

func (l *loader) mayOpen(file string, asked place) bool {
	limit := l.engine.fs.Limits().Depth
	switch {
	case slices.Contains(l.open, file):
		l.engine.fail(l.at(asked), "%s includes itself", file)
	case int64(len(l.open)) > limit.Max:
		l.engine.fail(l.at(asked), "the Helmfiles are %v", limit.Exceeded())
	default:
		return true
	}
	return false
}

// load reads a state file or a base, part by part. Each part is rendered with the values of those before it.
// The paths in a base start at the folder of the file that uses it.
func (l *loader) load(name, dir string, values stateValues) loaded {
	file := loaded{values: values}
	text, isRead := l.read(name)
	if !isRead {
		return file
	}
	l.open = append(l.open, name)
	line := 1
	for text := range strings.SplitSeq(text, "\n---\n") {
		part := l.loadPart(source{text: text, dir: dir, at: model.Location{Path: name, Line: line}}, file.values)
		line += strings.Count(text, "\n") + 2
		// A later part's list replaces an earlier one's.
		_ = mergo.Merge(&file.state, part.state, mergo.WithOverride)
		file.values = part.values
	}
	l.open = l.open[:len(l.open)-1]
	return file
}

func (l *loader) read(name string) (text string, isRead bool) {
	l.outcome.read = append(l.outcome.read, name)
	text, err := readText(l.engine.fs, name)
	if err != nil {
		l.lack(faultOf(model.Location{Path: name, Line: 1}, err))
	}
	return text, err == nil
}

// bareAction matches an action where YAML would read a map.
var bareAction = lazy.Regexp(`(?m)^[ \t-]*(?:[\w./-]+:[ \t]+)?\{\{`)

// loadPart renders a part as the version of Helmfile does that it is written for. Version 0 renders any state file, and
// does so twice, so that a part can use the values that it defines. Version 1 renders only a .gotmpl file, and once.
func (l *loader) loadPart(part source, values stateValues) loaded {
	start := l.checkpoint()
	text := l.engine.render(part, l.templateData(values))
	hasTemplateName, keys := path.Ext(part.at.Path) == templateExtension, topLevelKeys([]byte(part.text))
	isOld := !hasTemplateName || slices.Contains(keys, "environments") && slices.Contains(keys, "releases") || l.hasFailedSince(start)
	if isOld && text.lines != nil && seq.Overlap(keys, []string{"environments", "bases", "values"}) {
		own := l.loadText(text, part.dir, values).values
		lacks := l.engine.lacksValues // The text may need values from one of its files that is missing.
		l.rollBack(start)
		l.engine.lacksValues = lacks
		text = l.engine.render(part, l.templateData(own))
		l.engine.lacksValues = start.lacksValues
	}
	if !hasTemplateName && l.hasFailedSince(start) && !needsRendering(part.text) {
		l.rollBack(start) // Its actions are for the releases, or for their charts.
		text = rendered{text: part.text, start: part.at}
	}
	return l.loadText(text, part.dir, values)
}

// needsRendering reports whether a text has actions outside its strings.
func needsRendering(text string) bool {
	if !bareAction().MatchString(text) {
		return false
	}
	documents, err := manifest.Documents([]byte(text))
	return err != nil || slices.ContainsFunc(documents, hasMapAsKey)
}

// loadText merges the documents of a rendered part over its bases, and adds the values that they define.
func (l *loader) loadText(text rendered, dir string, values stateValues) loaded {
	var own state
	for _, document := range l.decode(text) {
		appendState(&own, document)
	}
	whole := loaded{values: values}
	for _, name := range own.Bases {
		for _, file := range l.find(name, dir, "") {
			if l.mayOpen(file, name.Place) {
				base := l.load(file, dir, whole.values)
				appendState(&whole.state, base.state)
				whole.values = base.values
			}
		}
	}
	appendState(&whole.state, own)

	spec := own.Environments[l.outcome.environment]
	spec.MissingFileHandler = cmp.Or(whole.state.Environments[l.outcome.environment].MissingFileHandler, whole.state.MissingFileHandler)
	before := whole.values
	whole.values.defaults = merged(before.defaults, l.readValues(environmentSpec{Values: own.Values}, dir, before))
	whole.values.own = merged(before.own, l.readValues(spec, dir, before))
	whole.values.context = cmp.Or(spec.Context, before.context)
	return whole
}

func appendState(to *state, from state) {
	for name, spec := range from.Environments {
		spec.MissingFileHandler = cmp.Or(spec.MissingFileHandler, to.Environments[name].MissingFileHandler)
		from.Environments[name] = spec
	}
	_ = mergo.Merge(to, from, mergo.WithOverride, mergo.WithAppendSlice)
}

// checkpoint is how far a loader had got, so that it can take back a trial.
type checkpoint struct {
	faults, deciders int
	lacksValues      bool
}

func (l *loader) checkpoint() checkpoint {
	return checkpoint{len(l.engine.faults), len(l.engine.deciders), l.engine.lacksValues}
}

func (l *loader) hasFailedSince(c checkpoint) bool { return len(l.engine.faults) > c.faults }

func (l *loader) rollBack(c checkpoint) {
	e := l.engine
	e.faults, e.deciders, e.lacksValues = e.faults[:c.faults], e.deciders[:c.deciders], c.lacksValues
}

// lack notes that something which may hold state values is not at hand.
func (l *loader) lack(f fault) {
	l.engine.faults, l.engine.lacksValues = append(l.engine.faults, f), l.engine.lacksValues || f.remedy != ""
}
