package inventory

import (
	"strings"
	"testing"
)

func FuzzQueryMatchesTheIDItSpells(f *testing.F) {
	for _, seed := range []string{"web", "system:node", "a*b", "(", "cc3fe2ec…", "helm:shop/web", "\xff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if query, err := ParseQuery(text); err == nil {
			query.Matches(text)
		}
		name := strings.TrimSpace(strings.ToValidUTF8(text, ""))
		id := ID{Kind: "Role", Namespace: "shop", Name: name}.String()
		if query, err := ParseQuery(id); len(id) <= maxQueryBytes && (err != nil || !query.Matches(id)) {
			t.Errorf("%q does not find itself: %v", id, err)
		}
	})
}
