package main

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// standInSource holds the project's own scripts around a tiny program, so that a build takes no time.
func standInSource(t *testing.T) string {
	dir := t.TempDir()
	files := map[string]string{
		"go.mod":           "module example.com/standin\n\ngo 1.21\n",
		"README.md":        "A stand-in.\n",
		"cmd/dibs/main.go": "package main\n\nvar version = \"source\"\n\nfunc main() { println(\"running\", version) }\n",
	}
	for _, script := range []string{".github/action/install.sh", ".github/release.sh"} {
		files[script] = string(must(os.ReadFile(filepath.Join(projectRoot, script))))
	}
	writeFiles(t, dir, files)
	return dir
}

// installer runs the Action with no binary input. Its requests for github.com go to a stand-in.
type installer struct {
	*runner
	githubCom *gitServer
}

func newInstaller(t *testing.T) installer {
	need(t, "bash", "curl", "tar", "shasum", "go")
	t.Parallel()
	i := installer{runner: newRunner(t, newGitServer(t)), githubCom: newGitServer(t)}
	i.actionPath = standInSource(t)
	i.context["runner.os"] = map[string]string{"linux": "Linux", "darwin": "macOS"}[runtime.GOOS]
	i.context["runner.arch"] = map[string]string{"amd64": "X64", "arm64": "ARM64"}[runtime.GOARCH]
	i.wrap("curl", `real=https://github.com stand_in=`+i.githubCom.url+`; set -- "${@/#$real/$stand_in}"`)
	return i
}

// publish puts release v1.2.3 of a repository on a server, and returns its folder.
func (i installer) publish(server *gitServer, repository string) string {
	release := filepath.Join(server.root, repository, "releases/download/v1.2.3")
	build := exec.Command("bash", filepath.Join(i.actionPath, ".github/release.sh"), "v1.2.3", runtime.GOOS+"/"+runtime.GOARCH)
	build.Env = append(os.Environ(), "DIST="+release)
	if out, err := build.CombinedOutput(); err != nil {
		i.t.Fatalf("%v\n%s", err, out)
	}
	return release
}

func (i installer) install(ref, version string) actionResult {
	i.context["github.action_ref"] = ref
	return i.run(map[string]string{"binary": "", "version": version, "token": peersToken})
}

func TestActionGetsDibs(t *testing.T) {
	i := newInstaller(t)
	release, run := i.publish(i.server, "acme/dibs"), i.install

	contains(t, "the log of the Action's own release", run("v1.2.3", "").log, "running v1.2.3")
	contains(t, "the log of a chosen release", run("main", "1.2.3").log, "running v1.2.3")
	contains(t, "the log of a branch", run("main", "").log, "running source")
	contains(t, "the log of a missing release", run("v9.0.0", "").log, "::warning", "running source")
	run("main", "../v1.2.3").expect(t, 2, "")

	archive := "dibs_" + runtime.GOOS + "_" + runtime.GOARCH + ".tar.gz"
	for _, checksums := range []string{fmt.Sprintf("%x  %s\n", sha256.Sum256(nil), archive), ""} {
		writeFiles(t, release, map[string]string{"checksums.txt": checksums})
		if result := run("v1.2.3", ""); result.status != 2 || !strings.Contains(result.log, "checksum") || strings.Contains(result.log, "running") {
			t.Errorf("an unverified archive gave status %d:\n%s", result.status, result.log)
		}
	}
}

func TestActionGetsDibsPastALoginPage(t *testing.T) {
	i := newInstaller(t)
	i.env = []string{"GITHUB_TOKEN=" + jobToken, "GH_TOKEN=" + jobToken}
	installWith := func(contentType, page string) string {
		routes := http.NewServeMux()
		routes.Handle("/", http.RedirectHandler("/login", http.StatusFound))
		routes.HandleFunc("/login", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", contentType)
			fmt.Fprint(w, page)
		})
		enterprise := httptest.NewServer(routes)
		defer enterprise.Close()
		i.server = &gitServer{url: enterprise.URL}
		return i.install("v1.2.3", "").log
	}

	// On github.com, the name of the Enterprise copy is a stranger's.
	i.publish(i.githubCom, "acme/dibs")
	contains(t, "the log with no release", installWith("text/html", "Sign in"), "login page", "::warning", "running source")
	i.publish(i.githubCom, "dibs/dibs")
	contains(t, "the log with a release", installWith("text/html; charset=utf-8", "Sign in"), "running v1.2.3")
	contains(t, "the log of a mislabelled page", installWith("text/plain", "\n\n<!DOCTYPE html>"), "running v1.2.3")

	i.githubCom.mutex.Lock()
	defer i.githubCom.mutex.Unlock()
	if i.githubCom.sawTokens {
		t.Error("github.com got a token")
	}
}
