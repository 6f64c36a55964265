package cluster

import (
	"cmp"
	"maps"
	"net"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/pattern"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/render/config"
)

// NormalURL gives one spelling to an API server's address.
func NormalURL(raw string) string {
	raw = strings.TrimSpace(raw)
	if !strings.Contains(raw, "://") {
		raw = "https://" + raw
	}
	parsed, err := url.Parse(raw)
	if err != nil {
		return raw
	}
	host := strings.ToLower(parsed.Host)
	host = strings.TrimSuffix(host, map[string]string{"https": ":443", "http": ":80"}[parsed.Scheme])
	return parsed.Scheme + "://" + host + strings.TrimRight(parsed.Path, "/")
}

// IsLocalURL reports whether an address means a different cluster depending on where it is used.
func IsLocalURL(address string) bool {
	parsed, err := url.Parse(address)
	if err != nil {
		return false
	}
	host := parsed.Hostname()
	ip := net.ParseIP(host)
	return ip.IsLoopback() || ip.IsUnspecified() || host == "localhost" || strings.HasSuffix(host, ".localhost") ||
		strings.HasPrefix(host, "kubernetes.default")
}

// Spellings returns the texts under which configuration may name a declared cluster.
func Spellings(c model.Cluster) []string {
	switch {
	case c.Declared == "", c.Kind == model.Selected:
		return nil
	case c.IsURL():
		return []string{NormalURL(c.Declared)}
	case c.Kind == model.LoggedIn:
		return seq.Distinct([]string{c.Declared, cmp.Or(c.Login.Name, c.Declared), cmp.Or(c.Login.Environment, c.Declared)})
	case c.Kind == model.EntryFolder && path.Base(path.Dir(c.Declared)) == "clusters":
		return []string{c.Declared, path.Base(c.Declared)}
	}
	return []string{c.Declared}
}

// aliasSpellings is the same for aliases, each of which may be a URL without its scheme.
func aliasSpellings(aliases []string) (spellings []string) {
	for _, alias := range aliases {
		switch {
		case strings.Contains(alias, "://"):
			spellings = append(spellings, NormalURL(alias))
		case strings.Contains(alias, ".") && !strings.ContainsAny(alias, "@_ "):
			spellings = append(spellings, alias, NormalURL(alias))
		default:
			spellings = append(spellings, alias)
		}
	}
	return spellings
}

// ConfiguredName returns the name that a repository's own configuration has for what a tool declares.
func ConfiguredName(settings *config.Config, c model.Cluster) string {
	for _, spelling := range Spellings(c) {
		if _, ok := settings.Clusters[spelling]; ok || spelling == settings.Cluster {
			return spelling
		}
		for _, name := range slices.Sorted(maps.Keys(settings.Clusters)) {
			if slices.Contains(aliasSpellings(settings.Clusters[name].Aliases), spelling) {
				return name
			}
		}
	}
	return ""
}

// NameByGlob returns the cluster that the configuration's globs give to a path which a tool sends to c. If several
// clusters match, it returns the one that c names, or "" if c names none of them.
func NameByGlob(settings *config.Config, path string, c model.Cluster) string {
	names := settings.ClustersFor(path)
	if len(names) < 2 || !c.IsNamedOrDeclared() {
		return settings.ClusterFor(path)
	}
	name := cmp.Or(c.Name, ConfiguredName(settings, c))
	if !slices.Contains(names, name) {
		return ""
	}
	return name
}

// Vars returns the configured variables for an owner that renders a folder to a cluster.
func Vars(settings *config.Config, dir string, c model.Cluster) map[string]string {
	name := cmp.Or(NameByGlob(settings, dir, c), c.Name, ConfiguredName(settings, c))
	if c.Kind != model.KubeConfig {
		name = cmp.Or(name, settings.DefaultFor(dir))
	}
	return settings.Clusters[name].Vars
}

