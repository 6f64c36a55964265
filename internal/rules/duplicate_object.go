package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dibs/dibs/checks/report"
	"github.com/dibs/dibs/internal/finding"
	"github.com/dibs/dibs/internal/lookalike"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/internal/tools"
)

func duplicateObject() Rule {
	return Rule{
		Name:      "duplicate-object",
		Severity:  report.Error,
		Summary:   "Two claims on one object: whichever is applied last wins.",
		Subject:   "object id",
		Collision: true,
		Run:       findDuplicateObjects,
		Describe:  describeDuplicateObject,
	}
}

const (
	formHook            finding.Form = "hook"
	formAnchors         finding.Form = "anchors"
	formAnchored        finding.Form = "anchored"
	formNamespace       finding.Form = "namespace"
	formEqualNamespace  finding.Form = "equal-namespace"
	formUnreadNamespace finding.Form = "unread-namespace"
	formEqualCRD        finding.Form = "equal-crd"
	formChartCRD        finding.Form = "chart-crd"
	formVariants        finding.Form = "variants"
	formLooseFiles      finding.Form = "loose-files"
	formBundles         finding.Form = "bundles"
	formCopies          finding.Form = "copies"
)

func findDuplicateObjects(p *Pass) {
	// What a controller copies, and what it stamps twice, have rules of their own.
	clashes, copies := p.Contests.Find(func(claim model.Claim) bool { return claim.IsObject() && !claim.Has(model.Copy) })
	compareFiles, told := map[*model.Owner]func(a, b string) lookalike.Resemblance{}, map[*model.Owner]bool{}
	for _, f := range clashes {
		if owner := f.Claims[0].Source.Owner; isInLooseFiles(f) {
			if compareFiles[owner] == nil {
				compareFiles[owner] = lookalike.Files(owner)
			}
			f.Soften(formLooseFiles, report.Warning)
			switch filesResemble(f.Claims, compareFiles[owner]) {
			case lookalike.Alternatives:
				f.Soften(formVariants, report.Notice)
			case lookalike.Copies:
				if told[owner] { // One notice says it for the whole folder.
					continue
				}
				f.Soften(formBundles, report.Notice)
				told[owner] = true
			}
		}
		if !f.All(hasTrait(model.Stamp)) {
			reportDuplicate(p, f)
		}
	}
	for _, f := range copies {
		f.Soften(formCopies, report.Notice)
		p.Report(f)
	}
}

// isInLooseFiles reports whether each claim lies in another file of a folder that nothing is known to apply as a whole.
func isInLooseFiles(f finding.Finding) bool {
	owner := f.Claims[0].Source.Owner
	files := seq.Set(seq.Map(f.Claims, func(claim finding.Claim) string { return claim.At.Path }))
	return oneOwner(f.Claims) && owner.Guessed && !owner.IsPlaced() && f.Claims[0].Kind().Loose && len(files) == len(f.Claims)
}

// filesResemble returns the least that the files of each two claims have in common.
func filesResemble(claims []finding.Claim, compare func(a, b string) lookalike.Resemblance) lookalike.Resemblance {
	least := lookalike.Copies
	for i, claim := range claims {
		for _, other := range claims[:i] {
			least = min(least, compare(claim.At.Path, other.At.Path))
		}
	}
	return least
}

