package fakegithub

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
)

// The App's OAuth credentials.
const (
	ClientID     = "Iv23liStandIn"
	ClientSecret = "stand-in-client-secret"
)

// Manifest is the part of an App's manifest that the stand-in reads.
type Manifest struct {
	Name, URL   string
	RedirectURL string               `json:"redirect_url"`
	Hook        struct{ URL string } `json:"hook_attributes"`
}

// registerApp is the page where a user accepts a manifest. This user always does.
func (g *GitHub) registerApp(w http.ResponseWriter, r *http.Request) {
	var manifest Manifest
	err := json.Unmarshal([]byte(r.PostFormValue("manifest")), &manifest)
	local := strings.Contains(manifest.Hook.URL, "//127.") || strings.Contains(manifest.Hook.URL, "//localhost")
	if err != nil || manifest.URL == "" || manifest.RedirectURL == "" || manifest.Hook.URL == "" || local {
		http.Error(w, "The manifest is not valid, or its hook cannot be reached", http.StatusUnprocessableEntity)
		return
	}
	code := rand.Text()
	g.locked(func() { g.manifests[code] = manifest })
	query := url.Values{"code": {code}, "state": {r.URL.Query().Get("state")}}
	http.Redirect(w, r, manifest.RedirectURL+"?"+query.Encode(), http.StatusFound)
}

func (g *GitHub) convertManifest(c *call) (int, any) {
	manifest, ok := g.manifests[c.PathValue("code")]
	if !ok {
		return notFound()
	}
	delete(g.manifests, c.PathValue("code"))
	return http.StatusCreated, object{
		"id": AppID, "name": manifest.Name, "slug": "dibs", "html_url": g.URL + "/github-apps/dibs", "pem": string(g.PrivateKey()),
		"webhook_secret": g.WebhookSecret, "client_id": ClientID, "client_secret": ClientSecret,
	}
}
