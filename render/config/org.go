package config

import (
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"

	"github.com/dibs/dibs/internal/login"
)

// Org is an organisation's configuration. A nil *Org is that of an organisation without a file.
type Org struct {
	// layers starts with the defaults, and goes on with the repos entries in the file's order.
	layers []layer
}

// layer is what the organisation says about some repositories.
type layer struct {
	// Repos is a glob in lower case, or empty for all.
	Repos    string   `json:"repos,omitempty"`
	Settings *Config  `json:"settings"`
	SetsMode bool     `json:"setsMode,omitempty"`
	Locked   []string `json:"locked,omitempty"`
	Register *bool    `json:"register,omitempty"`
}

// ParseOrg reads an organisation's file, which errors call name. The error is an *Error.
func ParseOrg(name string, content []byte) (*Org, error) {
	r := reader{file: name}
	entries := r.entries(r.root(content), "the file")
	org := &Org{layers: []layer{r.layer(entries, "repos")}}
	for _, e := range entries {
		if e.key != "repos" {
			continue
		}
		for _, repos := range r.entries(e.value, "repos") {
			if !doublestar.ValidatePattern(repos.key) {
				r.fail(repos.line, "%q is not a valid glob: close each [ and {", repos.key)
			}
			next := r.layer(r.entries(repos.value, "a repos entry"), "register")
			next.Repos = strings.ToLower(repos.key)
			org.layers = append(org.layers, next)
		}
	}
	if r.checkClusterNames(org.layers); r.err != nil {
		return nil, r.err
	}
	for _, l := range org.layers {
		l.Settings.forgetLines()
	}
	return org, nil
}

func (r *reader) layer(entries []entry, extraKey string) layer {
	l := layer{Settings: r.settings(entries, slices.Concat(repoKeys, []string{"locked", extraKey}))}
	l.SetsMode = l.Settings.setsMode()
	for _, e := range entries {
		switch e.key {
		case "locked":
			l.Locked = each(r, e.value, "locked", r.lockedKey)
		case "register":
			if word := r.choice(e.value, "value for register", []string{"true", "false"}); word != "" {
				l.Register = new(word == "true")
			}
		}
	}
	return l
}

func (r *reader) lockedKey(node *yaml.Node) string {
	key := r.required(node, node.Line, "a locked key")
	if rule, ok := strings.CutPrefix(key, "rules."); ok {
		r.oneOf(rule, node.Line, "rule", ruleNames)
	} else {
		r.oneOf(key, node.Line, "key that can be locked", repoKeys)
	}
	return key
}

// checkClusterNames holds the organisation's file to its own list of clusters.
func (r *reader) checkClusterNames(layers []layer) {
	if len(layers[0].Settings.Clusters) == 0 {
		return
	}
	all := &Config{}
	for _, l := range layers {
		all.overlay(&Config{Clusters: l.Settings.Clusters}, false)
	}
	check := func(name string, line int) {
		if name != "" && all.ListedName(name) == "" {
			r.oneOf(name, line, "cluster that this file lists", slices.Sorted(maps.Keys(all.Clusters)))
		}
	}
	for _, l := range layers {
		check(l.Settings.Cluster, l.Settings.lines["cluster"])
		for _, deploy := range l.Settings.Deploys {
			if !hasWords(deploy.Cluster) {
				check(deploy.Cluster, deploy.Line)
			}
		}
	}
}

// forgetLines is for the organisation's settings: a line in a Config is always one of the repository's file.
func (c *Config) forgetLines() {
	c.lines = nil
	for i := range c.Deploys {
		c.Deploys[i].Line = 0
	}
	for i := range c.Allow {
		c.Allow[i].Line = 0
	}
}

// Registers reports whether a repository takes part in checks. The last repos entry that says so decides.
func (o *Org) Registers(repo string) bool {
	registered := true
	for _, l := range o.layersFor(repo) {
		if l.Register != nil {
			registered = *l.Register
		}
	}
	return registered
}

// Locks reports whether a repository's own file may not set a key, such as "allow".
func (o *Org) Locks(repo, key string) bool {
	return slices.ContainsFunc(o.layersFor(repo), func(l layer) bool { return slices.Contains(l.Locked, key) })
}

// layersFor compares owners only if both the glob and the repository's name have one.
func (o *Org) layersFor(repo string) []layer {
	if o == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(o.layers), func(l layer) bool {
		glob, name := l.Repos, strings.ToLower(repo)
		if !strings.Contains(glob, "/") {
			name = path.Base(name)
		} else if !strings.Contains(name, "/") {
			_, glob, _ = strings.Cut(glob, "/")
		}
		matched, _ := doublestar.Match(glob, name)
		return l.Repos != "" && !matched
	})
}

// MarshalJSON gives the same bytes for files that differ only in comments and layout.
func (o *Org) MarshalJSON() ([]byte, error) {
	if o == nil {
		return []byte("null"), nil
	}
	return json.Marshal(o.layers)
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (o *Org) UnmarshalJSON(data []byte) error {
	return json.Unmarshal(data, &o.layers)
}

// WithoutLogins returns a configuration file as it may be stored: with no password in its URLs.
// A file that has none is returned as it is, so that its lines keep their numbers.
func WithoutLogins(content []byte) []byte {
	var root yaml.Node
	if yaml.Unmarshal(content, &root) != nil || !stripLogins(&root) {
		return content
	}
	stripped, err := yaml.Marshal(&root)
	if err != nil {
		return nil
	}
	return stripped
}

// stripLogins reports whether it changed anything.
func stripLogins(node *yaml.Node) (changed bool) {
	for _, text := range []*string{&node.Value, &node.HeadComment, &node.LineComment, &node.FootComment} {
		stripped := withoutLogin(*text)
		changed = changed || stripped != *text
		*text = stripped
	}
	for _, child := range node.Content {
		changed = stripLogins(child) || changed
	}
	return changed
}

// withoutLogin changes only URLs, since a context such as "system:admin@prod" just looks like a login.
func withoutLogin(text string) string {
	if !strings.Contains(text, ":/") {
		return text
	}
	return login.StripAll(text)
}
