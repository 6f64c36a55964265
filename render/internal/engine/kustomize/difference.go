package kustomize

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dibs/dibs/render/internal/manifest"
)

// difference is a field that two orders of patches leave with different values.
type difference struct {
	path             string
	written, swapped any
}

// differenceOf finds the first field in which two values differ. The order of a list's items does not count.
func differenceOf(written, swapped any, path string) (difference, bool) {
	if canonical(written) == canonical(swapped) {
		return difference{}, false
	}
	switch written := written.(type) {
	case map[string]any:
		if swapped, alike := swapped.(map[string]any); alike {
			keys := slices.AppendSeq(slices.Collect(maps.Keys(written)), maps.Keys(swapped))
			slices.Sort(keys)
			for _, key := range keys {
				if found, differ := differenceOf(written[key], swapped[key], strings.TrimPrefix(path+"."+key, ".")); differ {
					return found, true
				}
			}
		}
	case []any:
		others, _ := swapped.([]any)
		mine, theirs := byName(written), byName(others)
		for _, name := range slices.Sorted(maps.Keys(mine)) {
			if other, shared := theirs[name]; shared {
				if found, differ := differenceOf(mine[name], other, path+"[name="+name+"]"); differ {
					return found, true
				}
			}
		}
	}
	return difference{path, written, swapped}, true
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
		for _, item := range value {
			parts = append(parts, canonical(item))
		}
		slices.Sort(parts)
		return "[" + strings.Join(parts, ",") + "]"
	}
	return fmt.Sprintf("%#v", value)
}

// repeatsAPart reports whether a pod has two containers or volumes of one name, which the API server refuses.
// That is what comes of merging into one before the patch that appends it has run.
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
