package check

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/dibs/dibs/checks/report"
	"github.com/dibs/dibs/internal/audience"
	"github.com/dibs/dibs/internal/finding"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/rules"
	"github.com/dibs/dibs/internal/source"
	"github.com/dibs/dibs/internal/source/git"
)

// maxQuoted bounds the source lines that are read for one finding.
const maxQuoted = 20

// site is a location, before it is known who reads it.
type site struct {
	report.Location
	// Claim is the index of the claim that it belongs to.
	Claim int `json:"claim"`
	// IsCopy is set on the line that gives a copied folder its original's namespace or, without such a line, on the object's.
	IsCopy bool `json:"copy,omitempty"`
}

func newSite(claim int, at model.Location, cause bool) site {
	return site{Location: report.Location{Repo: at.Repo, Path: at.Path, Line: at.Line, Cause: cause}, Claim: claim}
}

// sitesOf returns a location for each claim, then one for each further line.
func sitesOf(f *finding.Finding) []site {
	var sites []site
	seen := map[model.Location]bool{}
	for i, claim := range f.Claims {
		if !claim.Former {
			sites, seen[claim.At] = append(sites, newSite(i, claim.At, false)), true
		}
	}
	for i, claim := range f.Claims {
		for _, at := range claim.Causes {
			if !seen[at] {
				sites, seen[at] = append(sites, newSite(i, at, true)), true
			}
		}
	}
	return sites
}

// place adds to a finding what only the repository's files can tell: the lines that changed, and a fix that works.
func (r *run) place(ctx context.Context, f *finding.Finding) (located placed, err error) {
	sites := sitesOf(f)
	snapshot := r.snapshot()
	if r.options.Comparison != nil {
		if f.Status == report.Fixed {
			snapshot = r.options.Comparison.Base
		}
		for i := range sites {
			r.mark(ctx, f, &sites[i])
		}
		if f.Status == report.New {
			sites = append(sites, r.causes(ctx, f, sites)...)
		}
	}
	slices.SortStableFunc(sites, func(a, b site) int {
		return cmp.Or(trueFirst(a.Edited, b.Edited), trueFirst(a.Changed, b.Changed), trueFirst(a.Repo == r.repo, b.Repo == r.repo))
	})
	if line, isCopy := r.copies[f]; isCopy {
		sites = r.leadWithNamespace(ctx, f, sites, line)
	}

	excerpts := r.excerptsOf(snapshot)
	for i := range sites {
		s := &sites[i]
		if s.Repo != r.repo || isOnOtherBranch(f, *s) {
			continue
		}
		s.HeadPath, s.HeadLine = s.Path, s.Line
		if r.options.Comparison != nil {
			s.HeadPath, s.HeadLine = git.HeadLine(ctx, r.options.Comparison, s.Path, s.Line)
		}
		// A report gives an existing finding one line, and a large repository has hundreds.
		if i < maxQuoted && f.Status != report.Existing {
			s.Source = excerpts.Line(ctx, s.Path, s.Line, wordsOf(f))
		}
	}
	for i, claim := range f.Claims {
		if claim.Repo != r.repo && claim.At.Repo == r.repo {
			f.Claims[i].Spelled = audience.Spelled(f.Subject, excerpts.Text(ctx, claim.At.Path))
		}
	}
	located = placed{Finding: f, Sites: sites}
	first := f.Claims[0]
	isPending := f.Any(func(claim finding.Claim) bool { return claim.Pull != 0 })
	sharesKey := rules.Of(f).Collision && first.Note == nil && first.Source.IsKey() && !isPending
	if sharesKey && first.Kind().Rekey != nil && f.Status != report.Fixed {
		// The owner to change is the one that the change brought, and the message must speak of it first.
		located.leadWith(sites[0].Claim)
		f.Rekey, err = r.world.Rekey(ctx, f.Claims[0].Source.Owner)
	}
	return located, err
}

// snapshot returns the tree that the findings are about.
func (r *run) snapshot() *git.Snapshot {
	if r.options.Comparison != nil {
		return r.options.Comparison.Merge
	}
	return r.options.Repo.Snapshot
}

// wordsOf returns the names that a finding's title prints, so that there is no point in hiding them.
func wordsOf(f *finding.Finding) []string {
	id := f.Subject.ID
	host, path, _ := strings.Cut(id.Name, "/")
	return []string{id.Namespace, id.Name, host, "/" + path}
}

// isOnOtherBranch reports whether a site's line is on another branch, even if the tree under check has a file at that path.
func isOnOtherBranch(f *finding.Finding, s site) bool {
	return !s.Cause && f.Claims[s.Claim].Traits.Has(model.OnOtherBranch)
}

func (r *run) excerptsOf(snapshot *git.Snapshot) *source.Excerpts {
	if r.excerpts[snapshot] == nil {
		r.excerpts[snapshot] = source.NewExcerpts(snapshot)
	}
	return r.excerpts[snapshot]
}

func (f *placed) leadWith(claim int) {
	f.Claims[0], f.Claims[claim] = f.Claims[claim], f.Claims[0]
	for i, s := range f.Sites {
		switch s.Claim {
		case 0:
			f.Sites[i].Claim = claim
		case claim:
			f.Sites[i].Claim = 0
		}
	}
}

func (r *run) changed(at model.Location) bool {
	_, found := slices.BinarySearch(r.options.Comparison.Changed, at.Path)
	return found && at.Repo == r.repo
}

func (r *run) mark(ctx context.Context, f *finding.Finding, s *site) {
	s.Changed = r.changed(model.Location{Repo: s.Repo, Path: s.Path}) && !isOnOtherBranch(f, *s)
	s.Edited = s.Changed && f.Status != report.Fixed && r.editedLines(ctx, s.Path).has(s.Line)
}
