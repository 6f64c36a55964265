package config

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/dibs/dibs/internal/pattern"
	"github.com/dibs/dibs/internal/seq"
)

// RepoWord is the word that every deploys entry has bound: the repository's name, without its owner.
const RepoWord = "repo"

// Deploy is something that a pipeline applies with helm or kubectl. Its texts may hold words in braces, which Path and
// Values bind by matching the repository's files.
type Deploy struct {
	// Path and Values are clean, and start at the repository's root.
	Path      string   `json:"path"`
	Release   string   `json:"release,omitempty"`
	Namespace string   `json:"namespace,omitempty"`
	Values    []string `json:"values,omitempty"`
	Cluster   string   `json:"cluster,omitempty"`
	// Set holds the keys and values of Helm's --set. A value may be secret.
	Set map[string]string `json:"set,omitempty"`
	// ListedOnly is set if Cluster has yet to be held against the organisation's list, once the words are bound.
	ListedOnly bool `json:"listedOnly,omitempty"`
	// Line is the entry's line in the repository's file, or 0 if it comes from the organisation's.
	Line int `json:"line,omitempty"`
}

// IsPattern reports whether the entry stands for whatever its paths match.
func (d Deploy) IsPattern() bool { return hasWords(d.Path) || slices.ContainsFunc(d.Values, hasWords) }

func (d Deploy) awaitsWords() bool { return d.IsPattern() || hasWords(d.Cluster) }

func hasWords(text string) bool { return pattern.Words(text) != nil }

func sameDeploy(a, b Deploy) bool {
	return a.Path == b.Path && a.Release == b.Release && a.Namespace == b.Namespace && a.Cluster == b.Cluster &&
		slices.Equal(a.Values, b.Values) && maps.Equal(a.Set, b.Set)
}

// Filled returns the entry with values in the place of its words. It fails if that gives a name which is not valid.
func (d Deploy) Filled(words map[string]string) (Deploy, error) {
	fill := pattern.Bound(words).Fill
	d.Path, d.Values, d.Set = fill(d.Path), seq.Map(d.Values, fill), maps.Clone(d.Set)
	d.Release, d.Namespace, d.Cluster = fill(d.Release), fill(d.Namespace), fill(d.Cluster)
	for key, value := range d.Set {
		d.Set[key] = fill(value)
	}
	switch {
	case !releaseNames.allows(d.Release):
		return d, releaseNames.refusal(d.Release)
	case !namespaceNames.allows(d.Namespace):
		return d, namespaceNames.refusal(d.Namespace)
	}
	return d, nil
}

// nameRule is what Helm or Kubernetes asks of a name.
type nameRule struct {
	what    string
	longest int
	valid   *regexp.Regexp
}

var (
	namespaceNames = nameRule{"namespace", 63, regexp.MustCompile(`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`)}
	releaseNames   = nameRule{"release", 53, regexp.MustCompile(`^[a-z0-9]([-.a-z0-9]{0,51}[a-z0-9])?$`)}
)

func (n nameRule) allows(name string) bool { return name == "" || n.valid.MatchString(name) }

func (n nameRule) refusal(name string) error {
	return fmt.Errorf("%q is not a valid %s name: use at most %d lower-case letters, digits and inner dashes", name, n.what, n.longest)
}

func (r *reader) deploy(node *yaml.Node) Deploy {
	fields := r.fields(node, "a deploys entry", deployKeys)
	r.required(fields["path"], node.Line, "the path of this deploys entry")
	// Each word is bound to a value that suits any name, so that only the text around it is judged here.
	bound := pattern.Bound{RepoWord: "x"}
	binding := func(item *yaml.Node) string { return r.pathPattern(item, bound) }
	deploy := Deploy{Path: binding(fields["path"]), Values: each(r, fields["values"], "values", binding), Line: node.Line}
	deploy.Release = r.name(fields["release"], releaseNames, bound)
	deploy.Namespace = r.name(fields["namespace"], namespaceNames, bound)
	deploy.Cluster = r.withWords(fields["cluster"], "the cluster's name", bound)
	deploy.Set = r.set(fields["set"], bound)
	return deploy
}

// pathPattern reads a path, and adds its words to bound.
func (r *reader) pathPattern(node *yaml.Node, bound pattern.Bound) string {
	clean := r.path(node)
	if err := pattern.CheckBraces(clean); err != nil {
		r.fail(node.Line, "%q %v", clean, err)
	}
	if strings.Contains(clean, "}{") {
		r.fail(node.Line, "%q has two words with nothing between them, so either could match any part", clean)
	}
	for _, word := range pattern.Words(clean) {
		bound[word] = "x"
	}
	return clean
}

// withWords reads a text in which every word must be bound.
func (r *reader) withWords(node *yaml.Node, what string, bound pattern.Bound) string {
	text := r.optional(node, what)
	for _, word := range pattern.Words(text) {
		if bound[word] == "" {
			r.fail(node.Line, "{%s} is in neither the path nor the values of this entry, so nothing binds it; %s",
				word, suggest(word, slices.Sorted(maps.Keys(bound))))
		}
	}
	if err := pattern.CheckBraces(text); err != nil && len(bound) > 1 {
		r.fail(node.Line, "%q %v", text, err)
	}
	return text
}

func (r *reader) name(node *yaml.Node, rule nameRule, bound pattern.Bound) string {
	name := r.withWords(node, "the "+rule.what, bound)
	if !rule.allows(bound.Fill(name)) {
		r.fail(node.Line, "%v", rule.refusal(name))
	}
	return name
}

// set quotes nothing in its messages: a slip can turn a secret value into a key.
func (r *reader) set(node *yaml.Node, bound pattern.Bound) (set map[string]string) {
	for _, e := range r.entries(node, "set") {
		value := r.text(e.value, "a value in set")
		switch {
		case strings.ContainsAny(e.key, "=:"):
			r.fail(e.line, `a key of set holds = or :, where it should read "image.tag: latest"`)
		case hasWords(bound.Fill(value)):
			r.fail(e.line, "a value in set has a word in braces that neither the path nor the values of this entry bind")
		case present(e.value) == nil:
			value = "null"
		}
		set = with(set, e.key, value)
	}
	return set
}
