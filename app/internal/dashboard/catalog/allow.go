package catalog

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/dibs/dibs/render/config"
)

// suggestedAllowance is how long the allow entry that a page offers lasts.
const suggestedAllowance = 90 * day

// Allowance tells how to accept a finding.
type Allowance struct {
	// AllowIn holds an entry for each repository that can take one.
	AllowIn []AllowEntry `json:"allowIn,omitempty"`
	// Allow is the first of them, below the line "allow:" if its file has none.
	Allow string `json:"allow,omitempty"`
	// AllowLocked is set if there is none because the organisation locks the key.
	AllowLocked bool `json:"allowLocked,omitempty"`
}

// AllowEntry is an allow entry, laid out for one repository's .dibs.yaml.
type AllowEntry struct {
	Repo string `json:"repo"`
	// Listed is set if the file has the key "allow". Flow is set if its list is written in brackets.
	Listed bool   `json:"listed"`
	Flow   bool   `json:"flow,omitempty"`
	Entry  string `json:"entry"`
}

// allowList is how a .dibs.yaml lays out its allow entries. A new one must follow suit, or the file breaks.
type allowList struct {
	Present bool `json:"present,omitempty"`
	Flow    bool `json:"flow,omitempty"`
	// Column is that of each entry's dash. It counts from 1, and is 0 if there is none.
	Column int `json:"column,omitempty"`
}

func findAllowList(file []byte) allowList {
	var settings struct{ Allow yaml.Node }
	_ = yaml.Unmarshal(file, &settings) // a bad file is reported elsewhere
	node := settings.Allow
	list := allowList{Present: !node.IsZero(), Flow: node.Style&yaml.FlowStyle != 0}
	if node.Kind == yaml.SequenceNode && !list.Flow {
		list.Column = node.Column
	}
	return list
}

// allowanceOf offers an entry where it would count: in the pull request, or else in any claimant's repository.
func (v *View) allowanceOf(f Finding, p *proposal) Allowance {
	var allowance Allowance
	locked := false
	for _, r := range v.repos {
		claims := slices.ContainsFunc(f.Locations, func(at Location) bool {
			return at.Pull == 0 && (at.Repo == r.FullName() || at.OwnerRepo == r.FullName())
		})
		if !claims || r.Archived || p != nil && p.pull.Run.Repo != r.ID {
			continue
		}
		if r.summary.AllowLocked {
			locked = true
			continue
		}
		list := r.summary.AllowList
		list.Present = list.Present || p != nil && p.allows
		entry := AllowEntry{Repo: r.FullName(), Listed: list.Present, Flow: list.Flow, Entry: list.entry(f, v.now)}
		// A file that already has allow entries comes first, as the likeliest place for another.
		if entry.Listed && len(allowance.AllowIn) > 0 && !allowance.AllowIn[0].Listed {
			allowance.AllowIn = slices.Insert(allowance.AllowIn, 0, entry)
		} else {
			allowance.AllowIn = append(allowance.AllowIn, entry)
		}
	}
	switch {
	case len(allowance.AllowIn) == 0:
		allowance.AllowLocked = locked
	case allowance.AllowIn[0].Listed:
		allowance.Allow = allowance.AllowIn[0].Entry
	default:
		allowance.Allow = "allow:\n" + allowance.AllowIn[0].Entry
	}
	return allowance
}

// entry returns the text of an allow entry that accepts just this finding. Go's escapes mean the same in YAML.
func (l allowList) entry(f Finding, now time.Time) string {
	fields := []string{
		"subject: " + strconv.Quote(config.ExactSubject(f.Subject)),
		"rule: " + f.Rule,
		"cluster: " + strconv.Quote(cmp.Or(f.Cluster, config.UnknownCluster)),
		"reason: Say why this is safe",
		"until: " + now.Add(suggestedAllowance).UTC().Format(time.DateOnly),
	}
	if l.Flow {
		return "{" + strings.Join(fields, ", ") + "},"
	}
	const usualColumn = 3
	indent := strings.Repeat(" ", cmp.Or(l.Column, usualColumn)-1)
	return indent + "- " + strings.Join(fields, "\n"+indent+"  ") + "\n"
}
