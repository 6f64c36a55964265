package world

import (
	"context"
	"slices"

	"github.com/dibs/dibs/render/config"
)

// owners finds and renders all owners. A folder such as "base" or "examples" is no guessed owner for its name alone,
// so if a generator that cannot be expanded turns out to deploy one, the search starts over with that folder in.
func (b *builder) owners(ctx context.Context) ([]*node, error) {
	var lifted []string
	for {
		b.ix.Notes, b.ix.Skipped = nil, nil
		found, err := b.discover(ctx, lifted)
		if err != nil {
			return nil, err
		}
		seeds, err := b.seeds(ctx, found)
		if err != nil {
			return nil, err
		}
		nodes, err := b.grow(ctx, seeds)
		if err != nil || lifted != nil {
			return nodes, err
		}
		for _, glob := range expectedOf(nodes) {
			if found.Lifts(glob) {
				lifted = append(lifted, glob)
			}
		}
		if lifted == nil {
			return nodes, nil
		}
	}
}

// expectedOf returns the sorted globs of the folders that the nodes' unexpanded generators would deploy.
func expectedOf(nodes []*node) (globs []string) {
	for _, n := range nodes {
		globs = append(globs, n.expects...)
	}
	slices.Sort(globs)
	return slices.Compact(globs)
}

func matchesAny(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool { return config.MatchPath(glob, name) })
}
