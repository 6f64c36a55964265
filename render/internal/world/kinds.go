package world

import (
	"strings"

	"github.com/dibs/dibs/render/inventory"
)

// DefinedKinds returns the kinds of the repository's CRDs, each under the name that its CRD must have.
func (m *Member) DefinedKinds() map[string]inventory.Kind {
	kinds := map[string]inventory.Kind{}
	for _, d := range m.Index.Definitions {
		names := strings.Fields(d.Plural + " " + d.ShortNames)
		kinds[d.Plural+"."+d.Group] = inventory.Kind{Group: d.Group, Kind: d.Kind, Names: names}
	}
	return kinds
}
