package rules

import (
	"slices"

	"github.com/dibs/dibs/render"
)

// NewSurvey is NewPass for a world whose focus is all of it. It counts the claims first, because asking each repository
// about each subject costs their product.
func NewSurvey(world *render.World) *Pass {
	counts := map[string]int{}
	var contested []string
	for _, o := range world.Focus() {
		for subject := range o.Claims() {
			if counts[subject]++; counts[subject] == 2 {
				contested = append(contested, subject)
			}
		}
	}
	slices.Sort(contested)
	p := NewPass(world)
	for _, subject := range contested {
		if claims := world.Claims(subject); len(claims) > 1 {
			p.contests = append(p.contests, contest{subject, claims})
		}
	}
	return p
}
