package checks

import (
	"slices"

	"github.com/dibs/dibs/checks/internal/rules"
	"github.com/dibs/dibs/checks/report"
	"github.com/dibs/dibs/render/inventory"
)

// Unreserved returns the claims that the change brings and [Result.Added] lacks, since no other pull request is
// compared with them: those of an object without a namespace, a Namespace or a hook.
func (r *Result) Unreserved() []Claim {
	reserved := map[string]bool{}
	for _, c := range r.data.Added {
		reserved[c.Subject] = true
	}
	var claims []Claim
	for _, c := range r.data.Changes {
		if c.Kind == report.Added && !reserved[c.Subject] {
			at := inventory.Location{Repo: c.PathRepo, Path: c.Path, Line: c.Line}
			claim := rules.Claim{Repo: c.Repo, Owner: c.Owner, At: at, Cluster: inventory.Cluster{Declared: c.Cluster}}
			for _, repo := range c.CauseRepos {
				claim.Causes = append(claim.Causes, inventory.Location{Repo: repo})
			}
			claims = append(claims, Claim{Subject: c.Subject, claim: claim, repo: r.data.Repo})
		}
	}
	return claims
}

// LeavesUnrendered reports whether the change adds or edits something that could not be rendered in full.
func (r *Result) LeavesUnrendered() bool {
	return slices.ContainsFunc(r.data.Gaps, func(g gap) bool { return g.Touched }) ||
		slices.ContainsFunc(r.data.Findings, func(f finding) bool { return f.IsGap() && f.Status == report.New })
}

// Local reports whether the claim rests on the pull request's repository alone.
func (c Claim) Local() bool {
	_, whole := c.KnownTo(c.repo, func(string) bool { return false })
	return whole
}

// KnownTo returns the claim for someone who sees the pull request's repository, which is now called repo.
// Unless they see all that the claim rests on, it keeps only its line, and what that file spells of the subject.
// The subject may then be empty.
func (c Claim) KnownTo(repo string, sees func(repo string) bool) (known Claim, whole bool) {
	reader := rules.Reader{Sees: func(name string) bool { return name == c.repo || sees(name) }}
	whole = reader.SeesAll(c.claim) && reader.SeesOwner(c.claim)
	if !whole {
		c.Subject = c.claim.Spelled
		c.claim = rules.Claim{At: c.claim.At, Cluster: inventory.Cluster{Name: c.claim.Cluster.Name}}
	}
	if c.claim.At.Repo == c.repo {
		c.claim.At.Repo = repo
	}
	return c, whole
}

// Spelled returns as much of a subject as a file spells out. That is all that the file's readers may know of it, if
// they cannot see the repository that deploys the file.
func Spelled(subject, file string) string { return spelled(subject, file) }
