package checks

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dibs/dibs/checks/internal/rules"
	"github.com/dibs/dibs/checks/report"
	"github.com/dibs/dibs/render"
	"github.com/dibs/dibs/render/inventory"
)

// gap is something that was not checked, before it is known who reads it.
type gap struct {
	report.Gap
	// Claim is the note that the reason comes from, if any.
	Claim *rules.Claim `json:"claim,omitempty"`
}

// measure fills in what the check covered. The findings are not yet silenced, as an accepted gap is still one.
func (r *run) measure(findings []*rules.Finding) {
	repos := r.after.World.Repos()
	coverage := &r.result.data.Coverage
	for _, o := range repos[0].Owners {
		coverage.Owners++
		if o.Rendered() {
			coverage.Rendered++
		}
		if o.Cluster.Name+o.Cluster.Declared == "" {
			coverage.UnknownCluster++
		}
		for _, object := range o.Objects {
			if coverage.Objects++; object.ID.Namespace == inventory.UnknownNamespace {
				coverage.UnknownNamespace++
			}
		}
	}
	for _, skip := range repos[0].Skipped {
		coverage.Skipped = append(coverage.Skipped, report.Skip(skip))
	}
	r.measureFolder(repos[0])
	if r.Comparison != nil {
		coverage.Conflicts = r.Comparison.Conflicts
	}
	for _, f := range findings {
		if claim := f.Claims[0]; f.IsGap() && f.Status != report.Fixed && f.Silenced == "" {
			r.addGap(report.Gap{Repo: claim.Repo, Subject: f.Subject, Reason: claim.Reason, Touched: r.touchesGap(f)}, &claim)
		}
	}
	r.measurePeers()
}

// measureFolder says so if nothing is applied from the one folder that was asked for.
func (r *run) measureFolder(repo *render.Repository) {
	inside := func(path, dir string) bool { return strings.HasPrefix(path+"/", dir+"/") }
	if r.Under == "" || r.Under == "." || slices.ContainsFunc(repo.Owners, func(o *inventory.Owner) bool {
		return inside(o.Path, r.Under) || slices.ContainsFunc(o.Objects, func(object inventory.Object) bool { return inside(object.At.Path, r.Under) })
	}) {
		return
	}
	reason := "no owner applies an object from this folder"
	if i := slices.IndexFunc(repo.Skipped, func(skip inventory.Skip) bool { return inside(r.Under, skip.Path) || inside(skip.Path, r.Under) }); i >= 0 {
		reason += ": " + repo.Skipped[i].Reason
	}
	r.addGap(report.Gap{Repo: repo.Name, Subject: r.Under, Reason: reason}, nil)
}

func (r *run) addGap(found report.Gap, claim *rules.Claim) {
	r.result.data.Gaps = append(r.result.data.Gaps, gap{found, claim})
}

// touchesGap reports whether the change edits something that dibs cannot see, and nothing else says so or accepts it.
func (r *run) touchesGap(f *rules.Finding) bool {
	if r.diff == nil || f.Severity == off || f.Status == report.New && f.Severity != report.Notice || r.policy.accepts(f) {
		return false
	}
	return slices.ContainsFunc(f.Claims, func(claim rules.Claim) bool {
		if f.Subject != claim.Owner {
			return r.changed(claim.At)
		}
		return r.touched(claim.Source.Owner)
	})
}

func (r *run) measurePeers() {
	for _, peer := range r.after.World.Repos()[1:] {
		r.result.data.Coverage.Peers++
		stale := 0
		for i := 0; peer.Unrendered > 0 && i < len(peer.Owners); i++ {
			if peer.Owners[i].Stale {
				stale++
			}
		}
		if peer.Problem != "" {
			r.addGap(report.Gap{Repo: peer.Name, Reason: peer.Problem}, nil)
		}
		if stale > 0 {
			r.addGap(report.Gap{Repo: peer.Name, Reason: fmt.Sprintf("a download failed for %d of its owners, so their last good claims were used", stale)}, nil)
		}
		if blind := peer.Unrendered - stale; blind > 0 {
			r.addGap(report.Gap{Repo: peer.Name, Reason: fmt.Sprintf("%d of its %d owners could not be rendered in full", blind, len(peer.Owners))}, nil)
		}
	}
}
