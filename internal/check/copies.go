package check

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/dibs/dibs/checks/report"
	"github.com/dibs/dibs/internal/finding"
	"github.com/dibs/dibs/internal/lazy"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/rules"
	"github.com/dibs/dibs/internal/seq"
)

// A folder that is copied and keeps its namespace collides on every object, and changing one line fixes them all.

// namespaceLine is where the owner of one of a finding's claims gives its objects their namespace. at is zero for a new
// owner whose objects each name their own.
type namespaceLine struct {
	owner *model.Owner
	at    model.Location
}

// findCopies returns that line for each new collision whose owners collide on more in the same namespace.
func (r *run) findCopies(ctx context.Context, findings []*finding.Finding) map[*finding.Finding]namespaceLine {
	candidates := seq.Filter(findings, func(f *finding.Finding) bool {
		return f.Status == report.New && rules.Of(f).Collision && f.Subject.ID.Namespace != "" && len(ownersOf(f)) > 1 &&
			f.All(func(claim finding.Claim) bool { return claim.Source.Object != nil && claim.Pull == 0 })
	})
	lines := map[*finding.Finding]namespaceLine{}
	sameOwners := func(f *finding.Finding) string { return f.Subject.ID.Namespace + strings.Join(ownersOf(f), "\x00") }
	for _, group := range seq.Groups(candidates, sameOwners) {
		if len(group) < 2 {
			continue
		}
		namespace := group[0].Subject.ID.Namespace
		claim := r.likelyCopy(group[0], namespace)
		line := namespaceLine{owner: claim.Source.Owner, at: r.namespaceLineOf(ctx, claim, namespace)}
		if line.at.Line == 0 && !r.isOfNewOwner(claim) {
			continue
		}
		for _, f := range group {
			lines[f] = line
		}
	}
	return lines
}

func ownersOf(f *finding.Finding) []string {
	owners := seq.Map(f.Claims, func(claim finding.Claim) string { return claim.Repo + " " + claim.Owner.String() })
	return slices.Compact(slices.Sorted(slices.Values(owners)))
}

// likelyCopy returns the claim of the owner that the change brings or touches, or else of one that is not named for
// the namespace.
func (r *run) likelyCopy(f *finding.Finding, namespace string) finding.Claim {
	isTouched := func(claim finding.Claim) bool { return r.diff != nil && r.diff.Touches(claim.Source.Owner) }
	isNamed := func(claim finding.Claim) bool { return slices.Contains(strings.Split(claim.OwnerPath, "/"), namespace) }
	return slices.MinFunc(f.Claims, func(a, b finding.Claim) int {
		return cmp.Or(trueFirst(r.isOfNewOwner(a), r.isOfNewOwner(b)), trueFirst(isTouched(a), isTouched(b)),
			trueFirst(a.At.Repo == r.repo, b.At.Repo == r.repo), trueFirst(!isNamed(a), !isNamed(b)))
	})
}

func (r *run) isOfNewOwner(claim finding.Claim) bool {
	return r.diff != nil && r.diff.Was(claim.Source.Owner) == nil
}

// namespaceLineOf looks for the namespace among the lines that shape an object's name. If the object's own file lacks
// it too, it looks in the document that declares the owner. It returns zero if it finds none.
func (r *run) namespaceLineOf(ctx context.Context, claim finding.Claim, namespace string) (found model.Location) {
	linesOf := func(at model.Location) []string {
		if at.Repo != r.repo || claim.Traits.Has(model.OnOtherBranch) {
			return nil
		}
		return strings.Split(r.excerptsOf(r.snapshot()).Text(ctx, at.Path), "\n")
	}
	sets := func(line string) bool { return setsNamespace(line, namespace) }
	for _, at := range claim.Source.Object.Also {
		if lines := linesOf(at); at.Line > 0 && at.Line <= len(lines) && sets(lines[at.Line-1]) {
			return at
		}
	}
	if claim.Guessed || slices.ContainsFunc(linesOf(claim.At), sets) {
		return model.Location{}
	}
	// The declaring object's own metadata may name that namespace too, so take the last matching line of its document.
	// A deploys entry has no document of its own, so there take the first.
	lines := linesOf(claim.OwnerAt)
	for i := max(claim.OwnerAt.Line, 1) - 1; i < len(lines) && !strings.HasPrefix(lines[i], "---"); i++ {
		if sets(lines[i]) && (found.Line == 0 || claim.Owner.Scheme != model.DeployScheme) {
			found = model.Location{Repo: r.repo, Path: claim.OwnerAt.Path, Line: i + 1}
		}
	}
	return found
}

var namespaceField = lazy.Regexp(`(?i)namespace["']?(?::\s*|[ =])["']?([\w-]+)`)

func setsNamespace(line, namespace string) bool {
	match := namespaceField().FindStringSubmatch(line)
	return match != nil && match[1] == namespace
}

// leadWithNamespace puts the line of a copy first among a finding's sites.
func (r *run) leadWithNamespace(ctx context.Context, f *finding.Finding, sites []site, line namespaceLine) []site {
	claim := slices.IndexFunc(f.Claims, func(claim finding.Claim) bool { return claim.Source.Owner == line.owner })
	if line.at.Line == 0 {
		sites[0].IsCopy = sites[0].Claim == claim && sites[0].Edited && !sites[0].Cause
		return sites
	}
	cause := newSite(max(claim, 0), line.at, true)
	if r.options.Comparison != nil {
		r.mark(ctx, f, &cause)
		// If the change has only added some objects, they are what is wrong.
		if !cause.Edited {
			return sites
		}
	}
	// All lines of a copied file are edited, so another of them tells nothing more.
	others := seq.Without(sites, func(s site) bool { return s.Cause && s.Path == cause.Path })
	cause.IsCopy = true
	return append([]site{cause}, others...)
}

// copyAdvice returns what to do about the copy that a site belongs to.
func copyAdvice(s site) string {
	if !s.Cause {
		return "If this is a copy, give each of its objects another namespace."
	}
	at := model.Location{Path: s.Path, Line: s.Line}
	return "If this is a copy, give it a namespace of its own at `" + at.String() + "`."
}
