package rules

import (
	"cmp"
	"slices"
	"sync"

	"github.com/dibs/dibs/checks/report"
	"github.com/dibs/dibs/internal/diff"
	"github.com/dibs/dibs/internal/finding"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/internal/tools"
)

func ownerChange() Rule {
	return Rule{
		Name:        "owner-change",
		Severity:    report.Warning,
		Summary:     "The change alters an owner's key, moves objects away from an owner that prunes, or has it delete data.",
		Subject:     "old key or object id",
		RunOnChange: findOwnerChanges,
		Describe:    describeOwnerChange,
	}
}

const (
	formRekeyed finding.Form = "rekeyed"
	formMoved   finding.Form = "moved"
	// formReplaced is an owner that keeps its key, while the object that declares it gives way to another.
	formReplaced finding.Form = "replaced"
	// formNamespaceDropped is a Namespace that an owner deletes, with objects in it that were meant to move.
	formNamespaceDropped finding.Form = "namespace-dropped"
	formBecomesHook      finding.Form = "becomes-hook"
)

// departure is the objects that leave one owner.
type departure struct {
	// moved holds those that others take.
	moved []diff.Shift
	// dropped holds those that nobody is known to take over.
	dropped []*model.Object
	// folderStays is set if the files of some that move stay in the owner's folder.
	folderStays bool
}

func departures(shifts []diff.Shift) map[*model.Owner]departure {
	all := map[*model.Owner]departure{}
	for _, shift := range shifts {
		old, heir, leaving := shift.From.Owner, shift.To.Owner, all[shift.From.Owner]
		switch {
		case !shift.From.IsObject():
			continue
		case shift.Kind == report.Removed:
			leaving.dropped = append(leaving.dropped, shift.From.Object)
		case shift.To.IsObject():
			leaving.moved = append(leaving.moved, shift)
			if heir.Guessed {
				leaving.dropped = append(leaving.dropped, shift.From.Object)
			}
			leaving.folderStays = leaving.folderStays || keepsItsFile(shift) && vfs.Holds(old.Path, shift.To.At().Path)
		}
		all[old] = leaving
	}
	return all
}

func keepsItsFile(shift diff.Shift) bool { return shift.From.At().File() == shift.To.At().File() }

// findOwnerChanges reports each owner that is replaced, turns objects into hooks or deletes data, and each pair of owners
// between which objects move.
func findOwnerChanges(p *Pass) {
	d := p.Change.Diff
	all := departures(d.Shifts)
	for _, old := range d.Old {
		var successor *model.Owner
		var isRekeyed bool
		if len(old.Keys) > 0 && (old.Prunes || old.Cascades) {
			successor = d.Successor(old)
			isRekeyed = reportRekey(p, old, successor, all[old].dropped)
		}
		reportNewHooks(p, old)
		for _, shifts := range seq.Groups(all[old].moved, func(shift diff.Shift) *model.Owner { return shift.To.Owner }) {
			if heir := shifts[0].To.Owner; heir != successor && handsOver(d, old, heir) {
				reportMove(p, old, all[old], shifts)
			}
		}
		if !isRekeyed {
			reportDeletions(p, old, all[old])
		}
	}
}

// reportRekey reports a changed key, and returns whether it did. That finding covers everything that the old owner deletes.
func reportRekey(p *Pass, old, now *model.Owner, dropped []*model.Object) bool {
	// A namespace that Git does not show on one side may be the one that it shows on the other.
	if now == nil || len(now.Keys) == 0 && !now.Rendered() || old.KeyLacksNamespace() != now.KeyLacksNamespace() {
		return false
	}
	if old.ValuesFrom != "" || now.ValuesFrom != "" { // An unknown key may be the other one.
		return false
	}
	d, reinstalls := p.Change.Diff, tools.Kind(old.Tool).Prunes.Reinstalls
	lost := slices.IndexFunc(old.Keys, func(key model.Subject) bool {
		return !slices.Contains(now.Keys, key) && !d.LivesOn(old.Repo, key, nil)
	})
	if tools.Kind(old.Tool).Tags && old.ID.Name == now.ID.Name {
		lost = -1 // It is the same owner, and only what Git shows of its installation has changed.
	}
	form := formRekeyed
	switch {
	case lost >= 0, reinstalls && old.Namespace != now.Namespace:
	case d.IsReplaced(old, now):
		form = formReplaced
	default:
		return false
	}

	var atRisk []*model.Object
	for claim := range old.Claims() {
		if claim.IsObject() && d.Lacks(old, claim.Object, model.Outlives) {
			atRisk = append(atRisk, claim.Object)
		}
	}
	deletes := (d.Cascades(old) || reinstalls && old.ID == now.ID) && (len(atRisk) > 0 || !old.Rendered())
	if !deletes {
		// What the old owner would have pruned is now left behind.
		atRisk = seq.Filter(dropped, func(o *model.Object) bool { return old.Prunes && !o.Traits.Has(model.Kept) })
		// What a pipeline leaves under its old key is not in Git, so that change is always reported.
		if old.HasController() && (len(atRisk) == 0 || form == formReplaced) {
			return false
		}
	}
	f := changeFinding(form, model.Claim{Owner: old}, model.Claim{Owner: now})
	f.Subject = old.Keys[max(lost, 0)]
	f.Claims[0].Key, f.Claims[0].Cascades = f.Subject, deletes
	// Names that its readers may not know are left out, as are those made up at run time.
	for _, object := range slices.SortedStableFunc(slices.Values(atRisk), dataFirst) {
		if object.At.Repo == old.Repo && !object.Traits.Has(model.RuntimeName) {
			f.Objects = append(f.Objects, object.ID.String())
		}
	}
	p.Report(f)
	return true
}

