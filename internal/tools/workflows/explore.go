package workflows

import (
	"maps"
	"slices"
	"strconv"

	"github.com/dibs/dibs/internal/cluster"
	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/internal/tools/helmfile"
	"github.com/dibs/dibs/internal/tools/workflows/shell"
)

// maxRuns bounds how often one workflow is played.
const maxRuns = 200

// listJob finds what a workflow deploys. Its Data is a listing.
type listJob struct {
	File string `json:"file"`
	Repo string `json:"repo"`
}

// JobName implements tool.Job.
func (listJob) JobName() string { return "workflow-list" }

// renderJob renders what one command of one run applies.
type renderJob struct {
	Workflow listJob `json:"workflow"`
	Answers  answers `json:"answers,omitempty"`
	Command  int     `json:"command"`
}

// JobName implements tool.Job.
func (renderJob) JobName() string { return "workflow" }

type listing struct {
	Deploys []listed               `json:"deploys,omitempty"`
	Gaps    []tool.Gap             `json:"gaps,omitempty"`
	Logins  map[string]model.Login `json:"logins,omitempty"`
}

// listed is an owner. It has no Job if only its key is known.
type listed struct {
	Owner      model.Owner       `json:"owner"`
	Definition string            `json:"definition"`
	Job        *renderJob        `json:"job,omitempty"`
	Helmfile   *helmfile.Command `json:"helmfile,omitempty"`
}

// answers holds the choices of a run that are not the usual ones, by the digest of their question.
type answers map[string]int

// questionKind tells what a choice is about.
type questionKind int

const (
	// start, input and flag are about how a run starts. Each of their answers happens in some real run.
	start questionKind = iota
	input
	flag
	// condition and scriptTest are about unknowns. Their answers exclude each other.
	condition
	scriptTest
)

type question struct {
	digest  string
	options int
	kind    questionKind
}

// setsTheScene reports whether all later questions are worth asking again for each answer. A flag is not: a workflow
// may have many, and they seldom say where to deploy.
func (q question) setsTheScene() bool { return q.kind == start || q.kind == input }

// choose answers a question, the same way throughout a run.
func (r *run) choose(text string, options int, kind questionKind) int {
	asked := question{shell.Abridge(r.file + text), options, kind}
	if options > 1 && !slices.Contains(r.questions, asked) {
		r.questions = append(r.questions, asked)
	}
	return min(r.answers[asked.digest], options-1)
}

func list(fs *vfs.FS, job listJob) tool.Output {
	d, err := readDefinition(fs, job.File)
	switch {
	case err != nil && mentionsDeploy(d.text):
		return tool.Output{Data: listing{Gaps: []tool.Gap{brokenGap(fs, job.File, err)}}}
	case err != nil, !mayLeadToDeploy().MatchString(d.text), len(d.triggers()) == 0:
		return tool.Output{Data: listing{}}
	}
	runs, isComplete := exploreLazily(fs, job, d)
	found := listing{Deploys: distinctDeploys(runs), Gaps: gapsOf(runs), Logins: map[string]model.Login{}}
	for _, r := range slices.Backward(runs) {
		maps.Copy(found.Logins, r.logins)
	}
	if !isComplete && slices.ContainsFunc(runs, (*run).mayDeploy) {
		found.Gaps = append(found.Gaps, newGap(fs.At(job.File, 1), "it has more than "+strconv.Itoa(maxRuns)+" ways", anything))
	}
	return tool.Output{Data: found}
}

// exploreLazily lets only a workflow that may deploy search the repository. A linter's find would otherwise make the
// listing rest on every folder, so that each new file played the workflow again.
func exploreLazily(fs *vfs.FS, job listJob, d *definition) (runs []*run, isComplete bool) {
	read, wasRefused := newLibrary(d), false
	read.maySearch = func() bool {
		wasRefused = true
		return false
	}
	runs, isComplete = explore(fs, job, read)
	if wasRefused && slices.ContainsFunc(runs, (*run).mayDeploy) {
		return explore(fs, job, newLibrary(d))
	}
	return runs, isComplete
}

