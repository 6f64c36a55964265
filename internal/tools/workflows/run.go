package workflows

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/dibs/dibs/internal/lazy"
	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/internal/tools/workflows/shell"
)

// maxNesting is GitHub's limit on workflows that call workflows, and on actions that use actions.
const maxNesting = 10

// library is what the runs of one workflow share.
type library struct {
	// definitions holds the files that have been read. Those that cannot be are nil.
	definitions map[string]*definition
	scripts     map[string]gist
	tasks       map[string]taskEffect
	// broken holds the gap for each file that speaks of deploying, but is no definition.
	broken map[string]tool.Gap
	// maySearch is that of each job's disk.
	maySearch func() bool
}

func newLibrary(workflow *definition) library {
	return library{
		definitions: map[string]*definition{workflow.file: workflow}, broken: map[string]tool.Gap{},
		scripts: map[string]gist{}, tasks: map[string]taskEffect{},
	}
}

// run is one way through a workflow.
type run struct {
	fs         *vfs.FS
	file, repo string
	library    library
	unknowns   *shell.Unknowns
	trigger    trigger

	answers   answers
	questions []question

	deploys []*deploy
	// logins holds the login with which each entry point of another tool is applied.
	logins map[string]model.Login
	// packages holds the folder of each chart that has been packaged, by its name.
	packages map[string]string
	// steps holds what is known of the steps that speak of deploying.
	steps []*stepRecord
}

func play(fs *vfs.FS, job listJob, read library, given answers) *run {
	r := &run{fs: fs, file: job.File, repo: job.Repo, library: read, answers: given, unknowns: &shell.Unknowns{}}
	r.logins, r.packages = map[string]model.Login{}, map[string]string{}
	d := read.definitions[job.File]
	if triggers := d.triggers(); len(triggers) > 0 {
		r.trigger = triggers[r.choose("trigger", len(triggers), start)]
		r.workflow(d, r.rootScope(d), nil)
	}
	return r
}

// definition returns another workflow of the repository, or an action.
func (r *run) definition(file string) *definition {
	if _, isKnown := r.library.definitions[file]; !isKnown {
		d, err := readDefinition(r.fs, file)
		if err != nil && mentionsDeploy(d.text) {
			r.library.broken[file] = brokenGap(r.fs, file, err)
		}
		if err != nil {
			d = nil
		}
		r.library.definitions[file] = d
	}
	return r.library.definitions[file]
}

// workflowRun plays the jobs of one workflow.
type workflowRun struct {
	run        *run
	definition *definition
	scope      scope
	// callers holds the lines that have led to a reusable workflow, innermost first.
	callers []model.Location
	// results holds the context of each job that has had its turn.
	results map[string]any
}

// workflow plays each job after those that it needs, and returns their results.
func (r *run) workflow(d *definition, s scope, callers []model.Location) map[string]any {
	w := &workflowRun{run: r, definition: d, scope: s.with("env", s.texts(d.Env)), callers: callers, results: map[string]any{}}
	for _, id := range slices.Sorted(maps.Keys(d.Jobs)) {
		w.resultOf(id)
	}
	return w.results
}

var statusFunction = lazy.Regexp(`(?i)\b(?:always|cancelled|failure)\(`)

func (w *workflowRun) resultOf(id string) any {
	j := w.definition.Jobs[id]
	if result, isKnown := w.results[id]; isKnown || j == nil {
		return result
	}
	w.results[id] = map[string]any{"result": "skipped"}
	needs, isReady := map[string]any{}, true
	for _, other := range textsOf(j.Needs) {
		needs[other] = w.resultOf(other)
		isReady = isReady && manifest.String(needs[other], "result") == "success"
	}
	s := w.scope.with("needs", needs)
	if !isReady && !statusFunction().MatchString(plainText(j.If)) || !s.holds(j.If) {
		return w.results[id]
	}
	for _, matrix := range s.combinations(j.Strategy.Matrix) {
		var outputs any
		if j.Uses.Kind != 0 {
			outputs = w.call(j, s.with("matrix", matrix))
		} else {
			outputs = w.newMachine(id, j, s.with("matrix", matrix)).play(j)
		}
		w.results[id] = map[string]any{"result": "success", "outputs": outputs}
	}
	return w.results[id]
}