// NameAll applies a repository's aliases and its "cluster:" to those of its owners that have no name yet.
func NameAll(settings *config.Config, owners []*model.Owner) {
	// If the repository has an in-cluster destination, "cluster:" names that cluster, and not the remote ones.
	hasHub := slices.ContainsFunc(owners, func(o *model.Owner) bool { return o.Cluster.Hub })
	takesDefault := func(c *model.Cluster) bool {
		return c.Kind != model.KubeConfig && (!c.IsDestination() || c.Hub || !hasHub)
	}
	declared, reached := map[string]bool{}, map[model.Cluster]bool{}
	for _, o := range owners {
		for _, c := range []*model.Cluster{&o.Cluster, &o.KeyCluster} {
			if c.IsURL() {
				c.Declared = NormalURL(c.Declared)
			}
			switch {
			case c.Declared == "" || !takesDefault(c):
			case o.IsPipelined():
				reached[o.Cluster] = true
			default:
				declared[c.Declared] = true
			}
		}
	}
	// Pipelines have their own ways to spell a cluster, so theirs are counted apart.
	meant := seq.Set(meantBy(settings.Cluster, slices.Collect(maps.Keys(reached))))
	for _, o := range owners {
		isOnlyOne := len(declared) == 1
		if o.IsPipelined() {
			isOnlyOne = meant[o.Cluster]
		}
		for _, c := range []*model.Cluster{&o.Cluster, &o.KeyCluster} {
			if c.Name == "" {
				c.Name = ConfiguredName(settings, *c)
			}
			if c.Name == "" && takesDefault(c) && (c.Declared == "" || isOnlyOne) {
				c.Name = settings.DefaultFor(o.Path)
			}
		}
		if o.Cluster.Kind == model.KubeConfig && o.Cluster.Via == "" {
			o.Cluster.Via = settings.Cluster
		}
	}
}

// Names is what the configurations of an organisation say of their clusters' names.
type Names struct {
	aliases aliases
	// alike holds the values for model.Cluster.Alike.
	alike map[string]string
}

// NewNames joins some configurations.
func NewNames(configs []*config.Config) Names {
	names := Names{aliases: newAliases(configs), alike: map[string]string{}}
	listers := map[string][]*config.Config{}
	for _, settings := range configs {
		for _, name := range namesIn(settings) {
			listers[names.aliases[name]] = append(listers[names.aliases[name]], settings)
		}
	}
	sorted := slices.Sorted(maps.Keys(listers))
	words := seq.Map(sorted, wordsOfName)
	for i, name := range sorted {
		var alike []string
		for j, other := range sorted {
			// A file that lists both means two clusters by them.
			if i != j && seq.CommonLength(words[i], words[j]) == min(len(words[i]), len(words[j])) &&
				!seq.Overlap(listers[name], listers[other]) {
				alike = append(alike, other)
			}
		}
		names.alike[name] = strings.Join(alike, " ")
	}
	return names
}

func namesIn(settings *config.Config) []string {
	names := slices.AppendSeq([]string{settings.Cluster}, maps.Keys(settings.Clusters))
	names = append(names, seq.Map(settings.Deploys, func(entry config.Deploy) string { return entry.Cluster })...)
	return seq.Without(names, func(name string) bool { return name == "" || pattern.Words(name) != nil })
}

// wordsOfName splits a name into words with the environments first, so that "Production" is a prefix of both "prod-eu"
// and "eu-prod".
func wordsOfName(name string) []string {
	environments, others := PathWords(name)
	return append(environments, others...)
}

// aliases maps each written name and alias of a cluster, from every repository, to one name.
type aliases map[string]string

func newAliases(configs []*config.Config) aliases {
	names, namers := aliases{}, map[string][]string{}
	for _, settings := range configs {
		for _, name := range namesIn(settings) {
			names[name] = name
		}
		for name, cluster := range settings.Clusters {
			for _, spelling := range aliasSpellings(cluster.Aliases) {
				if !IsLocalURL(spelling) && spelling != "in-cluster" && spelling != name {
					namers[spelling] = append(namers[spelling], name)
				}
			}
		}
	}
	spelled := slices.Sorted(maps.Keys(namers))
	// Names for one URL are one cluster, which goes by the first of them in the alphabet.
	for _, spelling := range spelled {
		for _, name := range namers[spelling] {
			if strings.Contains(spelling, "://") {
				one, other := names.root(name), names.root(namers[spelling][0])
				names.join(min(one, other), max(one, other))
			}
		}
	}
	for _, spelling := range spelled {
		// A context such as "admin" may mean another cluster to each team.
		first := names.root(namers[spelling][0])
		if seq.All(namers[spelling], func(name string) bool { return names.root(name) == first }) {
			names.join(first, spelling)
		}
	}
	for text := range names {
		names[text] = names.root(text)
	}
	return names
}

func (a aliases) root(text string) string {
	for a[text] != "" && a[text] != text {
		text = a[text]
	}
	return text
}

// join makes other a name of the cluster that is called name.
func (a aliases) join(name, other string) { a[a.root(other)] = a.root(name) }

// Apply returns a cluster under the one name that it has.
func (n Names) Apply(c model.Cluster) model.Cluster {
	a := n.aliases
	c.Name, c.Via = cmp.Or(a[c.Name], c.Name), cmp.Or(a[c.Via], c.Via)
	if c.Name == "" && c.Kind != model.KubeConfig {
		c.Name = cmp.Or(seq.Map(Spellings(c), func(spelling string) string { return a[spelling] })...)
	}
	c.Alike = n.alike[c.Name]
	return c
}
