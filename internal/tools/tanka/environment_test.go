package tanka

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/source/vfs"
)

func hashes(texts ...string) (keys []string) {
	for _, text := range texts {
		keys = append(keys, fmt.Sprintf("%x", sha256.Sum256([]byte(text)))[:48])
	}
	slices.Sort(keys)
	return keys
}

func withSpec(t testing.TB, spec string) Environment {
	t.Helper()
	envs, _ := setup{}.list(t, static("error 'never evaluated'", files{specPath: spec}))
	if len(envs) != 1 {
		t.Fatalf("%+v", envs)
	}
	return envs[0]
}

func labelled(labels, fields string) string {
	return `{"metadata": {"labels": {` + labels + `}}, "spec": {"namespace": "shop", "injectLabels": true,` + "\n" + `"tankaEnvLabelFromFields": [` + fields + `]}}`
}

func TestKeys(t *testing.T) {
	for spec, want := range map[string][]string{
		// These three were printed by tk 0.38.0.
		labelled("", ""): {"cc3fe2eceb1805bc3b5cbeed010b0bd38c488b156d199a75"},
		labelled("", `".metadata.name", "spec.namespace"`):                  {"d73dbd277c968bbfdf2671c3f57fcf1e817f6823d7ee9702"},
		labelled("", `".spec.injectLabels", ".spec.diffStrategy", ".kind"`): {"2d452ca65c94f72c414f77d2f326cbe2cb78feaa53c7a92f"},

		`{"spec": {}}`: nil,
		`{"SPEC": {"InjectLabels": true}, "metadata": {"name": "x", "namespace": "y"}}`: hashes(envDir + ":" + mainPath),
		`{"spec": {"injectLabels": true}, "namespace": "old"}`:                          hashes(envDir + ":" + mainPath),
		`{"spec": {"injectLabels": true}, "server": "old"}`:                             hashes(envDir + ":"),
		`{"spec": {"injectLabels": true}, "team": "a", "metadata": {"namespace": "y"}}`: hashes(envDir + ":y"),
		labelled(`"team": "core"`, `".metadata.labels.project"`):                        hashes("core"),
		labelled(`"a": "same", "b": "same"`, `".metadata.labels.a"`):                    hashes("same"),
	} {
		if env := withSpec(t, spec); !slices.Equal(env.Keys, want) || env.Notes != nil {
			t.Errorf("%s: %+v", spec, env)
		}
	}
}

func TestKeyAtTheProjectsRoot(t *testing.T) {
	for _, root := range []string{".", "services/shop"} {
		tree := vfs.Memory(files{strings.TrimPrefix(root+"/spec.json", "./"): labelled("", "")})
		envs := List(vfs.New(t.Context(), tree, vfs.Options{}), ListJob{Dir: root, Root: root}).Data.([]Environment)
		if got := fmt.Sprint(envs[0].Keys); got != "[613d07283e03d97108e81cc97678e363a248cea4a3e6eff7]" {
			t.Errorf("%s: %s", root, got)
		}
	}
}

func TestRandomKeyHasEveryCandidate(t *testing.T) {
	env := withSpec(t, labelled(`"a": "x", "b": "y"`, `".metadata.labels.a", ".spec.namespace", ".metadata.labels.b"`))
	if want := hashes("x:shop:x", "x:shop:y", "y:shop:x", "y:shop:y"); !slices.Equal(env.Keys, want) {
		t.Errorf("%q", env.Keys)
	}
	expectNote(t, env.Notes, model.RandomKey, specPath+":2", ".metadata.labels.a")

	env = withSpec(t, labelled(`"a": "x", "b": "y"`, strings.Repeat(`".metadata.labels.a", `, 40)+`".kind"`))
	if expectNote(t, env.Notes, model.Unrendered, specPath+":2", "more than 256"); len(env.Keys) != maxKeys || len(env.Notes) != 2 {
		t.Errorf("%d keys, %+v", len(env.Keys), env.Notes)
	}
}

func TestKeysThatTankaCannotCompute(t *testing.T) {
	for field, reason := range map[string]string{
		".spec.Namespace": "not a field", ".spec.contextNames": "list or a map", ".metadata": "list or a map", ".kind.x": "not a field",
		".spec.resourceDefaults.labels.a": "empty map", ".metadata.labels.example.com/a": "dot", "": "not a field",
	} {
		expectNote(t, withSpec(t, labelled(`"a": "b"`, `"`+field+`"`)).Notes, model.RenderError, specPath+":2", reason)
	}
}

