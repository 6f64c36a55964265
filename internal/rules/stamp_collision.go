package rules

import (
	"cmp"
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
	"github.com/dibs/dibs/internal/tools/cartographer"
)

func stampCollision() Rule {
	return Rule{
		Name:      "stamp-collision",
		Severity:  report.Error,
		Summary:   "Cartographer stamps one object twice.",
		Subject:   "object id",
		Collision: true,
		Run:       findStampCollisions,
		Describe:  describeStampCollision,
		Fix:       renameStamps,
	}
}

const formFixedName finding.Form = "fixed-name"

func findStampCollisions(p *Pass) {
	colliding := map[model.ID]bool{}
	for _, f := range p.Clashes(func(claim model.Claim) bool { return claim.IsObject() && claim.Has(model.Stamp) }) {
		// A Workload that two folders define does not collide with itself.
		if len(seq.DistinctBy(f.Claims, stamperOf)) < 2 {
			continue
		}
		for _, claim := range f.Claims {
			for _, link := range claim.Chain {
				colliding[link.Object] = true
			}
		}
		p.Report(f)
	}
	// A template that would make stamps collide needs no warning once they do.
	for _, f := range p.Notes(model.FixedName) {
		f.Soften(formFixedName, report.Warning)
		f.Outranked = colliding[f.Subject.ID]
		p.Report(f)
	}
}

// stamper is what stamps an object: a resource of a Workload or Deliverable, or a Runnable, which has no resource.
type stamper struct{ kind, namespace, name, resource string }

// stamperOf reads the end of a claim's chain, which is owner, resource and template, or Runnable and template.
func stamperOf(claim finding.Claim) (s stamper) {
	for _, link := range claim.Chain[:max(len(claim.Chain)-1, 0)] {
		switch id := link.Object; {
		case link.Noun == cartographer.ResourceNoun:
			s.resource = link.Name
		case id.Namespace != "": // Templates have none.
			s = stamper{kind: id.Kind, namespace: id.Namespace, name: id.Name}
		}
	}
	return s
}

func describeStampCollision(f *finding.Finding, r Reader) Text {
	if f.Form == formFixedName {
		return describeNotes(f, r, "")
	}
	claims := seq.DistinctBy(r.ordered(f.Claims), stamperOf)
	who := fmt.Sprintf("%s is stamped by %s", code(r.Subject(f)), r.name(claims, r.stamper))
	harm := "The last write wins and the other's values are lost, with no error: Cartographer reports Ready"
	switch {
	case f.Any(hasTrait(model.CreateOnly)):
		harm = "Cartographer only creates such an object, so whichever comes second fails on the taken name"
	case claims[0].Object.GroupKind() == "Runnable.carto.run":
		harm = "Each writes its own inputs into the Runnable and every write starts another run, without end, " +
			"while Cartographer reports Ready"
	}
	return describeClash(f, r, who, tool.Advice{Harm: harm, Fix: r.betterName(claims)})
}

func (r Reader) stamper(claim finding.Claim) string {
	s := stamperOf(claim)
	switch {
	case !r.Knows(claim.Sources()) || len(claim.Chain) < 3:
		return r.owner(claim)
	case s.resource == "":
		return fmt.Sprintf("%s (through its Runnable %s)", r.owner(claim), code(s.name))
	case len(claim.Chain) > 3:
		return fmt.Sprintf("%s (through resource %s of its %s %s)", r.owner(claim), code(s.resource), s.kind, code(s.name))
	}
	return fmt.Sprintf("resource %s of %s", code(s.resource), r.owner(claim))
}

// renaming is text to put around a template's name. Its fields say which facts of a stamper it uses.
type renaming struct{ namespace, name, resource bool }

func (n renaming) apply(name string, s stamper) string {
	if n.name {
		name = s.name + "-" + name
	}
	if n.namespace {
		name = s.namespace + "-" + name
	}
	if n.resource {
		name += "-" + s.resource
	}
	return name
}

// separates reports whether the renaming gives every stamper its own name, without adding a part that the names already have.
func (n renaming) separates(claims []finding.Claim) bool {
	names := map[string]bool{}
	needsName := false
	for _, claim := range claims {
		s := stamperOf(claim)
		names[n.apply(claim.Object.Name, s)] = true
		needsName = needsName || !strings.Contains(claim.Object.Name, s.name)
	}
	return len(names) == len(claims) && (needsName || !n.name)
}

