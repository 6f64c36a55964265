package compare

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

// editedDibs returns a program that runs dibs, and edits its answers by a sed script.
func editedDibs(t *testing.T, dibs, edit string) string {
	program := filepath.Join(t.TempDir(), "dibs")
	if err := os.WriteFile(program, fmt.Appendf(nil, "#!/bin/sh\n'%s' \"$@\" | sed '%s'\n", dibs, edit), 0o700); err != nil {
		t.Fatal(err)
	}
	return program
}

const clones = `
-- shop/base/kustomization.yaml --
resources: [cm.yaml]
-- shop/base/cm.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: web}}
-- shop/web/kustomization.yaml --
{resources: [../base], namespace: shop}
-- shop/copy/cm.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: web, namespace: shop}}
-- shop/broken/kustomization.yaml --
resources: [gone.yaml]
-- shop/remote/kustomization.yaml --
resources: [../base/remote]
-- shop/base/remote/kustomization.yaml --
resources: [SERVER/cm.yaml]
-- shop/pulled/kustomization.yaml --
helmCharts: [{name: db, repo: SERVER}]
-- shop/examples/sops/kustomization.yaml --
resources: [secret.yaml]
-- shop/examples/sops/secret.yaml --
apiVersion: v1
kind: Secret
metadata:
  name: ENC[AES256_GCM,data:AA==,type:str]
sops: {version: 3.9.0}
-- shop/examples/chart/Chart.yaml --
{apiVersion: v2, name: db, version: 1.0.0}
-- shop/examples/chart/templates/all.yaml --
apiVersion: v1
kind: Namespace
metadata: {name: {{ .Release.Name }}}
---
apiVersion: v1
kind: Secret
metadata: {name: a{{ randAlpha 12 | lower }}}
`

// generatedClones returns a folder with one small clone, and fails the test if a tool follows its remote parts.
func generatedClones(t *testing.T) string {
	for _, program := range []string{"kustomize", "helm"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("%s is not installed", program)
		}
	}
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	t.Cleanup(func() {
		server.Close()
		if n := requests.Load(); n > 0 {
			t.Errorf("the tools made %d requests", n)
		}
	})
	folder := t.TempDir()
	if err := txtar.Write(txtar.Parse([]byte(strings.ReplaceAll(clones, "SERVER", server.URL))), folder); err != nil {
		t.Fatal(err)
	}
	return folder
}

func builtDibs(t *testing.T) string {
	dibs := filepath.Join(t.TempDir(), "dibs")
	if _, err := output(t.Context(), nil, "go", "build", "-ldflags=-w", "-o", dibs, "../../../cmd/dibs"); err != nil {
		t.Fatal(err)
	}
	return dibs
}

func TestCompare(t *testing.T) {
	folder, dibs := generatedClones(t), builtDibs(t)
	for _, test := range []struct {
		name, edit string
		agrees     bool
		want       []string
	}{
		{"agreement", "", true, []string{
			"| shop |  | 5 | 2 | 0 | 1 | 0 | 1 (1) | 2 | 0 | 6 (3) | 3 |", "warning duplicate-object ConfigMap/shop/web at ",
			"In all: owners 5, objects 2, errors 1, warnings 1",
		}},
		{"a wrong id", "s|ConfigMap/shop/web|ConfigMap/shed/web|", false, []string{
			"web: dibs lacks 1 ids [ConfigMap/shop/web] and adds 1 [ConfigMap/shed/web]",
		}},
		{"a false render error", `s|"path": "broken"|"path": "web"|`, false, []string{
			"| 1 (0) |", "the real tool renders web, but dibs says",
		}},
	} {
		t.Run(test.name, func(t *testing.T) {
			var table bytes.Buffer
			if got := agrees(t, editedDibs(t, dibs, test.edit), folder, &table); got != test.agrees {
				t.Errorf("agrees is %t, want %t\n%s", got, test.agrees, &table)
			}
			for _, part := range test.want {
				if !strings.Contains(table.String(), part) {
					t.Errorf("%q is not in\n%s", part, &table)
				}
			}
		})
	}
}

func TestFolderLayouts(t *testing.T) {
	folder := t.TempDir()
	for _, dir := range []string{".cache", "acme/billing/.git", "acme/shop/.git", "export/web", "flat/.git", "flat/submodule/.git"} {
		if err := os.MkdirAll(filepath.Join(folder, dir), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	got, err := clonesIn(folder)
	if want := []string{"acme/billing", "acme/shop", "export", "flat"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v, want %q", got, err, want)
	}
}
