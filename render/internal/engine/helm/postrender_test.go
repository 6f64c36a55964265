package helm

import (
	"fmt"
	"testing"

	"github.com/dibs/dibs/render/internal/engine"
	"github.com/dibs/dibs/render/internal/manifest"
	"github.com/dibs/dibs/render/inventory"
)

const hookAnnotation = "  annotations: {helm.sh/hook: pre-install}"

func TestPostRendererRefusesARepeatedKey(t *testing.T) {
	const file, twice = "web/templates/a.yaml", "  labels:\n    tier: a\n    tier: b"
	combined, noHooks := engine.Helm{PostRender: engine.PostRenderCombined}, engine.Helm{PostRender: engine.PostRenderNoHooks}
	plain, hook := web(files{file: configMap("a", twice)}), web(files{file: configMap("a", twice, hookAnnotation)})

	clean(t, plain, engine.Helm{})
	clean(t, hook, noHooks)
	expectNote(t, render(t, hook, combined), inventory.RenderError, file+":7", `the key "tier" twice`)
	output := render(t, plain, noHooks)
	expectNote(t, output, inventory.RenderError, file+":7", `the key "tier" twice`)
	expect(t, output, name, "a")

	fromValues := web(files{file: configMap("a", "data: { {{ .Values.k }}: a, {{ .Values.k }}: b}"), "web/values.yaml": "k: hunter2"})
	expectNote(t, render(t, fromValues, combined), inventory.RenderError, file+":5", "renders a map key twice")
}

func TestPostRendererRefusesARepeatedID(t *testing.T) {
	tree := web(files{
		"web/templates/a.yaml": configMap("twice") + "---\n" + configMap("hooked"),
		"web/templates/b.yaml": configMap("twice") + "---\n" + configMap("hooked", hookAnnotation),
	})
	refused := func(doc manifest.Doc) string { return fmt.Sprint(name(doc), " ", doc.Traits.Has(inventory.Refused)) }
	for strategy, want := range map[engine.PostRender][]string{
		"":                        {"twice false", "hooked false"},
		engine.PostRenderCombined: {"twice true", "hooked true"},
		engine.PostRenderSeparate: {"twice true", "hooked false"},
		engine.PostRenderNoHooks:  {"twice true", "hooked false"},
	} {
		expect(t, clean(t, tree, engine.Helm{PostRender: strategy}), refused, append(want, want...)...)
	}
}
