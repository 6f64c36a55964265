// Package lookalike holds every guess that dibs makes from paths. It is asked only about owners of which it is unknown
// whether they meet, so a guess can quiet a warning and do nothing else.
package lookalike

import (
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/dibs/dibs/internal/cluster"
	"github.com/dibs/dibs/internal/index"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/tools"
)

// Resemblance is what two owners look like.
type Resemblance int

const (
	// Unrelated owners may well be on one cluster.
	Unrelated Resemblance = iota
	// Alternatives are plainly meant for different clusters, as dev and prod are.
	Alternatives
	// Copies share most of their objects, with nothing to say why.
	Copies
)

const (
	// minCopies is the number of shared ids from which two owners can be copies.
	minCopies = 3
	// smallOwner is the size up to which comparing two owners again costs less than remembering each pair.
	smallOwner = 8
)

// Judge compares the owners of one world. It is safe for concurrent use.
type Judge struct {
	// folders holds, for each repository, the sorted folders of its guessed owners.
	folders map[string]func() []string
	// profiles maps each owner to its *profile, and known each pair of them to their Resemblance.
	profiles, known sync.Map
	// lastKindred maps an owner to the last *kindredResult that it was the first of.
	lastKindred sync.Map
}

// NewJudge returns a judge for the owners of some repositories.
func NewJudge(views []*index.View) *Judge {
	j := &Judge{folders: map[string]func() []string{}}
	for _, view := range views {
		j.folders[view.Index.Repo] = sync.OnceValue(func() []string {
			guessed := seq.Filter(view.Owners, func(o *model.Owner) bool { return o.Guessed })
			return slices.Sorted(slices.Values(seq.Map(guessed, func(o *model.Owner) string { return o.Path })))
		})
	}
	return j
}

// SameLayout reports whether another judge sees the same folders in a repository. Only then do their verdicts on two
// owners that are as they were agree.
func (j *Judge) SameLayout(other *Judge, repo string) bool {
	return slices.Equal(j.folders[repo](), other.folders[repo]())
}

// profile is what comparing an owner with many others would otherwise work out again and again.
type profile struct {
	owner *model.Owner
	// repo holds the owner's folder, and segments is the path of that.
	repo     string
	segments []string
	ids      func() map[model.ID]bool
}

func (j *Judge) profile(o *model.Owner) *profile {
	if known, found := j.profiles.Load(o); found {
		return known.(*profile)
	}
	p := &profile{owner: o, repo: o.Repo, segments: strings.Split(o.Path, "/")}
	if tools.Kind(o.Tool).EntryFile != "" && o.ID.Part != "" {
		p.segments = append(p.segments, strings.Split(o.ID.Part, "/")...)
	}
	if !o.Guessed && o.Size > 0 {
		p.repo = o.Objects()[0].At.Repo
	}
	p.ids = sync.OnceValue(func() map[model.ID]bool { return idsOf(o.Objects()) })
	j.profiles.Store(o, p)
	return p
}

func idsOf(objects []model.Object) map[model.ID]bool {
	return seq.Set(seq.Map(objects, func(object model.Object) model.ID { return object.ID }))
}

// Resemble compares two owners, by their own folders and by those of their roots.
func (j *Judge) Resemble(a, b *model.Owner) Resemblance {
	if a == b {
		return Unrelated
	}
	if known, found := j.known.Load([2]*model.Owner{a, b}); found {
		return known.(Resemblance)
	}
	result := j.compare(j.profile(a), j.profile(b))
	if max(a.Size, b.Size) > smallOwner {
		j.known.Store([2]*model.Owner{a, b}, result)
	}
	return result
}

func (j *Judge) compare(a, b *profile) Resemblance {
	shared := sync.OnceValue(func() int { return sharedIDs(a, b) })
	overlap := func() bool { return shared() > 0 && 2*shared() >= min(len(a.ids()), len(b.ids())) }
	if a.repo != b.repo {
		if (!a.owner.IsPlaced() || !b.owner.IsPlaced()) && nameEnvironments(a.segments, b.segments, overlap) {
			return Alternatives
		}
		return Unrelated
	}
	sharesBase := func() bool {
		return !a.owner.Guessed && a.owner.At == b.owner.At || isOneFolderTwice(a.owner, b.owner) ||
			seq.Overlap(a.owner.Contents().Includes, b.owner.Contents().Includes) && overlap()
	}
	switch {
	case areAlternatives(a.segments, b.segments, overlap), haveAlternativeRoots(a.owner, b.owner):
		return Alternatives
	case sharesBase(), overlap() && j.mirrorEachOther(a, b):
		return Alternatives
	case overlap() && (shared() >= minCopies || isExpectedBase(a.owner) || isExpectedBase(b.owner)):
		return Copies
	}
	return Unrelated
}

// isOneFolderTwice reports whether pipelines apply one folder in two ways, as they do for two clusters.
func isOneFolderTwice(a, b *model.Owner) bool {
	return a.Path == b.Path && a.Chart == b.Chart && a.IsPipelined() && b.IsPipelined() && !a.HasController() && !b.HasController()
}

// areAlternatives reports whether two paths part ways directly under a folder of overlays, or name two environments.
func areAlternatives(a, b []string, overlap func() bool) bool {
	common := seq.CommonLength(a, b)
	underOverlays := common > 0 && common < min(len(a), len(b)) && (a[common-1] == "overlays" || a[common-1] == "clusters")
	return underOverlays || nameEnvironments(a, b, overlap)
}

