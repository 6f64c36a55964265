package kustomize

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/builtins" //nolint:staticcheck // The only public way to kustomize's transformers.
	"sigs.k8s.io/kustomize/api/types"

	"github.com/dibs/dibs/internal/seq"
)

func (b *build) setImages(f *folder, objects *set) {
	if len(f.spec.Images) == 0 {
		return
	}
	specs := objects.specs.Images
	workloads := seq.Filter(objects.list, func(o *object) bool { return mayHoldImages(o.res.YNode(), specs) })
	for i, image := range f.spec.Images {
		b.edit(&builtins.ImageTagTransformerPlugin{ImageTag: image, FieldSpecs: specs}, f.entryAt("images", "imageTags", i), workloads)
	}
}

// mayHoldImages is false for an object that kustomize's slow search for images would neither change nor fail on.
func mayHoldImages(root *yaml.Node, specs types.FsSlice) bool {
	kind, mayHavePath := field(root, "kind"), func(spec types.FieldSpec) bool { return !lacksPath(root, spec.Path) }
	return kind == nil || kind.Value == "" || mentionsContainers(root) || slices.ContainsFunc(specs, mayHavePath)
}

// mentionsContainers looks at every depth, as kustomize does.
func mentionsContainers(node *yaml.Node) bool {
	return node != nil &&
		(node.Value == "containers" || node.Value == "initContainers" || slices.ContainsFunc(node.Content, mentionsContainers))
}

// lacksPath reports whether a field spec's path surely ends at a key that a map does not have.
func lacksPath(node *yaml.Node, path string) bool {
	key, rest, _ := strings.Cut(path, "/")
	key = strings.TrimSuffix(key, "[]")
	if node.Kind != yaml.MappingNode || !isSurelyText(key) || strings.ContainsAny(key, `\[ `) {
		return false
	}
	value := field(node, key)
	return value == nil || lacksPath(value, rest)
}
