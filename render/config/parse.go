package config

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"

	"github.com/dibs/dibs/internal/lazy"
	"github.com/dibs/dibs/internal/limits"
	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/words"
)

// The words that a file may use. docs/dibs.schema.json repeats them.
var (
	repoKeys    = []string{"cluster", "clusters", "deploys", "claims", "ignore", "allow", "rules", "mode"}
	clusterKeys = []string{"paths", "aliases", "labels", "vars"}
	deployKeys  = []string{"path", "release", "namespace", "values", "cluster", "set"}
	claimKeys   = []string{"name", "kinds", "value", "scope", "reason"}
	scopes      = []string{"namespace", "cluster", "organisation"}
	allowKeys   = []string{"subject", "reason", "rule", "cluster", "owner", "until"}
	modes       = []string{"enforce", "observe"}
	severities  = []string{"off", "notice", "warning", "error"}
)

// Parse reads a repository's file, which may be empty. The error is an *Error.
func Parse(content []byte) (*Config, error) {
	r := reader{file: FileName}
	entries := r.entries(r.root(content), "the file")
	for _, e := range entries {
		if e.key == "repos" || e.key == "locked" || e.key == "register" {
			r.fail(e.line, "%q belongs in the organisation's dibs.yaml, not in a repository's file", e.key)
		}
	}
	config := r.settings(entries, repoKeys)
	if r.err != nil {
		return nil, r.err
	}
	return config, nil
}

// settings reads the keys that both kinds of file have, and passes over the other known ones.
func (r *reader) settings(entries []entry, known []string) *Config {
	c := &Config{}
	for _, e := range entries {
		r.oneOf(e.key, e.line, "key here", known)
		if present(e.value) == nil {
			continue
		}
		c.lines = with(c.lines, e.key, e.line)
		switch e.key {
		case "cluster":
			c.Cluster = r.required(e.value, e.line, "the cluster's name")
		case "clusters":
			r.clusters(c, e.value)
		case "deploys":
			c.Deploys = each(r, e.value, "deploys", r.deploy)
		case "claims":
			c.Claims = r.claims(e.value)
		case "ignore":
			c.Ignore = each(r, e.value, "ignore", r.glob)
		case "allow":
			c.Allow = each(r, e.value, "allow", r.allow)
		case "rules":
			r.rules(c, e.value)
		case "mode":
			c.Observe = r.choice(e.value, "mode", modes) == "observe"
		}
	}
	return c
}

func (r *reader) clusters(c *Config, node *yaml.Node) {
	alias := func(item *yaml.Node) string { return withoutLogin(r.required(item, item.Line, "an alias")) }
	for _, e := range r.entries(node, "clusters") {
		fields := r.fields(e.value, "a cluster", clusterKeys)
		c.lines["clusters."+e.key] = e.line
		glob := func(item *yaml.Node) string {
			clean := r.glob(item)
			c.lines["paths."+clean] = item.Line
			return clean
		}
		c.Clusters = with(c.Clusters, e.key, Cluster{
			Paths:   each(r, fields["paths"], "paths", glob),
			Aliases: each(r, fields["aliases"], "aliases", alias),
			Labels:  r.textMap(fields["labels"], "labels"),
			Vars:    r.textMap(fields["vars"], "vars"),
		})
	}
}

func (r *reader) rules(c *Config, node *yaml.Node) {
	for _, e := range r.entries(node, "rules") {
		r.oneOf(e.key, e.line, "rule", ruleNames)
		r.required(e.value, e.line, "the severity")
		c.lines["rules."+e.key] = e.line
		c.Rules = with(c.Rules, e.key, r.choice(e.value, "severity", severities))
	}
}

func (r *reader) allow(node *yaml.Node) Allow {
	fields := r.fields(node, "an allow entry", allowKeys)
	allow := Allow{
		Subject: r.required(fields["subject"], node.Line, "the subject of this allow entry"),
		Reason:  r.required(fields["reason"], node.Line, "the reason for this allow entry"),
		Rule:    r.choice(fields["rule"], "rule", ruleNames),
		Cluster: r.optional(fields["cluster"], "the cluster's name"),
		Owner:   r.optional(fields["owner"], "the owner's id"),
		Until:   r.optional(fields["until"], "until"),
		Line:    node.Line,
	}
	if _, err := time.Parse(time.DateOnly, allow.Until); err != nil && fields["until"] != nil {
		r.fail(fields["until"].Line, "%q is not a date of the form YYYY-MM-DD", allow.Until)
	}
	return allow
}

func (r *reader) path(node *yaml.Node) string {
	if node == nil {
		return ""
	}
	written := r.required(node, node.Line, "a path")
	clean := path.Clean(written)
	switch {
	case strings.Contains(written, `\`):
		r.fail(node.Line, "%s has a backslash; write paths with /", written)
	case strings.Contains(written, "://"):
		r.fail(node.Line, "a path must be in the repository, and not a URL")
	case path.IsAbs(clean) || clean == ".." || strings.HasPrefix(clean, "../"):
		r.fail(node.Line, "%q is outside the repository; paths start at its root, with no leading /", written)
	}
	return clean
}

// glob takes a leading slash to mean the root, as .gitignore does.
func (r *reader) glob(node *yaml.Node) string {
	written := r.required(node, node.Line, "a glob")
	clean := path.Clean(strings.TrimLeft(written, "/"))
	switch {
	case slices.Contains(strings.Split(written, "/"), ".."):
		r.fail(node.Line, `the glob %q holds ".."; globs start at the repository's root`, written)
	case strings.HasPrefix(written, "!"):
		r.fail(node.Line, "the glob %q starts with !, but globs cannot be negated", written)
	case backslashAsSeparator().MatchString(written):
		r.fail(node.Line, "%s has a backslash; write paths with /", written)
	case !doublestar.ValidatePattern(clean):
		r.fail(node.Line, "%q is not a valid glob: close each [ and {", written)
	}
	return clean
}

var backslashAsSeparator = lazy.Regexp(`\\(\w|\*\*|$)`)

// placingKeys say what a repository deploys and claims, and where. The other keys can only quiet a finding.
var placingKeys = []string{"cluster", "clusters", "deploys", "claims"}

// Salvage returns what a file that Parse refuses still says about clusters and deployments, since a typo takes nothing
// out of a cluster. A key that is one letter off counts as the key meant, and an entry with a bad value is left out.
func Salvage(content []byte) *Config {
	text, err := manifest.Text(content)
	if err != nil {
		return nil
	}
	var entries []entry
	for _, field := range fieldsOf(text) {
		key := intendedKey(field.Name, repoKeys)
		value, _ := field.Readable()
		if value == nil || !slices.Contains(placingKeys, key) {
			continue
		}
		// Past this, aliases are known to be finite.
		if _, err := manifest.Value(value, limits.Default()); err == nil {
			entries = append(entries, entry{key, field.Line, value})
		}
	}
	r := reader{file: FileName, salvaging: true}
	return r.settings(entries, placingKeys)
}

// fieldsOf reads the fields together if it can, as one may use another's anchor.
func fieldsOf(text []byte) []manifest.Field {
	documents, syntax := manifest.Documents(text)
	if syntax != nil {
		return manifest.Fields(text, 1)
	}
	var fields []manifest.Field
	for _, document := range documents {
		fields = append(fields, manifest.FieldsOf(document)...)
	}
	return fields
}

// intendedKey returns the known key that a key is or misspells, or "".
func intendedKey(key string, known []string) string {
	if slices.Contains(known, key) {
		return key
	}
	return words.Meant(key, known)
}
