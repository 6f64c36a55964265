package main

import (
	"crypto/sha256"
	"fmt"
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

func TestActionGetsDibs(t *testing.T) {
	need(t, "bash", "curl", "tar", "shasum", "go")
	t.Parallel()
	r := newRunner(t, newGitServer(t))
	r.actionPath = standInSource(t)
	r.context["runner.os"] = map[string]string{"linux": "Linux", "darwin": "macOS"}[runtime.GOOS]
	r.context["runner.arch"] = map[string]string{"amd64": "X64", "arm64": "ARM64"}[runtime.GOARCH]
	release := filepath.Join(r.server.root, "acme/dibs/releases/download/v1.2.3")
	build := exec.Command("bash", filepath.Join(r.actionPath, ".github/release.sh"), "v1.2.3", runtime.GOOS+"/"+runtime.GOARCH)
	build.Env = append(os.Environ(), "DIST="+release)
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	run := func(ref, version string) actionResult {
		r.context["github.action_ref"] = ref
		return r.run(map[string]string{"binary": "", "version": version})
	}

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
