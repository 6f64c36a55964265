package search

import (
	"cmp"
	"iter"
	"reflect"
	"slices"
	"strings"

	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/world"
	"github.com/dibs/dibs/render/config"
)

// Verdict answers "is this name free?".
type Verdict string

// The verdicts.
const (
	// Taken means that a default branch claims it.
	Taken Verdict = "taken"
	// Pending means that only open pull requests do.
	Pending Verdict = "pending"
	// Unsure means that a claim which is not known in full may be on it, or that the query was not understood.
	Unsure Verdict = "unsure"
	// Free means that the query was understood, and that nothing which was read claims it.
	Free Verdict = "free"
)

// Answer tells who owns what a query names. P is how its reader is shown a line of a file. No slice in it is nil.
type Answer[P any] struct {
	Query   string  `json:"query"`
	Verdict Verdict `json:"verdict"`
	// Meaning is that of the query. Doubt says why the verdict is Unsure, unless that is only for its matches.
	Meaning string     `json:"meaning,omitempty"`
	Doubt   string     `json:"doubt,omitempty"`
	Matches []Match[P] `json:"matches"`
	// Repos counts the repositories that were searched, and Unrendered lists where an owner may hide.
	Repos      int      `json:"repos"`
	Unrendered []Gap[P] `json:"unrendered"`
}

// Match is one owner's claim on an object id, a target or a key.
type Match[P any] struct {
	Subject string `json:"subject"`
	// Repo, Owner and Tool are empty if the owner rests on a repository that the reader may not see.
	Repo    string   `json:"repo"`
	Owner   string   `json:"owner"`
	Tool    string   `json:"tool"`
	Cluster string   `json:"cluster"`
	At      P        `json:"at"`
	Chain   []string `json:"chain,omitempty"`
	// Roots holds the labels of the roots that tell the cluster, if nothing names it.
	Roots []string `json:"-"`
	// Maybe is set if it is not known to be on the name, or on the cluster, that was asked for.
	Maybe bool `json:"maybe,omitempty"`
	// Pull and PullURL name the open pull request that makes the claim. Archived is set if Repo is.
	Pull     int    `json:"pull,omitempty"`
	PullURL  string `json:"pullUrl,omitempty"`
	Archived bool   `json:"archived,omitempty"`
}

// Gap is an owner, a file, a pull request or with no Subject a whole repository whose objects are not all known.
type Gap[P any] struct {
	Repo    string `json:"repo"`
	Subject string `json:"subject"`
	// Pull and PullURL name the open pull request that is meant, if one is.
	Pull    int    `json:"pull,omitempty"`
	PullURL string `json:"pullUrl,omitempty"`
	// Broken is set if it fails although Git holds all that it needs.
	Broken bool   `json:"broken,omitempty"`
	Reason string `json:"reason"`
	Remedy string `json:"remedy,omitempty"`
	At     P      `json:"at,omitzero"`

	// Cluster is the configured name of the owner's, if it has one. Path is that of At.
	Cluster, Path string `json:"-"`
}

// key is equal for the gaps of one owner or file. Those of a whole repository differ by their reason.
func (g Gap[P]) key() [2]string { return [2]string{g.Repo, cmp.Or(g.Subject, g.Reason)} }

// Found is a claim, and what the reader may know of its owner and place. [Run] fills in the rest of Match.
type Found[P any] struct {
	Claim
	Match Match[P]
}

// Scope is what a search looks through.
type Scope[P any] struct {
	Cluster Cluster
	// Claims yields at least those that fit the query: first those of default branches, then those of pull requests.
	Claims iter.Seq2[Found[P], error]
	// Repos counts the repositories that were read, and Gaps lists what could not be, on any cluster.
	Repos int
	Gaps  []Gap[P]
}

