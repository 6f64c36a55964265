package config

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
)

// MatchPath reports whether a glob matches a path or a folder above it. Both start at the repository's root.
// In a glob * stays within one name and ** spans folders; "dir/**" matches dir itself.
func MatchPath(glob, name string) bool {
	if glob == "." || glob == "**" {
		return true
	}
	for name = path.Clean(name); name != "." && name != "/"; name = path.Dir(name) {
		if matched, _ := doublestar.Match(glob, name); matched {
			return true
		}
	}
	return false
}

// ClusterFor returns the cluster whose paths match, or "". Of several, the glob that spells out most wins.
func (c *Config) ClusterFor(path string) string {
	if c == nil {
		return ""
	}
	best, most := "", -1
	for name, cluster := range c.Clusters {
		for _, glob := range cluster.Paths {
			spelled := len(glob) - strings.Count(glob, "*") - strings.Count(glob, "/")
			if (spelled > most || spelled == most && name < best) && MatchPath(glob, path) {
				best, most = name, spelled
			}
		}
	}
	return best
}

// DefaultFor returns Cluster, or "" for an owner that was meant for a cluster which the organisation does not list.
func (c *Config) DefaultFor(path string) string {
	if c == nil || slices.ContainsFunc(c.Unlisted, func(glob string) bool { return MatchPath(glob, path) }) {
		return ""
	}
	return c.Cluster
}

// Matches reports whether the entry is about a finding, whether or not it has expired.
func (a Allow) Matches(rule, subject string) bool {
	return (a.Rule == "" || a.Rule == rule) && matchText(a.Subject, subject)
}

// Expired reports whether the entry's last day is over.
func (a Allow) Expired(now time.Time) bool {
	return a.Until != "" && now.UTC().Format(time.DateOnly) > a.Until
}

// matchText knows only *, because subjects hold ? and brackets themselves.
func matchText(glob, text string) bool {
	pieces := strings.Split(glob, "*")
	if len(pieces) == 1 {
		return glob == text
	}
	text, ok := strings.CutPrefix(text, pieces[0])
	for _, piece := range pieces[1 : len(pieces)-1] {
		if ok {
			_, text, ok = strings.Cut(text, piece)
		}
	}
	return ok && strings.HasSuffix(text, pieces[len(pieces)-1])
}