// explore plays a workflow with the usual answers, and then once for each other answer to each question that comes up.
// To try every combination would take for ever. Only the ways to start are each tried with all that follows.
func explore(fs *vfs.FS, job listJob, read library) (runs []*run, isComplete bool) {
	tried, queue := map[string]bool{}, []answers{{}}
	for ; len(queue) > 0 && len(runs) < maxRuns; queue = queue[1:] {
		r := play(fs, job, read, queue[0])
		runs = append(runs, r)
		setting := ""
		for _, asked := range r.questions {
			answer := r.answers[asked.digest]
			if answer == 0 && !tried[setting+asked.digest] && (asked.kind != scriptTest || r.mayDeploy()) {
				tried[setting+asked.digest] = true
				queue = append(queue, r.otherAnswers(asked)...)
			}
			if answer > 0 && asked.setsTheScene() {
				setting += asked.digest + strconv.Itoa(answer)
			}
		}
	}
	return runs, len(queue) == 0
}

func (r *run) otherAnswers(to question) (others []answers) {
	for option := 1; option < to.options; option++ {
		other := maps.Clone(r.answers)
		other[to.digest] = option
		others = append(others, other)
	}
	return others
}

// distinctDeploys returns each owner of some runs once, with the conditions under which all of them reach it.
func distinctDeploys(runs []*run) (distinct []listed) {
	all := slices.Concat(seq.Map(runs, func(r *run) []*deploy { return r.deploys })...)
	all = withoutOdd(all, func(d *deploy) bool { return d.lacksVariable })
	all = withoutOdd(all, func(d *deploy) bool { return d.owner.Cluster.Declared == "" })
	for _, alike := range seq.Groups(all, (*deploy).identity) {
		first := alike[0]
		one := listed{Owner: first.owner, Definition: first.definition, Helmfile: first.helmfile}
		if first.render != nil {
			one.Job = &renderJob{listJob{first.run.file, first.run.repo}, first.run.answers, slices.Index(first.run.deploys, first)}
		}
		one.Owner.Selection = first.conditions()
		for _, other := range alike[1:] {
			one.Owner.Selection = cluster.Either(one.Owner.Selection, other.conditions())
		}
		distinct = append(distinct, one)
	}
	return distinct
}

// withoutOdd drops what a step does in odd runs, if the step also deploys in other runs. A run is odd if it skipped the
// login, or the step that sets its variables. Such a run may never happen in reality.
func withoutOdd(all []*deploy, isOdd func(*deploy) bool) []*deploy {
	hasOthers := seq.Set(seq.Map(seq.Without(all, isOdd), func(d *deploy) model.Location { return d.step }))
	return seq.Without(all, func(d *deploy) bool { return isOdd(d) && hasOthers[d.step] })
}

// conditions returns the answers that a deploy's run had given by then, and that exclude others. Single files that an
// input picks from count too: they are versions of one thing, such as blue and green.
func (d *deploy) conditions() *model.Selection {
	var given model.Selection
	for _, asked := range d.run.questions[:d.asked] {
		if asked.kind == condition || asked.kind == scriptTest || asked.kind != start && manifest.HasExtension(d.owner.Path) {
			answer := []string{strconv.Itoa(d.run.answers[asked.digest])}
			given.Requirements = append(given.Requirements, model.Requirement{Key: asked.digest, Values: answer})
		}
	}
	if given.Requirements == nil {
		return nil
	}
	return &given
}

func render(fs *vfs.FS, job renderJob) tool.Output {
	d, err := readDefinition(fs, job.Workflow.File)
	if err != nil {
		return tool.Failed(err)
	}
	r := play(fs, job.Workflow, newLibrary(d), job.Answers)
	if job.Command >= len(r.deploys) || r.deploys[job.Command].render == nil {
		return tool.Failed(tool.Unavailable("", "the workflow no longer has this command"))
	}
	return r.deploys[job.Command].render()
}
