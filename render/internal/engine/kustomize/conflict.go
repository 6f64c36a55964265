package kustomize

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"sigs.k8s.io/kustomize/api/resource"

	"github.com/dibs/dibs/render/internal/manifest"
	"github.com/dibs/dibs/render/inventory"
)

// maxTrials bounds the pairs of overlapping patches that one build tries in both orders.
const maxTrials = 2000

// conflict waits for the end of the build, when its object's id is known.
type conflict struct {
	object *object
	folder *folder
	note   inventory.Note
}

// firstConflict looks for two turns on one object whose order decides the result.
func (b *build) firstConflict(turns []*turn) (inventory.Note, bool) {
	reaches := make([][]reach, len(turns))
	for i, t := range turns {
		reaches[i] = t.reaches()
	}
	for i, earlier := range turns {
		for j := len(turns) - 1; j > i; j-- {
			later := turns[j]
			if !earlier.named() && later.named() || !overlap(reaches[i], reaches[j]) {
				continue
			}
			if b.trials++; b.trials > maxTrials {
				b.noteTooManyTrials(later)
				return inventory.Note{}, false
			}
			if found, clash := compareOrders(earlier, later); clash {
				return conflictNote(earlier, later, found), true
			}
		}
	}
	return inventory.Note{}, false
}

func (b *build) noteTooManyTrials(at *turn) {
	if b.trials == maxTrials+1 {
		b.out.Notes = append(b.out.Notes, inventory.Note{
			Kind: inventory.Unrendered, At: places(at.entry),
			Reason: fmt.Sprintf("more than %d pairs of patches overlap, so the rest were not checked for conflicts", maxTrials),
			Remedy: "Join the patches of one object into one",
		})
	}
}

func (t *turn) named() bool {
	return slices.ContainsFunc(t.changes, func(c *change) bool { return c.named })
}

// compareOrders tries two turns in both orders. They clash if both orders work and the results differ.
func compareOrders(earlier, later *turn) (difference, bool) {
	written, err := replay(earlier.before, earlier.changes, later.changes)
	if err != nil {
		return difference{}, false
	}
	swapped, err := replay(earlier.before, later.changes, earlier.changes)
	if err != nil || repeatsAPart(swapped) && !repeatsAPart(written) {
		return difference{}, false
	}
	found, differ := differenceOf(written, swapped, "")
	if !differ {
		return found, false
	}
	// To add to what the earlier one sets is deliberate, so try again with those additions kept last.
	if rest, additions := splitAdditions(earlier, later); len(additions) > 0 {
		if swapped, err = replay(earlier.before, rest, earlier.changes, additions); err == nil {
			return differenceOf(written, swapped, "")
		}
	}
	return found, true
}

// replay returns the body that a copy of an object has after some changes.
func replay(before *resource.Resource, changes ...[]*change) (body map[string]any, err error) {
	err = guarded(func() error {
		res := before.DeepCopy()
		for _, step := range slices.Concat(changes...) {
			if err := step.apply(res); err != nil {
				return err
			}
			if res.IsNilOrEmpty() {
				return errors.New("the object is deleted")
			}
		}
		body, err = bodyOf(res)
		return err
	})
	return body, err
}

// splitAdditions parts the later turn's operations that only add to what the earlier one leaves from the rest.
func splitAdditions(earlier, later *turn) (rest, additions []*change) {
	before, _ := replay(earlier.before)
	between, _ := replay(earlier.before, earlier.changes)
	for _, step := range later.changes {
		var kept, added []operation
		for _, op := range step.operations {
			if onlyAdds(op, before, between) {
				added = append(added, op)
			} else {
				kept = append(kept, op)
			}
		}
		if len(added) == 0 {
			rest = append(rest, step)
			continue
		}
		additions = append(additions, changeOf(added))
		if len(kept) > 0 {
			rest = append(rest, changeOf(kept))
		}
	}
	return rest, additions
}

func changeOf(operations []operation) *change {
	return &change{apply: func(res *resource.Resource) error {
		text, err := json.Marshal(operations)
		if err != nil {
			return err
		}
		res.StorePreviousId()
		return applyJSON(res, text)
	}}
}

// onlyAdds reports whether an operation appends to a list that is the same one before and after the earlier turn.
// So does one that adds to annotations which the earlier turn created: kustomize's own make them seem to be there.
func onlyAdds(op operation, before, between any) bool {
	keys := pointerKeys(op.Path)
	if op.Op != "add" || len(keys) == 0 {
		return false
	}
	if len(keys) == 3 && keys[0] == "metadata" && keys[1] == "annotations" {
		return manifest.Get(before, keys[:2]...) == nil && manifest.Get(between, keys...) == nil
	}
	for _, key := range keys[:len(keys)-1] {
		was, isList := before.([]any)
		if !isList {
			before, between = manifest.Get(before, key), manifest.Get(between, key)
			continue
		}
		now, _ := between.([]any)
		i, err := strconv.Atoi(key)
		if err != nil || i < 0 || i >= min(len(was), len(now)) {
			return false
		}
		before, between = was[i], now[i]
		if name := manifest.String(before, "name"); name != manifest.String(between, "name") || name == "" && len(was) != len(now) {
			return false
		}
	}
	return keys[len(keys)-1] == "-"
}

func conflictNote(earlier, later *turn, found difference) inventory.Note {
	first, second := earlier.label, later.label
	if first == second {
		first, second = earlier.changes[0].at.String(), later.changes[0].at.String()
	}
	reason := fmt.Sprintf("%s and %s disagree about %s: %s runs later and wins", first, second, found.path, second)
	if earlier.before.GetKind() != "Secret" && isPlain(found.written) && isPlain(found.swapped) {
		reason += fmt.Sprintf(" with %v, where the other order gives %v", found.written, found.swapped)
	}
	return inventory.Note{
		Kind: inventory.PatchConflict, Reason: reason,
		Remedy: "Change " + found.path + " in only one of them, or move the one that should win to an overlay",
		At:     places(later.culprit(earlier), earlier.culprit(later), later.entry, earlier.entry),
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
