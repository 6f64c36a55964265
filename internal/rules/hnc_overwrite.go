package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dibs/dibs/checks/report"
	"github.com/dibs/dibs/internal/audience"
	"github.com/dibs/dibs/internal/finding"
	"github.com/dibs/dibs/internal/fix"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/internal/tools/hnc"
	"github.com/dibs/dibs/internal/words"
)

func hncOverwrite() Rule {
	return Rule{
		Name:         "hnc-overwrite",
		Severity:     report.Error,
		Summary:      "HNC replaces a namespace's own object with a copy from an ancestor.",
		Subject:      "the ancestor's object id",
		Collision:    true,
		Run:          findOverwrites,
		Describe:     describeOverwrite,
		KnownSubject: knownSource,
		Fix:          keepSourceOut,
	}
}

// maxNamespaces is how many affected namespaces a message lists. The locations have them all.
const maxNamespaces = 25

func isCopy(claim finding.Claim) bool {
	return claim.Tool == hnc.Kind && !claim.Traits.Has(model.Anchor)
}

func isVictim(claim finding.Claim) bool { return !isCopy(claim) }

// findOverwrites reports each source once, with all that its copies overwrite.
func findOverwrites(p *Pass) {
	if !p.Contests.Any(func(claim model.Claim) bool { return claim.Has(model.Copy) }) {
		return
	}
	for _, f := range p.Clashes(model.Claim.IsObject) {
		victims := f.Where(isVictim)
		for _, claim := range f.Where(isCopy) {
			f.Subject.ID, f.Objects = claim.Chain[0].Object, []string{claim.Object.Namespace}
			f.Claims = append([]finding.Claim{claim}, victims...)
			if len(victims) > 0 {
				p.Report(f)
			}
		}
	}
	for _, f := range p.findings {
		slices.Sort(f.Objects)
		f.Objects, f.Claims = slices.Compact(f.Objects), joinCopies(f.Claims)
	}
}

// joinCopies leaves one claim for a source, with the lines that lead it to each of its victims.
func joinCopies(claims []finding.Claim) []finding.Claim {
	var joined []finding.Claim
	sources := map[*model.Owner]int{}
	for _, claim := range claims {
		i, known := sources[claim.Source.Owner]
		switch {
		case isVictim(claim):
			joined = append(joined, claim)
		case known:
			joined[i].Causes = append(joined[i].Causes, claim.Causes...)
		default:
			sources[claim.Source.Owner] = len(joined)
			joined = append(joined, claim)
		}
	}
	return joined
}

// knownSource returns the source's full id to a reader who may know its owner, which is named after it. A reader who
// may know only a victim gets the source's kind and name, as those are the victim's too.
func knownSource(f *finding.Finding, r Reader) string {
	if f.Any(func(claim finding.Claim) bool { return isCopy(claim) && r.Knows(claim.OwnerSources()) }) {
		return f.Subject.String()
	}
	for _, victim := range f.Where(isVictim) {
		if r.Knows(victim.NameSources()) {
			return victim.Object.In(audience.Withheld).String()
		}
	}
	return ""
}

func describeOverwrite(f *finding.Finding, r Reader) Text {
	source, victims := f.Where(isCopy)[0], f.Where(isVictim)
	known := seq.Filter(victims, func(victim finding.Claim) bool { return r.Knows(victim.NameSources()) })
	namespaces := seq.Map(known, func(victim finding.Claim) string { return victim.Object.Namespace })
	slices.Sort(namespaces)
	namespaces = slices.Compact(namespaces)
	namespaces = namespaces[:min(len(namespaces), maxNamespaces)]

	from := code(r.Subject(f))
	if place := r.place(finding.Claim{At: source.At}); place != "" {
		from += " (" + place + ")"
	}
	fix := "Rename the source or what it overwrites. Where the copy is wanted, delete the namespace's own object"
	if source.Traits.Has(model.Selective) {
		// A new annotation in the place of the source's own would send it to more namespaces.
		fix += ". To keep the source out, narrow its `select` or `treeSelect` annotation"
	} else if len(namespaces) == len(f.Objects) {
		fix += fmt.Sprintf(". To keep the source out of there and the namespaces below, make %s its only propagation annotation",
			code(`propagate.hnc.x-k8s.io/treeSelect: "!`+strings.Join(namespaces, ", !")+`"`))
	}
	kind := source.Object.Kind
	who := fmt.Sprintf("HNC propagates %s down the hierarchy, over the %s of that name that %s in %s",
		from, kind, r.appliers(victims), nameNamespaces(namespaces, len(f.Objects)))
	harm := "That " + kind + " is replaced by the copy, and deleted when the source goes. If HNC's webhook notices, the sync fails instead"
	return describeClash(f, r, who, tool.Advice{Harm: harm, Fix: fix})
}

// appliers names the victims' owners, with the verb that follows them.
func (r Reader) appliers(victims []finding.Claim) string {
	if oneOwner(victims) && len(victims) > 1 {
		return r.owner(victims[0]) + " applies"
	}
	if len(victims) == 1 {
		return r.claimant(victims[0]) + " applies"
	}
	return r.name(victims, r.claimant) + " apply"
}

// nameNamespaces lists those that may be shown, and counts the rest.
func nameNamespaces(shown []string, total int) string {
	switch names := strings.Join(seq.Map(shown, code), ", "); {
	case len(shown) == 0:
		return words.Plural(total, "namespace") + " below it"
	case total == 1:
		return "namespace " + names
	case total > len(shown):
		return fmt.Sprintf("%d namespaces: %s and %d more", total, names, total-len(shown))
	default:
		return fmt.Sprintf("%d namespaces: %s", total, names)
	}
}

// keepSourceOut gives the source a selector that leaves out the namespaces in which it overwrites something.
func keepSourceOut(f *finding.Finding, w Workbench) Proposal {
	source := f.Where(isCopy)[0]
	file := w.open(source)
	if file == nil {
		return Proposal{}
	}
	edit, ok := hnc.KeepOut(file, source.At.Line, f.Objects)
	if !ok {
		return Proposal{}
	}
	proposal := Proposal{
		Fix:     fix.Fix{Edits: []fix.Edit{edit}},
		Summary: fmt.Sprintf("Keep %s out of %s, in %s", f.Subject, list(f.Objects), source.At.Path),
		Caution: "The namespaces below get no copy either, and lose one that they have.",
	}
	for _, victim := range f.Where(isVictim) {
		proposal.Sources = append(proposal.Sources, victim.NameSources()...)
	}
	return proposal
}
