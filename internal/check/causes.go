package check

import (
	"context"
	"slices"
	"strings"

	"github.com/dibs/dibs/internal/finding"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/tools"
	"github.com/dibs/dibs/render/config"
)

// This file finds the line that causes a finding, when that is not the line that defines the object.

// causes returns the changed lines that brought a finding about, if none of its own lines was edited.
func (r *run) causes(ctx context.Context, f *finding.Finding, sites []site) []site {
	if slices.ContainsFunc(sites, func(s site) bool { return s.Edited }) {
		return nil
	}
	if cause, found := r.indirectCause(ctx, f); found {
		return []site{cause}
	}
	// Lines that shape a name are better causes than files that were merely read.
	if found := r.editedAmong(ctx, f, r.shapers, false); found != nil {
		return found
	}
	if cause, found := r.spelledCause(ctx, f); found {
		return []site{cause}
	}
	if slices.ContainsFunc(sites, func(s site) bool { return s.Changed }) {
		return nil
	}
	return r.editedAmong(ctx, f, r.filesRead, true)
}

// editedAmong returns for each claim the first of its suspects that is edited, or with orNear the nearest edit in its file.
func (r *run) editedAmong(ctx context.Context, f *finding.Finding, suspects func(finding.Claim) []model.Location, orNear bool) (found []site) {
	for n, claim := range f.Claims {
		for _, at := range suspects(claim) {
			cause := newSite(n, at, true)
			r.mark(ctx, f, &cause)
			if cause.Changed && orNear {
				cause.Line, cause.Edited = r.editedLines(ctx, at.Path).nearest(at.Line), true
			}
			if cause.Edited && !slices.ContainsFunc(found, func(s site) bool { return s.Path == cause.Path }) {
				found = append(found, cause)
				break
			}
		}
	}
	return found
}

// spelledCause finds an edited line that spells out the subject's name, in a file that a claim rests on.
func (r *run) spelledCause(ctx context.Context, f *finding.Finding) (site, bool) {
	name, _, _ := strings.Cut(f.Subject.ID.Name, "/") // Of a route, that is the host.
	for n, claim := range f.Claims {
		if cause, found := r.editedWith(ctx, n, name, r.filesRead(claim)); found && name != "" {
			return cause, true
		}
	}
	return site{}, false
}

// editedWith returns the first edited line of some files that holds a text, as a cause of the nth claim.
func (r *run) editedWith(ctx context.Context, n int, text string, files []model.Location) (site, bool) {
	for _, at := range seq.DistinctBy(seq.Filter(files, r.changed), model.Location.File) {
		edited := r.editedLines(ctx, at.Path)
		for i, line := range strings.Split(r.excerptsOf(r.options.Comparison.Merge).Text(ctx, at.Path), "\n") {
			at.Line = i + 1
			if strings.Contains(line, text) && edited.has(at.Line) {
				cause := newSite(n, at, true)
				cause.Changed, cause.Edited = true, true
				return cause, true
			}
		}
	}
	return site{}, false
}

// shapers returns the lines that decide a claim's name, and which owner makes it.
func (r *run) shapers(claim finding.Claim) []model.Location {
	var lines []model.Location
	if claim.Source.Object != nil {
		lines = slices.Clone(claim.Source.Object.Also)
	}
	for o := claim.Source.Owner; o != nil && claim.Pull == 0; o = r.holderOf(o) {
		if !o.Guessed {
			lines = append(lines, o.At)
		}
	}
	return lines
}

func (r *run) holderOf(o *model.Owner) *model.Owner { return r.world.Owner(o.Repo, o.Holder) }

// filesRead returns all else that a claim rests on, for an owner that the change touches. That includes what its
// holders read, such as the values of a chart of Applications.
func (r *run) filesRead(claim finding.Claim) []model.Location {
	var files []model.Location
	if r.diff.Touches(claim.Source.Owner) {
		files = append(r.shapers(claim), readBy(claim.Source.Owner)...)
		for o := r.holderOf(claim.Source.Owner); o != nil && claim.Pull == 0; o = r.holderOf(o) {
			if r.diff.Touches(o) {
				files = append(files, readBy(o)...)
			}
		}
	}
	return append(append(files, r.readForController(claim)...), model.Location{Repo: r.repo, Path: config.FileName, Line: 1})
}

// indirectCause finds the edited line, in values or a patch, that made a controller stamp or copy something. No object
// points to such a line, so it is found by searching for the kind's Clues and the object's name.
func (r *run) indirectCause(ctx context.Context, f *finding.Finding) (site, bool) {
	for n, claim := range f.Claims {
		if claim.Source.Object == nil || !claim.Kind().Predicted {
			continue
		}
		clues := append(slices.Clip(claim.Kind().Clues), claim.Object.Name)
		for _, clue := range clues {
			if cause, found := r.editedWith(ctx, n, clue, r.readForController(claim)); found {
				return cause, true
			}
		}
	}
	return site{}, false
}

// readForController returns the files from which the touched owners render the objects that a stamp or a copy rests on.
func (r *run) readForController(claim finding.Claim) (files []model.Location) {
	if !claim.Kind().Predicted {
		return nil
	}
	sources := seq.Set(seq.Map(append(slices.Clip(claim.Causes), claim.At), model.Location.File))
	isSource := func(object model.Object) bool { return sources[object.At.File()] }
	for _, o := range r.diff.New {
		if o.Repo != r.repo || !r.diff.Touches(o) || tools.Kind(o.Tool).Predicted || !slices.ContainsFunc(o.Objects(), isSource) {
			continue
		}
		files = append(files, readBy(o)...)
		// The object that declares an owner holds values and patches itself.
		if !o.Guessed {
			files = append(files, o.At)
		}
	}
	return files
}

// readBy returns the first line of each file that an owner reads.
func readBy(o *model.Owner) []model.Location {
	return seq.Map(o.Contents().Reads, func(path string) model.Location { return model.Location{Repo: o.Repo, Path: path, Line: 1} })
}