// smallestRenaming returns the least that the templates' names need to keep the stampers apart.
func smallestRenaming(claims []finding.Claim) (renaming, bool) {
	return seq.Find([]renaming{
		{name: true}, {resource: true}, {namespace: true}, {name: true, resource: true},
		{namespace: true, name: true}, {namespace: true, resource: true}, {namespace: true, name: true, resource: true},
	}, func(n renaming) bool { return n.separates(claims) })
}

// tagsFor returns the tags by which a template gets the facts of a claim's stamper.
func tagsFor(claim finding.Claim) stamper {
	root := strings.ToLower(stamperOf(claim).kind)
	return stamper{
		namespace: "$(" + root + ".metadata.namespace)$", name: "$(" + root + ".metadata.name)$",
		resource: `$(labels.carto\.run/resource-name)$`,
	}
}

func isRun(claim finding.Claim) bool { return stamperOf(claim).resource == "" }

// betterName proposes the smallest change to the templates' names that keeps the stampers apart.
func (r Reader) betterName(claims []finding.Claim) string {
	if slices.ContainsFunc(claims, isRun) {
		field := code("generateName: " + claims[0].Object.Name + "-")
		return "Give the run " + field + " in place of its name, so that each run gets its own"
	}
	tags := tagsFor(claims[0])
	n, found := smallestRenaming(claims)
	if !found {
		return fmt.Sprintf("Rename a %s, or let the name in %s start with %s and end differently for each resource",
			stamperOf(claims[0]).kind, r.templates(claims), code(tags.name))
	}
	proposal := fmt.Sprintf("In %s, write the name as %s, where NAME is the current name",
		r.templates(claims), code(n.apply("NAME", tags)))
	if seq.All(claims, func(claim finding.Claim) bool { return r.Knows(claim.Sources()) }) {
		renamed := func(claim finding.Claim) string { return code(n.apply(claim.Object.Name, stamperOf(claim))) }
		proposal += ". That gives " + r.name(claims, renamed)
	}
	return proposal + ". In a ytt template, take the same values from `data.values`"
}

// renameStamps makes that change in the templates that the repository under check holds.
func renameStamps(f *finding.Finding, w Workbench) Proposal {
	claims := seq.DistinctBy(f.Claims, stamperOf)
	if f.Form == formFixedName || slices.ContainsFunc(claims, isRun) {
		return Proposal{}
	}
	n, found := smallestRenaming(claims)
	if !found {
		return Proposal{}
	}
	proposal := Proposal{Caution: "This renames all that the template stamps. Update what refers to the old name."}
	var places []string
	for _, claim := range seq.DistinctBy(claims, func(claim finding.Claim) model.Location { return claim.At }) {
		file := w.open(claim)
		if file == nil {
			continue
		}
		field := []string{"spec", "template", "metadata", "name"}
		_, name := fix.Field(file.ObjectWith(claim.At.Line, field...), field...)
		if name == nil {
			return Proposal{}
		}
		edit, ok := file.SetValue(name, n.apply(name.Value, tagsFor(claim)))
		if !ok {
			return Proposal{}
		}
		proposal.Fix.Edits, places = append(proposal.Fix.Edits, edit), append(places, claim.At.String())
	}
	proposal.Summary = fmt.Sprintf("Write the name in %s as %s", list(places), n.apply("NAME", tagsFor(claims[0])))
	return proposal
}

// templates names the templates behind some claims, each once.
func (r Reader) templates(claims []finding.Claim) string {
	return list(seq.Distinct(seq.Map(claims, func(claim finding.Claim) string {
		if !r.Sees(claim.At.Repo) {
			return "a template in " + audience.PrivateRepo
		}
		template := claim.Chain[len(claim.Chain)-1]
		place := r.place(finding.Claim{At: claim.At}) // It names the repository, unless that is the reader's own.
		return fmt.Sprintf("%s %s (%s)", cmp.Or(template.Object.Kind, template.String()), code(template.Object.Name), place)
	})))
}
