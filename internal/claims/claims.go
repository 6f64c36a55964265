// Package claims lists the things that an object can claim besides its own id, such as a route or a node port.
// Each kind is one value in one file: how to find its targets in an object, and what happens when two objects have one.
package claims

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
)

// Kind is one sort of thing that only one object should drive.
type Kind struct {
	Name string
	// Scheme starts its subjects, unless those are ids of objects. It is Name, unless several kinds share one.
	Scheme string
	Naming model.Naming
	Scope  Scope
	// Find returns an object's targets, with no Kind, scheme or namespace. It runs in a worker, on every object.
	Find func(id model.ID, body map[string]any) []model.Target
	// Compare tells whether two claims with one subject and variant meet. If it is nil, they always do.
	Compare func(a, b Claimant) Overlap
	// Drives is for a kind whose targets are label selectors. It returns what a selector claims through one object that
	// it matches: a budget claims that workload, and a ClusterExternalSecret a Secret in that Namespace.
	Drives func(selector *model.Target, selected model.ID) model.Subject

	// IsRoute is set if a clash only splits traffic. Fails is set if a certain clash makes something fail.
	IsRoute, Fails bool

	// Subject shows the form of a subject, Claimants says which objects make such claims, and Sharing when two may.
	// The manual prints them.
	Subject, Claimants, Sharing string
	// Lead starts a finding's message. It has a %s for the target, and is followed by the claimants and by Trail.
	Lead, Trail string
	Harm, Fix   string
}

// Scope is where a target must be unique.
type Scope int

// The scopes. A target of a Namespace lies in that of its object.
const (
	Cluster Scope = iota
	Namespace
	Organisation
)

// String returns the scope as the manual and the configuration spell it.
func (s Scope) String() string { return [...]string{"cluster", "namespace", "organisation"}[s] }

// Claimant is one claim as Compare sees it. By then its object has the namespace that its owner gives it.
type Claimant struct {
	Object  model.ID
	Subject model.Subject
	Terms   []model.Requirement
	// IsManifest is set if the object is the target itself.
	IsManifest bool
}

// Term returns the values of one of the terms, or nil.
func (c Claimant) Term(key string) []string {
	term, _ := seq.Find(c.Terms, func(term model.Requirement) bool { return term.Key == key })
	return term.Values
}

// Overlap is how sure it is that two claims meet.
type Overlap int

// The degrees. A Possible clash is a warning at most.
const (
	Apart Overlap = iota
	Possible
	Certain
)

// All returns the kinds of claim.
var All = sync.OnceValue(func() []Kind {
	all := []Kind{
		// Routes
		ingressRoute(),
		gatewayRoute(),
		gatewayListener(),
		openShiftRoute(),
		meshHost(),
		istioRoute(),

		// Writers and drivers
		writtenSecret(),
		scale(),
		budget(),
		verticalScale(),

		// Slots
		nodePort(),
		hostPort(),
		loadBalancerAddress(),
		defaultClass(),
		crdName(),
		operatorGroup(),
		volumeHandle(),

		// Names outside the cluster
		dnsOwner(),
		externalName(),
		kafkaTopic(),

		// An organisation's own
		configured(),
	}
	for i := range all {
		all[i].Scheme = cmp.Or(all[i].Scheme, all[i].Name)
	}
	return all
})

// Named returns the kind of a target. The empty name, which a claim on an id has, gives an empty kind.
func Named(name string) *Kind {
	all := All()
	for i := range all {
		if all[i].Name == name {
			return &all[i]
		}
	}
	return &Kind{}
}

// CappedOverlap is what Compare says of two claims, but at most Possible for a kind whose clashes make nothing fail.
func (k *Kind) CappedOverlap(a, b Claimant) Overlap {
	overlap := Certain
	if k.Compare != nil {
		overlap = k.Compare(a, b)
	}
	if !k.Fails {
		return min(overlap, Possible)
	}
	return overlap
}

// Targets lists what an object drives, each thing once.
func Targets(body map[string]any) (targets []model.Target) {
	id, all := manifest.ID(body), All()
	for i := range all {
		targets = append(targets, all[i].complete(all[i].Find(id, body))...)
	}
	slices.SortStableFunc(targets, func(a, b model.Target) int {
		return cmp.Or(cmp.Compare(a.Subject.String(), b.Subject.String()), cmp.Compare(a.Variant, b.Variant))
	})
	return slices.CompactFunc(targets, model.Target.Equal)
}

// complete fills in what all targets of a kind share. An encrypted name may be anything, so it is left out.
func (k *Kind) complete(found []model.Target) (targets []model.Target) {
	for _, target := range found {
		text := target.Subject.String() + " " + target.Variant
		if target.Subject.ID.Name == "" || manifest.IsCiphertext(text) {
			continue
		}
		target.Kind = k.Name
		target.Shared = target.Shared || target.Selects
		target.Placeholder = target.Placeholder || manifest.HasPlaceholder(text)
		target.Namespaced = k.Scope == Namespace && target.Subject.ID.Namespace == "" ||
			strings.Contains(target.Subject.ID.Name, model.OwnNamespace)
		target.AcrossClusters = k.Scope == Organisation
		if k.Naming.Form != model.BareID {
			target.Subject.Scheme = k.Scheme
		}
		if k.Scheme != k.Name {
			target.Variant = k.Name + " " + target.Variant
		}
		targets = append(targets, target)
	}
	return targets
}

// targetOn returns a target on a name.
func targetOn(name string) model.Target { return model.Target{Subject: model.Named("", name)} }

// annotationIsTrue reports whether an object has an annotation that says true.
func annotationIsTrue(body map[string]any, key string) bool {
	set, _ := strconv.ParseBool(annotation(body, key))
	return set
}

// annotation returns the first of some annotations that an object has.
func annotation(body map[string]any, keys ...string) string {
	return cmp.Or(seq.Map(keys, func(key string) string { return manifest.Scalar(body, "metadata", "annotations", key) })...)
}

// hasAnnotationsOf reports whether the key of any of an object's annotations starts with a prefix.
func hasAnnotationsOf(body map[string]any, prefix string) bool {
	for key := range manifest.Map(body, "metadata", "annotations") {
		if strings.HasPrefix(key, prefix) {
			return true
		}
	}
	return false
}
