package fetch

import (
	"fmt"
	"net/http/httptest"
	"testing"

	"github.com/dibs/dibs/internal/source/vfs"
)

func TestChartWithAWrongDigestIsReadAndNotTakenForAnother(t *testing.T) {
	repo, f := newSite(t, httptest.NewServer), fetcher(t)
	repo.put("/charts/one.tgz", chartArchive("one"))
	repo.put("/charts/two.tgz", chartArchive("two"))
	repo.put("/charts/index.yaml", fmt.Sprintf(
		"entries: {web: [{version: 1.0.0, digest: %s, urls: [one.tgz]}, {version: 2.0.0, digest: %[1]s, urls: [two.tgz]}]}", vfs.Digest(nil)))
	wantFile(t, session(t, f, false), repo.chart("1.0.0"), "Chart.yaml", "one")
	wantFile(t, session(t, f, false), repo.chart("2.0.0"), "Chart.yaml", "two")
}

func TestLayerIsPickedByMediaType(t *testing.T) {
	registry, s := newSite(t, httptest.NewServer), session(t, fetcher(t), false)
	layer := func(mediaType string) string {
		packed := archive("a.yaml", mediaType)
		_, digest := registry.push("part", mediaType, packed)
		return fmt.Sprintf(`{"mediaType":%q,"digest":%q,"size":%d}`, mediaType, digest, len(packed))
	}
	registry.put("/v2/acme/web/manifests/1.0.0", `{"schemaVersion":2,"layers":[`+layer("x/docs")+","+layer("x/deploy")+"]}")
	remote := vfs.Remote{Kind: vfs.Artifact, URL: "oci://" + registry.host() + "/acme/web", Ref: "1.0.0"}
	wantFile(t, s, remote, "a.yaml", "x/docs")
	remote.Layer = "x/deploy"
	wantFile(t, s, remote, "a.yaml", "x/deploy")
	remote.Layer = "x/other"
	wantUnavailable(t, s, remote, "no layer of the media type x/other", false)
}

func TestTagFilterNarrowsARange(t *testing.T) {
	registry, s := newSite(t, httptest.NewServer), session(t, fetcher(t), false)
	for _, tag := range []string{"1.0.0-rc.1", "1.1.0-rc.2", "1.2.0-dev.1", "1.3.0"} {
		registry.push(tag, chartLayer, chartArchive(tag))
	}
	remote := vfs.Remote{Kind: vfs.Chart, URL: "oci://" + registry.host() + "/acme/web", Range: ">=1.0.0-0"}
	wantFile(t, s, remote, "Chart.yaml", "1.3.0")
	remote.TagFilter = "-rc"
	wantFile(t, s, remote, "Chart.yaml", "1.1.0-rc.2")
	remote.TagFilter = "("
	wantUnavailable(t, s, remote, "is not a regular expression", false)
}
