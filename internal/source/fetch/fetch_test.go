package fetch

import (
	"context"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dibs/dibs/internal/limits"
	"github.com/dibs/dibs/internal/source/vfs"
)

const chartLayer = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"

func fetcher(t *testing.T) *Fetcher { return New(Options{Dir: filepath.Join(t.TempDir(), "cache")}) }

func writeFile(t *testing.T, name, content string) string {
	name = filepath.Join(t.TempDir(), name)
	must(0, os.WriteFile(name, []byte(content), 0o600))
	return name
}

func TestChartVersions(t *testing.T) {
	repo, f := newSite(t, httptest.NewServer), fetcher(t)
	repo.publish("1.2.0", "1.10.0", "v2.0.0", "3.0.0-rc.1")
	s := session(t, f, false)
	for wanted, version := range map[string]string{"1.2.0": "1.2.0", "1.x": "1.10.0", "": "v2.0.0", "2.0.0": "v2.0.0", ">=1.0.0-0": "3.0.0-rc.1"} {
		wantFile(t, s, repo.chart(wanted), "Chart.yaml", version)
	}
	wantFile(t, s, vfs.Remote{Kind: vfs.Chart, URL: repo.URL + "/charts/web-1.2.0.tgz"}, "templates/a.yaml", "a")
	wantUnavailable(t, s, repo.chart("9.x"), "chart web 9.x from "+repo.URL+"/charts could not be downloaded: no published version matches", false)
	wantUnavailable(t, s, vfs.Remote{Kind: vfs.Chart, URL: repo.URL + "/charts", Name: "db"}, "no such chart", false)
	wantUnavailable(t, s, vfs.Remote{Kind: vfs.Chart, URL: repo.URL, Name: "web"}, "not found", false)

	repo.publish("1.11.0")
	wantFile(t, s, repo.chart("^1"), "Chart.yaml", "1.10.0")
	wantFile(t, session(t, f, false), repo.chart("^1"), "Chart.yaml", "1.11.0")
	wantFile(t, session(t, f, false), repo.chart("^1"), "Chart.yaml", "1.11.0")
	if index, chart := repo.served("/charts/index.yaml"), repo.served("/charts/web-1.11.0.tgz"); index != 2 || chart != 1 {
		t.Errorf("the index was sent %d times and the chart %d, want 2 and 1", index, chart)
	}
}

func TestExactVersionIsPinnedForAWhile(t *testing.T) {
	repo, f := newSite(t, httptest.NewServer), fetcher(t)
	repo.publish("1.0.0")
	expire := func() {
		store := session(t, f, false).store
		var last pin
		key := store.key("pin", "chart", repo.URL+"/charts", "web", "1.0.0", "", "", "")
		store.recall(key, &last)
		store.remember(key, pin{Bundle: last.Bundle, At: time.Now().Add(-2 * pinLife)})
	}
	wantFile(t, session(t, f, false), repo.chart("1.0.0"), "Chart.yaml", "1.0.0")
	repo.put("/charts/index.yaml", `{"entries": {"web": [{"version": "1.0.0", "urls": ["again.tgz"]}]}}`)
	repo.put("/charts/again.tgz", chartArchive("again"))
	wantFile(t, session(t, f, false), repo.chart("1.0.0"), "Chart.yaml", "1.0.0")
	expire()
	wantFile(t, session(t, f, false), repo.chart("1.0.0"), "Chart.yaml", "again")
	expire()
	repo.put("/charts/index.yaml", "")
	f.transport.CloseIdleConnections()
	f.transport.DialContext = refuse
	wantFile(t, session(t, f, false), repo.chart("1.0.0"), "Chart.yaml", "again")
	wantUnavailable(t, session(t, f, false), repo.chart("1.x"), "the host cannot be reached", true)
}

func refuse(context.Context, string, string) (net.Conn, error) {
	return nil, &net.OpError{Op: "dial", Err: errors.New("connection refused")}
}

