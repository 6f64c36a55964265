package kustomize

import (
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/filters/namespace"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
)

// namespaceTransformer gives what kustomize's does for objects with distinct ids. Nearly every object of a build goes
// through it. BenchmarkNamespace compares the two.
type namespaceTransformer namespace.Filter

// Transform implements resmap.Transformer.
func (t namespaceTransformer) Transform(objects resmap.ResMap) error {
	for _, res := range objects.Resources() {
		if res.IsNilOrEmpty() || res.GetAnnotations(konfig.HelmGeneratedAnnotation)[konfig.HelmGeneratedAnnotation] == "true" {
			continue
		}
		storePreviousID(res)
		if t.moveDirectly(res) {
			continue
		}
		if err := res.ApplyFilter(namespace.Filter(t)); err != nil {
			return err
		}
	}
	return nil
}

// moveDirectly sets the namespace of an object in which that is all there is to do, and reports whether it is one.
func (t namespaceTransformer) moveDirectly(res *resource.Resource) bool {
	kind, metadata := res.GetGvk(), field(res.YNode(), "metadata")
	hasMoreFields := strings.HasSuffix(kind.Kind, "RoleBinding") ||
		slices.ContainsFunc(t.FsSlice, func(spec types.FieldSpec) bool { return spec.Kind == "" || spec.Kind == kind.Kind })
	current := field(metadata, "namespace")
	if hasMoreFields || !isOrdinaryMap(metadata) || current != nil && !kyaml.IsYNodeString(current) || isHashedAsNodes(res) {
		return false
	}
	switch moved := nodeOf(t.Namespace); {
	case kind.IsClusterScoped():
	case current == nil:
		metadata.Content = append(metadata.Content, nodeOf("namespace"), moved)
	default:
		moved.Style = current.Style
		*current = *moved
	}
	return true
}