func TestCluster(t *testing.T) {
	for spec, want := range map[string]model.Cluster{
		`{}`: {},
		`{"spec": {"apiServer": "prod.example.com:6443"}}`: {Declared: "https://prod.example.com:6443", Kind: model.APIServer},
		`{"server": "http://old.example.com"}`:             {Declared: "http://old.example.com", Kind: model.APIServer},
		`{"spec": {"contextNames": ["prod", "backup"]}}`:   {Declared: "prod", Kind: model.Context},
	} {
		if got := withSpec(t, spec).Cluster; got != want {
			t.Errorf("%s: %+v", spec, got)
		}
	}
}

func TestSpecAsPeopleSaveIt(t *testing.T) {
	const spec = "{\n\t\"Spec\" : {\n\t\t\"injectlabels\" : true }\n}"
	wide, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(spec)
	for _, saved := range []string{spec, "\uFEFF" + spec, strings.ReplaceAll(spec, "\n", "\r\n"), wide} {
		if env := withSpec(t, saved); env.At.String() != specPath+":3" || len(env.Keys) != 1 {
			t.Errorf("%q: %+v", saved, env)
		}
	}
}

func TestBadSpecIsAnOwnerThatDoesNotRender(t *testing.T) {
	for spec, reason := range map[string]string{
		"{\"spec\": {},\n}": "not valid JSON", "{\"spec\":\n{\"injectLabels\": \"true\"}}": "spec.injectLabels cannot be a JSON string", "\n[]": "cannot be a JSON array",
	} {
		withSpec(t, spec)
		expectNote(t, render(t, static("{}", files{specPath: spec})).Notes, model.RenderError, specPath+":2", reason)
	}
}

func TestStaticListReadsOnlyTheSpec(t *testing.T) {
	var read []string
	setup{Options: vfs.Options{Record: func(r vfs.Read) { read = append(read, r.Path) }}}.list(t, static("{}"))
	if !slices.Equal(read, []string{specPath}) {
		t.Errorf("read %q", read)
	}
}

const inlineEnv = "local env(name, data) = { apiVersion: 'tanka.dev/v1alpha1', kind: 'Environment', metadata: { name: name, namespace: 'unused' }, " +
	"spec: { namespace: name, injectLabels: true }, data: data }; "

func TestInlineEnvironments(t *testing.T) {
	tree := inline(inlineEnv + `function(regions=['eu']) {
  a: env('shop', { a: obj('settings') }),
  broken: env('shop-broken', error 'no data'),
  deep: [{ list: { apiVersion: 'v1', kind: 'List', items: [env('shop-' + r, [obj(r)]) for r in regions] } }],
  empty: env('none', null) { data:: error 'hidden' },
  retired:: env('old', {}),
  stray: obj('stray') { inner: env('inner', {}) },
  text: 'ignored',
}`)
	envs, output := setup{}.list(t, tree)
	var names []string
	for _, env := range envs {
		names = append(names, env.Name)
	}
	if !slices.Equal(names, []string{"shop", "shop-broken", "shop-eu", "none"}) || output.Notes != nil ||
		envs[0].Keys[0] != "cff3b769eb49bad590864318867e7400d8e63f2ea1a073a8" || envs[0].At.String() != mainPath+":1" {
		t.Errorf("%+v %+v", envs, output.Notes)
	}
	expect(t, setup{name: "shop"}.render(t, tree), id, "ConfigMap/shop/settings")
	expect(t, setup{name: "shop-eu"}.render(t, tree), id, "ConfigMap/shop-eu/eu")
	expect(t, setup{name: "none"}.render(t, tree), id)
	expectNote(t, setup{name: "shop-broken"}.render(t, tree).Notes, model.RenderError, mainPath+":3", "no data")
}

func TestInlineMistakes(t *testing.T) {
	envs, _ := setup{}.list(t, inline(inlineEnv+"[env('a', {}), env('a', {})]"))
	if len(envs) != 1 {
		t.Fatalf("%+v", envs)
	}
	expectNote(t, envs[0].Notes, model.Unrendered, mainPath+":1", "also named")
	for main, reason := range map[string]string{
		"{\na: env('', {}) }": "metadata.name is missing", "{\na: env('a', {}) { spec: [] } }": "spec cannot be a JSON array",
		"\nenv((import 'tk').env.kind, {})": "only for static",
	} {
		_, output := setup{}.list(t, inline(inlineEnv+main))
		expectNote(t, output.Notes, model.RenderError, mainPath+":2", reason)
	}
}

func FuzzSpec(f *testing.F) {
	f.Add(labelled(`"a": "x", "b": "y"`, `".metadata.labels.a"`))
	f.Add(`{"team": "a", "server": 1, "metadata": {"labels": null}}`)
	f.Fuzz(func(t *testing.T, spec string) {
		if env := withSpec(t, spec); len(env.Keys) > maxKeys || env.At.Path != specPath {
			t.Errorf("%+v", env)
		}
		render(t, static("obj('a')", files{specPath: spec}))
	})
}
