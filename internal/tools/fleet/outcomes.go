package fleet

import (
	"slices"

	"github.com/dibs/dibs/internal/cluster"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/tool"
)

// Git does not list the clusters, so this file works with sets of them. Each target and each customisation splits a set
// into the clusters that match and those that do not. The sets that are left at the end have no cluster in common.

const (
	localWorkspace = "fleet-local"
	localCluster   = "local"
	// maxOutcomes bounds the customisations that all apply together, each of which may double the outcomes.
	maxOutcomes = 256
)

// outcome is some clusters, on all of which a bundle comes out the same.
type outcome struct {
	// known is all that holds for them. selection is what their owner records: it omits what holds anyway, such as the
	// labels of the local cluster.
	known     []model.Requirement
	selection model.Selection
	// isLocal is set for the cluster on which Fleet itself runs.
	isLocal bool
	// chosen holds the indexes of the customisations that apply.
	chosen []int
	// label names the target's clusters.
	label string
}

func (o outcome) allows(requirements ...model.Requirement) bool {
	_, possible := cluster.Narrow(o.known, requirements...)
	return possible
}

// undecided returns the parts of a condition that may fail to hold.
func (o outcome) undecided(c condition) condition {
	return seq.Filter(c, func(r model.Requirement) bool { return o.allows(opposite(r)) })
}

// granting narrows the outcome by a requirement that no target asks for: see model.Selection.Granted. It returns
// nothing if no cluster is left.
func (o outcome) granting(r model.Requirement) []outcome {
	known, possible := cluster.Narrow(o.known, r)
	if !possible {
		return nil
	}
	o.known = known
	o.selection.Granted, _ = cluster.Narrow(o.selection.Granted, r)
	return []outcome{o}
}

// matching returns the clusters that meet a condition. There may be none.
func (o outcome) matching(c condition) []outcome {
	known, possible := cluster.Narrow(o.known, c...)
	if c == nil || !possible {
		return nil
	}
	o.selection.Requirements, _ = cluster.Narrow(o.selection.Requirements, o.undecided(c)...)
	o.known = known
	if len(c) > 1 {
		return o.granting(c.asOne())
	}
	return []outcome{o}
}

// failing returns the clusters that do not meet a condition. There may be none.
func (o outcome) failing(c condition) []outcome {
	undecided := o.undecided(c)
	switch {
	case o.matching(c) == nil:
		return []outcome{o}
	case len(undecided) == 0:
		return nil
	case len(undecided) == 1:
		return o.granting(opposite(undecided[0]))
	}
	return o.granting(opposite(c.asOne()))
}

// nameRequirement returns the requirement that lists the clusters by name. It has no values if nothing does.
func (o outcome) nameRequirement() model.Requirement {
	for _, key := range []string{displayNameLabel, clusterIDLabel} {
		named, found := seq.Find(o.known, func(r model.Requirement) bool { return r.Key == key && !r.Not && r.Values != nil })
		if found {
			return named
		}
	}
	return model.Requirement{}
}

// byName returns an outcome for each of the clusters, if they are named.
func (o outcome) byName() (each []outcome) {
	names := o.nameRequirement()
	if len(names.Values) < 2 {
		return []outcome{o}
	}
	for _, name := range names.Values {
		each = append(each, o.matching(condition{is(names.Key, name)})...)
	}
	return each
}

// place returns where the outcome's release goes. The selection is nil if it says nothing.
func (o outcome) place() (model.Cluster, *model.Selection) {
	names := o.nameRequirement().Values
	switch {
	case o.isLocal && o.selection.Known() == nil:
		return model.Cluster{Hub: true}, nil
	case o.isLocal:
		return model.Cluster{Hub: true}, &o.selection
	case len(names) == 1:
		return model.Cluster{Kind: model.DestinationName, Declared: names[0]}, &o.selection
	}
	o.selection.Except = []string{"in-cluster"} // The cluster that Fleet runs on is matched apart, as isLocal.
	return model.Cluster{Kind: model.Selected, Declared: o.label}, &o.selection
}

// workspace is the namespace of a GitRepo. Each cluster is in one.
type workspace struct {
	Name   string        `json:"name,omitempty"`
	Groups clusterGroups `json:"groups,omitempty"`
}

// matching returns the clusters of the workspace that meet a condition.
func (w workspace) matching(c condition) []outcome {
	var all outcome
	if w.Name == localWorkspace {
		local := outcome{isLocal: true}
		local.known, _ = cluster.Narrow(nil, is(displayNameLabel, localCluster), is(clusterIDLabel, localCluster),
			is("name", localCluster), is(groupLabelPrefix+"default"))
		matched := local.matching(c)
		if matched != nil {
			return matched
		}
	}
	all.label = cluster.Describe(c)
	if w.Name != "" {
		all.known = []model.Requirement{is(workspaceLabel, w.Name)}
		all.selection.Requirements = all.known
	}
	return all.matching(c)
}

// targeted returns the clusters that some targets pick, each under the first that does.
func (w workspace) targeted(targets []condition) (all []outcome) {
	for i, c := range targets {
		rest := w.matching(c)
		for _, earlier := range targets[:i] {
			if rest != nil {
				rest = rest[0].failing(earlier)
			}
		}
		all = append(all, rest...)
	}
	return all
}

// customised splits sets of clusters by the customisations that apply, and leaves out those that get nothing.
func (s *settings) customised(open []outcome, groups clusterGroups) (settled []outcome, _ error) {
	for i, custom := range s.Targets {
		c, _ := custom.condition(groups) // s.fault already holds the error.
		var rest []outcome
		for _, o := range open {
			for _, matched := range o.matching(c) {
				matched.chosen = append(slices.Clip(o.chosen), i)
				switch {
				case custom.DoNotDeploy:
				case s.Mode == "AllMatches":
					rest = append(rest, matched)
				default:
					settled = append(settled, matched)
				}
			}
			rest = append(rest, o.failing(c)...)
		}
		if len(rest) > max(maxOutcomes, len(open)) {
			return open, tool.Unavailable("Select clusters by name, or by the values of fewer labels",
				"its customisations combine in more than %d ways, so dibs left out those from %s on", maxOutcomes, custom.Name)
		}
		open = rest
	}
	return append(settled, open...), nil
}
