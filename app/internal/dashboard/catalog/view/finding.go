package view

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dibs/dibs/app/internal/dashboard/catalog"
	"github.com/dibs/dibs/app/internal/store"
	"github.com/dibs/dibs/checks/report"
	"github.com/dibs/dibs/internal/audience"
	"github.com/dibs/dibs/internal/check"
	"github.com/dibs/dibs/internal/seq"
)

// Finding is a finding in words, for one person. One of a check run has no ID and no FirstSeen.
type Finding struct {
	ID          string          `json:"id,omitempty"`
	Rule        string          `json:"rule"`
	Severity    report.Severity `json:"severity"`
	Status      report.Status   `json:"status"`
	Fingerprint string          `json:"fingerprint"`
	Subject     string          `json:"subject"`
	Cluster     string          `json:"cluster"`
	Title       string          `json:"title"`
	// Collision is set for a fight between claimants that is worse than a notice.
	Collision bool       `json:"collision"`
	Message   string     `json:"message"`
	Help      string     `json:"help"`
	FirstSeen time.Time  `json:"firstSeen,omitzero"`
	Locations []Location `json:"locations"`
	// Diff is a fix that a check run has tried.
	Diff string `json:"diff,omitempty"`
	// Pull is the open pull request that would add it. It is nil for one on the default branches, or in a check run.
	Pull *Pull `json:"pull,omitempty"`
	// Allowance is set only for a finding that is asked for by its ID.
	Allowance

	// Contested is set for any fight between claimants, also a notice.
	Contested bool `json:"-"`

	evidence *catalog.Evidence
	// who is the start of Message that names the claimants.
	who string
	// awaited is set if an earlier pull request makes one of the claims.
	awaited bool
}

// Location is a claim, or with Cause a line that brought one about.
type Location struct {
	Place
	Cause bool `json:"cause,omitempty"`
	// Changed is set if the pull request under check touches the file.
	Changed bool `json:"changed,omitempty"`
	// Owner is empty if there is none, or if it lies in a repository that the person may not see.
	Owner     string `json:"owner"`
	OwnerRepo string `json:"ownerRepo,omitempty"`
	// Archived is set if OwnerRepo is.
	Archived bool     `json:"archived,omitempty"`
	Tool     string   `json:"tool,omitempty"`
	Prunes   bool     `json:"prunes,omitempty"`
	Object   string   `json:"object,omitempty"`
	Chain    []string `json:"chain,omitempty"`
	// Objects counts all that the owner has.
	Objects int `json:"objects,omitempty"`
	// Pull and PullURL name the open pull request that makes the claim.
	Pull    int    `json:"pull,omitempty"`
	PullURL string `json:"pullUrl,omitempty"`
	// Since is when the claim was made, if dibs saw that happen. First is set if all the others came later.
	Since  time.Time    `json:"since,omitzero"`
	First  bool         `json:"first,omitempty"`
	Source []SourceLine `json:"source,omitempty"`
}

// SourceLine is a line of a file, less any secret value.
type SourceLine struct {
	Line int    `json:"line"`
	Text string `json:"text"`
}

// Claims returns the locations that are no mere causes.
func (f Finding) Claims() []Location {
	return seq.Without(f.Locations, func(at Location) bool { return at.Cause })
}

// Crowd returns the sentence that names the claimants, if they are so many that it would bury the rest of the message.
func (f Finding) Crowd() string {
	if len(f.Claims()) <= 2 {
		return ""
	}
	return f.who
}

// Consequence returns the message less its Crowd.
func (f Finding) Consequence() string {
	return strings.TrimSpace(strings.TrimPrefix(f.Message, f.Crowd()))
}

// Sources returns the locations, less those that only repeat another's line, as the overlays of one base do.
func (f Finding) Sources() []Location {
	return seq.DistinctBy(f.Locations, func(at Location) string {
		return fmt.Sprintln(at.Repo, at.Path, at.Line, at.Pull, at.Cause, at.First, at.Chain)
	})
}

// Repos names the repositories of the finding's locations, with any hidden ones as one.
func (f Finding) Repos() []string {
	return seq.Distinct(seq.Map(f.Locations, func(at Location) string { return cmp.Or(at.Repo, audience.PrivateRepo) }))
}

// Teams names the owners of the finding's files.
func (f Finding) Teams() (teams []string) {
	for _, at := range f.Locations {
		teams = append(teams, at.Teams...)
	}
	return catalog.Distinct(teams)
}

