package clash

import (
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/tools"
)

// withoutExports handles objects that are defined in code and also committed as exported manifests, and so are claimed
// twice. It keeps the export's claim if anything deploys the export, and otherwise the code's.
func (c *Contests) withoutExports(claims []model.Claim) []model.Claim {
	isCode := func(claim model.Claim) bool { return claim.IsObject() && tools.Kind(claim.Owner.Tool).EntryFile != "" }
	for _, code := range seq.Filter(claims, isCode) {
		export, found := seq.Find(claims, func(other model.Claim) bool { return c.isExportOf(other.Owner, code.Owner) })
		if !found {
			continue
		}
		spare := code
		if export.Owner.Guessed {
			spare = export
		}
		claims = seq.Without(claims, func(claim model.Claim) bool { return claim == spare })
	}
	return claims
}

// isExportOf reports whether an owner applies files of the code's repository with nearly all the ids that the code
// gives, and few others. An export may lag behind by a commit.
func (c *Contests) isExportOf(export, code *model.Owner) bool {
	kind := tools.Kind(export.Tool)
	if kind.EntryFile != "" || kind.Release || kind.Predicted || export.Objects()[0].At.Repo != code.Repo {
		return false
	}
	pair := [2]*model.Owner{export, code}
	if _, known := c.exports[pair]; !known {
		ids := seq.Set(seq.Map(code.Objects(), func(object model.Object) model.ID { return object.ID }))
		shared := len(seq.Filter(export.Objects(), func(object model.Object) bool { return ids[object.ID] }))
		c.exports[pair] = shared > 1 && 4*shared >= 3*max(export.Size, code.Size)
	}
	return c.exports[pair]
}

// isRepeat reports whether two pipelines apply one definition with the same result, and neither ever deletes it.
func isRepeat(a, b model.Claim) bool {
	repeats := func(claim model.Claim) bool {
		return claim.Object != nil && claim.Object.Digest != "" && tools.Kind(claim.Owner.Tool).Repeatable && !claim.Owner.Prunes
	}
	return repeats(a) && repeats(b) && a.Owner != b.Owner && a.Object.At == b.Object.At && a.Object.Digest == b.Object.Digest
}
