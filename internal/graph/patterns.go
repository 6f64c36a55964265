package graph

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/dibs/dibs/internal/discover"
	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/pattern"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tools"
	"github.com/dibs/dibs/render/config"
)

// Words multiply, and patterns are matched outside the workers. So the patterns of a repository share two bounds: on
// the files and folders that match a word, and on the names that are compared.
const maxMatches, maxComparisons = 10_000, 2_000_000

// lister applies the deploys entries to a repository's files.
type lister struct {
	builder *Builder
	found   discover.Result
	// position is that of the entry in hand.
	position int

	listings             []listing
	refused              []refusal
	notes                []model.Note
	matches, comparisons int
}

// refusal is a match that gives a name which is not valid.
type refusal struct {
	path  string
	at    model.Location
	cause error
}

// listEntries expands the deploys entries, and returns notes on those that do not fit.
func (b *Builder) listEntries(found discover.Result) ([]listing, []model.Note) {
	l := &lister{builder: b, found: found}
	for position, entry := range b.Config.Deploys {
		l.position = position
		l.addEntry(entry)
	}
	listings := withoutRepeatedMatches(l.listings)
	l.noteBadNames(listings)
	return listings, seq.DistinctBy(l.notes, func(note model.Note) string { return note.File + " " + note.Reason })
}

// noteBadNames notes the clusters that the organisation does not list, and the refused matches that no entry makes up for.
func (l *lister) noteBadNames(listings []listing) {
	spelledOut := map[string]bool{}
	for _, kept := range listings {
		spelledOut[kept.Entry.Path] = spelledOut[kept.Entry.Path] || !kept.Matched && kept.Entry.Line > 0
		if kept.Unlisted != "" {
			// The notice quotes no listed name, as the list may be private.
			l.notice(kept.At, "Use a name from that file, add this one to it, or `ignore` a file that is not deployed",
				"the name %q has no effect, because the organisation's dibs.yaml lists no such cluster", kept.Unlisted)
		}
	}
	for _, refused := range l.refused {
		if !spelledOut[refused.path] {
			l.notice(refused.at, "Rename it, or give it a `deploys` entry that spells the names out",
				"a `deploys` entry does not apply to %s, because %v", refused.path, refused.cause)
		}
	}
}

func (l *lister) notice(at model.Location, remedy, format string, args ...any) {
	l.notes = append(l.notes, model.Note{
		Kind: model.Unrendered, File: at.Path, Reason: fmt.Sprintf(format, args...), Remedy: remedy, At: []model.Location{at},
	})
}

func (l *lister) addEntry(entry config.Deploy) {
	bindings := []pattern.Bound{{config.RepoWord: path.Base(l.builder.Runner.Repo.Name)}}
	if !entry.IsPattern() {
		l.add(entry, bindings[0])
		return
	}
	if l.isPastBounds() {
		return
	}
	bindings = l.match(entry.Path, bindings, func(name string) bool { return l.isDeployable(entry, name) })
	for _, file := range entry.Values {
		bindings = l.match(file, bindings, func(name string) bool { return l.builder.Files.Stat(name) == vfs.File })
	}
	at := l.builder.at(config.FileName, entry.Line)
	switch {
	case l.isPastBounds():
		l.notes = append(l.notes, model.Note{
			Kind: model.RenderError, File: at.Path, At: []model.Location{at}, Remedy: "Spell out more of its path and values",
			Reason: fmt.Sprintf("the `deploys` entry for %q goes past the limit of %d matches or %d names to compare",
				entry.Path, maxMatches, maxComparisons),
		})
		return
	case len(bindings) == 0 && entry.Line > 0: // The organisation's entries need not fit every repository.
		l.notice(at, "Correct or remove the entry", "the `deploys` entry for %q matches nothing, so it deploys nothing", entry.Path)
	}
	for _, bound := range bindings {
		// Only a path with a word can rule a match out. One without is shared by all matches, even if it is ignored.
		isIgnored := func(text string) bool {
			return pattern.Words(text) != nil && l.builder.Config.Ignores(bound.Fill(text))
		}
		if !isIgnored(entry.Path) && !slices.ContainsFunc(entry.Values, isIgnored) {
			l.add(entry, bound)
		}
	}
}

func (l *lister) isPastBounds() bool { return l.matches > maxMatches || l.comparisons > maxComparisons }

