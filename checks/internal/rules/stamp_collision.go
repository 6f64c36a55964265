package rules

import (
	"fmt"

	"github.com/dibs/dibs/checks/report"
	"github.com/dibs/dibs/render/inventory"
)

var stampCollision = Rule{
	Name:      "stamp-collision",
	Severity:  report.Error,
	Summary:   "Cartographer stamps one object twice.",
	Collision: true,
	Find:      findStampCollisions,
	Describe:  describeStampCollision,
}

const formFixedName Form = "fixed-name"

func findStampCollisions(p *Pass) {
	colliding := map[string]bool{}
	p.eachClash(func(claim inventory.Claim) bool { return isObject(claim) && claim.Owner.Tool == inventory.Cartographer }, func(f Finding) {
		for _, claim := range f.Claims {
			for _, link := range claim.Chain {
				colliding[link] = true
			}
		}
		p.report(f)
	})
	p.eachNote(inventory.FixedName, func(f Finding, note inventory.Note) {
		if !colliding[note.Object.String()] {
			f.soften(formFixedName, report.Warning)
			p.report(f)
		}
	})
}

func describeStampCollision(f *Finding, r Reader) Text {
	if f.Form == formFixedName {
		return describeNotes(f, r, "")
	}
	stamper := func(claim Claim) string {
		if r.SeesAll(claim) && len(claim.Chain) > 1 {
			return fmt.Sprintf("%s (%s)", r.owner(claim), code(claim.Chain[1]))
		}
		return r.owner(claim)
	}
	fix := "Put the Workload's name in the template's name, as in `$(workload.metadata.name)$-SUFFIX`, or rename a Workload"
	if oneOwner(f.Claims) {
		fix = "Give each resource a param of its own, and put it in the template's name, as in `$(workload.metadata.name)$-$(params.suffix)$`"
	}
	who := fmt.Sprintf("%s is stamped by %s", code(r.Subject(f)), r.name(f.Claims, stamper))
	return Text{sentences(who, r.whyOneCluster(f), "The last write wins, again and again, while every owner reports Ready"), sentences(fix, howToName(f))}
}