func TestRegistry(t *testing.T) {
	registry := newSite(t, httptest.NewServer)
	first, _ := registry.push("1.0.0_b1", chartLayer, chartArchive("1.0.0+b1"))
	registry.push("1.1.0", chartLayer, chartArchive("1.1.0"))
	registry.push("latest", "application/vnd.cncf.flux.content.v1.tar+gzip", archive("./apps/a.yaml", "flux"))
	_, tampered := registry.push("0.1.0", chartLayer, chartArchive("0.1.0"))
	registry.put("/v2/acme/web/blobs/"+tampered, strings.Repeat("x", len(chartArchive("0.1.0"))))
	s, acme := session(t, fetcher(t), false), "oci://"+registry.host()+"/acme"
	for remote, version := range map[vfs.Remote]string{
		{URL: acme, Name: "web", Ref: "1.0.0+b1"}: "1.0.0+b1",
		{URL: acme + "/", Name: "web", Ref: "^1"}: "1.1.0",
		{URL: acme + "/web", Range: "~1.0"}:       "1.0.0+b1",
		{URL: acme + "/web"}:                      "1.1.0",
		{URL: acme + "/web:1.1.0"}:                "1.1.0",
		{URL: acme + "/web", Ref: first}:          "1.0.0+b1",
	} {
		remote.Kind = vfs.Chart
		wantFile(t, s, remote, "Chart.yaml", version)
	}
	wantFile(t, s, vfs.Remote{Kind: vfs.Artifact, URL: acme + "/web"}, "apps/a.yaml", "flux")
	wantFile(t, s, vfs.Remote{Kind: vfs.Artifact, URL: acme + "/web", Range: "1.x"}, "web/Chart.yaml", "1.1.0")
	wantUnavailable(t, s, vfs.Remote{Kind: vfs.Chart, URL: acme + "/web", Ref: "latest"}, "it is no chart", false)
	wantUnavailable(t, s, vfs.Remote{Kind: vfs.Chart, URL: acme + "/web", Ref: "7.0.0"}, "not found", false)
	wantUnavailable(t, s, vfs.Remote{Kind: vfs.Chart, URL: acme + "/web", Ref: "0.1.0"}, "does not match the published digest", true)
	wantUnavailable(t, s, vfs.Remote{Kind: vfs.Artifact, URL: acme + "/WEB"}, "not a valid OCI reference", false)
}

func TestRegistryLogin(t *testing.T) {
	registry := newSite(t, httptest.NewServer)
	registry.password = "hunter2"
	registry.push("1.0.0", chartLayer, chartArchive("private"))
	remote := vfs.Remote{Kind: vfs.Chart, URL: "oci://" + registry.host() + "/acme/web", Ref: "1.0.0"}
	wantUnavailable(t, session(t, fetcher(t), false), remote, "needs credentials", false)
	config := writeFile(t, "config.json", fmt.Sprintf(`{"auths":{%q:{"auth":%q}}}`, registry.host(), base64.StdEncoding.EncodeToString([]byte("dev:hunter2"))))
	for variable, value := range map[string]string{"HELM_REGISTRY_CONFIG": config, "DOCKER_CONFIG": filepath.Dir(config)} {
		t.Run(variable, func(t *testing.T) {
			t.Setenv(variable, value)
			f := fetcher(t)
			wantFile(t, session(t, f, false), remote, "Chart.yaml", "private")
			wantUnavailable(t, session(t, f, true), remote, "needs credentials", false)
		})
	}
}

