package rules

import (
	"fmt"
	"slices"

	"github.com/dibs/dibs/checks/report"
	"github.com/dibs/dibs/internal/finding"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/tools"
)

// These are the forms of owner-change for objects that hold data, and that an owner gives up without a move.
const (
	// formDeleted has a claim of each owner that deletes.
	formDeleted finding.Form = "deleted"
	// formLeftToOther has the claim that goes, and then one that stays.
	formLeftToOther finding.Form = "left-to-other"
)

func holdsData(id model.ID) bool {
	return slices.Contains([]string{"PersistentVolumeClaim", "Namespace", "CustomResourceDefinition.apiextensions.k8s.io"}, id.GroupKind())
}

// deletion is an object that its owner will delete, for lack of some traits. keeper is zero if nobody else has it.
type deletion struct {
	claim, keeper model.Claim
	needs         model.Traits
}

// reportDeletions reports the objects with data that leave an owner, and that no finding on a move tells of.
func reportDeletions(p *Pass, old *model.Owner, leaving departure) {
	if tools.Kind(old.Tool).Predicted {
		return // A stamp that is no longer predicted may still exist, unseen by dibs.
	}
	d := p.Change.Diff
	objects, keepsFile := slices.Clone(leaving.dropped), map[*model.Object]bool{}
	for _, shift := range leaving.moved {
		keepsFile[shift.From.Object] = keepsItsFile(shift)
		if holdsData(shift.From.Object.ID) && d.NeverMeet(old, shift.To.Owner) {
			objects = append(objects, shift.From.Object)
		}
	}
	objects = seq.Filter(objects, func(o *model.Object) bool { return holdsData(o.ID) && !o.Traits.Has(model.RuntimeName) })
	slices.SortStableFunc(objects, dataFirst)

	var all []deletion
	for _, object := range seq.DistinctBy(objects, func(o *model.Object) model.ID { return o.ID }) {
		claim := old.ClaimOn(object)
		needs := d.Deletes(claim, leaving.folderStays && !keepsFile[object])
		isTold := slices.ContainsFunc(p.findings, func(f *finding.Finding) bool {
			return f.Subject == claim.Subject && f.Claims[0].Source.Owner == old
		})
		if needs != 0 && !isTold {
			keeper, _ := d.Keeper(claim)
			all = append(all, deletion{claim, keeper, needs})
		}
	}
	// A reader who may see one object of a finding sees them all, so group only objects that the same readers may see.
	alike := func(one deletion) [2]any { return [2]any{one.keeper.Owner, one.claim.At().Repo} }
	for _, group := range seq.Groups(all, alike) {
		p.Report(deletionFinding(group))
	}
}

func deletionFinding(group []deletion) finding.Finding {
	first, old := group[0], group[0].claim.Owner
	f := finding.New(first.claim.Subject, []model.Claim{first.claim})
	f.Form, f.Cluster, f.Claims[0].Removed = formDeleted, old.Cluster, true
	if placements := old.Placements(); len(placements) == 1 {
		f.Cluster = placements[0].Label()
	}
	for _, one := range group {
		f.Objects, f.Needs = append(f.Objects, one.claim.Subject.String()), f.Needs|one.needs
	}
	if first.keeper.Owner != nil {
		f.Form, f.Claims = formLeftToOther, append(f.Claims, finding.NewClaim(first.keeper))
	}
	// To drop one of two copies is the fix for their clash, and most tools spare what another has applied since.
	mayBeSpared := f.Form == formLeftToOther && !tools.Kind(old.Tool).Prunes.ByRevision
	if mayBeSpared || old.IsUnreached() {
		f.Cap = report.Notice
	}
	return f
}

func describeDeletion(f *finding.Finding, r Reader) Text {
	old, owners := f.Claims[0], f.Claims
	if f.Form == formLeftToOther {
		owners = owners[:1]
	}
	if slices.ContainsFunc(owners, func(claim finding.Claim) bool { return !r.Knows(claim.NameSources()) }) {
		return Text{
			Message: "This makes " + r.owner(old) + " delete an object that may hold data.",
			Help:    "Ask that repository's team before merging.",
		}
	}
	objects, them := seq.Distinct(f.Objects), "them"
	if len(objects) == 1 {
		them = "it"
	}
	named, who := list(seq.Map(objects, code)), list(seq.Distinct(seq.Map(owners, r.owner)))
	what := fmt.Sprintf("This change takes %s out of %s, whose next prune deletes %s", named, who, them)
	switch {
	case f.Needs.Has(model.Outlives):
		what = fmt.Sprintf("This change removes %s, and %s will be deleted with it", who, named)
	case old.Kind().Prunes.ByRevision:
		what = fmt.Sprintf("This change takes %s out of %s, whose next upgrade deletes %s", named, who, them)
	}
	var unless string
	switch {
	case f.Form != formLeftToOther:
	case old.Kind().Prunes.ByRevision:
		unless = "This happens even though " + r.owner(f.Claims[1]) + " applies " + them + " too"
	default:
		unless = "This happens unless " + r.owner(f.Claims[1]) + " has applied " + them + " last"
	}
	fix := "If you did not intend that, keep " + them + " in this owner. Otherwise, first back up what is still needed"
	if guard(f) != "" {
		fix = "If you did not intend that, first merge the annotation " + code(guard(f)) + " on " + them +
			". Once the cluster has that, make this change"
	}
	return Text{
		Message: sentences(what, unless, capital(losses()[lossRank(old.Object.Kind)].takes)),
		Help:    sentences(fix),
	}
}
