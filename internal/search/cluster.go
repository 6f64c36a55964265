package search

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/dibs/dibs/render/inventory"
)

// Cluster is the one that a search keeps to, with all that it is known by. The zero Cluster is any.
type Cluster struct {
	// Text is what was asked for.
	Text string
	// names come from configuration. handles holds those, and its addresses, contexts and aliases, each as a handle.
	names, handles []string
}

// PickCluster finds a cluster by its name, its API server's URL or an alias. Known holds those that owners deploy to,
// and each alias as what is declared of its cluster. An unknown one is an error, lest a typo pass for a free name.
func PickCluster(text string, known []inventory.Cluster) (Cluster, error) {
	if text == "" {
		return Cluster{}, nil
	}
	picked := Cluster{Text: text}
	var listed []string
	for _, c := range known {
		listed = append(listed, c.String())
		if slices.Contains(handlesOf(c), handle(text)) {
			picked.handles = append(picked.handles, handlesOf(c)...)
			if c.Name != "" {
				picked.names = append(picked.names, c.Name)
			}
		}
	}
	if picked.handles == nil {
		slices.Sort(listed)
		return Cluster{}, fmt.Errorf("none of the repositories searched deploys to a cluster %q; they know %s",
			text, cmp.Or(strings.Join(slices.Compact(listed), ", "), "none"))
	}
	for _, c := range known {
		if slices.Contains(picked.names, c.Name) {
			picked.handles = append(picked.handles, handlesOf(c)...)
		}
	}
	slices.Sort(picked.handles)
	picked.handles = slices.Compact(picked.handles)
	return picked, nil
}

// Fit tells whether a claim's cluster is this one.
func (c Cluster) Fit(other inventory.Cluster) Fit {
	isOurs := func(text string) bool { return text != "" && slices.Contains(c.handles, handle(text)) }
	switch {
	case c.Text == "", slices.Contains(c.names, other.Name):
		return Sure
	case other.Name != "" && c.names != nil:
		return No
	case isOurs(other.Declared) && other.Kind != inventory.EntryFolder, isOurs(other.Server):
		return Sure
	case handle(other.String()) == handle(c.Text):
		return Sure
	case c.names == nil && strings.Contains(c.Text, "://") && (other.IsURL() || other.Server != ""):
		return No
	}
	return Maybe
}

func handlesOf(c inventory.Cluster) (handles []string) {
	for _, text := range []string{c.Name, c.Declared, c.Server} {
		if text != "" {
			handles = append(handles, handle(text))
		}
	}
	return handles
}

// handle gives one spelling to a name or an address, which may be written without its scheme.
func handle(text string) string {
	text = strings.ToLower(text)
	if address, err := url.Parse(text); err == nil && address.Host != "" {
		text = address.Host + address.Path
	}
	return strings.TrimSuffix(strings.TrimRight(text, "/"), ":443")
}
