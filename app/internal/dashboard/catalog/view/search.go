package view

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strconv"

	"github.com/dibs/dibs/app/internal/dashboard/catalog"
	"github.com/dibs/dibs/app/internal/store"
	"github.com/dibs/dibs/internal/audience"
	"github.com/dibs/dibs/internal/check"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/search"
	"github.com/dibs/dibs/internal/seq"
)

const (
	// maxMatches is how deep a search can be paged.
	maxMatches = 10_000
	maxGaps    = 20
)

// Gap is something whose objects are not all known.
type Gap = search.Gap[Place]

// Answer is a page of a search. Matches on default branches come first, and then those of open pull requests.
type Answer struct {
	search.Answer[Place]
	Cluster string `json:"cluster"`
	Pages
	// UnrenderedTotal counts the gaps, of which only the first are listed.
	UnrenderedTotal int `json:"unrenderedTotal"`
	// Name is the one that the query asks for, without its kind and namespace.
	Name string `json:"-"`
}

// Search looks on default branches and in open pull requests, on one cluster or with "" on all.
func (v *View) Search(ctx context.Context, text, cluster string, paging Paging) (*Answer, error) {
	kinds := seq.Map(v.repos, func(r *repo) []model.Kind { return r.summary.Kinds })
	query, err := search.Parse(text, slices.Concat(kinds...))
	if err != nil {
		return nil, &RequestError{err.Error()}
	}
	if paging.offset()+paging.Limit > maxMatches {
		return nil, &RequestError{fmt.Sprintf("only the first %d matches can be listed; narrow the query", maxMatches)}
	}
	var scope search.Scope[Place]
	scope.Cluster, err = v.pickCluster(ctx, cmp.Or(cluster, query.Cluster))
	if err != nil {
		return nil, err
	}
	pulls, err := v.openPulls(ctx)
	if err != nil {
		return nil, err
	}
	scope.Repos = len(seq.Filter(v.repos, func(r *repo) bool { return r.Registered && r.summary.Read }))
	most := paging.offset() + paging.Limit + 1
	scope.Claims, scope.Gaps = v.claimsFor(ctx, query, pulls, most), v.searchGaps(pulls)
	found, err := search.Run(query, scope, most)
	if err != nil {
		return nil, err
	}
	answer := &Answer{
		Answer: found, Name: query.Name(), Cluster: scope.Cluster.Text, UnrenderedTotal: len(found.Unrendered),
		Pages: Pages{Page: paging.Page, More: len(found.Matches) >= most},
	}
	answer.Matches, answer.Unrendered = cut(found.Matches, paging), cut(found.Unrendered, Paging{1, maxGaps})
	return answer, nil
}

// searchGaps lists all that a search cannot look into. What is left out on purpose comes last.
func (v *View) searchGaps(pulls []openPull) []Gap {
	var gaps, unregistered []Gap
	for _, r := range v.repos {
		whole := Gap{Repo: r.name, Reason: r.lack}
		if !r.Registered {
			unregistered = append(unregistered, whole)
			continue
		}
		if whole.Reason != "" {
			gaps = append(gaps, whole)
		}
		if !v.seesAll(r.summary.Shapers) {
			gaps = append(gaps, Gap{Repo: r.name, Reason: shapedReason})
		}
		for _, g := range r.summary.Gaps {
			gaps = append(gaps, v.gapOf(r, g))
		}
	}
	for _, pull := range pulls {
		if reason := v.problemOf(pull); reason != "" {
			r := v.seen[pull.Repo]
			gaps = append(gaps, Gap{
				Repo: r.name, Subject: "pull request #" + strconv.Itoa(pull.Number), Reason: reason,
				Pull: pull.Number, PullURL: v.from.Host.PullURL(r.Owner, r.Name, pull.Number),
			})
		}
	}
	return append(gaps, unregistered...)
}

const shapedReason = audience.PrivateRepo + " affects the names of some of its objects, " +
	"so only the names in its own files were searched"

// maxScan bounds the rows of one statement.
const maxScan = 2048

// found is a claim as the person may know it. A search compares nothing else, so it cannot confirm what is hidden.
type found = search.Found[Place]

