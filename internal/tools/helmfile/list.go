package helmfile

import (
	"cmp"
	"path"
	"reflect"
	"slices"

	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
)

const (
	defaultEnvironment = "default"
	anyEnvironment     = "${ENVIRONMENT}"
)

// listJob lists what a command deploys. Its Data is a listing.
type listJob struct {
	Command Command `json:"command"`
	// IsFound is set if nothing runs the file, so that it may be no Helmfile after all.
	IsFound bool `json:"isFound,omitempty"`
}

// JobName implements tool.Job.
func (listJob) JobName() string { return "helmfile-list" }

type listing struct {
	// Label is the file or folder that the command starts from, and Tops the state files that it is.
	Label           string
	Tops, Parts     []string
	HasEnvironments bool
	Releases        []release
	Failures        []failure
}

// release is one entry in one environment.
type release struct {
	// Entry tells it from all other entries, wherever it is run from. Top is the state file that leads to it.
	Entry, Top   string
	At, PlacedAt model.Location
	Context      string
	// SameAs is an earlier environment that installs just the same in that context.
	SameAs string
	Job    renderJob
	// isSelected is set if the command's selectors pick it.
	isSelected bool
}

// failure is what could not be loaded of a state file in an environment.
type failure struct {
	Top, Environment string
	Notes            []model.Note
}

// outcome is the result of loading one state file in one environment.
type outcome struct {
	top, environment string
	releases         []release
	faults           []fault
	// read lists the state files, bases and files of state values.
	read []string
	// names lists the environments that they define.
	names []string
}

func list(fs *vfs.FS, job listJob) tool.Output {
	label, tops := findTops(fs, job.Command)
	found := listing{Label: label, Tops: tops}
	if job.IsFound {
		tops = seq.Without(tops, func(top string) bool {
			text, _ := readText(fs, top)
			return isAnotherTools([]byte(text))
		})
	} else if len(tops) == 0 {
		err := tool.Unavailable("Commit the file, or name it without a variable", "there is no Helmfile at %s", label)
		found.Failures = []failure{{Top: label, Notes: []model.Note{tool.Failure(err)}}}
	}
	var outcomes []outcome
	for _, top := range tops {
		all := loadEnvironments(fs, job.Command, top)
		for _, o := range all {
			found.Parts = append(found.Parts, o.read...)
			if o.environment != defaultEnvironment && len(o.names)+len(o.releases) > 0 {
				found.HasEnvironments = true
			}
		}
		markRepeats(fs, job.Command, all)
		outcomes = append(outcomes, chosen(all, job.Command.Environment)...)
	}
	found.add(outcomes)
	found.Parts = seq.Distinct(found.Parts)
	return tool.Output{Data: found}
}

// add lists some outcomes. A fault that no values could fix is reported once, although each environment has it.
func (l *listing) add(outcomes []outcome) {
	var told []fault
	for _, o := range outcomes {
		l.Releases = append(l.Releases, seq.Filter(o.releases, func(r release) bool { return r.isSelected })...)
		fresh := seq.Without(seq.Distinct(o.faults), func(f fault) bool { return slices.Contains(told, f) })
		if len(fresh) > 0 {
			l.Failures = append(l.Failures, failure{o.top, o.environment, seq.Map(fresh, fault.note)})
		}
		told = append(told, seq.Filter(fresh, func(f fault) bool { return f.remedy == "" && !f.wantsValues })...)
	}
}

// findTops returns where a command starts, and the state files there.
func findTops(fs *vfs.FS, command Command) (label string, files []string) {
	label = tool.Inside(command.File)
	if command.File == "" {
		label = tool.Inside(path.Join(command.Dir, "helmfile.yaml"))
		for _, name := range []string{label, label + templateExtension, path.Join(path.Dir(label), stateFolder)} {
			if fs.Stat(name) != vfs.Missing {
				label = name
				break
			}
		}
	}
	return label, stateFilesAt(fs, label)
}

func stateFilesAt(fs *vfs.FS, name string) (files []string) {
	if fs.Stat(name) == vfs.File {
		return []string{name}
	}
	entries, _ := fs.ReadDir(name) // A folder that cannot be listed has none.
	for _, entry := range entries {
		if entry.Kind != vfs.Dir && hasStateExtension(entry.Name) {
			files = append(files, path.Join(name, entry.Name))
		}
	}
	return files
}