// namesDeploy matches the name of a workflow that deploys, or that of one of its inputs.
var namesDeploy = lazy.Regexp(`(?i)deploy|helm|k8s|kube|chart|namespace|cluster|\b(?:eks|gke|aks|cd)\b`)

// call plays a reusable workflow of the repository, and returns its outputs.
func (w *workflowRun) call(j *job, s scope) any {
	uses, line := textOf(&j.Uses)
	at := w.run.fs.At(w.definition.file, line)
	name, _, _ := strings.Cut(uses, "@")
	repository, file, _ := strings.Cut(name, "/"+folder+"/")
	var called *definition
	if (repository == "." || strings.EqualFold(path.Base(repository), w.run.repo)) && len(w.callers) < maxNesting {
		called = w.run.definition(path.Join(folder, file))
	}
	if called == nil {
		words := slices.AppendSeq([]string{file}, maps.Keys(manifest.Map(j.With)))
		if slices.ContainsFunc(words, namesDeploy().MatchString) && !w.run.trigger.isPullRequest() {
			w.run.record(at).leave(newGap(at, "it calls the workflow "+name+", which dibs cannot read", anything))
		}
		return w.run.ownUnknown("outputs", at.String())
	}
	inputs := map[string]any{}
	for name, declared := range manifest.Map(called.On, "workflow_call", "inputs") {
		inputs[strings.ToLower(name)] = deferred(func() any { return s.value(manifest.Get(declared, "default")) })
	}
	for name, given := range manifest.Map(j.With) {
		inputs[strings.ToLower(name)] = deferred(func() any { return s.value(given) })
	}
	secrets := s.contexts["secrets"]
	if j.Secrets != "inherit" { // The called job's environment may have more.
		secrets = opaque{unknown("secrets").Unknown, manifest.Map(s.value(j.Secrets))}
	}
	inner := s.with("inputs", inputs).with("secrets", secrets)
	inner = inner.with("jobs", w.run.workflow(called, inner, append([]model.Location{at}, w.callers...)))
	outputs := map[string]any{}
	for name, declared := range manifest.Map(called.On, "workflow_call", "outputs") {
		outputs[name] = deferred(func() any { return inner.value(manifest.Get(declared, "value")) })
	}
	return outputs
}

var hostedRunner = lazy.Regexp(`^(?:ubuntu|macos|windows)-`)

// newMachine returns the runner of one job.
func (w *workflowRun) newMachine(id string, j *job, s scope) *machine {
	r := w.run
	m := &machine{
		run: r, disk: shell.NewDisk(r.fs, workspace), exported: map[string]string{},
		charts: map[string]string{}, kustomizations: map[string]map[string]string{},
		environment: r.unknowns.Spell(s.text(cmp.Or(manifest.Get(j.Environment, "name"), j.Environment))),
		isHosted:    hostedRunner().MatchString(s.text(j.RunsOn)),
		label:       r.file + "#" + id,
	}
	// Jobs that differ in any of this may log in elsewhere, in a way that dibs does not know.
	if matrix := s.contexts["matrix"]; matrix != nil || w.callers != nil {
		m.variant = shell.Abridge(r.unknowns.Spell(fmt.Sprint(s.texts(matrix), w.callers, s.texts(w.scope.contexts["matrix"]))))
	}
	m.disk.MaySearch = r.library.maySearch
	m.shell = shell.New(m, m.disk, r.unknowns, m.label+m.variant)
	env := maps.Clone(s.contexts["env"].(map[string]string))
	maps.Copy(env, s.texts(j.Env))
	m.frame = frame{
		definition: w.definition, scope: s, env: env, callers: w.callers,
		dir:   cmp.Or(j.Defaults.Run.Dir, w.definition.Defaults.Run.Dir),
		shell: cmp.Or(j.Defaults.Run.Shell, w.definition.Defaults.Run.Shell),
	}
	if strings.HasPrefix(s.text(j.RunsOn), "windows-") {
		m.frame.shell = cmp.Or(m.frame.shell, "pwsh")
	}
	return m
}
