// Package graph finds the owners of one repository: who applies which files, and to which cluster.
//
// It starts from seeds, the owners that no object declares: deploys entries, what entry points declare, and the folders
// that discovery guesses to be deployed. Their objects declare further owners, whose objects declare more. A guessed
// owner that turns out to be part of a declared one goes, with all that was found only through it. One work list
// drives all this; see worklist.go.
//
// The graph never sees all of an owner's objects, only an outline of them; see fill.go. So a [Plan] holds for another
// tree as long as the surveys, the answers and the outlines that it lists are the same there.
package graph

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/dibs/dibs/internal/discover"
	"github.com/dibs/dibs/internal/job"
	"github.com/dibs/dibs/internal/job/cache"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/render/config"
)

// Builder plans one repository, under one configuration.
type Builder struct {
	Runner *job.Runner
	// Files reads the repository. All that the builder reads there goes into a survey.
	Files  *vfs.FS
	Config *config.Config
	// Own is the repository's own file if Config was read from it. Its globs should match something.
	Own *config.Config

	facts *discover.Facts
	// failedScans holds the notes of the scans that a worker could not finish.
	failedScans []model.Note
	surveys     map[string]*survey

	mu sync.Mutex
	// filled holds every owner that was rendered, also those that did not last.
	filled        []*node
	questions     map[string]Question
	lookedUp      map[model.ID]bool
	comparedReads bool
}

// Plan is the owners of a repository, and all that finding them rested on.
type Plan struct {
	// Discarded holds the owners that were rendered, and then gave way to others.
	Owners, Discarded []*Planned
	// Notes are about files that no owner reads, and about the configuration.
	Notes   []model.Note
	Skipped []model.Skip
	// Covers lists the files of other repositories that owners here render or skip on purpose,
	// and Excludes those of them that none renders.
	Covers, Excludes []model.Location

	// Clusters lists the names that deploys entries give to clusters, with their words filled in.
	Clusters []string

	Surveys   []Survey
	Questions map[string]Question
	Asked     Asked
}

// Question is a task that was run for its answer, and not for an owner's objects.
type Question struct {
	Task   job.Task
	Result *job.Result
}

// Answer sums up all that the graph reads of a question's result.
func Answer(result *job.Result) string {
	return digestOf(result.Data, result.NextData, result.Follows, result.Notes, filesOf(result.Objects))
}

// Plan finds the owners. A folder that one glob sends to several clusters is an owner on each, with that cluster's
// variables, so the repository is gone through once for each of them.
func (b *Builder) Plan(ctx context.Context) (*Plan, error) {
	b.questions, b.lookedUp = map[string]Question{}, map[model.ID]bool{}
	plan := &Plan{Questions: b.questions}
	var owners []*node
	for nth, most := 0, 1; nth < most; nth++ {
		g := &graph{builder: b, config: b.Config.Choosing(nth)}
		found, err := g.grow(ctx)
		if err != nil {
			return nil, err
		}
		plan.Notes, plan.Skipped, plan.Clusters = g.notes, g.skipped, clustersOf(g.survey.Listings)
		plan.addCovers(found)
		owners, most = append(owners, onOtherClusters(found, owners)...), max(most, g.mostClusters(found))
	}
	for _, notice := range b.Config.Notices {
		plan.Notes = append(plan.Notes, b.configNote(notice.Line, notice.Reason, notice.Remedy))
	}
	slices.SortStableFunc(plan.Skipped, func(a, b model.Skip) int { return cmp.Compare(a.Path, b.Path) })
	b.complete(plan, owners)
	return plan, b.Files.Fault()
}

// complete adds the owners to a plan, and what it rests on.
func (b *Builder) complete(plan *Plan, owners []*node) {
	for _, key := range slices.Sorted(maps.Keys(b.surveys)) {
		plan.Surveys = append(plan.Surveys, b.surveys[key].summary())
	}
	plan.Asked = b.asked()

	lasts, planned := seq.Set(owners), func(n *node) *Planned { return n.planned(plan.Asked) }
	plan.Owners = seq.MapInParallel(owners, planned)
	discarded := seq.Without(b.filled, func(n *node) bool { return lasts[n] })
	plan.Discarded, b.filled = seq.MapInParallel(seq.DistinctBy(discarded, (*node).outlineKey), planned), nil
}

func (p *Plan) addCovers(owners []*node) {
	files := slices.Concat(seq.Map(owners, (*node).applies)...)
	files = seq.Filter(files, func(file model.Location) bool { return file.Repo != "" })
	applied := seq.Set(files)
	p.Covers = append(p.Covers, seq.Distinct(files)...)
	for _, n := range owners {
		for _, file := range n.skips() {
			if file.Repo != "" && !applied[file.File()] {
				p.Covers, p.Excludes = append(p.Covers, file), append(p.Excludes, file.File())
			}
		}
	}
}

// ask runs a task for its answer, and remembers that the plan rests on that.
func (b *Builder) ask(ctx context.Context, task job.Task) (*job.Result, error) {
	result, err := b.Runner.Render(ctx, task)
	if err != nil {
		return nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.questions[task.Key()] = Question{task, result}
	return result, nil
}

// Run implements tool.Runner.
func (b *Builder) Run(ctx context.Context, question tool.Job, data any) ([]model.Note, error) {
	result, err := b.ask(ctx, job.NewTask(question))
	if err != nil {
		return nil, err
	}
	return b.Runner.Answer(result, data)
}

func (b *Builder) at(path string, line int) model.Location {
	return model.Location{Repo: b.Runner.Repo.Name, Path: path, Line: max(line, 1)}
}

func (b *Builder) configNote(line int, reason, remedy string) model.Note {
	at := b.at(config.FileName, line)
	return model.Note{Kind: model.Unrendered, File: at.Path, Reason: reason, Remedy: remedy, At: []model.Location{at}}
}

// digestOf sums up values that came from JSON, or are plain data.
func digestOf(values ...any) string {
	text, _ := model.Encode(values)
	return cache.Key(text)
}