// nameEnvironments reports whether two paths name different environments after they part, and are for one application:
// they have the same other words, one of them has none, or their owners overlap.
func nameEnvironments(a, b []string, overlap func() bool) bool {
	common := seq.CommonLength(a, b)
	environmentsA, othersA := cluster.PathWords(a[common:]...)
	environmentsB, othersB := cluster.PathWords(b[common:]...)
	if environmentsA == nil || environmentsB == nil || seq.Overlap(environmentsA, environmentsB) {
		return false
	}
	return slices.Equal(othersA, othersB) || common > 0 && min(len(othersA), len(othersB)) == 0 || overlap()
}

func haveAlternativeRoots(a, b *model.Owner) bool {
	return len(a.Origins) > 0 && len(b.Origins) > 0 && seq.All(a.Origins, func(first model.Origin) bool {
		return seq.All(b.Origins, func(second model.Origin) bool {
			return areAlternatives(strings.Split(first.Root.Label, "/"), strings.Split(second.Root.Label, "/"), func() bool { return true })
		})
	})
}

// mirrorEachOther reports whether two owners lie at one place in two sibling folders, which have several more such
// places in common. If those name environments, the siblings are applications and not clusters.
func (j *Judge) mirrorEachOther(a, b *profile) bool {
	common := seq.CommonLength(a.segments, b.segments)
	if common+1 >= len(a.segments) || len(a.segments) != len(b.segments) || !slices.Equal(a.segments[common+1:], b.segments[common+1:]) {
		return false
	}
	below := func(p *profile) (places []string) {
		folders, prefix := j.folders[p.repo](), path.Join(p.segments[:common+1]...)+"/"
		i, _ := slices.BinarySearch(folders, prefix)
		for ; i < len(folders) && strings.HasPrefix(folders[i], prefix); i++ {
			places = append(places, folders[i][len(prefix):])
		}
		return places
	}
	environments, _ := cluster.PathWords(a.segments[common+1:]...)
	isForClusters := environments == nil && !slices.Contains(a.segments[common+1:], "overlays")
	return isForClusters && j.folders[a.repo] != nil && countShared(seq.Set(below(a)), seq.Set(below(b))) > 1
}

// sharedIDs counts the ids that both owners have. A guessed chart may go into any namespace, so between it and
// another packaging only kinds and names count.
func sharedIDs(a, b *profile) int {
	if isGuessedChart(a.owner) == isGuessedChart(b.owner) {
		return countShared(a.ids(), b.ids())
	}
	withoutNamespaces := func(p *profile) map[model.ID]bool {
		return seq.Set(seq.Map(p.owner.Objects(), func(object model.Object) model.ID { return object.ID.In("") }))
	}
	return countShared(withoutNamespaces(a), withoutNamespaces(b))
}

// isExpectedBase reports whether an owner is a base that a generator deploys as it is, mostly to the clusters that have
// no overlay.
func isExpectedBase(o *model.Owner) bool { return o.Guessed && path.Base(o.Path) == "base" }

func isGuessedChart(o *model.Owner) bool { return o.Guessed && tools.Kind(o.Tool).Release }

func countShared[K comparable](a, b map[K]bool) (count int) {
	if len(a) > len(b) {
		a, b = b, a
	}
	for key := range a {
		if b[key] {
			count++
		}
	}
	return count
}

// Kindred returns those of many owners of which no two are Unrelated, without comparing each pair: they all hold the ids
// that most of the owners hold, and those are at least half of their own.
func (j *Judge) Kindred(owners []*model.Owner) map[*model.Owner]bool {
	// The same owners meet on each id that they share.
	known, _ := j.lastKindred.Load(owners[0])
	if last, found := known.(*kindredResult); found && slices.Equal(last.owners, owners) {
		return last.kindred
	}
	kindred := j.findKindred(owners)
	j.lastKindred.Store(owners[0], &kindredResult{owners, kindred})
	return kindred
}

type kindredResult struct {
	owners  []*model.Owner
	kindred map[*model.Owner]bool
}

func (j *Judge) findKindred(owners []*model.Owner) map[*model.Owner]bool {
	counts := map[model.ID]int{}
	for _, o := range owners {
		for id := range j.profile(o).ids() {
			counts[id]++
		}
	}
	common := seq.Filter(slices.Collect(maps.Keys(counts)), func(id model.ID) bool { return 2*counts[id] > len(owners) })
	sample := j.profile(owners[len(owners)/2])
	return seq.Set(seq.Filter(owners, func(o *model.Owner) bool {
		p := j.profile(o)
		return len(common) >= minCopies && 2*len(common) >= len(p.ids()) && p.repo == sample.repo &&
			isGuessedChart(o) == isGuessedChart(sample.owner) && seq.All(common, func(id model.ID) bool { return p.ids()[id] })
	}))
}

// Files returns a function that compares two files of a folder, of which nothing says that they are applied together.
func Files(folder *model.Owner) func(a, b string) Resemblance {
	ids := map[string]map[model.ID]bool{}
	for _, objects := range seq.Groups(folder.Objects(), func(object model.Object) string { return object.At.Path }) {
		ids[objects[0].At.Path] = idsOf(objects)
	}
	return func(a, b string) Resemblance {
		environmentsA, othersA := cluster.PathWords(path.Base(a))
		environmentsB, othersB := cluster.PathWords(path.Base(b))
		bothNameOne, shared := environmentsA != nil && environmentsB != nil, countShared(ids[a], ids[b])
		switch {
		case a == b:
		case shared > 1 && 2*shared >= min(len(ids[a]), len(ids[b])):
			return Copies
		case !seq.Overlap(environmentsA, environmentsB) && (bothNameOne || slices.Equal(othersA, othersB)):
			return Alternatives
		}
		return Unrelated
	}
}
