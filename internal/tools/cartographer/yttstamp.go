package cartographer

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/dibs/dibs/internal/lazy"
	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
)

// yttBatch is how many jobs of one template run at once, and how many templates do.
const yttBatch = 8

// yttRun is a stamp's job and its result.
type yttRun struct {
	stamp  *stamp
	values map[string]any
	done   bool
	result yttResult
	// stopped holds the worker's note if the job ran away.
	stopped []model.Note
}

// runaway finds the one note about a ytt template that a worker had to stop.
type runaway struct {
	holder *model.Owner
	index  int
}

// runYtt gives a body, or a note, to each stamp that has a ytt template.
func (p *predictor) runYtt(ctx context.Context, stamps []*stamp) error {
	var runs []*yttRun
	for _, s := range stamps {
		if s.template.ytt != "" {
			values, err := viaJSON(s.scope.values)
			if err != nil {
				return fmt.Errorf("the context of %s %w", s.title, err)
			}
			runs = append(runs, &yttRun{stamp: s, values: manifest.Map(values)})
		}
	}
	templates, ctx := errgroup.WithContext(ctx)
	templates.SetLimit(yttBatch)
	for _, runs := range seq.Groups(runs, func(run *yttRun) string { return run.stamp.template.ytt }) {
		if p.runaways[runs[0].stamp.template.ytt] == nil {
			templates.Go(func() error { return p.runUntilRunaway(ctx, runs) })
		}
	}
	if err := templates.Wait(); err != nil {
		return err
	}
	for _, run := range runs {
		if run.done && len(run.stopped) == 0 {
			run.accept()
		} else {
			p.noteRunaway(run)
		}
	}
	return nil
}

// runUntilRunaway runs one template's jobs. The first goes alone, so that an endless template is waited for once.
func (p *predictor) runUntilRunaway(ctx context.Context, runs []*yttRun) error {
	for size := 1; len(runs) > 0; size = yttBatch {
		batch := runs[:min(size, len(runs))]
		runs = runs[len(batch):]
		jobs, ctx := errgroup.WithContext(ctx)
		for _, run := range batch {
			jobs.Go(func() (err error) {
				run.stopped, err = p.cluster.Run(ctx, yttJob{run.stamp.template.ytt, run.values}, &run.result)
				run.done = true
				return err
			})
		}
		if err := jobs.Wait(); err != nil {
			return err
		}
		if slices.ContainsFunc(batch, func(run *yttRun) bool { return len(run.stopped) > 0 }) {
			return nil
		}
	}
	return nil
}

// noteRunaway makes one note for a template that had to be stopped. It points to every owner whose stamp is therefore missing.
func (p *predictor) noteRunaway(run *yttRun) {
	s := run.stamp
	holder := &s.owner.root.Owner
	if first := p.runaways[s.template.ytt]; first != nil {
		note := &first.holder.Notes[first.index]
		if note.At[len(note.At)-1] != holder.At {
			note.At = append(note.At, holder.At)
		}
		return
	}
	p.runaways[s.template.ytt] = &runaway{holder, len(holder.Notes)}
	s.owner.note(run.stopped[0].Kind,
		fmt.Sprintf("the ytt of %s %s was stopped for %s, and not run for further owners: %s",
			s.template.ID.Kind, s.template.ID.Name, s.title, run.stopped[0].Reason),
		"Look for a loop or a recursion without end. Cartographer itself gives ytt 4 seconds.",
		append([]model.Location{s.template.yttAt(0)}, s.also...)...)
}

// accept keeps what the two stamped objects agree on.
func (run *yttRun) accept() {
	s, result := run.stamp, run.result
	first, second := result.Bodies[0], result.Bodies[1]
	switch {
	case result.Error != "" && run.usesPlaceholders():
		s.fail(false, "with stand-ins for the values that exist only at run time, ytt says: "+result.Error,
			"If the template is right, let it cope with any string as an input, so that dibs can find its name.",
			s.template.yttAt(result.Line))
	case result.Error != "":
		s.fail(true, "ytt says: "+result.Error,
			"Correct the template, or give the owner what it reads: an unset field is absent from data.values.",
			s.template.yttAt(result.Line))
	case first == nil && second == nil:
	case first == nil || second == nil || !sameIdentity(first, second):
		s.fail(false, "its kind or name depends on a value that is known only at run time", runtimeRemedy, s.template.nameAt())
	default:
		s.body = manifest.Map(agreed(first, second, "", s.origin()))
	}
}

func sameIdentity(a, b map[string]any) bool {
	first, second := manifest.ID(a), manifest.ID(b)
	return first.GroupKind() == second.GroupKind() && first.Name == second.Name
}

var runtimeField = lazy.Regexp(`[."'](uid|generation|creationTimestamp|resourceVersion|status)\b`)

// usesPlaceholders reports whether a stand-in may be the cause of a failure.
func (run *yttRun) usesPlaceholders() bool {
	for root, value := range run.values {
		// Every owner has unknown fields, which count only if the template names one.
		if root != "workload" && root != "deliverable" && root != "labels" && manifest.AnyText(value, hasMarker) {
			return true
		}
	}
	return runtimeField().MatchString(run.stamp.template.ytt) || manifest.AnyText(run.stamp.owner.Body, hasMarker)
}