// reader returns the person as a report's reader. It uses the repository that each name meant when the result was made,
// and what the person may see now.
func (v *View) reader(ids map[string]int64) check.Reader {
	return check.Reader{Sees: func(name string, _ bool) bool { return v.sees(ids[name]) }}
}

func (v *View) findingOf(told report.Finding, ids map[string]int64) Finding {
	locations := seq.Map(told.Locations, func(at report.Location) Location { return v.locationOf(at, ids) })
	return Finding{
		Rule: told.Rule, Severity: told.Severity, Status: told.Status, Fingerprint: told.Fingerprint, Subject: told.Subject,
		Cluster: told.Cluster, Title: told.Title, Collision: told.Collision && told.Severity != report.Notice,
		Message: told.Message, Help: told.Help, Locations: append([]Location{}, locations...),
		Contested: told.Collision, who: told.Who,
	}
}

func (v *View) locationOf(at report.Location, ids map[string]int64) Location {
	if at.Hidden {
		return Location{Place: Place{Hidden: true}}
	}
	location := Location{
		Place: v.place(catalog.At(ids[at.Repo], at.Path, at.Line), ""), Cause: at.Cause, Owner: at.Owner, Tool: at.Claimant.Tool,
		Prunes: at.Claimant.Prunes, Object: at.Claimant.Object, Objects: at.Claimant.Objects, Chain: at.Chain, Pull: at.Pull,
	}
	if r := v.seen[ids[at.Claimant.Repo]]; r != nil {
		location.OwnerRepo, location.Archived = r.name, r.Archived
		if at.Pull != 0 {
			location.URL, location.PullURL = "", v.from.Host.PullURL(r.Owner, r.Name, at.Pull)
		}
	}
	return location
}

func (f Finding) visible() bool {
	return slices.ContainsFunc(f.Locations, func(at Location) bool { return !at.Hidden })
}

// composeAll leaves out a finding that has gone, or left the person's sight, since its header was read.
func (v *View) composeAll(ctx context.Context, headers []*catalog.Header) ([]Finding, error) {
	rows, err := v.from.Store.Findings(ctx, seq.Map(headers, func(h *catalog.Header) string { return h.ID }))
	if err != nil {
		return nil, err
	}
	findings := []Finding{}
	for _, h := range headers {
		e := h.Evidence
		if e == nil {
			row, stored := seq.Find(rows, func(row store.Finding) bool { return row.ID == h.ID })
			if !stored {
				continue
			}
			if err := json.Unmarshal(row.Content, &e); err != nil {
				return nil, fmt.Errorf("read the finding %s: %w", h.ID, err)
			}
		}
		told := e.Result.Report(v.reader(e.Repos))
		f := v.findingOf(told.Findings[0], e.Repos)
		f.ID, f.FirstSeen, f.evidence = h.ID, h.FirstSeen, e
		if h.Pull != nil {
			v.placeInRun(&f, told.Findings[0], told.Repo, h.Pull.Run)
			f.Pull = new(v.pullOf(*h.Pull))
		}
		if f.visible() {
			findings = append(findings, f)
		}
	}
	return findings, nil
}

// Finding returns one with its source lines, who was first, and an allow entry.
func (v *View) Finding(ctx context.Context, id string) (*Finding, error) {
	headers, err := v.allHeaders(ctx)
	if err != nil {
		return nil, err
	}
	headers = slices.DeleteFunc(headers, func(h *catalog.Header) bool { return h.ID != id })
	findings, err := v.composeAll(ctx, headers)
	if len(findings) == 0 {
		return nil, cmp.Or(err, ErrNotFound)
	}
	f, e := findings[0], findings[0].evidence
	for i := range f.Locations {
		at := &f.Locations[i]
		found, _ := seq.Find(e.Excerpts, func(found catalog.Excerpt) bool { return v.is(at, found.At) })
		for n, text := range found.Lines {
			at.Source = append(at.Source, SourceLine{found.From + n, text})
		}
	}
	if f.Subject == headers[0].Subject && f.Cluster == headers[0].Cluster { // else a part of it is withheld
		f.Allowance = v.allowanceOf(f, headers[0])
	}
	return &f, v.dateClaims(ctx, &f, e)
}

func (v *View) is(at *Location, other catalog.Line) bool {
	r := v.seen[other.Repo]
	return r != nil && at.Path == other.Path && at.Line == other.Line && at.Repo == r.name
}
