package catalog

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dibs/dibs/render"
	"github.com/dibs/dibs/render/inventory"
)

const maxSimilar = 5

// Answer tells who owns what a query names. No slice in it is nil.
type Answer struct {
	Version int     `json:"version"`
	Query   string  `json:"query"`
	Matches []Match `json:"matches"`
	// Similar lists a few ids with a like name, if nothing matches.
	Similar []string `json:"similar"`
	// Repos counts the repositories that were searched, and Unrendered lists what could not be.
	Repos      int          `json:"repos"`
	Unrendered []Unrendered `json:"unrendered"`
	// A server lists only so many. More is set if it has further matches, and Unlisted counts the rest of Unrendered.
	More     bool `json:"more,omitempty"`
	Unlisted int  `json:"unlisted,omitempty"`
}

// Match is one owner's claim on an object id, a target or a key.
type Match struct {
	Subject string         `json:"subject"`
	Repo    string         `json:"repo"`
	Owner   string         `json:"owner"`
	Tool    inventory.Tool `json:"tool"`
	Cluster string         `json:"cluster"`
	At      Place          `json:"at"`
	Chain   []string       `json:"chain,omitempty"`
	// Only a server sets these: the open pull request that makes the claim, and that its cluster or namespace is not known.
	Pull  int  `json:"pull,omitempty"`
	Maybe bool `json:"maybe,omitempty"`
}

// Unrendered is an owner, a file or a whole repository whose objects are not all known.
type Unrendered struct {
	Repo    string `json:"repo"`
	Subject string `json:"subject"`
	Reason  string `json:"reason"`
}

// Search finds the claims that match a query.
func Search(repos []*render.Repository, query inventory.Query) Answer {
	answer := Answer{Version: version, Query: query.String(), Matches: []Match{}, Similar: []string{}, Repos: len(repos), Unrendered: []Unrendered{}}
	for _, repo := range repos {
		for _, owner := range repo.Owners {
			answer.searchOwner(owner, query)
		}
		answer.Unrendered = append(answer.Unrendered, unrenderedIn(repo)...)
	}
	slices.SortStableFunc(answer.Matches, func(a, b Match) int {
		return cmp.Or(cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.Repo, b.Repo), cmp.Compare(a.Owner, b.Owner))
	})
	slices.Sort(answer.Similar)
	answer.Similar = slices.Compact(answer.Similar)
	answer.Similar = answer.Similar[:min(len(answer.Similar), maxSimilar)]
	if len(answer.Matches) > 0 {
		answer.Similar = []string{}
	}
	return answer
}

func (a *Answer) searchOwner(owner *inventory.Owner, query inventory.Query) {
	for subject, claim := range owner.Claims() {
		at, matches := owner.At, query.Matches(subject)
		var chain []string
		switch object := claim.Object; {
		case object == nil:
		case object.Traits.Has(inventory.RuntimeName):
			continue
		case claim.Target != nil:
			at, chain = object.At, []string{object.ID.String()}
		default:
			at, chain = object.At, object.Chain
			if !matches && resembles(query, object.ID) {
				a.Similar = append(a.Similar, subject)
			}
		}
		if matches {
			a.Matches = append(a.Matches, Match{
				Subject: subject, Repo: owner.Repo, Owner: owner.ID, Tool: owner.Tool, Cluster: owner.Cluster.String(),
				At: placeOf(owner.Repo, at), Chain: chain,
			})
		}
	}
}

// resembles reports whether an id that does not match is worth suggesting.
func resembles(query inventory.Query, id inventory.ID) bool {
	text := strings.ToLower(query.String())
	name := strings.Trim(text[strings.LastIndexByte(text, '/')+1:], "*")
	return len(name) > 2 && strings.Contains(strings.ToLower(id.Name), name)
}

func unrenderedIn(repo *render.Repository) []Unrendered {
	var found []Unrendered
	if repo.Problem != "" {
		found = append(found, Unrendered{Repo: repo.Name, Reason: repo.Problem})
	}
	for _, note := range listNotes(repo.Name, repo.Notes) {
		if note.hidesObjects() {
			found = append(found, Unrendered{repo.Name, note.Path, note.Reason})
		}
	}
	for _, owner := range repo.Owners {
		notes := listNotes(repo.Name, owner.Notes)
		if i := slices.IndexFunc(notes, Note.hidesObjects); i >= 0 {
			found = append(found, Unrendered{repo.Name, owner.ID, notes[i].Reason})
		}
	}
	return found
}