func TestHelmLoginGoesToItsHostOnly(t *testing.T) {
	repo, other, f := newSite(t, httptest.NewTLSServer), newSite(t, httptest.NewServer), fetcher(t)
	repo.password = "hunter2"
	repo.publish("1.0.0", "2.0.0")
	other.publish("2.0.0")
	repo.put("/charts/web-2.0.0.tgz", "-> "+other.URL+"/charts/web-2.0.0.tgz")
	wantUnavailable(t, session(t, f, false), repo.chart("1.0.0"), "certificate is not trusted", false)

	authority := writeFile(t, "ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: repo.Certificate().Raw})))
	t.Setenv("HELM_REPOSITORY_CONFIG", writeFile(t, "repositories.yaml",
		fmt.Sprintf("repositories:\n- {name: acme, url: %q, username: dev, password: hunter2, caFile: %q}", repo.URL+"/charts/", authority)))
	s := session(t, f, false)
	wantFile(t, s, repo.chart("1.0.0"), "Chart.yaml", "1.0.0")
	wantFile(t, s, vfs.Remote{Kind: vfs.Chart, URL: "@acme", Name: "web", Ref: "2.0.0"}, "Chart.yaml", "2.0.0")
	if other.logins > 0 {
		t.Error("the login followed a redirect")
	}
	f.transport.TLSClientConfig = trusting(repo.Server)
	wantUnavailable(t, session(t, f, true), repo.chart("1.0.0"), "needs credentials", false)
	wantUnavailable(t, s, vfs.Remote{Kind: vfs.Download, URL: repo.URL + "/charts/web-1.0.0.tgz"}, "needs credentials", false)
}

func TestCacheTroubleOnlyCostsTime(t *testing.T) {
	repo, f := newSite(t, httptest.NewServer), fetcher(t)
	repo.publish("1.0.0")
	get := func(f *Fetcher) vfs.Tree {
		return wantFile(t, session(t, f, false), repo.chart("1.0.0"), "Chart.yaml", "1.0.0")
	}
	id := get(f).ID()
	for name, harm := range map[string]func(content []byte) []byte{
		"cut":     func(content []byte) []byte { return content[:len(content)/2] },
		"emptied": func([]byte) []byte { return nil },
		"flipped": func(content []byte) []byte { content[0] ^= 1; return content },
	} {
		for _, file := range must(filepath.Glob(f.options.Dir + "/*")) {
			must(0, os.WriteFile(file, harm(must(os.ReadFile(file))), 0o600))
		}
		if get(f).ID() != id {
			t.Errorf("%s: the tree differs", name)
		}
	}
	s := session(t, f, false)
	wantFile(t, s, repo.chart("1.0.0"), "Chart.yaml", "1.0.0")
	must(0, os.RemoveAll(f.options.Dir))
	wantFile(t, s, repo.chart("1.0.0"), "templates/a.yaml", "a")
	if get(New(Options{Dir: filepath.Join(writeFile(t, "file", ""), "cache")})).ID() != id || get(New(Options{})).ID() != id {
		t.Error("without a cache the tree differs")
	}
}

func TestUseRefreshesAnEntry(t *testing.T) {
	repo, f := newSite(t, httptest.NewServer), fetcher(t)
	repo.publish("1.0.0")
	b := must(session(t, f, false).resolve(t.Context(), repo.chart("1.0.0")))
	name, old := filepath.Join(f.options.Dir, b.key), time.Now().Add(-48*time.Hour)
	must(0, os.Chtimes(name, old, old))
	wantFile(t, session(t, f, false), repo.chart("1.0.0"), "Chart.yaml", "1.0.0")
	if must(os.Stat(name)).ModTime().Sub(old) < time.Hour {
		t.Error("the entry would be pruned while in use")
	}
}

func TestConcurrentAskersShareADownload(t *testing.T) {
	repo, f := newSite(t, httptest.NewServer), fetcher(t)
	repo.publish("1.0.0")
	var askers sync.WaitGroup
	for range 3 {
		s := session(t, f, false)
		for _, version := range []string{"1.0.0", "1.0.0", "1.x", ""} {
			askers.Go(func() { wantFile(t, s, repo.chart(version), "Chart.yaml", "1.0.0") })
		}
	}
	askers.Wait()
	if index, chart := repo.served("/charts/index.yaml"), repo.served("/charts/web-1.0.0.tgz"); index != 1 || chart != 1 {
		t.Errorf("the index was sent %d times and the chart %d", index, chart)
	}
}

func TestHostThatIsDownIsTriedOnce(t *testing.T) {
	f := fetcher(t)
	var dials atomic.Int32
	f.transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		dials.Add(1)
		return refuse(ctx, network, address)
	}
	s := session(t, f, true)
	var askers sync.WaitGroup
	for _, remote := range []vfs.Remote{
		{Kind: vfs.Download, URL: "https://bot:hunter2@down.test/a?token=hunter2"},
		{Kind: vfs.Chart, URL: "https://down.test", Name: "web"},
		{Kind: vfs.Artifact, URL: "oci://down.test/web"},
		{Kind: vfs.Git, URL: "https://down.test/web"},
	} {
		askers.Go(func() { wantUnavailable(t, s, remote, "the host cannot be reached", true) })
	}
	askers.Wait()
	if dials.Load() != 1 {
		t.Errorf("%d attempts", dials.Load())
	}
}

