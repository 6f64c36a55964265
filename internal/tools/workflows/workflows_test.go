package workflows

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tools/workflows/shell"
)

type files = map[string]string

const ship = folder + "/ship.yml"

func configMap(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n"
}

func repository(more files) *vfs.FS {
	all := files{
		"k8s/a.yaml": configMap("a"), "k8s/b.yaml": configMap("b"), "k8s/deep/c.yaml": configMap("c"), "k8s/notes.txt": "",
		"overlay/kustomization.yaml": "namePrefix: x-\nresources: [cm.yaml]\n", "overlay/cm.yaml": configMap("APP"),
		"chart/Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0\n", "chart/values.yaml": "suffix: cm\n",
		"chart/templates/cm.yaml": configMap("{{ .Release.Name }}-{{ .Values.suffix }}"),
		"values/prod.yaml":        "suffix: prod\n", "cm.tpl": configMap("${APP}"),
	}
	maps.Copy(all, more)
	return vfs.New(context.Background(), vfs.Memory(all), vfs.Options{})
}

// outline spells each owner as its id and its objects' names, and each gap as its line.
func outline(t *testing.T, content files) string {
	t.Helper()
	found := list(repository(content), listJob{File: ship, Repo: "shop"}).Data.(listing)
	var lines []string
	for _, one := range found.Deploys {
		line := strings.TrimPrefix(one.Owner.ID.String(), scheme+":")
		notes := one.Owner.Notes
		if one.Job != nil {
			out := render(repository(content), *one.Job)
			for _, doc := range out.Docs {
				line += " " + manifest.ID(doc.Body).Name
			}
			notes = append(notes, out.Notes...)
		}
		for _, note := range notes {
			line += " (" + string(note.Kind) + ")"
		}
		lines = append(lines, line)
	}
	for _, gap := range found.Gaps {
		lines = append(lines, "gap "+strings.TrimPrefix(gap.Note.At[0].String(), folder+"/")+" "+strings.Join(gap.Applies, " "))
	}
	slices.Sort(lines)
	return strings.TrimSpace(strings.Join(lines, "; "))
}

// steps returns a workflow whose first step is on line 7.
func steps(all ...string) string {
	return "on: {push: {branches: [main]}}\nenv: {NS: shop}\njobs:\n  ship:\n    runs-on: ubuntu-latest\n    steps:\n    - " +
		strings.Join(all, "\n    - ") + "\n"
}

func script(text string) string {
	return "run: |\n        " + strings.ReplaceAll(text, "\n", "\n        ")
}

