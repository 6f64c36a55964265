package rules

import (
	"cmp"

	"github.com/dibs/dibs/checks/report"
	"github.com/dibs/dibs/internal/clash"
	"github.com/dibs/dibs/internal/diff"
	"github.com/dibs/dibs/internal/finding"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/world"
)

// Pass is one rule's turn.
type Pass struct {
	// World is the one to judge. For a change, that is the merge result.
	World *world.World
	// Contests is set for Run, and Change for RunOnChange.
	Contests *clash.Contests
	Change   Change

	rule          Rule
	findings      []*finding.Finding
	byFingerprint map[string]*finding.Finding
}

// Change is a pull request among the other open ones.
type Change struct {
	Diff *diff.Diff
	// Added holds the claims that the pull request brings to a cluster, less those that collide already. Earlier holds
	// the same for earlier pull requests.
	Added, Earlier []Reservation
}

// Reservation is a claim that a pull request adds.
type Reservation struct {
	// Key is the claim's digest, and Content that of its object.
	Key, Content string
	Claim        finding.Claim
	// Told is the part of an earlier pull request's Claim that a finding may show. Merging is set if that pull request
	// is about to merge.
	Told    finding.Claim
	Merging bool
}

// Run runs the rules that judge one world.
func Run(w *world.World, contests *clash.Contests) (found []*finding.Finding) {
	for _, rule := range All() {
		found = append(found, Pass{World: w, Contests: contests, rule: rule}.run(rule.Run)...)
	}
	return found
}

// RunOnChange runs the rules that judge a change.
func RunOnChange(change Change) (found []*finding.Finding) {
	for _, rule := range All() {
		found = append(found, Pass{World: change.Diff.After, Change: change, rule: rule}.run(rule.RunOnChange)...)
	}
	return found
}

func (p Pass) run(find func(*Pass)) []*finding.Finding {
	if find != nil {
		p.byFingerprint = map[string]*finding.Finding{}
		find(&p)
	}
	return p.findings
}

// Report adds findings. There is one for each subject and cluster, so a second joins the first.
func (p *Pass) Report(findings ...finding.Finding) {
	for _, f := range findings {
		f.Rule, f.Default, f.Gap = p.rule.Name, cmp.Or(f.Default, p.rule.Severity), p.rule.Gap && f.Form == ""
		fingerprint := f.Fingerprint()
		if known := p.byFingerprint[fingerprint]; known != nil {
			join(known, f)
		} else {
			p.byFingerprint[fingerprint], p.findings = &f, append(p.findings, &f)
		}
	}
}

func join(known *finding.Finding, f finding.Finding) {
	if finding.Rank(f.Cap) > finding.Rank(known.Cap) {
		known.Cap, known.Form, known.Unsure = f.Cap, f.Form, f.Unsure
	}
	had := map[model.Claim]bool{}
	for _, claim := range known.Claims {
		had[claim.Source] = claim.Note == nil // One owner can have several notes.
	}
	known.Claims = append(known.Claims, f.Where(func(claim finding.Claim) bool { return !had[claim.Source] })...)
	known.Objects = append(known.Objects, f.Objects...)
}

// Clashes returns a finding for each set of claims that meet, of those that pick accepts.
func (p *Pass) Clashes(pick func(model.Claim) bool) []finding.Finding {
	clashes, _ := p.Contests.Find(pick)
	return clashes
}

// Notes returns a finding for each note of a kind: of the owners in focus, on templates, and on files.
func (p *Pass) Notes(kind model.NoteKind) (found []finding.Finding) {
	add := func(o *model.Owner, notes ...model.Note) {
		for _, note := range notes {
			if note.Kind == kind {
				found = append(found, noteFinding(o, note))
			}
		}
	}
	for _, o := range p.World.Focus() {
		add(o, o.Notes...)
	}
	for _, repo := range p.World.Repos() {
		for _, remark := range repo.Remarks {
			add(remark.Owner, remark.Note)
		}
		add(&model.Owner{Repo: repo.Name}, repo.Notes...)
	}
	return found
}

func noteFinding(o *model.Owner, note model.Note) finding.Finding {
	claim := finding.NewClaim(model.Claim{Owner: o})
	claim.Cluster, claim.Object, claim.At, claim.Causes = o.Cluster, note.Object, note.At[0], note.At[1:]
	claim.Note = &model.Note{Kind: note.Kind, Reason: cmp.Or(note.Reason, string(note.Kind)), Remedy: note.Remedy, At: note.At[:1]}
	// An owner's id and a path mean something only in their repository.
	f := finding.Finding{Subject: model.Named("", o.ID.String()), Cluster: o.Cluster, Scope: o.Repo, Claims: []finding.Claim{claim}}
	if note.OneBranch || o.Promotion.Has(model.Promoted) {
		f.Cap = report.Warning
	}
	switch {
	case note.Object.Namespace == model.UnknownNamespace:
		f.Subject.ID, f.Scope = note.Object, o.Repo+" "+o.ID.String()
	case note.Object.Kind != "":
		f.Subject.ID = note.Object
	case note.File != "" && (o.ID.IsZero() || claim.Kind().Loose):
		f.Subject = model.Named("", note.File)
	}
	return f
}

// isTurnedOff reports whether the configuration of a finding's repositories sets another rule to "off".
func (p *Pass) isTurnedOff(rule Rule, f finding.Finding) bool {
	return f.Any(func(claim finding.Claim) bool { return p.World.Repo(claim.Repo).Config.Rules[rule.Name] == "off" })
}

// hasTrait returns a test of whether a claim's object has any of some traits.
func hasTrait(traits model.Traits) func(finding.Claim) bool {
	return func(claim finding.Claim) bool { return claim.Traits.Has(traits) }
}

// oneOwner reports whether some claims are all one owner's.
func oneOwner(claims []finding.Claim) bool {
	return seq.All(claims, claims[0].SameOwner)
}
