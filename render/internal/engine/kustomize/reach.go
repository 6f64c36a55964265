package kustomize

import (
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// reach is a part of an object that a change can read or write. Changes that reach different parts cannot clash.
type reach struct {
	keys []string
	// appends is set if the part is a list that is only appended to.
	appends bool
}

func (t *turn) reaches() (all []reach) {
	for _, step := range t.changes {
		all = append(all, step.reaches()...)
	}
	return all
}

func (c *change) reaches() (all []reach) {
	switch {
	case c.merge != nil:
		return slices.DeleteFunc(mergeReaches(c.merge.YNode(), nil), func(r reach) bool {
			switch strings.Join(r.keys, "/") {
			case "apiVersion", "metadata/namespace":
				return true
			case "kind":
				return !c.merge.KindChangeAllowed()
			case "metadata/name":
				return !c.merge.NameChangeAllowed()
			}
			return false
		})
	case c.operations == nil:
		return []reach{{}}
	}
	for _, op := range c.operations {
		all = append(all, operationReach(op.Op, op.Path))
		if op.From != "" {
			all = append(all, operationReach("remove", op.From))
		}
	}
	return all
}

// mergeReaches lists the values that a strategic merge sets. A list counts whole, since a merge reorders it.
func mergeReaches(node *yaml.Node, keys []string) (all []reach) {
	if node.Kind != yaml.MappingNode || len(node.Content) == 0 || field(node, "$patch") != nil {
		return []reach{{keys: keys}}
	}
	for i := 0; i+1 < len(node.Content); i += 2 {
		all = append(all, mergeReaches(node.Content[i+1], append(slices.Clip(keys), node.Content[i].Value))...)
	}
	return all
}

func operationReach(op, pointer string) reach {
	keys := pointerKeys(pointer)
	for i, key := range keys {
		index, err := strconv.Atoi(key)
		// An item counted from the end can be any, and to add or remove one moves the others.
		moves := i == len(keys)-1 && op != "replace" && op != "test"
		if key == "-" || err == nil && (index < 0 || moves) {
			return reach{keys: keys[:i], appends: key == "-" && op == "add"}
		}
	}
	return reach{keys: keys}
}

func pointerKeys(pointer string) []string {
	keys := strings.Split(pointer, "/")[1:]
	for i, key := range keys {
		keys[i] = strings.ReplaceAll(strings.ReplaceAll(key, "~1", "/"), "~0", "~")
	}
	return keys
}

func overlap(these, those []reach) bool {
	for _, a := range these {
		for _, b := range those {
			shared := min(len(a.keys), len(b.keys))
			twoAppends := a.appends && b.appends && len(a.keys) == len(b.keys)
			if !twoAppends && slices.Equal(a.keys[:shared], b.keys[:shared]) {
				return true
			}
		}
	}
	return false
}