func TestCommands(t *testing.T) {
	for command, want := range map[string]string{
		"kubectl apply -f k8s":                                                                                        "k8s#default a b",
		"kubectl -n $NS apply -Rf k8s/ --wait":                                                                        "k8s#shop a b c",
		"kubectl apply --filename=k8s/a.yaml,k8s/b.yaml -nweb":                                                        "k8s/a.yaml#web a; k8s/b.yaml#web b",
		"cd k8s && kubectl create -f a.yaml --context prod":                                                           "k8s/a.yaml#default@prod a",
		"for f in k8s/*.yaml; do kubectl apply -f $f; done":                                                           "k8s/a.yaml#default a; k8s/b.yaml#default b",
		"find k8s/deep -name '*.yaml' | xargs -n1 kubectl apply -f":                                                   "k8s/deep/c.yaml#default c",
		"kubectl apply -k overlay":                                                                                    "overlay#default x-APP",
		"kustomize build overlay | sed s/APP/web/ | kubectl apply -f -":                                               "overlay#default x-web",
		"kubectl apply -f <(kubectl kustomize overlay)":                                                               "overlay#default x-APP",
		"sed -i 's|APP|web|g' overlay/*.yaml; kubectl apply -k overlay":                                               "overlay#default x-web",
		"cd overlay; kustomize edit set nameprefix y-; kustomize build . > ../all.yaml; kubectl apply -f ../all.yaml": "overlay#default y-APP",
		"APP=web envsubst < cm.tpl | kubectl apply -f -":                                                              "cm.tpl#default web",
		"envsubst < cm.tpl | kubectl apply -f -":                                                                      "cm.tpl#default (unrendered) (unrendered)",
		"kubectl apply -f - <<END\n" + configMap("$NS") + "END":                                                       ship + "#default shop",
		"helm template web chart --set suffix=t | kubectl apply -n a -f -":                                            "chart#a web-t",
		"helm upgrade -i --wait web ./chart -n $NS -f values/prod.yaml":                                               "chart#shop/web web-prod",
		"helm install ${GITHUB_REPOSITORY#*/} chart --set suffix=$GITHUB_REF_NAME":                                    "chart#default/shop shop-main",
		"echo 'suffix: made' > v.yaml; helm install web chart -f v.yaml":                                              "chart#default/web web-made",

		"rm k8s/b.yaml; mv k8s/deep/c.yaml k8s; kubectl apply -f k8s": "k8s#default a; k8s/deep/c.yaml#default c",
		"kubectl apply -f k8s -l a=b; kubectl apply -f k8s -l '!a'":   "k8s#default; k8s#default a b",
		"helm package chart; helm install a web-$(date).tgz":          "chart#default/a a-cm",
		"doppler run -- kubectl apply -f k8s/a.yaml":                  "k8s/a.yaml#default a",
		"npm test; npm run up":                                        "gap ship.yml:8 **",
		"npm test; task lint":                                         "",
		"task up":                                                     "gap ship.yml:8 chart",

		// A release keeps its key, whatever else is unknown.
		"helm repo add acme https://charts.example.com; helm install db acme/db": ship + "#default/db (unrendered)",
		"helm install web chart -f decrypted.yaml":                               "chart#default/web (unrendered)",
		"helm install web chart --set suffix=$(date +%s)":                        "chart#default/web (unrendered)",
		"helm install web chart -n ${{ vars.NS }}":                               "chart#${vars.NS}/web web-cm (unrendered)",
		"helm install ${{ secrets.name }} chart":                                 "chart#default/${secrets.NAME} (unrendered)",

		"kubectl apply -f made.yaml":                               "gap ship.yml:8 **",
		"kubectl apply -k overlays/${{ vars.STAGE }}":              "gap ship.yml:8 overlays/*",
		"yq '.a = 1' k8s/a.yaml | kubectl apply -f -":              "gap ship.yml:8 k8s/a.yaml",
		"sed -i '/name/d' k8s/a.yaml; kubectl apply -f k8s/a.yaml": "gap ship.yml:8 k8s/a.yaml",
		"ssh deploy@example.com 'kubectl apply -f k8s'":            "gap ship.yml:8 **",
		"skaffold run":            "gap ship.yml:8 **",
		"make ship":               "gap ship.yml:8 k8s",
		"if kubectl apply -f k8s": "gap ship.yml:8 **",
		"[ -f built ] || exit 1; kubectl apply -f k8s": "gap ship.yml:8 **",
		"f() { f; }; f; kubectl apply -f k8s":          "gap ship.yml:8 **",

		"kubectl apply --dry-run=server -f k8s; helm install web chart --dry-run":  "",
		"helm plugin install diff; helm diff upgrade web chart; make lint":         "",
		"echo 'kubectl apply -f k8s' # helm install web chart":                     "",
		"kubectl create namespace a --dry-run=client -o yaml | kubectl apply -f -": "",
		"kind create cluster; kubectl apply -f k8s; make ship":                     "",
		"kubectl --context kind-test apply -f k8s":                                 "",
		"helm install web-${GITHUB_SHA::7} chart":                                  "",
		"while true; do sleep 1; done":                                             "",
	} {
		content := files{
			ship: steps(script(command)), "Makefile": "lint:\n\thelm lint\nship: lint push\npush: ship\n\t@$(KUBECTL) apply -f k8s\n",
			"package.json": `{"scripts": {"test": "jest", "up": "python up.py"}}`,
			"up.py":        `run(["helm", "upgrade", name, folder])`,
			"Taskfile.yml": "version: 3\ntasks:\n  lint:\n    cmds: [helm lint]\n  up:\n    cmds:\n    - helm install a chart\n",
		}
		if got := outline(t, content); got != want {
			t.Errorf("%s\n got  %s\n want %s", command, got, want)
		}
	}
}

