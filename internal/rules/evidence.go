package rules

import (
	"fmt"
	"slices"

	"github.com/dibs/dibs/checks/report"
	"github.com/dibs/dibs/internal/finding"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/tool"
	"github.com/dibs/dibs/internal/tools"
)

// describeClash says who claims what, why they meet, what will happen, and what to do.
func describeClash(f *finding.Finding, r Reader, who string, advice tool.Advice) Text {
	var whyTheyMeet, howToSettle string
	if f.Unsure {
		whyTheyMeet, howToSettle = r.whyUnsure(f), r.howToSettle(f)
	} else {
		whyTheyMeet = r.whyOneCluster(f)
	}
	return Text{
		Who:     sentences(who),
		Message: sentences(who, whyTheyMeet, r.whyUnreached(f), r.whyPromoted(f), advice.Harm),
		Help:    sentences(advice.Fix, howToSettle),
	}
}

func (r Reader) whyUnsure(f *finding.Finding) string {
	if names := r.alikeNames(f); len(names) > 1 {
		return "dibs cannot tell whether " + list(seq.Map(names, code)) + " are names for one cluster"
	}
	premise := ""
	for _, kind := range tools.Kinds() { // The last controller wins, as its output depends on the most.
		if f.Any(func(claim finding.Claim) bool { return claim.Tool == kind.Name && claim.Traits.Has(model.Tentative) }) {
			premise = " with " + kind.Words.Premise
		}
	}
	return "dibs cannot tell whether they go to one cluster" + premise
}

// alikeNames returns the names of the claimants' clusters, if each has one and the reader may know it.
func (r Reader) alikeNames(f *finding.Finding) []string {
	if f.Any(func(claim finding.Claim) bool { return claim.Cluster.Name == "" || !r.Sees(claim.Repo) }) {
		return nil
	}
	return seq.Distinct(seq.Map(f.Claims, func(claim finding.Claim) string { return claim.Cluster.Name }))
}

// howToSettle gives the line of configuration that would end a doubt.
func (r Reader) howToSettle(f *finding.Finding) string {
	if names := r.alikeNames(f); len(names) > 1 {
		return fmt.Sprintf("If they are one, write %s in `.dibs.yaml`. If they are two, list both under `clusters`",
			code(fmt.Sprintf("clusters: {%s: {aliases: [%s]}}", names[0], names[1])))
	}
	open, found := seq.Find(f.Claims, func(claim finding.Claim) bool { return claim.Cluster.Name == "" && claim.Repo == r.Repo })
	switch {
	case !found:
		return "To settle it, name the clusters in each repository's `.dibs.yaml`: `cluster: NAME` for all of it, " +
			"or `paths` and `aliases` under `clusters`"
	case open.Cluster.Declared != "" && open.Cluster.Kind != model.Selected:
		return "To settle it, name the clusters in `.dibs.yaml`, as in " +
			code(fmt.Sprintf("clusters: {NAME: {aliases: [%q]}}", open.Cluster.Declared))
	}
	return "To settle it, name the clusters in `.dibs.yaml`, as in " +
		code(fmt.Sprintf("clusters: {NAME: {paths: [%q]}}", open.OwnerPath)) + ", or with `cluster: NAME` for the whole repository"
}

// whyUnreached says why a finding is only a notice, if that is for an owner which is out of use.
func (r Reader) whyUnreached(f *finding.Finding) string {
	unreached := f.Where(func(claim finding.Claim) bool { return claim.Unreached && r.Sees(claim.Repo) })
	if unreached == nil || f.Cap != report.Notice {
		return ""
	}
	folders := seq.Map(unreached, func(claim finding.Claim) string { return code(claim.OwnerPath) })
	return "Nothing in Git deploys " + list(seq.Distinct(folders))
}

