package search

import "iter"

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

// Outcome is a verdict with its grounds. The JSON of every answer holds it.
type Outcome struct {
	Verdict Verdict `json:"verdict"`
	// Meaning is that of the query. Doubt says why the verdict is Unsure, unless that is only for its matches.
	Meaning string `json:"meaning,omitempty"`
	Doubt   string `json:"doubt,omitempty"`
}

// Found is a claim, and what its caller shows of it.
type Found[T any] struct {
	Claim
	Shown T
	// Maybe is set by [Run] if the claim is not known to be on the name, or on the cluster, that was asked for.
	Maybe bool
}

// Scope is what a search looks through.
type Scope[T any] struct {
	Cluster Cluster
	// Claims yields at least those that fit the query: first those of default branches, then those of pull requests.
	Claims iter.Seq2[Found[T], error]
	// Repos counts the repositories that were read. Unread holds the ids and paths of what could not be.
	Repos  int
	Unread []string
}

// Run returns up to most claims on what the query names. If there is none, it returns those that may be on it.
func Run[T any](q *Query, scope Scope[T], most int) ([]Found[T], Outcome, error) {
	byFit := map[Fit][]Found[T]{}
	outcome := Outcome{Verdict: Free, Meaning: q.Meaning}
	for found, err := range scope.Claims {
		if err != nil {
			return nil, Outcome{}, err
		}
		name, place := q.Fit(found.Subject), scope.Cluster.Fit(found.Cluster)
		if name == No || place == No || found.OwnerID && !q.namesOwner(found.Subject) {
			continue
		}
		found.Maybe = min(name, place) == Maybe
		if len(byFit[name]) < most {
			byFit[name] = append(byFit[name], found)
		}
		outcome.Verdict = verdictWith(outcome.Verdict, found.Proposed, found.Maybe)
		if outcome.Verdict != Unsure && len(byFit[Sure]) == most {
			break
		}
	}
	if outcome.Verdict == Free || outcome.Verdict == Unsure {
		outcome.Doubt = doubtOf(q, scope.Repos, scope.Unread)
	}
	if outcome.Doubt != "" {
		outcome.Verdict, outcome.Meaning = Unsure, ""
	}
	if len(byFit[Sure]) == 0 {
		return byFit[Maybe], outcome, nil
	}
	return byFit[Sure], outcome, nil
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

func doubtOf(q *Query, repos int, unread []string) string {
	for _, text := range unread {
		if text != "" && q.Is(text) {
			return code(text) + " is no name, but something that dibs could not render"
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
