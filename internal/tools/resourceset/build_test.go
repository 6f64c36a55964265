package resourceset

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/dibs/dibs/internal/limits"
	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/tool"
)

// others is the objects beside a set.
type others struct {
	tool.Lookup
	providers []tool.Input
}

func (o others) List(_, _ string) []tool.Input { return o.providers }

func (o others) Find(id model.ID) (tool.Input, bool) {
	return seq.Find(o.providers, func(in tool.Input) bool { return in.ID == id })
}

const providers = `---
{apiVersion: fluxcd.controlplane.io/v1, kind: ResourceSetInputProvider, metadata: {name: team-a, namespace: ns, labels: {is: team}},
  spec: {type: Static, defaultValues: {team: a}}}
---
{apiVersion: fluxcd.controlplane.io/v1, kind: ResourceSetInputProvider, metadata: {name: team-b, namespace: ns, labels: {is: team}},
  spec: {type: Static, defaultValues: {team: b}}}
---
{apiVersion: fluxcd.controlplane.io/v1, kind: ResourceSetInputProvider, metadata: {name: far, namespace: far, labels: {is: team}},
  spec: {type: Static, defaultValues: {team: far}}}
---
{apiVersion: fluxcd.controlplane.io/v1, kind: ResourceSetInputProvider, metadata: {name: pulls, namespace: ns},
  spec: {type: GitHubPullRequest, defaultValues: {team: c, branch: main}}}
`

// render returns the output of a set whose spec starts on line 5.
func render(t *testing.T, spec string) tool.Output {
	text := "apiVersion: fluxcd.controlplane.io/v1\nkind: ResourceSet\nmetadata: {name: my-set, namespace: ns}\nspec:" +
		strings.ReplaceAll("\n"+spec, "\n", "\n  ") + "\n" + providers
	at := func(line int) model.Location { return model.Location{Path: "set.yaml", Line: line} }
	parsed := manifest.Parse([]byte(text), at, limits.Default())
	if parsed.Err != nil {
		t.Fatal(parsed.Err)
	}
	inputs := seq.Map(parsed.Docs, func(doc manifest.Doc) tool.Input {
		kept := keep(doc.Body)
		object := model.Object{ID: manifest.ID(doc.Body), At: doc.At}
		return tool.Input{Object: object, Owner: &model.Owner{}, Body: kept, Lines: manifest.Lines(doc.Source, kept)}
	})
	declared, _, err := declare(t.Context(), others{providers: inputs[1:]}, inputs[0])
	var job build
	if err := cmp.Or(err, manifest.Convert(declared[0].Job, &job)); err != nil {
		t.Fatal(err)
	}
	out := job.run(limits.Default())
	out.Notes = append(out.Notes, declared[0].Owner.Notes...)
	return out
}

// named returns a list of resources, of which each takes one line.
func named(names ...string) string {
	text := "\nresources:"
	for _, name := range names {
		text += "\n- {apiVersion: v1, kind: Namespace, metadata: {name: '" + name + "'}}"
	}
	return text
}

func block(text string) string {
	text = strings.ReplaceAll(text, "@", "---\napiVersion: v1\nkind: Namespace\nmetadata:\n  name: ")
	return "\nresourcesTemplate: |" + strings.ReplaceAll("\n"+text, "\n", "\n  ")
}

func TestSets(t *testing.T) {
	const teams, pulls = "inputs:\n- team: a\n- team: b", "inputsFrom: [name: pulls]"
	for name, c := range map[string]struct{ spec, want string }{
		"inputs and repeats": {teams + named("<< inputs.team >>", "shared"), "a:6 b:7 shared:10"},
		"no inputs":          {"wait: true" + named("one"), "one:7"},
		"built-in inputs": {
			teams + named("<< inputs.provider.name >>-<< inputs.provider.namespace >>", "x<< inputs.id >>"), "my-set-ns:9 notice:10",
		},
		"functions": {
			"inputs: [{a: My Team, count: 2000000}]" +
				named(`<< inputs.a | slugify >>`, `<< get inputs "b" | default "c" >>`, `c<< inputs.count >>`),
			"my-team:5 c:8 c2000000:5",
		},
		"by name":     {"inputsFrom: [name: team-b]" + named("<< inputs.team >>-<< inputs.provider.name >>"), "b-team-b:13"},
		"by selector": {"inputsFrom: [selector: {matchLabels: {is: team}}]" + named("<< inputs.team >>"), "a:10 b:13"},
		"no selected": {"inputsFrom: [selector: {matchLabels: {is: other}}]" + named("fixed"), "notice:5"},
		"permuted": {
			"inputStrategy: {name: Permute}\ninputs: [env: dev, env: qa]\ninputsFrom: [name: team-a]" +
				named("<< inputs.my_set.env >>-<< inputs.team_a.team >>"),
			"dev-a:6 qa-a:6",
		},
		"a loop": {
			"inputs: [apps: [a, b]]" + block("<<- range $app := inputs.apps >>\n@<< $app >>\n<<- end >>\n@c"), "a:12 b:12 c:18",
		},
		"resources come first": {"wait: true" + block("@a") + named("a"), "a:13"},
		"switched off": {
			teams + block("@<< inputs.team >>\n  annotations:\n    "+reconcileAnnotation+`: << if eq inputs.team "a" >>disabled<< end >>`),
			"b:7",
		},
		"two steps": {"steps:" + strings.Repeat("\n-"+strings.ReplaceAll(named("a"), "\n", "\n  "), 2), "a:8 error:11"},

		"a missing field": {"inputs:\n- team: a\n- taem: b" + named("<< inputs.team >>", "c"), "a:6 c:10 error:9"},
		"an open block":   {teams + named("a") + block("@b\n<< nothing >>"), "a:9 error:16"},
		"no YAML":         {teams + block("@a\n@[b"), "a:13 error:8"},
		"no kind":         {teams + named("a") + "\n- {apiVersion: v1, metadata: {name: b}}", "a:9 error:10"},
		"bad inputs":      {"inputs: {team: a}" + named("a"), "a:7 error:5"},
		"a bad selector":  {"inputsFrom: [selector: {matchExpressions: [{key: a, operator: Is}]}]" + named("a"), "error:5"},

		"a preview":          {pulls + named("pr-<< inputs.id >>", "<< inputs.team >>"), "c:20 notice:7"},
		"a default fetched":  {pulls + named("<< inputs.branch >>"), "notice:7"},
		"a hash":             {pulls + named("x<< inputs.branch | sha256sum | trunc 8 >>"), "notice:7"},
		"through a variable": {pulls + block(`<< $n := len (get inputs "sha") >>`+"\n@x<< $n >>"), "notice:12"},
		"a condition":        {pulls + block("@a\n<< if eq inputs.branch \"x\" >>\n@b\n<< else >>\n@c\n<< end >>"), "a:11 notice:6"},
		"a harmless one":     {pulls + block("@a\n<< with inputs.title >>\n  labels: {a: << . >>}\n<< end >>"), "a:11"},
		"an unknown loop":    {pulls + block("@a\n<< range inputs.labels >>\n@b\n<< end >>"), "a:11 notice:6"},
		"no provider":        {"inputsFrom: [name: gone]" + named("<< inputs.app.name >>", "a"), "a:8 notice:7"},
		"an excused failure": {pulls + named("<< fail inputs.sha >>"), "notice:7"},
		"chance":             {"wait: true" + named("a<< now | date \"05\" >>"), "notice:7"},
	} {
		t.Run(name, func(t *testing.T) {
			out := render(t, c.spec)
			got := seq.Map(out.Docs, func(doc manifest.Doc) string { return fmt.Sprint(manifest.ID(doc.Body).Name, ":", doc.At.Line) })
			for _, note := range out.Notes {
				got = append(got, fmt.Sprint(map[bool]string{true: "error:", false: "notice:"}[note.IsError()], note.At[0].Line))
			}
			if strings.Join(got, " ") != c.want {
				t.Errorf("got %v, want %s: %v", got, c.want, out.Notes)
			}
		})
	}
}

