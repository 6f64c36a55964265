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

func TestSearch(t *testing.T) {
	for text, want := range map[string]string{
		"web":                    "Deployment.apps/shop/web Service/?/web",
		"WEB*":                   "Deployment.apps/shop/web Service/?/web",
		"shop/web":               "Deployment.apps/shop/web",
		"Service/?/web":          "Service/?/web",
		"clusterrole/system:web": "ClusterRole/system:web",
		"nodePort:30080":         "nodePort:30080",
		"db":                     "helm:shop/db",
		"CC3FE2":                 "cc3fe2ec00",
		"cc3fe":                  "",
		"serv*":                  "",
		"w.b":                    "",
		"web-later":              "",
	} {
		query, err := inventory.ParseQuery(text)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, match := range Search([]*render.Repository{shop()}, query).Matches {
			got = append(got, match.Subject)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q found %q, want %q", text, got, want)
		}
	}
}

func FuzzQueryFindsItsOwnName(f *testing.F) {
	f.Add(`a[b\(*`)
	f.Fuzz(func(t *testing.T, name string) {
		name = strings.TrimSpace(strings.ToValidUTF8(name, ""))
		if name == "" || len(name) > 500 {
			return
		}
		id := inventory.ID{Kind: "Role", Namespace: "shop", Name: name}
		if query, err := inventory.ParseQuery(id.String()); err != nil || !query.Matches(id.String()) {
			t.Errorf("%q is not found (%v)", id, err)
		}
	})
}
