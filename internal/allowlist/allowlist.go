// Package allowlist writes allow entries, for the command line and the dashboard alike.
//
// A YAML encoder would lay a whole file out anew. So [Add] uses the parser only to find the list, and puts text in there.
// It reads the result back, and keeps it only if that is the same configuration with one more entry.
package allowlist

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/dibs/dibs/internal/finding"
	"github.com/dibs/dibs/internal/lazy"
	"github.com/dibs/dibs/render/config"
)

// For returns an entry, still without a reason, that accepts one finding and no other. The finding's subject, its cluster
// and the owner of one of its claims are given as the reader is shown them.
func For(f *finding.Finding, subject, cluster, owner string) config.Allow {
	entry := config.Allow{Subject: config.ExactSubject(subject), Rule: f.Rule, Cluster: cmp.Or(cluster, config.UnknownCluster)}
	first := f.Claims[0]
	// Name the owner if the subject alone is ambiguous. An id with an unknown namespace means something else in each
	// owner, and an owner's id also matches the title of its namesakes.
	if f.Scope != "" && f.Scope != first.Repo || f.IsAbout(first) && !first.Guessed {
		entry.Owner = owner
	}
	return entry
}

// Block returns an entry as an item of a list whose dashes follow indent.
func Block(entry config.Allow, indent string) string {
	return indent + "- " + strings.Join(fields(entry), "\n"+indent+"  ") + "\n"
}

// Flow returns an entry as an item of a list in brackets.
func Flow(entry config.Allow) string { return "{" + strings.Join(fields(entry), ", ") + "}" }

// fields quotes with Go's escapes, which mean the same in YAML.
func fields(entry config.Allow) []string {
	all := []string{"subject: " + strconv.Quote(entry.Subject), "rule: " + entry.Rule, "cluster: " + strconv.Quote(entry.Cluster)}
	if entry.Owner != "" {
		all = append(all, "owner: "+strconv.Quote(entry.Owner))
	}
	reason := entry.Reason
	if !needsNoQuotes().MatchString(reason) {
		reason = strconv.Quote(reason)
	}
	all = append(all, "reason: "+reason)
	if entry.Until != "" {
		all = append(all, "until: "+entry.Until)
	}
	return all
}

// needsNoQuotes matches a text of common words. One word alone may be YAML's own, such as null.
var needsNoQuotes = lazy.Regexp(`^[A-Za-z][\w./'-]*( [\w./'-]+)+$`)
