package argocd

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/dibs/dibs/render/internal/engine"
	"github.com/dibs/dibs/render/internal/engine/helm"
	"github.com/dibs/dibs/render/internal/engine/kustomize"
	"github.com/dibs/dibs/render/internal/engine/plain"
	"github.com/dibs/dibs/render/internal/engine/tanka"
	"github.com/dibs/dibs/render/internal/expand/deploytest"
	"github.com/dibs/dibs/render/internal/vfs"
)

func deployer() deploytest.Deployer {
	engines := engine.Set{Plain: plain.Render, Helm: helm.Render, Jsonnet: tanka.Evaluate}
	engines.Kustomize = func(fs *vfs.FS, job engine.Kustomize) engine.Output { return kustomize.Render(fs, job, engines) }
	return deploytest.Deployer{Keep: Keep, Declare: Declare, Handlers: Jobs(engines)}
}

func TestArchives(t *testing.T) {
	archives, _ := filepath.Glob("testdata/*.txtar")
	if len(archives) == 0 {
		t.Fatal("no archives in testdata")
	}
	for _, archive := range archives {
		t.Run(strings.TrimSuffix(filepath.Base(archive), ".txtar"), func(t *testing.T) { deployer().Check(t, archive) })
	}
}
