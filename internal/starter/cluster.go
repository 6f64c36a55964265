package starter

import (
	"cmp"
	"net"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/dibs/dibs/internal/cluster"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
)

// The reasons for which a name is only a comment.
const (
	doubtEnvironment = "An environment may share a cluster, or span several: give the cluster's own name."
	doubtSite        = "That may be a cluster, or only a variant."
	doubtTaken       = "Its name is taken: rename it, or join the two if they are one cluster."
)

// candidate is one cluster, with all the ways in which the repositories speak of it.
type candidate struct {
	name string
	// configured holds the names that configuration files have for it already.
	configured []string
	aliases    []string
	folders    []folder
	owners     []*model.Owner
	// placements are those that Git or the configuration declares. They tell it from other clusters.
	placements []model.Placement
	evidence   []clue
	// byName is set if only equal names hold its parts together.
	byName bool
	site   bool
	// naming switches the entry on, and guessing the guessed folders in it.
	naming, guessing setting
}

// clue is a sentence on what one repository says of a cluster.
type clue struct{ repo, text string }

// setting is something that is written either as it is, or as a comment.
type setting struct {
	active bool
	// doubt says why it is not active.
	doubt string
}

// folder is a glob under a cluster's "paths".
type folder struct {
	repo, glob string
	// implied is set if the cluster's name alone places the folder, and guess if only the folder's name speaks for it.
	implied, guess bool
}

func (c *candidate) isConfigured() bool { return len(c.configured) > 0 }

// absorb makes one cluster of two. A configured name wins, and among equals one that is no environment's.
func (c *candidate) absorb(other *candidate) {
	isBetter := isEnvironment(c.name) && !isEnvironment(other.name) || c.naming.doubt != "" && other.naming.doubt == ""
	if other.isConfigured() && !c.isConfigured() || other.isConfigured() == c.isConfigured() && isBetter {
		c.name, c.naming = other.name, other.naming
	}
	c.configured = seq.Distinct(append(c.configured, other.configured...))
	c.aliases = seq.Distinct(append(c.aliases, other.aliases...))
	c.folders = seq.Distinct(append(c.folders, other.folders...))
	c.placements = seq.Distinct(append(c.placements, other.placements...))
	c.evidence = seq.Distinct(append(c.evidence, other.evidence...))
	c.owners, c.byName = append(c.owners, other.owners...), c.byName || other.byName
}

// relates reports whether any two placements of two clusters have a relation.
func (c *candidate) relates(other *candidate, relation cluster.Relation) bool {
	return slices.ContainsFunc(c.placements, func(a model.Placement) bool {
		return slices.ContainsFunc(other.placements, func(b model.Placement) bool { return cluster.Relate(a, b) == relation })
	})
}

// isApartFrom reports whether Git shows two clusters to be two. Only then may they have two names.
func (c *candidate) isApartFrom(other *candidate) bool {
	return c.relates(other, cluster.Different) || seq.Overlap(c.clusterFolders(), other.clusterFolders())
}

// clusterFolders returns the folders called "clusters" in which the cluster has one of its own.
func (c *candidate) clusterFolders() (parents []folder) {
	for _, f := range c.folders {
		if parent := path.Dir(path.Dir(f.glob)); path.Base(parent) == "clusters" {
			parents = append(parents, folder{repo: f.repo, glob: parent})
		}
	}
	return parents
}

// spellings returns the texts that would bring the cluster's owners under a name.
func (c *candidate) spellings() []string {
	texts := []string{c.name}
	for _, p := range c.placements {
		texts = append(texts, cluster.Spellings(p.Cluster)...)
	}
	return texts
}

// repos returns the repositories that speak of the cluster.
func (c *candidate) repos() []string {
	ofOwners := seq.Map(c.owners, func(o *model.Owner) string { return o.Repo })
	return seq.Distinct(append(ofOwners, seq.Map(c.folders, func(f folder) string { return f.repo })...))
}

// declaredCluster returns the cluster that a repository's tool declares, or nil if that is nothing to name.
func declaredCluster(repo string, declared model.Cluster) *candidate {
	text := declared.Declared
	if text == "" || text == "in-cluster" || isExpression(text) {
		return nil
	}
	c := &candidate{name: toName(path.Base(text)), aliases: []string{text}}
	var evidence string
	switch declared.Kind {
	case model.EntryFolder:
		isNamedFor := path.Base(path.Dir(text)) == "clusters"
		c.aliases, evidence = nil, "Flux starts from "+text
		c.folders = []folder{{repo: repo, glob: below(text), implied: isNamedFor && c.name == path.Base(text)}}
		if !isNamedFor {
			c.naming.doubt = "The folder may not be named after the cluster."
		}
	case model.APIServer, model.DestinationServer:
		if cluster.IsLocalURL(text) { // An alias holds in all repositories, but a local address differs in each.
			return nil
		}
		c.name, c.naming.doubt = serverName(text)
		evidence = "Objects go to " + text
	case model.Context:
		evidence = "A pipeline applies to the context " + text
	case model.LoggedIn:
		name := cmp.Or(declared.Login.Name, text)
		if isExpression(name) {
			return nil
		}
		c.name, evidence = toName(name), "A pipeline logs in to "+name
		if isEnvironment(text) { // As an alias, it would take every repository's environment of that name.
			c.aliases = []string{name}
		}
	case model.Environment:
		c.naming.doubt, evidence = doubtEnvironment, "A pipeline deploys to the environment "+text
	case model.DestinationName:
		evidence = "Argo CD deploys to " + text
		if declared.Server != "" {
			c.aliases = append(c.aliases, declared.Server)
		}
	default:
		return nil
	}
	if isEnvironment(c.name) {
		c.naming.doubt = doubtEnvironment
	}
	c.evidence = []clue{{repo, evidence + "."}}
	return c
}

// isExpression reports whether a text holds a value that is not in Git, and so means nothing in another repository.
func isExpression(text string) bool {
	return strings.Contains(text, "${") || strings.Contains(text, "{{")
}

// serverName returns the name that an API server's address tells, or a doubt.
func serverName(server string) (name, doubt string) {
	const untold, longestLabel = "The address suggests no name for the cluster: choose one.", 30
	address, err := url.Parse(server)
	if err != nil {
		return toName(server), untold
	}
	host := address.Hostname()
	labels := strings.Split(host, ".")
	generic := []string{"api", "apiserver", "cluster", "k8s", "kube", "kubernetes"}
	i := slices.IndexFunc(labels, func(label string) bool { return !slices.Contains(generic, label) })
	switch {
	case net.ParseIP(host) != nil || i < 0 || len(labels[i]) > longestLabel:
		return toName(host), untold
	case isEnvironment(labels[i]):
		return toName(strings.Join(labels[i:], ".")), ""
	}
	return toName(labels[i]), ""
}

// toName reduces text to the letters, digits and punctuation of a host name.
func toName(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return !strings.ContainsRune(letters+"0123456789._", r) })
	return cmp.Or(strings.Trim(strings.Join(words, "-"), "._"), "main")
}

// isEnvironment reports whether a name is nothing but a stage, as "production" is and "prod-eu" is not.
func isEnvironment(name string) bool { return cluster.Environment(strings.ToLower(name)) != "" }
