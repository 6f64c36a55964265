package kustomize

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/seq"
)

// difference is a field that two orders of patches leave with different values.
type difference struct {
	path             fieldPath
	written, swapped any
}

// fieldPath leads to a value by map keys, and by the names of list items.
type fieldPath []pathStep

type pathStep struct {
	key    string
	inList bool
}

func (p fieldPath) String() string {
	var text strings.Builder
	for _, step := range p {
		if step.inList {
			text.WriteString("[name=" + step.key + "]")
		} else {
			text.WriteString("." + step.key)
		}
	}
	return strings.TrimPrefix(text.String(), ".")
}

// in returns the value at the path, or nil.
func (p fieldPath) in(value any) any {
	for _, step := range p {
		if step.inList {
			value = byName(manifest.List(value))[step.key]
		} else {
			value = manifest.Get(value, step.key)
		}
	}
	return value
}

// differences lists the fields in which two values differ. The order of a list's items does not count.
func differences(written, swapped any, path fieldPath) (found []difference) {
	if canonical(written) == canonical(swapped) {
		return nil
	}
	path = slices.Clip(path)
	switch written := written.(type) {
	case map[string]any:
		swapped, alike := swapped.(map[string]any)
		keys := slices.AppendSeq(slices.Collect(maps.Keys(written)), maps.Keys(swapped))
		slices.Sort(keys)
		// Two maps that replace each other are one dispute, however many keys only one of them has.
		replaced := false
		for _, key := range slices.Compact(keys) {
			oneSided := (written[key] == nil) != (swapped[key] == nil)
			if alike && (!oneSided || !replaced) {
				found = append(found, differences(written[key], swapped[key], append(path, pathStep{key: key}))...)
				replaced = replaced || oneSided
			}
		}
	case []any:
		mine, theirs := byName(written), byName(manifest.List(swapped))
		for _, name := range slices.Sorted(maps.Keys(mine)) {
			if other, shared := theirs[name]; shared {
				found = append(found, differences(mine[name], other, append(path, pathStep{name, true}))...)
			}
		}
	}
	if len(found) == 0 {
		return []difference{{path, written, swapped}}
	}
	return found
}

// byName returns a list's items by name, or nil unless each has one of its own.
func byName(items []any) map[string]any {
	named := map[string]any{}
	for _, item := range items {
		name := manifest.String(item, "name")
		if _, repeated := named[name]; repeated || name == "" {
			return nil
		}
		named[name] = item
	}
	return named
}

// canonical writes a value so that the order of list items makes no difference. A null field counts as absent.
func canonical(value any) string {
	var parts []string
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			if item != nil {
				parts = append(parts, fmt.Sprintf("%q:%s", key, canonical(item)))
			}
		}
		slices.Sort(parts)
		return "{" + strings.Join(parts, ",") + "}"
	case []any:
		parts = seq.Map(value, canonical)
		slices.Sort(parts)
		return "[" + strings.Join(parts, ",") + "]"
	}
	return fmt.Sprintf("%#v", value)
}

// repeatsAPart reports whether a pod has two containers or volumes of one name, which the API server refuses.
// That happens if a patch merges into one before the patch that appends it has run.
func repeatsAPart(value any) bool {
	for key, field := range manifest.Map(value) {
		items, _ := field.([]any)
		isParts := key == "containers" || key == "initContainers" || key == "volumes"
		if isParts && len(items) > 0 && byName(items) == nil || repeatsAPart(field) {
			return true
		}
	}
	return false
}