// match extends each binding in every way that makes a path of the repository which fits.
func (l *lister) match(text string, bindings []pattern.Bound, fits func(name string) bool) []pattern.Bound {
	dir := "."
	for segment := range strings.SplitSeq(text, "/") {
		var next []pattern.Bound
		for _, bound := range bindings {
			if !l.isPastBounds() {
				next = append(next, l.matchIn(bound.Fill(dir), segment, bound)...)
			}
		}
		bindings, dir = next, path.Join(dir, segment)
	}
	return seq.Filter(bindings, func(bound pattern.Bound) bool { return fits(bound.Fill(text)) })
}

func (l *lister) matchIn(dir, segment string, bound pattern.Bound) (bindings []pattern.Bound) {
	l.comparisons++
	if seq.All(pattern.Words(segment), func(word string) bool { return bound[word] != "" }) {
		return []pattern.Bound{bound}
	}
	files, _ := l.builder.Files.ReadDir(dir) // A folder that cannot be read holds no match.
	matches := bound.Matcher(segment)
	for _, file := range files {
		if more, ok := matches(file.Name); ok {
			bindings = append(bindings, more)
		}
	}
	l.comparisons, l.matches = l.comparisons+len(files), l.matches+len(bindings)
	return bindings
}

// isDeployable reports whether a path that a pattern matches is the kind of thing that the entry means. A folder of
// charts also holds values, scripts and libraries.
func (l *lister) isDeployable(entry config.Deploy, name string) bool {
	namesFile := manifest.HasExtension(entry.Path)
	entry.Path = name
	folder := l.builder.entryFolder(entry)
	switch {
	case slices.Contains(l.found.Partial, folder.UnitFile):
		return false
	case entry.Release != "" || entry.Values != nil || entry.Set != nil:
		return tools.Kind(folder.Kind).Release
	case slices.Contains(folder.Files, name):
		return namesFile
	}
	return folder.UnitFile != "" || folder.Files != nil || holdsEntryFile(l.found, name)
}

// add lists an entry whose words are all bound.
func (l *lister) add(entry config.Deploy, bound pattern.Bound) {
	filled, err := entry.Filled(bound)
	made := listing{Entry: filled, Folder: l.builder.entryFolder(filled), Matched: entry.IsPattern(), Position: l.position}
	made.At = l.builder.at(config.FileName, entry.Line)
	if entry.Line == 0 {
		if made.Folder.Kind == "" { // It is the organisation's, and does not apply here.
			return
		}
		made.At.Path = fileThatApplies(entry, made)
	}
	if err != nil {
		l.refused = append(l.refused, refusal{filled.Path, made.At, err})
		return
	}
	if entry.ListedOnly {
		made.Entry.Cluster = l.builder.Config.ListedName(filled.Cluster)
		if made.Entry.Cluster == "" {
			made.Unlisted = filled.Cluster
		}
	}
	l.listings = append(l.listings, made)
}

// fileThatApplies returns the last values file that a pattern took, or else the file that stands for the folder.
func fileThatApplies(entry config.Deploy, made listing) string {
	for i, file := range slices.Backward(made.Entry.Values) {
		if file != entry.Values[i] {
			return file
		}
	}
	if len(made.Folder.Files) > 0 {
		return made.Folder.Files[0]
	}
	return cmp.Or(made.Folder.UnitFile, made.Entry.Path)
}

// withoutRepeatedMatches drops a match that another entry describes too: one that is spelled out, or a later pattern.
// A repository may well keep its own entry when the organisation gets one for all.
func withoutRepeatedMatches(listings []listing) []listing {
	if !slices.ContainsFunc(listings, func(l listing) bool { return l.Matched }) {
		return listings
	}
	type install struct{ path, release, namespace string }
	installOf := func(l listing) install { return install{l.Entry.Path, l.Entry.Release, l.Entry.Namespace} }
	alike := map[install][]listing{}
	for _, l := range listings {
		alike[installOf(l)] = append(alike[installOf(l)], l)
	}
	return seq.Without(listings, func(l listing) bool {
		return l.Matched && slices.ContainsFunc(alike[installOf(l)], func(other listing) bool {
			sameCluster := other.Entry.Cluster == l.Entry.Cluster && other.Unlisted == l.Unlisted
			sameValues := other.Entry.Cluster == "" && slices.Equal(other.Entry.Values, l.Entry.Values)
			return (!other.Matched || other.Position > l.Position) && (sameCluster || sameValues)
		})
	})
}