// pageReader returns the claims of those rows whose subject is wanted, and the last row's key if there may be more.
type pageReader func(ctx context.Context, scan store.Scan, wanted func(subject string) bool) ([]found, *store.ClaimKey, error)

// claimsFor yields the claims that fit a query. expected is about how many the caller needs, and sizes the first read.
func (v *View) claimsFor(ctx context.Context, query *search.Query, pulls []openPull, expected int) iter.Seq2[found, error] {
	return func(yield func(found, error) bool) {
		ranges := query.Ranges()
		for _, read := range []pageReader{v.onBranches, v.inPulls} {
			for i, terms := range ranges {
				wanted := func(subject string) bool {
					covers := func(earlier search.Range) bool { return earlier.Covers(search.Term(subject)) }
					return query.Fit(subject) != search.No && !slices.ContainsFunc(ranges[:i], covers)
				}
				scan := store.Scan{Range: terms, Repos: v.ids, Limit: min(expected, maxScan)}
				if !yieldScan(ctx, read, scan, wanted, yield) {
					return
				}
			}
		}
		for _, claim := range v.otherPullClaims(query, pulls) {
			if !yield(claim, nil) {
				return
			}
		}
	}
}

// yieldScan yields every claim of a scan. It returns false after an error, or if the caller has stopped.
func yieldScan(ctx context.Context, read pageReader, scan store.Scan, wanted func(string) bool, yield func(found, error) bool) bool {
	for {
		claims, last, err := read(ctx, scan, wanted)
		if err != nil {
			yield(found{}, err)
			return false
		}
		for _, claim := range claims {
			if !yield(claim, nil) {
				return false
			}
		}
		if last == nil {
			return true
		}
		scan.After, scan.Limit = *last, min(4*scan.Limit, maxScan)
	}
}

func (v *View) onBranches(
	ctx context.Context, scan store.Scan, wanted func(string) bool,
) (claims []found, last *store.ClaimKey, err error) {
	rows, err := v.from.Store.ScanClaims(ctx, scan)
	for _, row := range rows {
		if !wanted(row.Subject) {
			continue
		}
		var content catalog.Claim
		if err := json.Unmarshal(row.Content, &content); err != nil {
			return nil, nil, fmt.Errorf("read a claim of repository %d: %w", row.Repo, err)
		}
		if content.For == catalog.Everyone || v.seesAll(content.Needs) == (content.For == catalog.Insiders) {
			claims = append(claims, v.foundOf(row, content))
		}
	}
	if len(rows) == scan.Limit {
		last = &rows[len(rows)-1].ClaimKey
	}
	return claims, last, err
}

func (v *View) foundOf(row store.CatalogClaim, content catalog.Claim) found {
	f := found{Claim: search.Claim{Subject: row.Subject, OwnerID: content.OwnerID, AcrossClusters: content.AcrossClusters}}
	f.Match.At = v.place(content.At, "")
	if row.Named {
		f.Cluster = model.Cluster{Name: row.Cluster}
	}
	r := v.seen[row.Repo]
	if r == nil || !v.seesAll(content.Needs) {
		return f
	}
	if !row.Named {
		f.Cluster = content.Cluster
	}
	f.Chain, f.Driver = content.Chain, content.Driver
	f.Match.Repo, f.Match.Archived, f.Match.Owner, f.Match.Tool = r.name, r.Archived, content.Owner, string(content.Tool)
	return f
}

// openPull is a pull request that a search looks into.
type openPull struct {
	store.SearchedPull
	*additions
}

// additions is what a search needs from a pull request's last run, besides its rows in the table of claims.
type additions struct {
	// checked is set if the run has a result.
	checked, unrendered bool
	unreserved          []check.Claim
	// shaped holds the claims of that table which rest on other repositories too.
	shaped []check.Claim
}

func (v *View) openPulls(ctx context.Context) ([]openPull, error) {
	rows, err := v.from.Store.SearchedPulls(ctx, v.ids)
	if err != nil {
		return nil, err
	}
	pulls := make([]openPull, len(rows))
	for i, row := range rows {
		added, err := v.from.additionsOf(ctx, row)
		if err != nil {
			return nil, err
		}
		pulls[i] = openPull{row, added}
	}
	return pulls, nil
}