// reportDuplicate picks the finding's form, and reports it if it is worth telling.
func reportDuplicate(p *Pass, f finding.Finding) {
	first := f.Claims[0].Source
	kind := first.Object.ID.GroupKind()
	isNamespace, isCRD := kind == "Namespace", kind == "CustomResourceDefinition.apiextensions.k8s.io"
	differ := f.Any(func(claim finding.Claim) bool { return claim.Source.Object.Digest != first.Object.Digest })
	pruned := f.Any(func(claim finding.Claim) bool { return claim.Prunes && !claim.Traits.Has(model.Kept) })
	anchors, ordinary := len(f.Where(hasTrait(model.Anchor))), len(f.Claims)-len(f.Where(hasTrait(model.Hook)))
	switch {
	case !f.Unsure && len(f.Where(hasTrait(model.Refused))) > 1:
		// Even if the copies are harmless, the tool refuses to build that owner.
	case anchors > 1:
		f.Form = formAnchors
	case isNamespace && f.Unsure:
		return
	case f.Form == formVariants, f.Form == formBundles:
	case anchors == 1:
		f.Soften(formAnchored, report.Warning)
	case ordinary == 0, ordinary == 1 && oneOwner(f.Claims):
		f.Soften(formHook, report.Notice)
	case isNamespace && (differ || pruned && !oneOwner(f.Claims)):
		f.Soften(formNamespace, report.Warning)
	case isNamespace && f.Any(func(claim finding.Claim) bool { return claim.IsPromoted() && !claim.Source.Owner.Rendered() }):
		f.Soften(formUnreadNamespace, report.Warning)
	case isNamespace:
		f.Soften(formEqualNamespace, report.Notice)
	case isCRD && !differ:
		f.Soften(formEqualCRD, report.Notice)
	case isCRD && f.All(hasTrait(model.ChartCRD)):
		f.Soften(formChartCRD, report.Warning)
	}
	if isOneRelease(f.Claims) && !p.isTurnedOff(duplicateOwner(), f) { // The finding on their key has the cause and the fix.
		f.Soften(f.Form, report.Notice)
	}
	p.Report(f)
}

// isOneRelease reports whether each claim is another owner's, and all of those install a release with one key.
func isOneRelease(claims []finding.Claim) bool {
	owners := seq.Distinct(seq.Map(claims, func(claim finding.Claim) *model.Owner { return claim.Source.Owner }))
	return len(owners) == len(claims) && seq.All(owners, func(o *model.Owner) bool {
		hasKey := len(o.Keys) == 1 && !o.KeyLacksNamespace() && !tool.Unknown(o.Keys[0].String())
		return tools.Kind(o.Tool).Release && hasKey && slices.Equal(o.Keys, owners[0].Keys)
	})
}

func describeDuplicateObject(f *finding.Finding, r Reader) Text {
	subject := code(r.Subject(f))
	switch {
	case f.Form == formCopies:
		return Text{
			Message: sentences(
				"These look like copies: "+r.name(f.Claims, r.owner)+" share many of their objects, such as "+subject,
				"That is harmless if each goes to its own cluster, and a collision if a folder was copied and not renamed"),
			Help: sentences("Name their clusters in `.dibs.yaml`, with `paths` under `clusters`, and dibs will know which"),
		}
	case f.Form == formAnchors:
		return describeClash(f, r, fmt.Sprintf("%s is created by %s", subject, r.name(f.Claims, r.claimant)), adviceOnDuplicate(f))
	case oneOwner(f.Claims) && r.Knows(f.Claims[0].Sources()):
		who := fmt.Sprintf("%s appears %d times in %s, at %s", subject, len(f.Claims), r.owner(f.Claims[0]), r.name(f.Claims, r.place))
		return describeClash(f, r, who, adviceOnDuplicate(f))
	}
	claimants := strings.Replace(r.name(rivalsFirst(f.Claims), r.claimant), ") and ", ") and by ", 1)
	return describeClash(f, r, fmt.Sprintf("%s is applied by %s", subject, claimants), adviceOnDuplicate(f))
}

// rivalsFirst puts second the claim that lies farthest from the first. A long list is cut, and would otherwise
// name only one application's overlays.
func rivalsFirst(claims []finding.Claim) []finding.Claim {
	if len(claims) <= maxNamed+1 {
		return claims
	}
	first := claims[0].Owner
	nearness := func(other finding.Claim) int {
		if other.Owner.Scheme != first.Scheme {
			return 0
		}
		return seq.CommonLength(strings.Split(first.Name, "/"), strings.Split(other.Owner.Name, "/"))
	}
	others := seq.Map(claims[1:], nearness)
	farthest := 1 + slices.Index(others, slices.Min(others))
	return slices.Concat(claims[:1], claims[farthest:farthest+1], claims[1:farthest], claims[farthest+1:])
}

