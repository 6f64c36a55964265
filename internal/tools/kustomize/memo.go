package kustomize

import (
	"crypto/sha256"
	"sync"

	"go.yaml.in/yaml/v3"
)

// Overlays share their bases, components and patches, and a worker builds one overlay after another. So it remembers
// the work that they have in common. A key must hold all that its value depends on, and a value is never changed.

// memoNodes bounds each half of the memo.
const memoNodes = 150_000

// nodesPerEntry is what a key and its place in the memo count for.
const nodesPerEntry = 5

// memo holds the values that were used last. When recent is full it becomes older, and what that held is forgotten.
var memo struct {
	sync.Mutex
	recent, older map[any]memoEntry
	nodes         int
	// closed is set while a build must keep nothing.
	closed bool
}

type memoEntry struct {
	value any
	nodes int
}

// digest stands for a text or a tree in a key.
type digest = [sha256.Size]byte

// recall returns the value that was remembered under a key. Each use of the memo has a type of key of its own.
func recall[V any](key any) (value V, found bool) {
	memo.Lock()
	entry, isRecent := memo.recent[key]
	old, isOlder := memo.older[key]
	memo.Unlock()
	if !isRecent && isOlder {
		entry = old
		remember(key, entry.value, entry.nodes)
	}
	value, found = entry.value.(V)
	return value, found
}

// remember stores a value that holds about so many nodes, unless that is too many.
func remember(key, value any, nodes int) {
	memo.Lock()
	defer memo.Unlock()
	if memo.closed || nodes > memoNodes {
		return
	}
	if memo.recent == nil || memo.nodes+nodes > memoNodes {
		memo.older, memo.recent, memo.nodes = memo.recent, map[any]memoEntry{}, 0
	}
	memo.recent[key] = memoEntry{value, nodes}
	memo.nodes += nodes + nodesPerEntry
}

// remembered returns the value under a key, and works it out first if there is none. A failure is not kept.
func remembered[V any](key any, workOut func() (value V, nodes int, err error)) (V, error) {
	if value, known := recall[V](key); known {
		return value, nil
	}
	value, nodes, err := workOut()
	if err == nil {
		remember(key, value, nodes)
	}
	return value, err
}

func closeMemo(closed bool) {
	memo.Lock()
	defer memo.Unlock()
	memo.closed = closed
}

// bytesPerMemoNode turns the length of a text into the nodes that take as much memory.
const bytesPerMemoNode = 200

// memoSize returns what some trees count for in the memo. Long values count too, as a ConfigMap may hold whole files.
func memoSize(trees ...*yaml.Node) (nodes int) {
	for _, node := range trees {
		if node != nil {
			nodes += 1 + len(node.Value)/bytesPerMemoNode + memoSize(node.Content...)
		}
	}
	return nodes
}
