package view

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/dibs/dibs/app/internal/dashboard/catalog"
	"github.com/dibs/dibs/internal/audience"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/words"
)

// CoverageDetail tells how much is guarded, with a page of what is not.
type CoverageDetail struct {
	Coverage Coverage `json:"coverage"`
	// Share is the guarded percentage of the objects, as a check's report gives it.
	Share     int          `json:"share"`
	Causes    []CauseTotal `json:"causes"`
	Unguarded []Unguarded  `json:"unguarded"`
	Pages
	Proposals []Proposal `json:"proposals"`
	// Outdated counts the repositories that are in Coverage, but left out of the rest until the next refresh.
	Outdated int `json:"outdated"`
}

// CauseTotal is what one cause costs in all.
type CauseTotal struct {
	Cause   catalog.Cause `json:"cause"`
	Objects int           `json:"objects"`
	Owners  int           `json:"owners"`
	// Items counts its entries in the list of what is unguarded.
	Items int `json:"items"`
}

// Unguarded is the objects of one repository that one edit would guard.
type Unguarded struct {
	Repo    string        `json:"repo"`
	Cause   catalog.Cause `json:"cause"`
	Subject string        `json:"subject"`
	Objects int           `json:"objects"`
	Owners  int           `json:"owners"`
	// At has the lines of the first few owners.
	At     []Place `json:"at"`
	Reason string  `json:"reason"`
	Remedy string  `json:"remedy"`
	// Lines is YAML for the repository's .dibs.yaml. It is empty if the remedy lies elsewhere.
	Lines string `json:"lines"`
}

func causes() []catalog.Cause {
	return []catalog.Cause{catalog.UnknownCluster, catalog.UnknownNamespace, catalog.Unreached, catalog.Unrendered, catalog.Shared}
}

// CoverageDetail ranks what is unguarded by its objects. If cause is set, the list keeps to it.
func (v *View) CoverageDetail(ctx context.Context, cause string, paging Paging) (*CoverageDetail, error) {
	if cause != "" && !slices.Contains(causes(), catalog.Cause(cause)) {
		names := seq.Map(causes(), func(c catalog.Cause) string { return string(c) })
		return nil, &RequestError{"cause must be one of " + strings.Join(names, ", ")}
	}
	detail := &CoverageDetail{Coverage: v.Coverage(), Unguarded: []Unguarded{}, Outdated: v.outdated()}
	detail.Share = words.Percent(detail.Coverage.Guarded, detail.Coverage.Objects)
	detail.Causes = seq.Map(causes(), func(c catalog.Cause) CauseTotal { return CauseTotal{Cause: c} })
	type item struct {
		repo *repo
		loss *catalog.Loss
	}
	var items []item
	for _, r := range slices.Concat(v.byInstallation()...) {
		for _, loss := range v.lossesOf(r) {
			i := slices.Index(causes(), loss.Cause)
			if i < 0 { // A newer program wrote it.
				continue
			}
			total := &detail.Causes[i]
			total.Objects, total.Owners, total.Items = total.Objects+loss.Objects, total.Owners+loss.Owners, total.Items+1
			// What is shared on purpose has no remedy, so it is listed only on request.
			if string(loss.Cause) == cause || cause == "" && loss.Cause != catalog.Shared {
				items = append(items, item{r, loss})
			}
		}
	}
	slices.SortStableFunc(items, func(a, b item) int { return cmp.Or(b.loss.Objects-a.loss.Objects, b.loss.Owners-a.loss.Owners) })
	detail.Pages = paging.of(len(items))
	for _, shown := range cut(items, paging) {
		detail.Unguarded = append(detail.Unguarded, v.unguardedOf(shown.repo, shown.loss))
	}
	var err error
	detail.Proposals, err = v.orgProposals(ctx)
	return detail, err
}

// lossesOf returns a repository's losses. Those that rest on a hidden repository are made one for each cause.
func (v *View) lossesOf(r *repo) (losses []*catalog.Loss) {
	var hidden []*catalog.Loss
	for i := range r.summary.Layout.Losses {
		loss := &r.summary.Layout.Losses[i]
		if v.seesAll(loss.Needs) {
			losses = append(losses, loss)
		} else {
			hidden = append(hidden, loss)
		}
	}
	for _, group := range seq.Groups(hidden, func(loss *catalog.Loss) catalog.Cause { return loss.Cause }) {
		joined := &catalog.Loss{Cause: group[0].Cause, Reason: audience.PrivateDetails}
		for _, loss := range group {
			joined.Objects, joined.Owners = joined.Objects+loss.Objects, joined.Owners+loss.Owners
		}
		losses = append(losses, joined)
	}
	return losses
}

func (v *View) unguardedOf(r *repo, loss *catalog.Loss) Unguarded {
	shown := Unguarded{
		Repo: r.name, Cause: loss.Cause, Subject: loss.Subject, Objects: loss.Objects, Owners: loss.Owners, At: []Place{},
		Reason: loss.Reason, Remedy: loss.Remedy, Lines: loss.Lines,
	}
	if loss.Cause == catalog.Shared {
		shown.Reason = "Namespaces, hooks and objects that are applied only if absent may have several owners. There is nothing to settle"
	}
	for _, at := range loss.At {
		if at.Path != "" {
			shown.At = append(shown.At, v.place(at, ""))
		}
	}
	return shown
}
