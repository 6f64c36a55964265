package claims

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
)

// This file tells whether two pods run on the same nodes. The rules are from "Assigning Pods to Nodes" and "Taints and
// Tolerations" in the manual of Kubernetes.

const (
	// toleratesTerm lists "KEY VALUE EFFECT" for each toleration, with a star for any.
	toleratesTerm = "tolerates taints"
	osLabel       = "kubernetes.io/os"
)

// nodeChoices returns what a pod requires of a node, which must meet all of one of the lists.
func nodeChoices(pod map[string]any) (choices [][]model.Requirement) {
	always, _ := manifest.Selector(map[string]any{"matchLabels": pod["nodeSelector"]})
	if name := manifest.String(pod, "nodeName"); name != "" {
		always = append(always, model.Is("metadata.name", name))
	}
	alternatives := manifest.Maps(pod, "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms")
	if alternatives == nil {
		return [][]model.Requirement{seq.Map(always, withStableLabel)}
	}
	for _, alternative := range alternatives {
		expressions := slices.Concat(manifest.Maps(alternative, "matchExpressions"), manifest.Maps(alternative, "matchFields"))
		if len(expressions) > 0 { // An empty one matches no node.
			choices = append(choices, seq.Map(slices.Concat(always, seq.Map(expressions, nodeRequirement)), withStableLabel))
		}
	}
	return choices
}

// nodeRequirement reads one expression of a node affinity. A Requirement cannot say Gt or Lt, so such an expression becomes
// a made-up label, named by its digest. It then contradicts nothing, and only an equal expression implies it.
func nodeRequirement(expression map[string]any) model.Requirement {
	terms, err := manifest.Selector(map[string]any{"matchExpressions": []any{expression}})
	if err != nil {
		return model.Is(digestOf(expression))
	}
	return terms[0]
}

func withStableLabel(r model.Requirement) model.Requirement {
	if r.Key == "beta.kubernetes.io/os" || r.Key == "beta.kubernetes.io/arch" {
		r.Key = strings.TrimPrefix(r.Key, "beta.")
	}
	return r
}

// tolerationsOf leaves out the taints that keep no pod away for good.
func tolerationsOf(pod map[string]any) (all []string) {
	for _, toleration := range manifest.List(pod, "tolerations") {
		key, value := manifest.String(toleration, "key"), manifest.Scalar(toleration, "value")
		effect := manifest.String(toleration, "effect")
		if manifest.String(toleration, "operator") == "Exists" {
			value = "*"
		}
		if effect != "PreferNoSchedule" && !strings.HasPrefix(key, "node.kubernetes.io/") {
			all = append(all, cmp.Or(key, "*")+" "+value+" "+cmp.Or(effect, "*"))
		}
	}
	return all
}

func compareNodes(a, b Claimant) Overlap {
	switch {
	case model.Contradict(nodeTerms(a), nodeTerms(b)):
		return Apart
	case runsWithin(a, b), runsWithin(b, a):
		return Certain
	}
	return Possible
}

// nodeTerms returns the terms that are about a node's labels.
func nodeTerms(c Claimant) []model.Requirement {
	return seq.Without(c.Terms, func(term model.Requirement) bool { return term.Key == bindingsTerm || term.Key == toleratesTerm })
}

// runsWithin reports whether wide's pod also runs on every node that narrow's pod is meant for.
func runsWithin(narrow, wide Claimant) bool {
	known := nodeTerms(narrow)
	// A pod that names no operating system is assumed to be for Linux.
	if !slices.ContainsFunc(known, func(term model.Requirement) bool { return term.Key == osLabel }) {
		known = append(known, model.Is(osLabel, "linux"))
	}
	isOpen := func(term model.Requirement) bool { return slices.ContainsFunc(term.Values, manifest.HasPlaceholder) }
	isTolerated := func(taint string) bool {
		return slices.ContainsFunc(wide.Term(toleratesTerm), func(toleration string) bool { return tolerates(toleration, taint) })
	}
	// A pod that picks no nodes also runs on those without taints, whatever it tolerates.
	picksNoNodes := model.Implies([]model.Requirement{model.Is(osLabel, "linux")}, known)
	return model.Implies(known, nodeTerms(wide)) && !slices.ContainsFunc(wide.Terms, isOpen) &&
		(picksNoNodes || seq.All(narrow.Term(toleratesTerm), isTolerated))
}

// tolerates reports whether a toleration covers all the taints that another does.
func tolerates(wide, narrow string) bool {
	return slices.EqualFunc(strings.Split(wide, " "), strings.Split(narrow, " "), func(w, n string) bool { return w == "*" || w == n })
}