func TestAFieldThatHangsOnAnUnknownConditionIsUnknown(t *testing.T) {
	out := render(t, "inputsFrom: [name: pulls]"+
		block("@a\nspec: {path: << if eq inputs.tag \"x\" >>b<< else >>c<< end >>, tag: << inputs.tag >>, d: e}"))
	if got := fmt.Sprint(out.Docs[0].Body["spec"]); got != "map[d:e path:${value} tag:${tag}]" {
		t.Errorf("got %s", got)
	}
}

func TestTooManyPermutations(t *testing.T) {
	many := source{Inputs: make([]input, 101)}
	out := build{Permute: true, Sources: []source{many, many}}.run(limits.Default())
	if len(out.Notes) != 1 || !out.Notes[0].IsError() {
		t.Errorf("got %v", out.Notes)
	}
}

func TestSecretsLoseTheirData(t *testing.T) {
	const start = "---\napiVersion: v1\nkind: Secret\n"
	for _, secret := range []string{
		start + "stringData:\n  a: hunter2\n\n  b: |\n    hunter3\nmetadata: {name: s}",
		start + "metadata: {name: s}\ndata:\n<< if true >>\n  a: << \"hunter2\" | b64enc >>\n<< end >>",
		start + "metadata: {name: s}\nstringData: {a: hunter2}",
		"---\n{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: hunter2}}",
	} {
		kept, out := textWithoutSecrets(secret), render(t, "wait: true"+block(secret+"\n@a"))
		if strings.Contains(kept, "hunter") || len(out.Docs) != 2 || !out.Docs[0].LacksData || out.Notes != nil {
			t.Errorf("%q is kept as %q, and gives %v", secret, kept, out)
		}
	}
}

func TestAConfigMapThatSpeaksOfASecretKeepsItsData(t *testing.T) {
	const text = "data:\n  a: |\n    kind: Secret\nkind: ConfigMap"
	if kept := textWithoutSecrets(text); kept != text {
		t.Errorf("got %q", kept)
	}
}

func FuzzTemplates(f *testing.F) {
	f.Add("kind: Secret\napiVersion: v1\ndata:\n  a: b\nmetadata:\n  name: << inputs.a.b >>")
	f.Add("<< with $a := (inputs).id >><< template \"b\" . >><< else if not nil >><< end >>\n---\nkind: A # line 99\napiVersion: v1")
	f.Fuzz(func(t *testing.T, text string) {
		kept := textWithoutSecrets(text)
		if strings.Count(kept, "\n") != strings.Count(text, "\n") {
			t.Errorf("%q is kept as %q", text, kept)
		}
		job := build{Templates: []setTemplate{{Text: kept}}, Sources: []source{unknownSource(model.ID{})}}
		for _, doc := range job.run(limits.Default()).Docs {
			if id := manifest.ID(doc.Body); tool.Unknown(id.String()) {
				t.Errorf("%q claims %s", text, id)
			}
		}
	})
}

func TestAPastedTemplateNamesTheCharacter(t *testing.T) {
	out := render(t, "inputs: [{a: b}]"+block("@<<\u00a0inputs.a\u00a0>>"))
	if len(out.Notes) != 1 || !strings.Contains(out.Notes[0].Reason, "U+00A0") {
		t.Errorf("the notes are %+v", out.Notes)
	}
}
