package rules

import (
	"fmt"

	"github.com/dibs/dibs/checks/report"
	"github.com/dibs/dibs/internal/finding"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/internal/tools"
)

func duplicateOwner() Rule {
	// Tools whose keys have a rule of their own leave SharedKey empty, and are skipped here.
	isKey := func(claim model.Claim) bool {
		return claim.IsKey() && !claim.OnTag && tools.Kind(claim.Owner.Tool).Words.SharedKey != tool.Advice{}
	}
	return Rule{
		Name:      "duplicate-owner",
		Severity:  report.Error,
		Summary:   "Two owners share the Helm, Flux or Argo CD key that their tool prunes by.",
		Subject:   "the key",
		Collision: true,
		Run: func(p *Pass) {
			p.Report(p.Clashes(isKey)...)
			findSharedTags(p)
		},
		Describe: func(f *finding.Finding, r Reader) Text {
			if f.Form == formSharedTag {
				return describeSharedTag(f, r)
			}
			who := fmt.Sprintf("%s is the key of %s", code(r.Subject(f)), r.name(f.Claims, r.claimant))
			return describeClash(f, r, who, f.Claims[0].Kind().Words.SharedKey)
		},
	}
}