func TestLimitsAndBadAnswers(t *testing.T) {
	bounds := limits.Default()
	bounds.ArchiveSize.Max = 1
	repo, s := newSite(t, httptest.NewServer), session(t, New(Options{Limits: bounds}), false)
	for cause, packed := range map[string]string{
		"DIBS_MAX_ARCHIVE_MB":            archive("web/Chart.yaml", strings.Repeat("0", 2<<20)),
		"archive size, 1 MiB":            strings.Repeat("0", 2<<20),
		"leads out of it":                archive("web/../../Chart.yaml", "a"),
		`"/etc/x" leads out`:             archive("/etc/x", "a"),
		"both as a file and as a folder": archive("web/Chart.yaml", "a", "web/Chart.yaml/b", "b"),
		"that it does not hold":          archive("web/Chart.yaml", "=> /etc/passwd"),
		"holds no Chart.yaml":            archive("web/values.yaml", "a"),
		"not a tar archive":              "<html>",
	} {
		name := "/" + vfs.Digest([]byte(cause))
		repo.put(name, packed)
		wantUnavailable(t, s, vfs.Remote{Kind: vfs.Chart, URL: repo.URL + name}, cause, false)
	}
	repo.put("/links", archive("web/a", "a", "web/Chart.yaml", "=> web/a", "web/in", "-> a", "web/out", "-> "+writeFile(t, "x", "local")))
	for name, want := range map[string]string{"Chart.yaml": "a", "in": "a", "out": ""} {
		wantFile(t, s, vfs.Remote{Kind: vfs.Chart, URL: repo.URL + "/links"}, name, want)
	}
}

func TestSlowServerAndImpatientAsker(t *testing.T) {
	slow := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	t.Cleanup(slow.Close)
	bounds := limits.Default()
	bounds.DownloadTime.Max = 1
	s, remote := session(t, New(Options{Limits: bounds}), false), vfs.Remote{Kind: vfs.Download, URL: slow.URL}
	ended, end := context.WithCancel(t.Context())
	end()
	if _, err := s.Tree(ended, remote); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
	wantUnavailable(t, s, remote, "DIBS_MAX_DOWNLOAD_SECONDS", true)
}

func TestLocalFilesAreNeverRead(t *testing.T) {
	local, repo, s := writeFile(t, "index.yaml", "a"), newSite(t, httptest.NewServer), session(t, fetcher(t), false)
	repo.put("/moved", "-> file://"+local)
	repo.put("/charts/index.yaml", "entries: {web: [{version: 1.0.0, urls: ['file://"+local+"']}]}")
	for _, remote := range []vfs.Remote{
		{Kind: vfs.Download, URL: "file://" + local}, {Kind: vfs.Download, URL: local}, {Kind: vfs.Download, URL: repo.URL + "/moved"},
		{Kind: vfs.Chart, URL: "file://" + filepath.Dir(local), Name: "web"}, repo.chart("1.0.0"),
		{Kind: vfs.Git, URL: "file://" + local}, {Kind: vfs.Git, URL: "file://localhost" + local}, {Kind: vfs.Git, URL: local},
		{Kind: vfs.Git, URL: "../a:b"}, {Kind: vfs.Git, URL: "ext::false"}, {Kind: vfs.Git, URL: "--upload-pack=false:a"},
	} {
		wantUnavailable(t, s, remote, "reads no local file", false)
	}
}