// Run answers with up to most claims on what the query names. If there is none, it gives those that may be on it.
// They keep the scope's order, so that a server can stop at the end of a page.
func Run[P any](q *Query, scope Scope[P], most int) (Answer[P], error) {
	a := Answer[P]{Query: q.Text, Verdict: Free, Meaning: q.Meaning, Repos: scope.Repos}
	byFit := map[Fit][]Match[P]{Maybe: {}}
	for found, err := range scope.Claims {
		if err != nil {
			return Answer[P]{}, err
		}
		name, place := q.Fit(found.Subject), scope.Cluster.Fit(found.Cluster)
		if found.AcrossClusters {
			place = Sure
		}
		if name == No || place == No || found.OwnerID && !q.namesOwner(found.Subject) {
			continue
		}
		m := found.Match
		m.Subject, m.Cluster, m.Chain, m.Maybe = found.Subject, found.Cluster.String(), found.Chain, min(name, place) == Maybe
		if found.Driver != "" {
			m.Chain = append(slices.Clip(m.Chain), found.Driver)
		}
		// A route claims its host once for each gateway and listener, and those claims come in a row.
		known := byFit[name]
		isRepeat := found.Driver != "" && len(known) > 0 && reflect.DeepEqual(known[len(known)-1], m)
		if len(known) < most && !isRepeat {
			byFit[name] = append(byFit[name], m)
		}
		a.Verdict = verdictWith(a.Verdict, m.Pull != 0, m.Maybe)
		if a.Verdict != Unsure && len(byFit[Sure]) == most {
			break
		}
	}
	a.Matches = byFit[Sure]
	if a.Matches == nil {
		a.Matches = byFit[Maybe]
	}
	gaps := seq.Without(scope.Gaps, func(g Gap[P]) bool { return scope.Cluster.Fit(model.Cluster{Name: g.Cluster}) == No })
	a.Unrendered = append([]Gap[P]{}, seq.DistinctBy(gaps, Gap[P].key)...)
	if a.Verdict == Free || a.Verdict == Unsure {
		a.Doubt = doubtOf(q, scope.Repos, gaps)
	}
	if a.Doubt != "" {
		a.Verdict, a.Meaning = Unsure, ""
	}
	return a, nil
}

// Sort orders a whole answer's matches: those on default branches first, then by subject, repository and owner.
func Sort[P any](matches []Match[P]) {
	slices.SortStableFunc(matches, func(a, b Match[P]) int {
		return cmp.Or(cmp.Compare(min(a.Pull, 1), min(b.Pull, 1)),
			cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.Repo, b.Repo), cmp.Compare(a.Owner, b.Owner))
	})
}

func verdictWith(before Verdict, proposed, maybe bool) Verdict {
	switch {
	case before == Taken, !maybe && !proposed:
		return Taken
	case before == Pending, !maybe:
		return Pending
	}
	return Unsure
}

func doubtOf[P any](q *Query, repos int, gaps []Gap[P]) string {
	for _, g := range gaps {
		for _, text := range []string{g.Subject, g.Path} {
			if text != "" && q.Is(text) {
				return code(text) + " is not an object's name, but an owner or file that dibs could not render"
			}
		}
	}
	switch {
	case q.Doubt != "":
		return "dibs did not understand the query: " + q.Doubt
	case repos == 0:
		return "no repository has been read"
	}
	return ""
}

// Claim is what a search needs to know of an owner's claim.
type Claim struct {
	Subject string
	Cluster model.Cluster
	At      model.Location
	// Chain tells how a controller comes to make the object. Driver is that object's id, if the subject is a target.
	Chain  []string
	Driver string
	// OwnerID is set if the subject is an owner's id, which is found only by all of it, or of its folder.
	OwnerID bool
	// AcrossClusters is set if the subject lies outside the clusters, so that it is taken on all of them.
	AcrossClusters bool
}

// Claims yields all that an owner can be found by.
func Claims(o *model.Owner) iter.Seq2[Claim, model.Claim] {
	return func(yield func(Claim, model.Claim) bool) {
		for source := range o.Claims() {
			if source.Has(model.RuntimeName) || source.OnTag || source.IsLabel() {
				continue
			}
			claim := Claim{Subject: source.Subject.String(), Cluster: source.Cluster(), At: source.At()}
			if source.Object != nil {
				claim.Chain = model.Strings(source.Object.Chain)
			}
			if source.Target != nil {
				claim.Driver, claim.AcrossClusters = source.Object.ID.String(), source.Target.AcrossClusters
			}
			if !yield(claim, source) {
				return
			}
		}
		if !slices.Contains(model.Strings(o.Keys), o.ID.String()) {
			yield(Claim{Subject: o.ID.String(), Cluster: o.Cluster, At: o.At, OwnerID: true}, model.Claim{Owner: o})
		}
	}
}

