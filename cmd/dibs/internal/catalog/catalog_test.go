package catalog

import (
	"strings"
	"testing"

	"github.com/dibs/dibs/render"
	"github.com/dibs/dibs/render/inventory"
)

func shop() *render.Repository {
	return &render.Repository{Name: "shop", Owners: []*inventory.Owner{{
		Repo: "shop", ID: "workload", Keys: []string{"helm:shop/db", "cc3fe2ec00"},
		Objects: []inventory.Object{
			{
				ID: inventory.ID{Group: "apps", Kind: "Deployment", Namespace: "shop", Name: "web"},
				At: inventory.Location{Repo: "platform", Path: "template.yaml", Line: 9}, Chain: []string{"Workload web", "deploy", "template"},
			},
			{ID: inventory.ID{Kind: "Service", Namespace: "?", Name: "web"}, Targets: []inventory.Target{{Kind: inventory.NodePortTarget, Name: "30080"}}},
			{ID: inventory.ID{Kind: "ClusterRole", Name: "system:web"}},
			{ID: inventory.ID{Kind: "Job", Namespace: "shop", Name: "web-later"}, Traits: inventory.RuntimeName},
		},
	}}}
}

func TestInventoryShowsChainsAndNoRuntimeName(t *testing.T) {
	text := List(shop(), "").Text(false)
	if !strings.Contains(text, "platform:template.yaml:9\n    via Workload web > deploy > template\n") || strings.Contains(text, "later") {
		t.Error(text)
	}
}
