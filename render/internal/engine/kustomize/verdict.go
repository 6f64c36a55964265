package kustomize

import (
	"fmt"
	"slices"

	"github.com/dibs/dibs/render/internal/manifest"
	"github.com/dibs/dibs/render/inventory"
)

// conflict is a field that two turns dispute. It waits for the end of the build, when its object's id is known.
type conflict struct {
	difference
	object          *object
	folder          *folder
	amongComponents bool
	// last is later, or a turn after it that changes the field again.
	earlier, later, last *turn
}

// note tells of the conflict, given the object as it is built.
func (c conflict) note(built map[string]any) inventory.Note {
	first, second := c.earlier.label, c.later.label
	if first == second {
		first, second = c.earlier.changes[0].at.String(), c.later.changes[0].at.String()
	}
	reason := fmt.Sprintf("%s and %s disagree about %s: ", first, second, c.path)
	at := []inventory.Location{c.later.culprit(c.earlier), c.earlier.culprit(c.later), c.later.entry, c.earlier.entry}
	switch final := c.path.in(built); {
	case c.last != c.later:
		reason += c.last.label + " runs after both and wins"
		at = append(at, c.last.culprit(c.later))
	case c.earlier.before.GetKind() == "Secret" || !isPlain(c.written) || !isPlain(c.swapped):
		reason += second + " runs later and wins"
	case canonical(final) != canonical(c.written):
		reason += fmt.Sprintf("%s runs later and gives %v in place of %v, though a later step of the build changes that again", second, c.written, c.swapped)
	default:
		reason += fmt.Sprintf("%s runs later and wins with %v, where the other order gives %v", second, c.written, c.swapped)
	}
	return inventory.Note{
		Kind: inventory.PatchConflict, Object: manifest.ID(built), Reason: reason, At: places(at...),
		Remedy: "Let only one of them change the field, or move the one that should win to an overlay",
	}
}

// culprit returns the line of a turn's first change that can meet another turn.
func (t *turn) culprit(other *turn) inventory.Location {
	theirs := other.reaches()
	i := slices.IndexFunc(t.changes, func(c *change) bool { return overlap(c.reaches(), theirs) })
	return t.changes[max(i, 0)].at
}

// isPlain reports whether a value is safe to show. Text may be a password wherever it stands.
func isPlain(value any) bool {
	switch value.(type) {
	case int64, float64, bool:
		return true
	}
	return false
}
