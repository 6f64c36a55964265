package indexer

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/dibs/dibs/internal/graph"
	"github.com/dibs/dibs/internal/index"
	"github.com/dibs/dibs/internal/job"
	"github.com/dibs/dibs/internal/job/cache"
	"github.com/dibs/dibs/internal/login"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/pack"
	"github.com/dibs/dibs/internal/seq"
)

// memo is what an update needs to know of how an index was made. It lies in the cache only.
type memo struct {
	summary memoSummary
	// steps holds encoded steps. readers maps paths to their rows, and to the row after them for the surveys.
	steps   [][]byte
	readers pack.Table
}

type memoSummary struct {
	Surveys []graph.Survey `json:"surveys"`
	Asked   graph.Asked    `json:"asked"`
}

// step is one task that a plan ran, and what the plan made of its result.
type step struct {
	Task job.Task `json:"task"`
	Past job.Past `json:"past"`
	// Answer is set if the plan ran it as a question.
	Answer string      `json:"answer,omitempty"`
	Owners []stepOwner `json:"owners,omitempty"`
	// looks is stored in the memo's readers.
	looks []pack.Key
}

type stepOwner struct {
	Planned *graph.Planned `json:"planned"`
	// Row is the owner's in the index, or discarded.
	Row int `json:"row"`
}

const discarded = -1

func (m *memo) surveyRow() int { return len(m.steps) }

// newMemo starts a memo for a new plan, in which every step has run.
func (b *build) newMemo(plan *graph.Plan) {
	steps := map[string]*step{}
	stepOf := func(task job.Task, result *job.Result) *step {
		key := task.Key()
		if steps[key] == nil {
			steps[key] = &step{Task: task, Past: result.Past, looks: result.Looks}
		}
		return steps[key]
	}
	addOwner := func(planned *graph.Planned, row int) {
		if planned.Result != nil {
			s := stepOf(planned.Task, planned.Result)
			s.Owners = append(s.Owners, stepOwner{planned, row})
		}
	}
	rows := map[model.OwnerID]int{}
	for row, entry := range b.index.Entries {
		rows[entry.Owner.ID] = row
	}
	for _, planned := range plan.Owners {
		addOwner(planned, rows[planned.Owner.ID])
	}
	for _, planned := range plan.Discarded {
		addOwner(planned, discarded)
	}
	for _, question := range plan.Questions {
		stepOf(question.Task, question.Result).Answer = graph.Answer(question.Result)
	}

	b.memo = &memo{summary: memoSummary{plan.Surveys, plan.Asked}, steps: make([][]byte, len(steps))}
	b.ran = map[int]*step{b.memo.surveyRow(): nil}
	for row, s := range slices.Collect(maps.Values(steps)) {
		b.ran[row] = s
	}
}

// encodeMemo returns the memo with the steps that ran. It returns nil if one holds credentials, which must not be stored.
func (b *build) encodeMemo() []byte {
	m, readers := b.memo, map[int][]pack.Key{}
	rows := slices.Collect(maps.Keys(b.ran))
	texts := seq.MapInParallel(rows, func(row int) []byte { return b.ran[row].encode() })
	for i, row := range rows {
		switch {
		case row == m.surveyRow():
			for _, read := range b.surveyed {
				readers[row] = append(readers[row], job.LooksAt(b.builder.Files, read.Path)...)
			}
		case texts[i] == nil:
			return nil
		default:
			m.steps[row], readers[row] = texts[i], b.ran[row].looks
		}
	}
	summary, _ := model.Encode(m.summary) // It is plain data.
	return pack.Join(append([][]byte{summary, m.readers.With(readers)}, m.steps...)...)
}

// encode returns nil for a step that cannot be stored.
func (s *step) encode() []byte {
	text, err := model.Encode(s)
	if err != nil || login.InJSON(text) {
		return nil
	}
	return text
}