const applyA = "run: kubectl apply -f k8s/a.yaml"

func TestLogins(t *testing.T) {
	for step, want := range map[string]model.Cluster{
		"run: aws eks update-kubeconfig --region eu-west-1 --name main":                        {Declared: "main", Login: model.Login{Name: "main", Region: "eu-west-1"}},
		"run: gcloud container clusters get-credentials main --project acme":                   {Declared: "main", Login: model.Login{Name: "main", Account: "acme"}},
		"run: az aks get-credentials -g shop -n main --overwrite-existing":                     {Declared: "main", Login: model.Login{Name: "main", Account: "shop"}},
		"{uses: Azure/aks-set-context@v4, with: {cluster-name: '${{ vars.C }}'}}":              {Declared: "vars.C", Login: model.Login{Name: "${vars.C}"}},
		"run: echo '${{ secrets.K }}' | base64 -d > ~/.kube/config":                            {Declared: "secrets.K", Login: model.Login{Name: "${secrets.K}"}},
		"run: echo '${{ secrets.K }}' > k; echo KUBECONFIG=$PWD/k >> $GITHUB_ENV":              {Declared: "secrets.K", Login: model.Login{Name: "${secrets.K}"}},
		"{uses: acme/login@v1, with: {kube-config: '${{ secrets.K }}'}}":                       {Declared: "secrets.K", Login: model.Login{Name: "${secrets.K}"}},
		"{uses: azure/k8s-set-context@v4, with: {kubeconfig: '${{ secrets.K }}', context: a}}": {Declared: "a", Login: model.Login{Name: "a in ${secrets.K}"}},
		"run: kubectl config use-context prod":                                                 {Declared: "prod", Kind: model.Context},
		"run: oc login --token=t https://me:pass@api.example.com:6443":                         {Declared: "https://api.example.com:6443", Kind: model.APIServer},
		"run: aws eks update-kubeconfig --name a; aws eks update-kubeconfig --name b; kubectl config use-context arn:x/a": {
			Declared: "a", Login: model.Login{Name: "a"},
		},
	} {
		want.Kind = cmp.Or(want.Kind, model.LoggedIn)
		found := list(repository(files{ship: steps(step, applyA)}), listJob{File: ship}).Data.(listing)
		if len(found.Deploys) == 1 {
			want.Login.Provider = found.Deploys[0].Owner.Cluster.Login.Provider
		}
		if len(found.Deploys) != 1 || found.Deploys[0].Owner.Cluster != want {
			t.Errorf("%s\n got  %+v\n want %+v", step, found.Deploys, want)
		}
	}
}

