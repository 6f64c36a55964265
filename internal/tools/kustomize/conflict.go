package kustomize

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"sigs.k8s.io/kustomize/api/resource"

	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
)

// maxConflicts bounds what one contest tells of one object.
const maxConflicts = 20

// findConflicts looks for pairs of turns on one object whose order decides a field, until the budget runs out.
func (b *build) findConflicts(turns []*turn) (found []conflict) {
	reaches := seq.Map(turns, (*turn).reaches)
	// The last turn to dispute a field wins it, so an earlier pair's dispute over that field decides nothing.
	winners := map[string]*turn{}
	for j := len(turns) - 1; j > 0; j-- {
		later := turns[j]
		for i, earlier := range turns[:j] {
			if !b.afford(&b.budget.work, 1+int64(len(reaches[i])*len(reaches[j]))/(cheapSteps*cheapSteps), later.entry) {
				return found
			}
			if !earlier.named() && later.named() || !overlap(reaches[i], reaches[j]) {
				continue
			}
			if !b.afford(&b.budget.work, 2*(earlier.work()+later.work()), later.entry) {
				return found
			}
			disputes := compareOrders(earlier, later)
			if len(disputes) > 0 && !b.afford(&b.budget.work, workForBodies(turns[j+1:]), later.entry) {
				return found
			}
			for _, disputed := range disputes {
				field := disputed.path.String()
				if winners[field] == nil || winners[field] == later {
					winners[field] = later
					last := lastToChange(disputed.path, turns[j:])
					found = append(found, conflict{difference: disputed, earlier: earlier, later: later, last: last})
				}
				if len(found) == maxConflicts {
					return found
				}
			}
		}
	}
	return found
}

// lastToChange returns the last of the turns that changes a field, else the first.
func lastToChange(path fieldPath, turns []*turn) *turn {
	for _, t := range slices.Backward(turns[1:]) {
		if before, after := t.bodies(); canonical(path.in(before)) != canonical(path.in(after)) {
			return t
		}
	}
	return turns[0]
}

// bodies returns the object as it is before and after the turn.
func (t *turn) bodies() (before, after map[string]any) {
	if t.states[0] == nil {
		t.states[0], _ = replay(t.before)
		t.states[1], _ = replay(t.before, t.changes)
	}
	return t.states[0], t.states[1]
}

func (t *turn) named() bool {
	return slices.ContainsFunc(t.changes, func(c *change) bool { return c.named })
}

// compareOrders tries two turns in both orders. They clash if both orders work and the results differ.
func compareOrders(earlier, later *turn) []difference {
	written, err := replay(earlier.before, earlier.changes, later.changes)
	if err != nil {
		return nil
	}
	swapped, err := replay(earlier.before, later.changes, earlier.changes)
	if err != nil || repeatsAPart(swapped) && !repeatsAPart(written) {
		return nil
	}
	found := differences(written, swapped, nil)
	if len(found) == 0 {
		return nil
	}
	// To add to what the earlier one sets is deliberate, so try again with those additions kept last.
	if rest, additions := splitAdditions(earlier, later); len(additions) > 0 {
		if swapped, err = replay(earlier.before, rest, earlier.changes, additions); err == nil {
			return differences(written, swapped, nil)
		}
	}
	return found
}

// replay returns the body that a copy of an object has after some changes.
func replay(before *resource.Resource, changes ...[]*change) (body map[string]any, err error) {
	err = guarded(func() error {
		res := copyOf(before)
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
	before, between := earlier.bodies()
	for _, step := range later.changes {
		adds := func(op operation) bool { return onlyAdds(op, before, between) }
		kept, added := seq.Without(step.operations, adds), seq.Filter(step.operations, adds)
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
func (c conflict) note(built map[string]any) model.Note {
	first, second := c.earlier.label, c.later.label
	if first == second {
		first, second = c.earlier.changes[0].at.String(), c.later.changes[0].at.String()
	}
	reason := fmt.Sprintf("%s and %s disagree about %s: ", first, second, c.path)
	remedy := "Let only one of them change the field, or move the one that should win to an overlay"
	at := []model.Location{c.later.culprit(c.earlier), c.earlier.culprit(c.later), c.later.entry, c.earlier.entry}
	switch final := c.path.in(built); {
	case c.shiftedList() != "":
		reason = fmt.Sprintf("%s moves the items of %s, so an index in %s, which runs later, hits another item",
			first, c.shiftedList(), second)
		remedy = "Correct the index, or pick the item by name with a strategic merge patch"
	case c.last != c.later:
		reason += c.last.label + " runs after both and wins"
		at = append(at, c.last.culprit(c.later))
	case c.earlier.before.GetKind() == "Secret" || !isQuotable(c.written) || !isQuotable(c.swapped):
		reason += second + " runs later and wins"
	case canonical(final) != canonical(c.written):
		reason += fmt.Sprintf("%s runs later and gives %v in place of %v, though a later step of the build changes that again",
			second, c.written, c.swapped)
	default:
		reason += fmt.Sprintf("%s runs later and wins with %v, where the other order gives %v", second, c.written, c.swapped)
	}
	return model.Note{
		Kind: model.PatchConflict, Object: manifest.ID(built), Reason: reason, Remedy: remedy, At: manifest.Places(at...),
	}
}

// shiftedList returns the disputed list in which the earlier turn puts another item at an index that the later uses.
func (c conflict) shiftedList() string {
	before, between := c.earlier.bodies()
	for _, step := range c.later.changes {
		for _, op := range step.operations {
			list := shiftedAlong(pointerKeys(op.Path), before, between)
			if len(list) > 0 && len(list) <= len(c.path) && slices.Equal(list, c.path[:len(list)]) {
				return list.String()
			}
		}
	}
	return ""
}

// shiftedAlong follows a JSON pointer through two states of an object, to a list that has moved its item away.
func shiftedAlong(keys []string, before, after any) (path fieldPath) {
	for _, key := range keys {
		was, isList := before.([]any)
		if !isList {
			before, after, path = manifest.Get(before, key), manifest.Get(after, key), append(path, pathStep{key: key})
			continue
		}
		now := manifest.List(after)
		i, err := strconv.Atoi(key)
		if err != nil || i < 0 || i >= min(len(was), len(now)) {
			return nil
		}
		identity := func(item any) string { return cmp.Or(manifest.String(item, "name"), canonical(item)) }
		moved := slices.ContainsFunc(was, func(item any) bool { return identity(item) == identity(now[i]) }) ||
			slices.ContainsFunc(now, func(item any) bool { return identity(item) == identity(was[i]) })
		before, after = was[i], now[i]
		if identity(before) != identity(after) && moved {
			return path
		}
		path = append(path, pathStep{manifest.String(before, "name"), true})
	}
	return nil
}

// culprit returns the line of a turn's first change that can meet another turn.
func (t *turn) culprit(other *turn) model.Location {
	theirs := other.reaches()
	i := slices.IndexFunc(t.changes, func(c *change) bool { return overlap(c.reaches(t.schema()), theirs) })
	return t.changes[max(i, 0)].at
}

// isQuotable reports whether a value is safe to show. Text may be a password wherever it stands.
func isQuotable(value any) bool {
	switch value.(type) {
	case int64, float64, bool:
		return true
	}
	return false
}