// Unread is an owner or a file that may have claims which dibs did not see. Its texts are those of a [Gap].
type Unread struct {
	// Owner has no ID if this is about a file that no owner reads.
	Owner                            *model.Owner
	Subject, Cluster, Reason, Remedy string
	Broken                           bool
	// At holds the lines at fault, and last the one that declares Owner.
	At []model.Location
}

// Gaps returns all that could not be read of a repository.
func Gaps(repo *world.Repository) []Unread {
	var gaps []Unread
	add := func(o *model.Owner, notes ...model.Note) {
		for _, note := range notes {
			if note.IsGap() {
				gaps = append(gaps, Unread{
					Owner: o, Subject: cmp.Or(o.ID.String(), note.File), Cluster: o.Cluster.Name, Reason: note.Reason, Remedy: note.Remedy,
					Broken: note.Kind == model.RenderError, At: append(slices.Clip(note.At), o.At),
				})
			}
		}
	}
	nobody := &model.Owner{Repo: repo.Name}
	if bad := repo.ConfigError; bad != nil {
		add(nobody, model.Note{
			Kind: model.RenderError, File: bad.File, Reason: bad.Cause, Remedy: "Correct that file",
			At: []model.Location{{Repo: repo.Name, Path: bad.File, Line: bad.Line}},
		})
	}
	for _, o := range repo.Owners {
		add(o, o.Notes...)
	}
	for _, remark := range repo.Remarks {
		add(remark.Owner, remark.Note)
	}
	add(nobody, repo.Notes...)
	return gaps
}

// Kinds returns the custom kinds of object and of claim that are defined or used, under the name of the repository whose file does so.
func Kinds(world *world.World) map[string][]model.Kind {
	type use struct{ repo, group, kind string }
	kinds, seen := map[string][]model.Kind{}, map[use]bool{}
	for _, repo := range world.Repos() {
		for _, entry := range repo.Config.Claims {
			kinds[repo.Name] = append(kinds[repo.Name], model.Kind{Claim: entry.Name})
		}
		defined := repo.DefinedKinds()
		for _, o := range repo.Owners {
			for _, object := range o.Objects() {
				id, file := object.ID, object.At.Repo
				if kind, found := defined[id.Name]; found && id.Kind == "CustomResourceDefinition" {
					kinds[file] = append(kinds[file], kind)
				}
				if key := (use{file, id.Group, id.Kind}); !seen[key] {
					seen[key] = true
					if !isBuiltIn(id.Group) {
						kinds[file] = append(kinds[file], model.Kind{Group: id.Group, Kind: id.Kind})
					}
				}
			}
		}
	}
	return kinds
}

// Aliases returns the names and aliases of a configuration's clusters, as [PickCluster] takes them.
func Aliases(world *world.World, settings *config.Config) []model.Cluster {
	var known []model.Cluster
	add := func(name, alias string) {
		// Another repository may have the name itself for an alias.
		known = append(known, model.Cluster{Name: world.Cluster(model.Cluster{Name: name}).Name, Declared: alias})
	}
	if settings.Cluster != "" {
		add(settings.Cluster, settings.Cluster)
	}
	for name, cluster := range settings.Clusters {
		add(name, name)
		for _, alias := range cluster.Aliases {
			add(name, alias)
		}
	}
	slices.SortFunc(known, func(a, b model.Cluster) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Declared, b.Declared))
	})
	return slices.Compact(known)
}

// Clusters returns the clusters on which an owner's objects and keys lie, as far as they are known.
func Clusters(o *model.Owner) []model.Cluster {
	return slices.DeleteFunc([]model.Cluster{o.Cluster, o.KeyCluster}, func(c model.Cluster) bool {
		return c.Name+c.Declared == ""
	})
}