// memoKey is that of the very build: the same tree may have been indexed again, with other sources.
func memoKey(ix *index.Index) string { return cache.Key("memo", ix.Key, fmt.Sprint(ix.Sources)) }

// loadMemo returns the memo of an index, or nil if the cache has none.
func loadMemo(store *cache.Store, ix *index.Index) *memo {
	stored, _ := store.Get(memoKey(ix))
	parts, err := pack.Split(stored)
	if err != nil || len(parts) < 2 {
		return nil
	}
	m := &memo{readers: parts[1], steps: parts[2:]}
	if model.Decode(parts[0], &m.summary) != nil {
		return nil
	}
	return m
}

// update makes the index from an earlier one, given all that has changed since.
func (b *build) update(ctx context.Context, earlier *index.Index, changed changes) (err error) {
	b.memo = loadMemo(b.runner.Workers.Store, earlier)
	if b.memo == nil {
		return b.plan(ctx)
	}
	dirty := map[int]bool{}
	for _, path := range changed.paths {
		for _, row := range b.memo.readers.Rows(path) {
			dirty[row] = true
		}
	}
	if b.header.ConfigText == earlier.ConfigText && b.header.ConfigError == nil && earlier.ConfigError == nil {
		header := earlier.Header
		header.Key, header.Tree, header.Made, header.Config = b.header.Key, b.header.Tree, b.header.Made, b.header.Config
		header.Sources = changed.sources
		err = b.patch(ctx, earlier.WithHeader(header), dirty)
	}
	if b.patched || err != nil {
		return err
	}

	b.runner.Unchanged = map[string]job.Past{}
	for row, encoded := range b.memo.steps {
		var s step
		if !dirty[row] && model.Decode(encoded, &s) == nil {
			b.runner.Unchanged[s.Task.Key()] = s.Past
		}
	}
	return b.plan(ctx)
}

// patch runs again what read a changed path. If the earlier plan still holds, it makes the index.
func (b *build) patch(ctx context.Context, earlier *index.Index, dirty map[int]bool) error {
	m := b.memo
	rows := slices.Sorted(maps.Keys(dirty))
	slices.Reverse(rows) // The surveys take longest, so they start first.
	steps, holds := make([]step, len(rows)), make([]bool, len(rows))
	err := job.Each(ctx, b.runner.Workers, rows, func(ctx context.Context, i, row int) (err error) {
		if row == m.surveyRow() {
			holds[i], err = b.builder.SurveysHold(ctx, m.summary.Surveys)
			return err
		}
		b.runner.Workers.Store.Reads.Add(1)
		if err := model.Decode(m.steps[row], &steps[i]); err != nil {
			return err
		}
		holds[i], err = b.runAgain(ctx, &steps[i])
		return err
	})
	if err != nil || slices.Contains(holds, false) || b.runner.Expires() != 0 {
		return err
	}

	entries := map[int]index.Entry{}
	b.ran, b.patched = map[int]*step{}, true
	for i, row := range rows {
		b.ran[row] = &steps[i]
		for _, owner := range steps[i].Owners {
			if owner.Row != discarded {
				entries[owner.Row] = b.entry(owner.Planned)
			}
		}
	}
	b.index = earlier.With(earlier.Header, entries)
	return b.builder.Files.Fault()
}

// runAgain gives a step the result that its task has now, and reports whether the plan would see no difference.
func (b *build) runAgain(ctx context.Context, s *step) (holds bool, err error) {
	result, err := b.runner.Render(ctx, s.Task)
	if err != nil {
		return false, err
	}
	holds = slices.Equal(result.Past.Remotes, s.Past.Remotes) && (s.Answer == "" || s.Answer == graph.Answer(result))
	s.Past, s.looks = result.Past, result.Looks
	for _, owner := range s.Owners {
		owner.Planned.Task, owner.Planned.Result = s.Task, result
		holds = holds && b.builder.OutlineHolds(owner.Planned, b.memo.summary.Asked)
	}
	return holds, nil
}
