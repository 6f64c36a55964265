package kustomize

import (
	"os"
	"path/filepath"
	"testing"
)

func fixture(t testing.TB, name string) files {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", "builds", name))
	if err != nil {
		t.Fatal(err)
	}
	return archive(string(text))
}

func TestFixturesBuildAsInKustomize(t *testing.T) {
	needs(t, "kustomize", "helm")
	entries, err := os.ReadDir(filepath.Join("testdata", "builds"))
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		t.Run(entry.Name(), func(t *testing.T) {
			if tree := fixture(t, entry.Name()); !agreeWithKustomize(t, t.TempDir(), tree) {
				t.Fatalf("the fixture does not build: %q", listing(renderApp(tree)))
			}
		})
	}
}

func TestASubjectsNamespaceIsJudgedAsInKustomize(t *testing.T) {
	needs(t, "kustomize")
	const rbac = "apiVersion: rbac.authorization.k8s.io/v1, kind: "
	for _, test := range []struct {
		kustomization, namespace string
		builds                   bool
	}{
		{"", "", false}, {"namespace: shop", "", false}, {"namePrefix: a-", "1", false},
		{"namespace: '123', namePrefix: a-", "default", true},
	} {
		tree := files{
			"app/kustomization.yaml":  "{resources: [../base], " + test.kustomization + "}",
			"base/kustomization.yaml": "resources: [role.yaml, account.yaml, binding.yaml]",
			"base/role.yaml":          "{" + rbac + "Role, metadata: {name: reader}}",
			"base/account.yaml":       "{apiVersion: v1, kind: ServiceAccount, metadata: {name: ci}}",
			"base/binding.yaml": "{" + rbac + "RoleBinding, metadata: {name: b}, roleRef: {name: reader}, " +
				"subjects: [{kind: ServiceAccount, name: ci, namespace: " + test.namespace + " }]}",
		}
		if built := agreeWithKustomize(t, t.TempDir(), tree); built != test.builds {
			t.Errorf("%+v: kustomize builds it: %t", test, built)
		}
	}
}

func TestAnyKindIsHashedAsInKustomize(t *testing.T) {
	needs(t, "kustomize")
	const hashed = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: web\n  annotations:\n" +
		"    internal.config.kubernetes.io/needsHashSuffix: enabled\nspec:\n  containers:\n  - name: a\n"
	for _, step := range []string{
		"", "namespace: shop", "patches: [{path: merge.yaml}]",
		`patches: [{target: {kind: Pod}, patch: '[{"op": "remove", "path": "/spec"}]'}]`,
	} {
		tree := files{
			"app/kustomization.yaml": "resources: [pod.yaml]\n" + step, "app/pod.yaml": hashed,
			"app/merge.yaml": "apiVersion: v1\nkind: Pod\nmetadata:\n  name: web\nspec:\n  hostname: a\n",
		}
		if !agreeWithKustomize(t, t.TempDir(), tree) {
			t.Errorf("%q does not build", step)
		}
	}
}