func adviceOnDuplicate(f *finding.Finding) tool.Advice {
	const oneNamespace = "Declare the Namespace in one owner only"
	harm, fix := fightOutcome(f), "Rename one of the objects, or keep it in a single owner"
	switch f.Form {
	case formVariants:
		harm = "The files look like variants or spare patches, which is harmless unless the folder is applied as a whole"
		fix = "Give each variant its own folder, or add the spare files to `ignore` in `.dibs.yaml`"
	case formLooseFiles:
		harm = "Only one copy stays if the folder is applied as a whole, and nothing in Git says whether it is"
	case formBundles:
		harm = "These files share many more objects, and look like several ways to install one product. " +
			"That is harmless unless the folder is applied as a whole"
		fix = "If it is, name its cluster in `.dibs.yaml`, and dibs reports each of them"
	case formHook:
		harm = "A hook is created afresh on each run, so this does harm only when two runs overlap"
		fix = "Put the release's name in the hook's name"
	case formAnchors:
		harm = "The first anchor to be applied gets the namespace, and the other team's manifests land in it"
		fix = "Rename one of the anchors"
	case formAnchored:
		harm = firstWord(f, func(w tool.Words) string { return w.Anchored.Harm })
		fix = firstWord(f, func(w tool.Words) string { return w.Anchored.Fix })
	case formNamespace:
		harm, fix = "The copies differ, so each apply undoes the other's labels and annotations", oneNamespace
		if f.Any(prunes) {
			harm = "When an owner that prunes drops it, the namespace is deleted with all that the others have in it"
		}
	case formUnreadNamespace:
		harm, fix = "The copies are equal here, but dibs could not read them all on that branch, where they may differ", oneNamespace
	case formEqualNamespace:
		harm, fix = "The copies are equal, so this is harmless until one changes or is pruned", oneNamespace
	case formEqualCRD:
		harm, fix = "The copies are equal, so this is harmless until one is upgraded", "Install the CRD from one owner only"
	case formChartCRD:
		harm = "The copies differ, and the order of installs decides which schema the cluster gets"
		fix = "Install the CRD from one chart, and skip CRDs in the others"
	}
	return tool.Advice{Harm: harm, Fix: fix}
}

func prunes(claim finding.Claim) bool { return claim.Prunes }

// fightOutcome says what the claimants' tools do to an object that they share.
func fightOutcome(f *finding.Finding) string {
	first := f.Claims[0]
	outcome := firstWord(f, func(w tool.Words) string { return w.Fight })
	if f.All(func(claim finding.Claim) bool { return claim.Tool == first.Tool }) {
		outcome = cmp.Or(first.Kind().Words.FightAmongEquals, outcome)
	}
	switch {
	case oneOwner(f.Claims):
		return "The cluster holds one such object, so the render or the apply fails, or only the last copy stays"
	case f.Any(hasTrait(model.Hook)):
		return "Unless its delete policy says otherwise, the hook deletes that object before each run, whoever owns it"
	case f.Any(hasTrait(model.CreateOnly)):
		return firstWord(f, func(w tool.Words) string { return w.CreateOnly })
	case outcome != "":
		return outcome
	case f.Any(prunes):
		return "Whichever is applied last overwrites the other, and an owner that prunes can delete it from under the other"
	}
	return "Whichever is applied last overwrites the other, without an error"
}

// firstWord returns the first text that is not empty among those that the claimants' tools give.
func firstWord(f *finding.Finding, pick func(tool.Words) string) string {
	for _, kind := range tools.Kinds() {
		if pick(kind.Words) != "" && f.Any(func(claim finding.Claim) bool { return claim.Tool == kind.Name }) {
			return pick(kind.Words)
		}
	}
	return ""
}
