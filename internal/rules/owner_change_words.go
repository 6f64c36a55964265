package rules

import (
	"cmp"
	"fmt"

	"github.com/dibs/dibs/internal/finding"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/tool"
)

func describeOwnerChange(f *finding.Finding, r Reader) Text {
	if f.Form == formDeleted || f.Form == formLeftToOther {
		return describeDeletion(f, r)
	}
	old, now := f.Claims[0], f.Claims[1]
	if !r.Knows(old.NameSources()) || !r.Knows(now.NameSources()) {
		return Text{
			Message: "This changes what " + r.owner(old) + " prunes, and it may delete objects before they are applied again.",
			Help:    "Ask that repository's team before merging.",
		}
	}
	switch f.Form {
	case formMoved:
		return describeMove(f, r)
	case formNamespaceDropped:
		return describeDroppedNamespace(f, r)
	case formBecomesHook:
		return describeNewHooks(f, r)
	}
	what, advice := describeNewKey(f, r)
	var including string
	switch {
	case len(f.Objects) > 0 && !old.Kind().Words.KeepsAll:
		including = "That includes " + list(seq.Map(f.Objects, code))
	case old.Cascades:
		including = "That includes any volume claims"
	}
	return Text{Message: sentences(what, advice.Harm, including), Help: sentences(advice.Fix)}
}

func describeNewKey(f *finding.Finding, r Reader) (what string, advice tool.Advice) {
	old, now := f.Claims[0], f.Claims[1]
	oldKey, newKey, says := old.Key.String(), now.Key.String(), old.Kind().Words
	switch {
	case f.Form == formReplaced && old.Kind().Release:
		return fmt.Sprintf("%s takes release %s over from %s", capital(r.owner(now)), code(oldKey), r.owner(old)), adviceOnDeletion(old)
	case f.Form == formReplaced:
		return capital(r.owner(now)) + " keeps its name, but another object now declares it", adviceOnDeletion(old)
	case newKey == "":
		what = fmt.Sprintf("%s loses its key %s", capital(r.owner(now)), code(oldKey))
	case newKey == oldKey:
		what = fmt.Sprintf("The target namespace of %s changes", r.owner(now))
	default:
		what = fmt.Sprintf("The key of %s changes from %s to %s", r.owner(now), code(oldKey), code(newKey))
	}
	if says.Deletion.Harm != "" && !old.Cascades { // It could delete its objects, but will not.
		return what, tool.Advice{
			Harm: "The old owner's objects stay in the cluster, and those that the new one does not render are never pruned",
			Fix:  "Remove no object in the same change",
		}
	}
	return what, cmp.Or(says.Rekey, adviceOnDeletion(old))
}

// adviceOnDeletion says what deleting an owner does, and which of its settings stops that.
func adviceOnDeletion(old finding.Claim) tool.Advice {
	advice := old.Kind().Words.Deletion
	if old.Generated {
		advice = cmp.Or(old.Kind().Words.GeneratedDeletion, advice)
	}
	advice.Fix += ". Once the cluster has that, make this change"
	return advice
}

func describeMove(f *finding.Finding, r Reader) Text {
	old, now := f.Claims[0], f.Claims[1]
	verb, them := "move", "them"
	if len(f.Objects) == 1 {
		verb, them = "moves", "the object"
	}
	var harm string
	switch {
	case f.Needs.Has(model.Outlives):
		harm = "If the old owner is deleted before the new one applies, it deletes " + them
	case old.Kind().Prunes.ByRevision:
		harm = "The old release's next upgrade deletes " + them + ", even if the new owner has applied first"
	default:
		harm = "If the old owner prunes before the new one applies, it deletes " + them
	}
	if i := lossRank(now.Object.Kind); i < len(losses()) && losses()[i].takes != "" {
		harm += ", and " + losses()[i].takes
	}
	fix, yielding := cmp.Or(old.Kind().Words.Move, "Apply the new owner first"), ""
	if guard(f) != "" {
		fix = "First merge the annotation " + code(guard(f)) + " on what moves. Once the cluster has it, move that with the annotation"
	}
	if old.Traits.Has(model.Yields) {
		yielding = old.Kind().Words.MoveYielding
	}
	what := fmt.Sprintf("%s %s from %s to %s", list(seq.Map(f.Objects, code)), verb, r.owner(old), r.owner(now))
	return Text{Message: sentences(what, harm), Help: sentences(fix, yielding, now.Kind().Words.MoveHere)}
}

// guard returns the annotation that saves a finding's objects, or "" if the old owner's tool reads none.
// A stored finding may not say what they need, and then gets the one that is always enough.
func guard(f *finding.Finding) string {
	return f.Claims[0].Kind().Prunes.Marks.Annotation(cmp.Or(f.Needs, model.Spared))
}

func describeDroppedNamespace(f *finding.Finding, r Reader) Text {
	what := fmt.Sprintf("%s gives up %s, and hands %s in it over to %s",
		capital(r.owner(f.Claims[0])), code(f.Subject.String()), list(seq.Map(f.Objects, code)), r.owner(f.Claims[1]))
	fix := "Move the Namespace to the new owner too"
	if guard(f) != "" {
		fix = "First merge the annotation " + code(guard(f)) + " on the Namespace. Once the cluster has it, make this change"
	}
	return Text{
		Message: sentences(what, "The old owner deletes the namespace, and with it every object in it, whatever its annotations"),
		Help:    sentences(fix),
	}
}

func describeNewHooks(f *finding.Finding, r Reader) Text {
	now, verb := f.Claims[1], "become hooks"
	if len(f.Objects) == 1 {
		verb = "becomes a hook"
	}
	harm := "Unless its delete policy says otherwise, a hook is deleted before each run, with any data that it holds"
	if now.Kind().Prunes.ByRevision {
		harm = "A hook is not part of the release, so the next upgrade deletes the object, even after the hook has created it"
	}
	return Text{
		Message: sentences(fmt.Sprintf("%s %s of %s", list(seq.Map(f.Objects, code)), verb, r.owner(now)), harm),
		Help:    sentences("Keep the ordinary object, and give the hook a name of its own"),
	}
}
