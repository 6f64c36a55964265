package rules

import (
	"fmt"
	"strings"

	"github.com/dibs/dibs/internal/finding"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/tools"
)

// formSharedTag is a duplicate-owner in which an owner treats another owner's objects as its own, because they have its tag.
const formSharedTag finding.Form = "shared-tag"

func findSharedTags(p *Pass) {
	pick := func(claim model.Claim) bool { return claim.OnTag || claim.IsLabel() && reachesCluster(claim) }
	for _, f := range p.Clashes(pick) {
		f.Claims = f.Where(func(claim finding.Claim) bool {
			return f.Any(func(other finding.Claim) bool {
				return takesForOwn(claim.Source, other.Source, f.Unsure) || takesForOwn(other.Source, claim.Source, f.Unsure)
			})
		})
		if len(f.Claims) > 1 {
			f.Form = formSharedTag
			p.Report(f)
		}
	}
}

// reachesCluster reports whether a label is applied as it was rendered.
func reachesCluster(label model.Claim) bool {
	o, kind := label.Owner, tools.Kind(label.Owner.Tool)
	switch {
	case label.Has(model.Hook), o.Guessed && kind.Release: // A chart labels with the release's name, which was guessed too.
		return false
	case kind.Tags: // The tool overwrites the label with its tag, unless the tag is known to use another key.
		key, _, _ := strings.Cut(label.Subject.String(), "=")
		return o.Tag != model.Subject{} && !strings.HasPrefix(o.Tag.String(), key+"=")
	}
	return true
}

// takesForOwn reports whether the owner of a tag would prune what another claim stands for.
func takesForOwn(tag, other model.Claim, unsure bool) bool {
	switch {
	case !tag.OnTag || tag.Owner == other.Owner:
		return false
	case other.OnTag: // Within one installation, they share their key too.
		return tag.Owner.Installation != other.Owner.Installation
	case other.Owner.Guessed && (unsure || !tag.Owner.Rendered()): // It may be a copy of what the tag's owner applies.
		return false
	}
	return tag.Owner.Object(other.Object.ID) == nil
}

func describeSharedTag(f *finding.Finding, r Reader) Text {
	isTag := func(claim finding.Claim) bool { return claim.Target.Kind == "" }
	tags, labels := f.Where(isTag), f.Where(func(claim finding.Claim) bool { return !isTag(claim) })
	who := fmt.Sprintf("%s marks the objects of %s", code(r.Subject(f)), r.name(tags, r.claimant))
	if len(labels) > 0 {
		who += ", and is also applied by " + r.name(labels, r.claimant)
	}
	return describeClash(f, r, who, tags[0].Kind().Words.SharedTag)
}