// loadEnvironments loads a state file in the default environment, and then in each other one that this reveals.
func loadEnvironments(fs *vfs.FS, command Command, top string) (outcomes []outcome) {
	names := []string{defaultEnvironment}
	if !tool.Unknown(command.Environment) {
		names = seq.Distinct(append(names, command.Environment))
	}
	for i := 0; i < len(names) && int64(i) < fs.Limits().Owners.Max; i++ {
		o := loadSure(fs, command, top, names[i])
		if i == 0 && slices.Contains(o.names, defaultEnvironment) {
			o.names = withOpenEnvironments(fs, command, top, o.names)
		}
		names, outcomes = seq.Distinct(slices.Concat(names, o.names)), append(outcomes, o)
	}
	return outcomes
}

// chosen returns the outcomes in an environment, or in all if that is unknown.
func chosen(all []outcome, environment string) []outcome {
	if !tool.Unknown(environment) {
		return seq.Filter(all, func(o outcome) bool { return o.environment == environment })
	}
	implicit, defined := all[0], all[1:]
	if len(defined) == 0 || slices.Contains(implicit.names, defaultEnvironment) {
		return all
	}
	// If there are real environments, the default one may never be run. Keep only its releases that none of them has.
	isWanting := slices.ContainsFunc(implicit.faults, func(f fault) bool { return f.wantsValues })
	implicit.faults = seq.Without(implicit.faults, func(fault) bool { return isWanting })
	implicit.releases = seq.Without(implicit.releases, func(r release) bool {
		return isWanting || slices.ContainsFunc(defined, func(o outcome) bool {
			return slices.ContainsFunc(o.releases, func(other release) bool { return other.At == r.At })
		})
	})
	for i := range implicit.releases {
		implicit.releases[i].Job.MayLackValues = true
	}
	return append(defined, implicit)
}

// loadSure loads a state file, and keeps only the results that are the same however the unknown conditions turn out.
func loadSure(fs *vfs.FS, command Command, top, environment string) outcome {
	first := newLoader(fs, command, environment, true)
	o := first.loadTop(top)
	if len(first.engine.deciders) == 0 {
		return o
	}
	other := newLoader(fs, command, environment, false).loadTop(top)
	o.read, o.names = append(o.read, other.read...), append(o.names, other.names...)
	o.faults = seq.Without(o.faults, func(f fault) bool { return f.remedy == "" && !slices.Contains(other.faults, f) })

	// Usually an entry pairs with itself in the other outcome, but each branch of a condition may have its own entry
	// for one release.
	type identity struct{ name, namespace, context string }
	identify := func(r release) any { return identity{r.Job.Name, r.Job.Namespace, r.Context} }
	twins := seq.Pair(o.releases, other.releases, func(r release) any { return [2]any{r.Entry, identify(r)} }, identify)
	var sure, unsure []release
	for i, r := range o.releases {
		if twins[i] == nil {
			unsure = append(unsure, r)
			continue
		}
		if !reflect.DeepEqual(r.Job, twins[i].Job) {
			r.Job.Otherwise, r.Job.Deciders = &twins[i].Job, first.engine.deciders
		}
		sure = append(sure, r)
	}
	unsure = append(unsure, seq.Without(other.releases, func(r release) bool {
		return slices.ContainsFunc(sure, func(kept release) bool { return identify(kept) == identify(r) })
	})...)
	for _, r := range seq.Filter(unsure, func(r release) bool { return r.isSelected }) {
		o.faults = append(o.faults, unknownFault(r.At, "whether and where release "+r.Job.Name+" is installed", first.engine.deciders...))
	}
	o.releases = sure
	return o
}

// markRepeats finds the entries that several environments install in one context with the same values. Those do not fight.
func markRepeats(fs *vfs.FS, command Command, outcomes []outcome) {
	var placed []*release
	for _, o := range outcomes {
		for i := range o.releases {
			if o.releases[i].Context != "" && command.Context == "" {
				placed = append(placed, &o.releases[i])
			}
		}
	}
	effect := func(job renderJob) any {
		job.Env = command.Env
		return []any{job.Chart, job.readValues(newEngine(fs, job.Env, true)).layers}
	}
	identify := func(r *release) [4]string { return [4]string{r.Entry, r.Context, r.Job.Namespace, r.Job.Name} }
	for _, group := range seq.Groups(placed, identify) {
		for i := 1; i < len(group); i++ {
			own := effect(group[i].Job)
			if earlier, found := seq.Find(group[:i], func(r *release) bool { return reflect.DeepEqual(effect(r.Job), own) }); found {
				group[i].SameAs = cmp.Or(earlier.SameAs, earlier.Job.Environment)
			}
		}
	}
}
