package foreign

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/dibs/dibs/internal/lazy"
	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/source/vfs"
)

const (
	listRemedy   = "List the charts and folders that it applies under `deploys`"
	exportRemedy = "Commit the manifests that it yields, so that they are checked"
)

var tools = []recogniser{
	{
		id: "skaffold", what: "Skaffold's configuration", remedy: listRemedy,
		owns:   endsIn("/skaffold.yaml", "/skaffold.yml"),
		mayOwn: endsIn(".yaml", ".yml"), find: findSkaffold, inputs: skaffoldInputs,
	},
	{
		id: "terraform", what: "the Kubernetes and Helm resources of Terraform or OpenTofu", remedy: exportRemedy,
		owns: endsIn(".tf", ".tofu", ".tf.json", ".tofu.json"), find: findTerraform, inputs: folderAnd("**/*.tfvars"),
	},
	{
		id: "cue", what: "objects that are written in CUE", remedy: exportRemedy,
		mayOwn: isOwnCUE, find: findCUE, inputs: folderAnd("**/*.cue"),
	},
	{
		id: "jsonnet", what: "Jsonnet that is neither a Tanka environment nor an Argo CD source", remedy: exportRemedy,
		mayOwn: endsIn(".jsonnet"), find: findJsonnet, inputs: folderAnd("**/*.libsonnet"),
	},
	{
		id: "template", what: "manifests with a template's file extension", remedy: "List each file under `deploys`",
		mayOwn: endsIn(".tpl", ".tmpl", ".templ", ".template", ".gotmpl", ".tftpl", ".j2", ".jinja", ".jinja2", ".erb",
			".ejs", ".ftl", ".hbs", ".mustache", ".liquid", ".envsubst", ".in"),
		find: findTemplate,
	},
}

const clusterResource = `(?:kubernetes_\w+|kubectl_\w+|helm_release|kustomization_resource|k8s_manifest|argocd_application\w*)`

var (
	terraformBlock = lazy.Regexp(`(?m)^[ \t]*resource[ \t]+"?` + clusterResource + `["\s]`)
	terraformKey   = lazy.Regexp(`"` + clusterResource + `"\s*:\s*[{\[]`)
	// codeComment matches only comments that start a line, as "/*" and "//" are common in strings.
	codeComment = lazy.Regexp(`(?m)^[ \t]*(?://.*|/\*(?s:.*?)\*/)`)
)

func findTerraform(f file) []Sighting {
	switch {
	case path.Ext(f.name) != ".json":
		return f.without(codeComment()).first(terraformBlock())
	case f.mentions(`"resource"`):
		return f.first(terraformKey())
	}
	return nil
}

// isOwnCUE leaves out cue.mod, which holds a module's dependencies.
func isOwnCUE(name string) bool {
	return strings.HasSuffix(name, ".cue") && !strings.Contains("/"+name, "/cue.mod/")
}

var (
	cueSchema    = lazy.Regexp(`"(?:k8s\.io/api/|cue\.dev/x/(?:k8s\.io|crd)/|timoni\.sh/core/)`)
	timoniBundle = lazy.Regexp(`(?m)^bundle:(?s:.*)\binstances:`)
)

func findCUE(f file) []Sighting {
	f = f.without(codeComment())
	found := slices.Concat(f.object(apiVersionField()), f.first(cueSchema()), f.first(timoniBundle()))
	return found[:min(len(found), 1)]
}

var (
	// apiVersionField matches in CUE and Jsonnet, and apiVersionLine at the top of a document in YAML and JSON.
	apiVersionField = lazy.Regexp(`\bapiVersion["']?[ \t]*:[ \t*]*["']([\w./-]+)["']`)
	apiVersionLine  = lazy.Regexp(`(?m)^(?:\{?[ \t]{0,4}")?apiVersion"?:[ \t]*["']?([^\s"',]+)`)
	kindField       = lazy.Regexp(`\bkind["']?[ \t]*:`)
	// grafanaGroup matches what Grafana's own tools upload. The Grafana Operator's group is another.
	grafanaGroup = lazy.Regexp(`\.grafana\.(?:app|com)/`)
)

// object returns a sighting at the first apiVersion that a cluster could serve. The pattern captures the version.
func (f file) object(apiVersion *regexp.Regexp) []Sighting {
	if !f.mentions("apiVersion") || !kindField().Match(f.text) {
		return nil
	}
	for _, match := range apiVersion.FindAllSubmatchIndex(f.text, -1) {
		version := string(f.text[match[2]:match[3]])
		isComputed := strings.ContainsAny(version, "{<$")
		if isComputed || manifest.Deployable(map[string]any{"apiVersion": version}) && !grafanaGroup().MatchString(version) {
			return []Sighting{{Line: f.lineAt(match[0])}}
		}
	}
	return nil
}

func findTemplate(f file) []Sighting {
	found := f.object(apiVersionLine())
	// A kubeconfig has an apiVersion and a kind too.
	if found == nil || !f.mentions("metadata") {
		return nil
	}
	found[0].Applies = []string{vfs.Glob(f.name)}
	return found
}

// maxImports bounds the files that are read for one program.
const maxImports = 100

var (
	jsonnetImport = lazy.Regexp(`\bimport[ \t]*["']([^"'\n]+)["']`)
	// kubernetesLibrary matches the imports of libraries that make objects, and that are seldom committed.
	kubernetesLibrary = lazy.Regexp(`(?:^|/)(?:k|k8s|kube|kausal)\.libsonnet$|k8s-libsonnet|ksonnet|kube-(?:prometheus|thanos)/`)
)

// findJsonnet looks for an object in a program, and in the repository's files that it imports.
func findJsonnet(program file) []Sighting {
	if found := program.without(codeComment()).object(apiVersionField()); found != nil {
		return found
	}
	seen := map[string]bool{program.name: true}
	for queue := []file{program}; len(queue) > 0; queue = queue[1:] {
		f := queue[0].without(codeComment())
		if f.object(apiVersionField()) != nil {
			return []Sighting{{Line: 1}}
		}
		for _, match := range jsonnetImport().FindAllSubmatch(f.text, -1) {
			if kubernetesLibrary().Match(match[1]) {
				return []Sighting{{Line: 1}}
			}
			name := f.locateImport(string(match[1]))
			if name != "" && !seen[name] && len(seen) < maxImports {
				seen[name] = true
				queue = append(queue, read(f.fs, name))
			}
		}
	}
	return nil
}

// locateImport guesses the search path, which only the command line knows: each folder above the file, and its lib.
func (f file) locateImport(reference string) string {
	for dir := f.dir(); ; dir = path.Dir(dir) {
		for _, name := range []string{path.Join(dir, reference), path.Join(dir, "lib", reference)} {
			if isInside(name) && f.fs.Stat(name) == vfs.File {
				return name
			}
		}
		if dir == "." {
			return ""
		}
	}
}