// changeFinding returns a finding with a claim as it was and as it is. Only the latter has a line to point to.
func changeFinding(form finding.Form, was, is model.Claim) finding.Finding {
	before, after := finding.NewClaim(was), finding.NewClaim(is)
	before.At, before.Former = after.At, true
	return finding.Finding{Subject: was.Subject, Cluster: after.Cluster, Form: form, Claims: []finding.Claim{before, after}}
}

// handsOver reports whether what moves between two owners is one live object that changes hands.
func handsOver(d *diff.Diff, old, heir *model.Owner) bool {
	sameKey := len(old.Keys) > 0 && slices.Equal(old.Keys, heir.Keys)
	onlyMirrors := tools.Kind(heir.Tool).Predicted && !heir.Cascades
	return !sameKey && !heir.Guessed && !onlyMirrors && !tools.Kind(old.Tool).Predicted && !d.NeverMeet(old, heir)
}

// reportMove reports the moving objects that their old owner may delete, and the Namespaces that would take them along,
// however they are marked.
func reportMove(p *Pass, old *model.Owner, leaving departure, shifts []diff.Shift) {
	d := p.Change.Diff
	var atRisk []diff.Shift
	var needed model.Traits
	for _, shift := range shifts {
		needs := d.Needs(old, leaving.folderStays && !keepsItsFile(shift))
		if d.Lacks(old, shift.From.Object, needs) {
			needed, atRisk = needed|needs, append(atRisk, shift)
		}
	}
	reportShifts(p, finding.Finding{Form: formMoved, Needs: needed}, atRisk)

	needs := d.Needs(old, leaving.folderStays)
	for _, namespace := range leaving.dropped {
		if namespace.ID.GroupKind() == "Namespace" && d.Lacks(old, namespace, needs) {
			inside := seq.Filter(shifts, func(s diff.Shift) bool { return s.From.Object.ID.Namespace == namespace.ID.Name })
			reportShifts(p, finding.Finding{Subject: model.Subject{ID: namespace.ID}, Form: formNamespaceDropped, Needs: needs}, inside)
		}
	}
}

// reportNewHooks reports the ordinary objects of which an owner now has only a hook.
func reportNewHooks(p *Pass, old *model.Owner) {
	now := p.Change.Diff.Now(old)
	if now == nil || now.Guessed {
		return
	}
	var atRisk []diff.Shift
	for hook := range now.Claims() {
		if !hook.IsObject() || !hook.Has(model.Hook) || hook.Has(model.Yields) || ordinary(now, hook.Object.ID) != nil {
			continue
		}
		object := ordinary(old, hook.Object.ID)
		if object != nil && isLostAsHook(tools.Kind(old.Tool).Prunes, object, hook.Object) {
			atRisk = append(atRisk, diff.Shift{Subject: object.ID.String(), From: old.ClaimOn(object), To: hook})
		}
	}
	reportShifts(p, finding.Finding{Form: formBecomesHook}, atRisk)
}

// ordinary returns an owner's copy of an object that is applied and is no hook, or nil.
func ordinary(o *model.Owner, id model.ID) *model.Object {
	objects := o.Objects()
	for i := range objects {
		if objects[i].ID == id && !objects[i].Traits.Has(model.Hook|model.Yields) {
			return &objects[i]
		}
	}
	return nil
}

// isLostAsHook reports whether it does harm to turn an ordinary object into a hook.
func isLostAsHook(rules tool.PruneRules, object, hook *model.Object) bool {
	kind := object.ID.Kind
	switch {
	case kind == "Job", kind == "Pod":
		return false // It is meant to run and to end.
	case rules.ByRevision && !object.Traits.Has(rules.Untracked) && !(object.Traits & hook.Traits).Has(model.Kept):
		return true
	}
	// Whatever its marks, a hook is deleted before it is created. A release makes an exception for a CRD.
	return lossRank(kind) < len(losses()) && (kind != "CustomResourceDefinition" || !rules.ByRevision)
}

// reportShifts completes a finding on some objects, if there are any. Objects that hold data come first, and the first
// is the subject by default.
func reportShifts(p *Pass, start finding.Finding, shifts []diff.Shift) {
	if len(shifts) == 0 {
		return
	}
	slices.SortStableFunc(shifts, func(a, b diff.Shift) int { return dataFirst(a.From.Object, b.From.Object) })
	f := changeFinding(start.Form, shifts[0].From, shifts[0].To)
	f.Subject, f.Needs = cmp.Or(start.Subject, f.Subject), start.Needs
	for _, shift := range shifts {
		f.Claims[0].Traits |= shift.From.Object.Traits & model.Yields
		f.Objects = append(f.Objects, shift.Subject)
	}
	p.Report(f)
}

// loss is a kind of object that applying again does not restore, and what is lost with it.
type loss struct{ kind, takes string }

// losses lists the worst first.
var losses = sync.OnceValue(func() []loss {
	all := []loss{
		{"PersistentVolumeClaim", "a deleted volume claim can take its data with it"},
		{"PersistentVolume", ""},
		{"Namespace", "deleting a namespace deletes everything in it"},
		{"CustomResourceDefinition", "deleting a CRD deletes all its objects"},
	}
	for _, kind := range tools.Kinds() {
		if kind.Words.Loss != "" {
			all = append(all, loss{kind.Words.DeclaredBy, kind.Words.Loss})
		}
	}
	return append(all, loss{"StatefulSet", ""})
})

// lossRank returns a kind's place in losses, or the place after the last.
func lossRank(kind string) int {
	i := slices.IndexFunc(losses(), func(l loss) bool { return l.kind == kind })
	if i < 0 {
		return len(losses())
	}
	return i
}

func dataFirst(a, b *model.Object) int { return lossRank(a.ID.Kind) - lossRank(b.ID.Kind) }
