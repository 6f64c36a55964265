package kustomize

import (
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/kyaml/kio/kioutil"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
)

// kustomize tracks an object in annotations, which it rewrites at each JSON patch and each change of namespace. Its
// setters parse every path and value anew. These two write the same nodes directly, unless the metadata has an odd shape.

// storePreviousID is res.StorePreviousId.
func storePreviousID(res *resource.Resource) {
	id, metadata := res.CurId(), field(res.YNode(), "metadata")
	annotations := field(metadata, "annotations")
	hasAnnotations := isOrdinaryMap(annotations) && len(annotations.Content) > 0
	isOdd := id.Name == "" || id.Kind == "" || !isOrdinaryMap(metadata) || annotations != nil && !hasAnnotations
	if isOdd || isHashedAsNodes(res) {
		res.StorePreviousId()
		return
	}
	if annotations == nil {
		annotations = nodeOf(map[string]any{})
		metadata.Content = append(metadata.Content, nodeOf("annotations"), annotations)
	}
	add := func(key, value string) {
		if list := field(annotations, key); list != nil {
			*list = yaml.Node{Kind: yaml.ScalarNode, Tag: kyaml.NodeTagString, Value: list.Value + "," + value, Style: list.Style}
			return
		}
		list := nodeOf(value)
		list.Style = yaml.SingleQuotedStyle
		annotations.Content = append(annotations.Content, nodeOf(key), list)
	}
	add("internal.config.kubernetes.io/previousNames", id.Name)
	add("internal.config.kubernetes.io/previousNamespaces", id.EffectiveNamespace())
	add("internal.config.kubernetes.io/previousKinds", id.Kind)
}

// setAnnotations is res.SetAnnotations.
func setAnnotations(res *resource.Resource, texts map[string]string) error {
	metadata := field(res.YNode(), "metadata")
	if _, hasEmptyKey := texts[""]; hasEmptyKey || !isOrdinaryMap(metadata) {
		return res.SetAnnotations(texts)
	}
	if i := slices.Index(metadata.Content, field(metadata, "annotations")); i > 0 {
		metadata.Content = slices.Delete(metadata.Content, i-1, i+1)
	}
	if len(texts) == 0 {
		return nil
	}
	annotations := nodeOf(map[string]any{})
	for _, key := range slices.Sorted(maps.Keys(texts)) {
		value := kyaml.NewStringRNode(texts[key]).YNode()
		if kyaml.IsYNodeString(value) && needsQuotes(value.Value) {
			value.Style = yaml.DoubleQuotedStyle
		}
		untagged := &yaml.Node{Kind: yaml.ScalarNode, Value: key} // So "1" turns into a number, as it does in kustomize.
		annotations.Content = append(annotations.Content, untagged, value)
	}
	metadata.Content = append(metadata.Content, nodeOf("annotations"), annotations)
	return nil
}

// replaceContent gives a resource another tree, but keeps the annotations that track it, whatever a patch did to them.
func replaceContent(res *resource.Resource, node *yaml.Node) error {
	internal := kioutil.GetInternalAnnotations(&res.RNode)
	res.RNode = *kyaml.NewRNode(node)
	annotations := res.GetAnnotations()
	maps.Copy(annotations, internal)
	return setAnnotations(res, annotations)
}