func (c *Reader) additionsOf(ctx context.Context, pull store.SearchedPull) (*additions, error) {
	if added, known := c.additions.Get(pull.PullID, pull.Run); known {
		return added, nil
	}
	result, _, err := c.resultOf(ctx, pull.Run)
	if err != nil {
		return nil, err
	}
	added := &additions{}
	if result != nil {
		added.checked, added.unrendered = true, result.LeavesUnrendered()
		added.unreserved, added.shaped = result.Unreserved(), seq.Without(result.Added(), check.Claim.Local)
	}
	c.additions.Put(pull.PullID, pull.Run, added)
	return added, nil
}

// problemOf says why the person's search may miss some of a pull request's claims, or returns "".
func (v *View) problemOf(pull openPull) string {
	inPart := func(claim check.Claim) bool {
		known, _ := v.knownClaim(pull.Repo, claim)
		return known.Subject != claim.Subject
	}
	switch {
	case pull.RunHead != pull.Head:
		return "its latest commit has not been checked yet"
	case !pull.checked:
		return "it could not be checked"
	case pull.unrendered:
		return "what it changes could not be rendered in full; its check says why"
	case slices.ContainsFunc(pull.shaped, inPart), slices.ContainsFunc(pull.unreserved, inPart):
		return shapedReason
	}
	return ""
}

func (v *View) knownClaim(pullRepo int64, claim check.Claim) (known check.Claim, whole bool) {
	r := v.seen[pullRepo]
	return claim.KnownTo(r.Name, func(name string) bool { return v.named(r.Installation, name) != nil })
}

// inPulls reads the table of pull requests' claims. That is indexed by whole subjects, so inPulls returns only the
// claims that the person may know in full.
func (v *View) inPulls(ctx context.Context, scan store.Scan, wanted func(string) bool) (claims []found, last *store.ClaimKey, err error) {
	rows, err := v.from.Store.ScanPullClaims(ctx, scan)
	for _, row := range rows {
		if !wanted(row.Subject) || v.seen[row.Repo].Archived {
			continue
		}
		var stored []check.Claim
		if err := json.Unmarshal(row.Content, &stored); err != nil {
			return nil, nil, fmt.Errorf("read the claims of a pull request: %w", err)
		}
		for _, claim := range stored {
			if known, whole := v.knownClaim(row.Repo, claim); whole {
				claims = append(claims, v.foundInPull(known, v.seen[row.Repo], row.Number, row.Head))
			}
		}
	}
	if len(rows) == scan.Limit {
		last = &rows[len(rows)-1].ClaimKey
	}
	return claims, last, err
}

// otherPullClaims returns the claims of pull requests that fit a query, and that inPulls does not give the person.
func (v *View) otherPullClaims(query *search.Query, pulls []openPull) (claims []found) {
	for _, pull := range pulls {
		for i, claim := range slices.Concat(pull.unreserved, pull.shaped) {
			known, whole := v.knownClaim(pull.Repo, claim)
			isUnreserved := i < len(pull.unreserved)
			if (whole && isUnreserved || !whole && !search.Nameless(known.Subject)) && query.Fit(known.Subject) != search.No {
				claims = append(claims, v.foundInPull(known, v.seen[pull.Repo], pull.Number, pull.RunHead))
			}
		}
	}
	return claims
}

func (v *View) foundInPull(claim check.Claim, r *repo, number int, head string) found {
	at := claim.Location()
	m := search.Match[Place]{
		Repo: r.name, Owner: at.Owner, Tool: at.Claimant.Tool, At: Place{Hidden: true},
		Pull: number, PullURL: v.from.Host.PullURL(r.Owner, r.Name, number),
	}
	if file := v.named(r.Installation, at.Repo); file == r {
		m.At = v.place(catalog.At(r.ID, at.Path, at.Line), head)
	} else if file != nil {
		m.At = v.place(catalog.At(file.ID, at.Path, at.Line), "")
	}
	return found{Claim: search.Claim{Subject: claim.Subject, Cluster: claim.Cluster(), AcrossClusters: claim.IsAcrossClusters()}, Match: m}
}
