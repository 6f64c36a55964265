package check_test

import (
	"strings"
	"testing"
)

// dumped returns some objects as "kubectl get -o yaml" would.
func dumped(objects ...string) string {
	return strings.ReplaceAll(manifests(objects...), "metadata: {", "metadata: {uid: 25411a5e, resourceVersion: '7', ")
}

func dumpedConfigMap(name string) string {
	return dumped("{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + ", namespace: shop}}\n")
}

func TestABackupIsNotFollowed(t *testing.T) {
	written := files{"apps.yaml": argoApp("a", "a", "in-cluster"), "a/cm.yaml": configMap("web"), "b/cm.yaml": configMap("db")}
	stale := dumped(argoApp("a", "gone", "in-cluster"), argoApp("old", "a", "in-cluster"))
	layouts{
		"beside the original": {scenario{main: written.with(files{"backup.yaml": stale})}, []string{"new notice unrendered backup.yaml"}},
		"in its own folder":   {scenario{main: written.with(files{"old/all.yaml": stale})}, []string{"new notice unrendered old/all.yaml"}},
		"on a named cluster": {
			scenario{main: written.with(files{"backup.yaml": stale, ".dibs.yaml": "cluster: prod"})},
			[]string{"new notice unrendered backup.yaml"},
		},
	}.check(t)
}

func TestWhatADumpDeclares(t *testing.T) {
	folders := files{"a/cm.yaml": configMap("web"), "b/cm.yaml": configMap("web")}
	appA, appB := argoApp("a", "a", "in-cluster"), argoApp("b", "b", "in-cluster")
	both := folders.with(files{"live/all.yaml": dumped(appA, appB)})
	for name, test := range map[string]struct {
		main files
		want string
	}{
		"nothing applies it":    {both, "warning"},
		"against a written":     {folders.with(files{"live/a.yaml": appA, "live/b.yaml": dumped(appB)}), "warning"},
		"a deployer applies":    {both.with(files{"root.yaml": argoApp("root", "live", "in-cluster")}), "error"},
		"it applies itself":     {both.with(files{"live/root.yaml": dumped(argoApp("root", "live", "in-cluster"))}), "error"},
		"an entry applies it":   {both.with(files{".dibs.yaml": "deploys: [{path: live}]"}), "error"},
		"its cluster is named":  {both.with(files{".dibs.yaml": "cluster: prod"}), "error"},
		"one object is written": {folders.with(files{"live/all.yaml": manifests(appA, dumped(appB))}), "error"},
		"it leads to written ones": {
			folders.with(files{"live/all.yaml": manifests(appA, appB), "root.yaml": dumped(argoApp("root", "live", "in-cluster"))}), "error",
		},
		"exported manifests": {files{"a/cm.yaml": dumpedConfigMap("web"), "b/cm.yaml": dumpedConfigMap("web")}, "warning"},
		"and a written one":  {files{"a/cm.yaml": dumpedConfigMap("web"), "b/cm.yaml": configMap("web")}, "warning"},
		"and a dumped deployer of another folder": {
			folders.with(files{"c/cm.yaml": configMap("db"), "old.yaml": dumped(argoApp("c", "c", "in-cluster"))}), "warning",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got := clashesIn(scenario{main: test.main}.report(t))
			if len(got) != 1 || !strings.HasPrefix(got[0], test.want+" ConfigMap/shop/web ") {
				t.Errorf("got %q, want one %s on the ConfigMap", got, test.want)
			}
		})
	}
}

func TestADumpFailsOnlyIfItIsApplied(t *testing.T) {
	stale := files{"live/all.yaml": dumped(argoApp("a", "gone", "in-cluster"))}
	layouts{
		"nothing applies it": {scenario{main: stale}, []string{"new notice unrendered argocd:a"}},
		"an entry does": {
			scenario{main: stale.with(files{".dibs.yaml": "deploys: [{path: live}]"})}, []string{"new error render-error argocd:a"},
		},
	}.check(t)
}

func TestAnAppliedDumpCollidesWithItsOriginal(t *testing.T) {
	app := argoApp("a", "a", "in-cluster")
	got := scenario{main: files{
		"root.yaml":  manifests(argoApp("one", "one", "in-cluster"), argoApp("two", "two", "in-cluster")),
		"one/a.yaml": app, "two/a.yaml": dumped(app), "a/cm.yaml": configMap("web"),
	}}.report(t)
	if clashes := clashesIn(got); len(clashes) == 0 || !strings.HasPrefix(clashes[0], "error ") {
		t.Errorf("got %q, want an error", clashes)
	}
}
