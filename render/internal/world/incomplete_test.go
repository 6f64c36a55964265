package world

import (
	"reflect"
	"testing"

	"github.com/dibs/dibs/render/inventory"
)

func TestALastGoodObjectTakesThePlaceOfItsBareID(t *testing.T) {
	id := inventory.ID{Kind: "Service", Namespace: "shop", Name: "web"}
	whole := inventory.Object{ID: id, Targets: []inventory.Target{{Kind: inventory.NodePortTarget, Name: "30080"}}}
	var old, now owner
	old.Objects = []inventory.Object{whole}
	now.Objects = []inventory.Object{{ID: id, Traits: inventory.Incomplete}}
	now.Notes = []inventory.Note{{Kind: inventory.RenderError, At: []inventory.Location{{Path: "kustomization.yaml"}}}}
	if !now.keepHidden(&old) || !reflect.DeepEqual(now.Objects, old.Objects) {
		t.Errorf("the objects are %+v", now.Objects)
	}
}
