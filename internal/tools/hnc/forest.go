package hnc

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/tool"
)

// namespace is a node of the forest. One without a manifest is taken to exist.
type namespace struct {
	name string
	// manifests, anchors and hierarchies are the objects that may give the namespace a parent.
	manifests, anchors, hierarchies []tool.Input

	parent   *namespace
	link     link
	children []*namespace
}

// link is the statement that gives a namespace its parent.
type link struct {
	parent string
	by     tool.Input
	at     model.Location
}

// excluded reports whether the stock installation leaves a namespace alone.
func excluded(name string) bool {
	return name == "kube-system" || name == "kube-public" || name == "kube-node-lease" || name == "hnc-system"
}

func namespaceID(name string) model.ID { return model.ID{Kind: "Namespace", Name: name} }

func (p *predictor) namespace(name string) *namespace {
	n := p.namespaces[name]
	if n == nil {
		n = &namespace{name: name, manifests: p.cluster.Get(namespaceID(name))}
		p.namespaces[name] = n
	}
	return n
}

func (p *predictor) sortedNamespaces() []*namespace {
	return slices.SortedFunc(maps.Values(p.namespaces), func(a, b *namespace) int { return strings.Compare(a.name, b.name) })
}

// plant links the namespaces and returns the roots of the trees in which HNC works.
func (p *predictor) plant() []*namespace {
	halted := map[*namespace]bool{}
	for _, n := range p.sortedNamespaces() {
		p.claimForAnchors(n)
		links := n.links()
		switch {
		case len(links) == 0:
			// On a known cluster, the clash between the anchors is reported already.
			if len(n.anchors) > 1 && n.anchors[0].Owner != n.anchors[1].Owner && n.anchors[0].Owner.Cluster.String() == "" {
				p.noteTwoParents(n, anchorLink(n.anchors[0]), anchorLink(n.anchors[1]))
			}
		case len(links) > 1:
			p.noteTwoParents(n, links[0], links[1])
		case excluded(n.name) || excluded(links[0].parent):
			halted[n] = true
			p.note(links[0].by,
				fmt.Sprintf("HNC leaves the system namespaces alone, so %s cannot be a child of %s "+
					"and nothing propagates to it or below it", n.name, links[0].parent),
				"Take the system namespace out of the hierarchy.", links[0].at)
		default:
			n.link, n.parent = links[0], p.namespace(links[0].parent)
			n.parent.children = append(n.parent.children, n)
		}
	}
	all := p.sortedNamespaces()
	p.noteCycles(all)
	// No root leads to a cycle, or to what lies below one.
	return slices.DeleteFunc(all, func(n *namespace) bool { return n.parent != nil || halted[n] })
}

func (p *predictor) noteTwoParents(n *namespace, a, b link) {
	p.note(a.by,
		fmt.Sprintf("namespace %s is given both %s and %s as its parent, so what it inherits is unknown", n.name, a.parent, b.parent),
		"Keep one parent, or name the clusters in .dibs.yaml if these are for different ones.", a.at, b.at)
}

func anchorLink(anchor tool.Input) link { return link{anchor.ID.Namespace, anchor, anchor.At} }

// links returns one statement for each parent that the strongest kind of statement gives.
func (n *namespace) links() []link {
	var links []link
	add := func(parent string, by tool.Input, at model.Location) {
		if parent != "" && !slices.ContainsFunc(links, func(l link) bool { return l.parent == parent }) {
			links = append(links, link{parent, by, at})
		}
	}
	for _, in := range n.manifests {
		if manager := annotation(in.Body, managedBy); manager != "" && manager != group {
			return nil
		}
		add(annotation(in.Body, subnamespaceOf), in, in.FieldAt("metadata", "annotations", subnamespaceOf))
	}
	if len(links) > 0 {
		return links
	}
	// An anchor does nothing to a namespace that exists already, and which of two wins is a matter of timing.
	if len(n.manifests) == 0 && len(n.anchors) == 1 {
		return []link{anchorLink(n.anchors[0])}
	}
	for _, in := range n.hierarchies {
		add(manifest.String(in.Body, "spec", "parent"), in, in.FieldAt("spec", "parent"))
	}
	return links
}

// claimForAnchors makes each anchor the owner of its Namespace.
func (p *predictor) claimForAnchors(n *namespace) {
	for _, anchor := range n.anchors {
		claim := model.Object{ID: namespaceID(n.name), At: anchor.At, Traits: model.Anchor, Chain: []model.Link{{Object: anchor.ID}}}
		agrees := slices.ContainsFunc(n.manifests, func(in tool.Input) bool {
			return annotation(in.Body, subnamespaceOf) == anchor.ID.Namespace
		})
		if agrees && len(n.anchors) == 1 {
			claim.Traits |= model.Yields
		}
		p.addOwner(anchor, claim)
	}
}

// noteCycles reports each cycle once.
func (p *predictor) noteCycles(all []*namespace) {
	reachedFrom := map[*namespace]*namespace{}
	for _, start := range all {
		n := start
		for ; n != nil && reachedFrom[n] == nil; n = n.parent {
			reachedFrom[n] = start
		}
		if n != nil && reachedFrom[n] == start {
			p.noteCycle(n)
		}
	}
}

func (p *predictor) noteCycle(member *namespace) {
	// Starting at the lowest name keeps the note the same whatever hangs below the cycle.
	first := member
	for n := member.parent; n != member; n = n.parent {
		if n.name < first.name {
			first = n
		}
	}
	names, at := []string{first.name}, []model.Location{first.link.at}
	for n := first.parent; n != first; n = n.parent {
		names, at = append(names, n.name), append(at, n.link.at)
	}
	p.note(first.link.by,
		fmt.Sprintf("the parents form a cycle (%s -> %s), so HNC halts in these namespaces and below them, "+
			"and overwrites there were not checked", strings.Join(names, " -> "), first.name),
		"Remove one of the parent links.", at...)
}