func TestWaysThroughAWorkflow(t *testing.T) {
	const job = "jobs:\n  ship:\n    runs-on: ubuntu-latest\n"
	install := "    steps: [{run: 'helm install web chart -n %s'}]\n"
	for name, test := range map[string]struct {
		files files
		want  string
	}{
		"a matrix": {files{ship: "on: push\n" + job + "    strategy: {matrix: {a: [x, y], b: [1, 2], exclude: [{a: y, b: 2}], " +
			"include: [{a: x, c: -z}, {a: w}]}}\n" + fmt.Sprintf(install, "${{ matrix.a }}${{ matrix.b }}${{ matrix.c }}")},
			"chart#w/web web-cm; chart#x1-z/web web-cm; chart#x2-z/web web-cm; chart#y1/web web-cm"},
		"branches": {files{ship: "on: {push: {branches: [main, next]}}\n" + job +
			fmt.Sprintf(install, `${{ github.ref == ''refs/heads/main'' && ''prod'' || github.ref_name }}`)},
			"chart#next/web web-cm; chart#prod/web web-cm"},
		"a choice, and an environment": {files{ship: "on: {workflow_dispatch: {inputs: {to: {type: choice, options: [qa, prod]}}}}\n" + job +
			"    environment: ${{ inputs.to }}\n" + fmt.Sprintf(install, "shop")}, "chart#shop/web@prod web-cm; chart#shop/web@qa web-cm"},
		"a preview":            {files{ship: "on: pull_request\n" + job + "    environment: qa\n" + fmt.Sprintf(install, "pr-${{ github.event.number }}")}, ""},
		"a test with no login": {files{ship: "on: pull_request\n" + job + fmt.Sprintf(install, "shop")}, ""},
		"switched off":         {files{ship: "on: push\n" + job + "    if: false\n" + fmt.Sprintf(install, "shop")}, ""},
		"only ever called":     {files{ship: "on: workflow_call\n" + job + fmt.Sprintf(install, "shop")}, ""},
		"both ways of a test on an unknown": {files{ship: steps(script("case $(git branch) in a) NS=one;; b) NS=two;; esac\n" +
			"if [[ ${{ vars.X }} == y ]]; then helm install web chart -n $NS; fi\nhelm status db || kubectl apply -f k8s/a.yaml"))},
			"chart#shop/web web-cm; k8s/a.yaml#default a"},
		"a run that skips what sets a variable": {files{ship: steps("{if: vars.A == 'x', run: echo TO=one >> $GITHUB_ENV}", "run: helm install web chart -n $TO")},
			"chart#one/web web-cm"},
		"outputs of a job": {files{ship: "on: push\n" + job + "    needs: plan\n    strategy: {matrix: {ns: '${{ fromJSON(needs.plan.outputs.all) }}'}}\n" +
			fmt.Sprintf(install, "${{ matrix.ns }}") + "  plan:\n    outputs: {all: '${{ steps.s.outputs.all }}'}\n" +
			"    steps: [{id: s, run: 'echo all=[\\\"a\\\",\\\"b\\\"] >> $GITHUB_OUTPUT'}]\n"}, "chart#a/web web-cm; chart#b/web web-cm"},
		"a reusable workflow, an action and two scripts": {files{
			ship: "on: push\njobs: {ship: {uses: ./" + folder + "/shared.yml, with: {ns: one}}}",
			folder + "/shared.yml": "on: {workflow_call: {inputs: {ns: {}, name: {default: web}}}}\n" + job +
				"    steps: [{uses: ./ci, with: {args: '-n ${{ inputs.ns }} ${{ inputs.name }}'}}]",
			"ci/action.yml": "runs: {steps: [{shell: bash, run: '${{ github.action_path }}/ship ${{ inputs.args }}'}]}",
			"ci/ship":       "#!/bin/bash\nset -eu\n. \"$(dirname \"$0\")/lib/lib.sh\"\nwhile getopts n: o; do ns=$OPTARG; done\nshift 2\ninstall \"$1\"",
			"ci/lib/lib.sh": "root=$(cd \"$(dirname \"${BASH_SOURCE[0]}\")/../..\" && pwd)\ninstall() { helm install \"$1\" \"$root/chart\" -n \"$ns\"; }",
		}, "chart#one/web web-cm"},
		"another repository's workflow": {files{ship: "on: push\njobs:\n  a: {uses: acme/ci/.github/workflows/deploy.yml@v1}\n" +
			"  b: {uses: acme/ci/.github/workflows/lint.yml@v1}"}, "gap ship.yml:3 **"},
		"another repository's files": {files{ship: steps("{uses: actions/checkout@v4, with: {repository: acme/other}}", applyA)}, "gap ship.yml:8 **"},
		"a checkout in a folder": {files{ship: steps("{uses: actions/checkout@v4, with: {path: own}}",
			"{working-directory: own/k8s, run: kubectl apply -f a.yaml}")}, "k8s/a.yaml#default a"},
		"Azure's actions": {files{ship: steps("{id: b, uses: azure/k8s-bake@v3, with: {renderEngine: helm, helmChart: chart, releaseName: web}}",
			"{uses: Azure/k8s-deploy@v5, with: {namespace: a, manifests: \"k8s/deep\\n${{ steps.b.outputs.manifestsBundle }}\"}}")},
			"chart#a web-cm; k8s/deep#a c"},
		"an action around kubectl": {files{ship: steps("{uses: acme/kubectl@v1, with: {args: apply -f k8s/a.yaml}}")}, "k8s/a.yaml#default a"},
		"another shell":            {files{ship: steps("{shell: pwsh, " + applyA + "}")}, "gap ship.yml:7 **"},
		"a broken workflow":        {files{ship: steps(applyA, "run: [")}, "gap ship.yml:8"},
		"a broken kustomization": {files{ship: steps("run: echo x > key.pem; kubectl apply -k overlay"), "overlay/kustomization.yaml": "resources: [gone.yaml]"},
			"overlay#default (render-error)"},
		"as Windows saves it": {files{ship: "\uFEFF" + strings.ReplaceAll(steps(script("sh ci.sh")), "\n", "\r\n"), "ci.sh": "kubectl apply \\\r\n -f k8s/a.yaml\r\n"},
			"k8s/a.yaml#default a"},
	} {
		if got := outline(t, test.files); got != test.want {
			t.Errorf("%s\n got  %s\n want %s", name, got, test.want)
		}
	}
}

