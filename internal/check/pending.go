package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/dibs/dibs/checks/report"
	"github.com/dibs/dibs/internal/audience"
	"github.com/dibs/dibs/internal/clash"
	"github.com/dibs/dibs/internal/finding"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/rules"
	"github.com/dibs/dibs/internal/seq"
)

// Claim is a claim that a pull request adds. Its JSON form can be stored, and read by every later release.
type Claim struct {
	// Subject is an object id, a key or a target.
	Subject string
	claim   finding.Claim
	// repo is the pull request's. The claim's owner, or its line, may lie in another.
	repo, digest string
	// seal is set if a Secret gives a part of the subject.
	seal string
}

// Key returns the claim as [Options.Earlier] is asked for it. That is its subject or, if a Secret gives a part of that,
// the digest of the whole, which meets a subject with the same [model.Digest].
func (c Claim) Key() string { return cmp.Or(c.seal, c.Subject) }

func (c Claim) reservation() rules.Reservation {
	return rules.Reservation{Key: cmp.Or(c.seal, model.Digest(c.Subject)), Content: c.digest, Claim: c.claim}
}

// Location returns the owner that makes the claim and its line, under the names that they had in the check.
// Either may lie in another repository than the pull request.
func (c Claim) Location() report.Location {
	at := c.claim.At
	return report.Location{Repo: at.Repo, Owner: c.claim.Owner.String(), Path: at.Path, Line: at.Line, Claimant: claimantOf(c.claim)}
}

// Cluster returns the cluster on which the claim is made.
func (c Claim) Cluster() model.Cluster { return c.claim.Cluster }

// IsAcrossClusters reports whether the subject lies outside the clusters.
func (c Claim) IsAcrossClusters() bool { return c.claim.Target.AcrossClusters }

type storedClaim struct {
	Subject string        `json:"subject"`
	Claim   finding.Claim `json:"claim"`
	Repo    string        `json:"repo"`
	Digest  string        `json:"digest,omitempty"`
	Seal    string        `json:"seal,omitempty"`
}

// MarshalJSON implements json.Marshaler.
func (c Claim) MarshalJSON() ([]byte, error) {
	return model.Encode(storedClaim{c.Subject, c.claim, c.repo, c.digest, c.seal})
}

// UnmarshalJSON implements json.Unmarshaler.
func (c *Claim) UnmarshalJSON(data []byte) error {
	var stored storedClaim
	err := model.Decode(data, &stored)
	*c = Claim{stored.Subject, stored.Claim, stored.Repo, stored.Digest, stored.Seal}
	return err
}

// Pull is an open pull request, with claims from [Result.Added].
type Pull struct {
	Repo    string
	Private bool
	Number  int
	Link    string
	// Merging is set if it is in a merge queue, is set to merge automatically, or has just been merged.
	Merging bool
	Claims  []Claim
}

// reservation returns one of the pull request's claims, under its repository's present name.
func (p Pull) reservation(c Claim) rules.Reservation {
	reserved := c.reservation()
	if reserved.Claim.Repo == c.repo {
		reserved.Claim.Repo = p.Repo
	}
	reserved.Told, reserved.Merging = p.told(c), p.Merging
	return reserved
}

// told keeps only the parts of a claim that lie in the pull request's own repository, because anyone who may see that
// repository is shown the whole result.
func (p Pull) told(c Claim) finding.Claim {
	told := c.claim
	if told.Repo != c.repo {
		told = finding.Claim{Cluster: model.Cluster{Name: told.Cluster.Name}}
	} else if c.claim.At.Repo != c.repo {
		told.Object, told.OwnerPath = model.ID{}, ""
	}
	lines := slices.Concat([]model.Location{c.claim.At, c.claim.OwnerAt}, c.claim.Causes)
	told.At, _ = seq.Find(lines, func(at model.Location) bool { return at.Repo == c.repo })
	told.Repo, told.At.Repo, told.OwnerAt, told.Causes, told.Chain = p.Repo, p.Repo, model.Location{}, nil, nil
	told.Pull, told.Link = p.Number, p.Link
	return told
}

// amongPulls notes what the change adds, and looks up the earlier pull requests that add the same.
func (r *run) amongPulls(ctx context.Context, findings []*finding.Finding) (rules.Change, error) {
	// A claim that already collides needs no warning that it will.
	failing := map[model.Subject]bool{}
	for _, f := range findings {
		failing[f.Subject] = failing[f.Subject] || f.Status == report.New && f.Severity == report.Error
	}
	change := rules.Change{Diff: r.diff}
	var keys []string
	for _, source := range r.diff.Brought() {
		if !clash.IsReservable(r.world, source) {
			continue
		}
		claim := r.newClaim(source)
		r.result.Added = append(r.result.Added, claim)
		if !failing[source.Subject] {
			change.Added, keys = append(change.Added, claim.reservation()), append(keys, claim.Key())
		}
	}
	if r.options.Earlier == nil || len(keys) == 0 {
		return change, nil
	}
	slices.Sort(keys)
	pulls, err := r.options.Earlier(ctx, slices.Compact(keys))
	if err != nil {
		return change, fmt.Errorf("look up earlier pull requests: %w", err)
	}
	for _, pull := range pulls {
		r.result.Private[pull.Repo] = pull.Private
		change.Earlier = append(change.Earlier, seq.Map(pull.Claims, pull.reservation)...)
	}
	return change, nil
}

func (r *run) newClaim(source model.Claim) Claim {
	claim := Claim{Subject: source.Subject.String(), claim: finding.NewClaim(source), repo: r.repo, seal: source.Seal()}
	if source.IsObject() {
		claim.digest = source.Object.Digest
	}
	return claim
}

// Unreserved returns the claims that the change brings and [Result.Added] lacks, since no other pull request is
// compared with them: those with no namespace or with a placeholder, and those of a Namespace or a hook.
func (r *Result) Unreserved() []Claim { return r.data.Unreserved }

// noteProposal completes what a search needs to know of the claims that the change brings.
func (r *run) noteProposal(ctx context.Context) {
	for _, shift := range r.diff.Shifts {
		if shift.Kind == report.Added && !clash.IsReservable(r.world, shift.To) && !shift.To.Has(model.RuntimeName) {
			r.result.Unreserved = append(r.result.Unreserved, r.newClaim(shift.To))
		}
	}
	for _, claims := range [][]Claim{r.result.Added, r.result.Unreserved} {
		for i, c := range claims {
			if !c.Local() && c.claim.At.Repo == r.repo && !c.claim.Kind().Predicted {
				file := r.excerptsOf(r.options.Comparison.Merge).Text(ctx, c.claim.At.Path)
				claims[i].claim.Spelled = audience.Spelled(c.claim.Source.Subject, file)
			}
		}
	}
}

// LeavesUnrendered reports whether the change adds or edits something that could not be rendered in full.
func (r *Result) LeavesUnrendered() bool {
	return slices.ContainsFunc(r.data.Gaps, func(g gap) bool { return g.Touched }) ||
		slices.ContainsFunc(r.data.Findings, func(f placed) bool { return rules.IsGap(f.Finding) && f.Status == report.New })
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
	reader := audience.Reader{Sees: func(name string) bool { return name == c.repo || sees(name) }}
	whole = reader.Knows(c.claim.Sources()) && reader.Knows(c.claim.OwnerSources())
	if !whole {
		c.Subject = c.claim.Spelled
		c.claim = finding.Claim{At: c.claim.At, Cluster: model.Cluster{Name: c.claim.Cluster.Name}}
	}
	if c.claim.At.Repo == c.repo {
		c.claim.At.Repo = repo
	}
	return c, whole
}
