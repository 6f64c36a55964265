package expand

import (
	"github.com/dibs/dibs/render/internal/manifest"
	"github.com/dibs/dibs/render/inventory"
)

// AddMarks writes a deployer's common labels and annotations over those of each object, as far as its tool reads them.
func AddMarks(docs []manifest.Doc, tool inventory.Tool, labels, annotations map[string]any) {
	var keys []string
	for _, mark := range tool.PruneRules().Marks {
		keys = append(keys, mark.Key)
	}
	labels, annotations = Pick(labels, keys...), Pick(annotations, keys...)
	if len(labels)+len(annotations) == 0 {
		return
	}
	for i, doc := range docs {
		docs[i].Body = Overlay(doc.Body, map[string]any{"metadata": map[string]any{"labels": labels, "annotations": annotations}})
	}
}