func TestOnlyEqualCommandsPrintEqualValues(t *testing.T) {
	content := files{ship: steps(script("for a in x y x; do helm install web chart -n $(lookup $a); done"))}
	if found := list(repository(content), listJob{File: ship}).Data.(listing); len(found.Deploys) != 2 {
		t.Errorf("want two owners, got %+v", found.Deploys)
	}
}

func TestTheLineIsWhereTheNameIsSpelled(t *testing.T) {
	content := files{ship: steps(script("true\n./ci.sh web"), "run: ./ci.sh"), "ci.sh": "#!/bin/sh\n\nhelm install ${1:-other} chart"}
	found := list(repository(content), listJob{File: ship}).Data.(listing)
	got := seq.Map(found.Deploys, func(one listed) string { return one.Owner.At.String() })
	if want := []string{ship + ":9", "ci.sh:3"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestExpressions(t *testing.T) {
	for expression, want := range map[string]string{
		"'A' == 'a'": "true", "1 == '1'": "true", "null == 0": "true", "'a' == 0": "false", "2 > '10'": "false", "!''": "true",
		"0 || 'b'": "b", "'false' && 'b'": "b", "format('{0}-{{{1}}}', 'a', 2)": "a-{2}", "join(fromJSON('[1, 2]'), '+')": "1+2",
		"contains(fromJSON('[\"A\"]'), 'a')": "true", "endsWith('Shop', 'OP')": "true", "fromJSON('{\"A\": [7]}').a[0]": "7",
		"case(false, 'a', true, 'b', 'c')": "b", "case(false, 'a', 'c')": "c", "github.event.repository.name": "shop",
		"secrets[format('K_{0}', 'prod')]": "${secrets.K_PROD}", "startsWith(github.ref, 'refs/tags/')": "false", "inputs.none": "",
	} {
		r := &run{repo: "shop", unknowns: &shell.Unknowns{}, trigger: trigger{event: "push"}}
		if got := r.unknowns.Spell(r.rootScope(&definition{}).text("${{ " + expression + " }}")); got != want || len(r.questions) > 0 {
			t.Errorf("%s is %q after %d choices, want %q", expression, got, len(r.questions), want)
		}
	}
}

// Each owner's job must come to the command that it was listed for, and no note of the listing may be an error.
func FuzzWorkflow(f *testing.F) {
	f.Add(steps(script("if [[ -n $(ls x) ]]; then sed -e 's/a/b/' k8s/a.yaml | kubectl apply -f -; fi")))
	f.Add(steps("{if: \"${{ vars.a != 'b' && fromJSON('[1]')[0] }}\", run: helm install ${{ matrix.a }} chart --set a=$B}", "uses: ./"))
	f.Add(steps(script("eval \"cd -P k8s; xargs -I{} env A=1 bash -ec 'kubectl apply -k {}' <<< .\"; source x; case $A in *) ;; esac")))
	f.Fuzz(func(t *testing.T, text string) {
		content := files{ship: text}
		out := list(repository(content), listJob{File: ship})
		if len(out.Notes) > 0 {
			t.Fatal(out.Notes)
		}
		for _, one := range out.Data.(listing).Deploys {
			if one.Job == nil {
				continue
			}
			d, _ := readDefinition(repository(content), ship)
			again := play(repository(content), one.Job.Workflow, newLibrary(d), one.Job.Answers).deploys
			if one.Job.Command >= len(again) || again[one.Job.Command].owner.ID != one.Owner.ID {
				t.Fatalf("%s is not found again", one.Owner.ID)
			}
		}
	})
}

func TestOnlyAWorkflowThatDeploysSearchesTheRepository(t *testing.T) {
	for command, want := range map[string]bool{"yamllint": false, "kubectl apply -f": true} {
		content := files{
			ship:              "on: push\njobs: {all: {steps: [run: find k8s -type f | xargs -n1 " + command + "]}}\n",
			"k8s/deep/a.yaml": configMap("a"),
		}
		searched := false
		record := func(read vfs.Read) { searched = searched || read.Path == "k8s/deep" }
		list(vfs.New(t.Context(), vfs.Memory(content), vfs.Options{Record: record}), listJob{File: ship})
		if searched != want {
			t.Errorf("with %s, a search is %v", command, searched)
		}
	}
}

func TestAFileThatIsSavedWronglyLeavesAGap(t *testing.T) {
	const apply = "kubectl apply -f k8s"
	const action = "runs:\n  using: composite\n  steps:\n  - run: " + apply + "\n    shell: bash\n"
	wide := func(text string) string { return strings.Join(strings.Split(text, ""), "\x00") + "\x00" }
	for _, c := range []struct{ step, file, text, at, says string }{
		{"uses: ./up", "up/action.yml", "```yaml\n" + action + "```\n", "up/action.yml:1", "code fence"},
		{"uses: ./up", "up/action.yaml", strings.Replace(action, "  using", "\tusing", 1), "up/action.yaml:2", "indent with spaces"},
		{"uses: ./up", "up/action.yml", wide(action), "up/action.yml:1", "save it as UTF-8"},
		{"run: ./up.sh", "up.sh", wide(apply), "up.sh:1", "save it as UTF-8"},
		{"run: source up.env", "up.env", wide("A=b"), "up.env:1", "save it as UTF-8"},
		{"run: make up", "Makefile", wide("up:\n\t" + apply), "Makefile:1", "save it as UTF-8"},
		{"run: ./up.sh", "up.sh", apply + "/deep\n" + strings.ReplaceAll(apply, " ", "\u00a0"), ship + ":7", "up.sh has U+00A0"},

		{step: "uses: ./lint", file: "lint/action.yml", text: "runs: ["},
		{step: "run: ./bin/lint", file: "bin/lint", text: "\x7fELF\x00\x00"},
		{step: "run: kind create cluster; ./up.sh", file: "up.sh", text: wide(apply)},
		{step: "run: ./up.sh", file: "up.sh", text: apply + " # a\u00a0note\necho 'kubectl\u00a0apply'"},
	} {
		gaps := list(repository(files{ship: steps(c.step), c.file: c.text}), listJob{File: ship, Repo: "shop"}).Data.(listing).Gaps
		got := ""
		for _, gap := range gaps {
			got += gap.Note.At[0].String() + " " + gap.Note.Reason
		}
		if (got == "") != (c.at == "") || !strings.HasPrefix(got, c.at) || !strings.Contains(got, c.says) {
			t.Errorf("%s with %q: the gaps are %q", c.step, c.text, got)
		}
	}
}