// whyPromoted says that a clash is still to come, if it rests on what a promotion would bring.
func (r Reader) whyPromoted(f *finding.Finding) string {
	claim, found := seq.Find(f.Claims, finding.Claim.IsPromoted)
	if !found {
		return ""
	}
	branch := "the branch that its deployer follows"
	if r.Sees(claim.Repo) && r.Sees(claim.At.Repo) {
		branch = code(claim.PromotedTo)
	}
	return "This will happen once the default branch is promoted to " + branch
}

// whyOneCluster says why the claimants meet, with the lines that show it.
func (r Reader) whyOneCluster(f *finding.Finding) string {
	switch {
	case f.Claims[0].Target.AcrossClusters:
		return "It exists outside Kubernetes, so they collide even on different clusters"
	case oneOwner(f.Claims):
		return ""
	}
	all := "All"
	if len(f.Claims) == 2 {
		all = "Both"
	}
	name := r.cluster(f)
	placedAt := r.lines(seq.Map(f.Claims, func(claim finding.Claim) model.Location { return claim.PlacedAt }))
	switch kind := f.Cluster.Kind; {
	case name == "":
		return all + " go to one cluster"
	case kind != model.Selected && f.Any(func(claim finding.Claim) bool { return claim.Cluster.Kind == model.Selected }):
		return "They meet on the clusters that a generator selects, such as " + code(name) + placedAt
	case f.Cluster.Name != "":
		return all + " go to cluster " + code(name) + placedAt
	case f.Cluster.IsURL():
		return all + " go to the API server " + code(name) + placedAt
	case kind == model.LoggedIn:
		return all + " go to the cluster that a pipeline logs in to as " + code(name) + placedAt
	case kind == model.Environment:
		return all + " go to the environment " + code(name) + placedAt
	case kind == model.KubeConfig:
		return all + " use the kubeconfig in Secret " + code(name) + placedAt
	case kind == model.Selected && f.Any(func(claim finding.Claim) bool { return claim.Cluster.Declared != f.Cluster.Declared }):
		return "They meet where the clusters that their generators select overlap" + placedAt
	case kind == model.Selected:
		return all + " go to " + name + placedAt
	case kind == model.EntryFolder:
		return all + " are reached from the entry folder " + code(name) + r.lines(originLines(f))
	case kind == model.RootLabel, f.Cluster.Declared == "":
		return all + r.descent(f, name)
	}
	return all + " go to " + code(name) + placedAt
}

func originsOf(f *finding.Finding) []model.Origin {
	return seq.Distinct(slices.Concat(seq.Map(f.Claims, func(claim finding.Claim) []model.Origin { return claim.Origins })...))
}

func originLines(f *finding.Finding) []model.Location {
	return seq.Map(originsOf(f), func(origin model.Origin) model.Location { return origin.At })
}

// descent describes the root that the claimants share.
func (r Reader) descent(f *finding.Finding, label string) string {
	origins, lines := originsOf(f), r.lines(originLines(f))
	switch {
	case len(origins) > 0 && origins[0].Root.Kind == model.ValuesFile:
		return " are rendered from the values file of one cluster" + lines
	case len(origins) > 0 && origins[0].Root.Kind == model.Pipeline:
		return " are applied in one run of " + code(label) + lines
	case len(origins) == 1 && r.Sees(origins[0].At.Repo):
		return " descend from " + origins[0].Object.Kind + " " + code(origins[0].Object.Name) + lines
	case f.Cluster.Kind == model.RootLabel:
		return " descend from the manifests that are applied by hand from " + code(label) + lines
	}
	return " go to the cluster that their deployer runs in" + lines
}

// lines returns, in brackets, those of some lines that the reader may see.
func (r Reader) lines(places []model.Location) string {
	seen := seq.Filter(seq.Distinct(places), func(at model.Location) bool { return at.Path != "" && r.Sees(at.Repo) })
	if seen == nil {
		return ""
	}
	return " (" + list(seq.Map(seen, func(at model.Location) string {
		if at.Repo != r.Repo {
			return code(at.Repo) + " " + code(at.String())
		}
		return code(at.String())
	})) + ")"
}
