package compare

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const (
	release     = "release"
	namespace   = "compare"
	toolTimeout = 5 * time.Minute
)

// tools runs the programs under comparison.
type tools struct {
	dibs, kustomize, helm string
	scratch               string
	// proxy refuses every request, in case a download hides where the search for remote parts does not look.
	proxy *httptest.Server
}

func newTools(dibs string) (t *tools, err error) {
	t = &tools{dibs: dibs, kustomize: "kustomize", helm: "helm"}
	for _, program := range []*string{&t.dibs, &t.kustomize, &t.helm} {
		if *program, err = exec.LookPath(*program); err != nil {
			return nil, err
		}
		if *program, err = filepath.Abs(*program); err != nil {
			return nil, err
		}
	}
	if t.scratch, err = os.MkdirTemp("", "dibs-compare-"); err != nil {
		return nil, err
	}
	t.proxy = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "the comparison is offline", http.StatusForbidden)
	}))
	return t, nil
}

func (t *tools) close() {
	t.proxy.Close()
	_ = os.RemoveAll(t.scratch)
}

// output returns what a program prints. An error holds what it complained of.
func output(ctx context.Context, env []string, program string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, toolTimeout)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env, cmd.Stderr = env, &stderr
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w: %.300s", filepath.Base(program), err, strings.TrimSpace(stderr.String()))
	}
	return stdout, err
}

// isolated is an environment without git, a kubeconfig, plugins or a way out.
func (t *tools) isolated() []string {
	return []string{"HOME=" + t.scratch, "PATH=" + t.scratch, "HTTP_PROXY=" + t.proxy.URL, "HTTPS_PROXY=" + t.proxy.URL}
}

func (t *tools) build(ctx context.Context, dir string) ([]byte, error) {
	return output(ctx, t.isolated(), t.kustomize, "build", "--enable-helm", "--helm-command", t.helm,
		"--load-restrictor", "LoadRestrictionsNone", dir)
}

func (t *tools) template(ctx context.Context, dir string) ([]byte, error) {
	// A values schema may refer to others by URL.
	return output(ctx, t.isolated(), t.helm, "template", release, dir, "--namespace", namespace,
		"--include-crds", "--skip-tests", "--skip-schema-validation")
}

// buildFile has kustomize read one plain manifest, with the parser that kubectl has too.
func (t *tools) buildFile(ctx context.Context, file string) error {
	dir, err := os.MkdirTemp(t.scratch, "file-")
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, "kustomization.yaml"), fmt.Appendf(nil, "resources: [%q]\n", file), 0o600)
	}
	if err == nil {
		_, err = t.build(ctx, dir)
	}
	return err
}

func (t *tools) render(ctx context.Context, clone string, r root) ([]byte, error) {
	if r.chart {
		return t.template(ctx, filepath.Join(clone, r.dir))
	}
	return t.build(ctx, filepath.Join(clone, r.dir))
}
