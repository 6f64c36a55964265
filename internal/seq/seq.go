// Package seq holds the functions on slices that package slices lacks. None changes its arguments, all keep the order
// of the items, and a slice without items comes back as nil.
package seq

import "slices"

// Filter returns the items that pass a test.
func Filter[T any](items []T, keep func(T) bool) (kept []T) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// Without returns the items that fail a test.
func Without[T any](items []T, drop func(T) bool) []T {
	return Filter(items, func(item T) bool { return !drop(item) })
}

// Map returns what a function makes of each item.
func Map[T, U any](items []T, convert func(T) U) []U {
	if len(items) == 0 {
		return nil
	}
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// All reports whether each item passes a test.
func All[T any](items []T, test func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !test(item) })
}

// Find returns the first item that passes a test, and whether there is one.
func Find[T any](items []T, test func(T) bool) (found T, ok bool) {
	if i := slices.IndexFunc(items, test); i >= 0 {
		return items[i], true
	}
	return found, false
}

// Set returns a map that is true for each item.
func Set[T comparable](items []T) map[T]bool {
	set := make(map[T]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}

// Distinct returns each item once.
func Distinct[T comparable](items []T) []T { return DistinctBy(items, func(item T) T { return item }) }

// DistinctBy returns the first item with each key.
func DistinctBy[T any, K comparable](items []T, key func(T) K) []T {
	seen := map[K]bool{}
	return Filter(items, func(item T) bool {
		k := key(item)
		isNew := !seen[k]
		seen[k] = true
		return isNew
	})
}

// Groups puts the items of each key together.
func Groups[T any, K comparable](items []T, key func(T) K) (groups [][]T) {
	positions := map[K]int{}
	for _, item := range items {
		k := key(item)
		if _, known := positions[k]; !known {
			positions[k], groups = len(groups), append(groups, nil)
		}
		groups[positions[k]] = append(groups[positions[k]], item)
	}
	return groups
}

// Overlap reports whether two slices have an item in common.
func Overlap[T comparable](a, b []T) bool {
	return slices.ContainsFunc(a, func(item T) bool { return slices.Contains(b, item) })
}

// CommonLength returns the number of items with which two slices start alike.
func CommonLength[T comparable](a, b []T) (length int) {
	for length < min(len(a), len(b)) && a[length] == b[length] {
		length++
	}
	return length
}

// Pair matches each item with the first free candidate that has the same key, trying one key after the other.
// It returns each item's partner, or nil. Keys must be comparable.
func Pair[T any](items, candidates []T, keys ...func(T) any) []*T {
	partners, taken := make([]*T, len(items)), make([]bool, len(candidates))
	for _, key := range keys {
		free := map[any][]int{}
		for i, candidate := range candidates {
			if !taken[i] {
				free[key(candidate)] = append(free[key(candidate)], i)
			}
		}
		for i, item := range items {
			if partners[i] != nil {
				continue
			}
			if alike := free[key(item)]; len(alike) > 0 {
				partners[i], taken[alike[0]], free[key(item)] = &candidates[alike[0]], true, alike[1:]
			}
		}
	}
	return partners
}

// Partition sorts items into groups. An item that it has never seen is a group of its own.
type Partition[T comparable] map[T]T

// Find returns the item that stands for another's group.
func (p Partition[T]) Find(item T) T {
	parent, joined := p[item]
	if !joined {
		return item
	}
	p[item] = p.Find(parent)
	return p[item]
}

// Join puts the group of other into that of item.
func (p Partition[T]) Join(item, other T) {
	if a, b := p.Find(item), p.Find(other); a != b {
		p[b] = a
	}
}
