package starter

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tools"
	"github.com/dibs/dibs/internal/world"
)

// The words of a proposed pattern.
const repoWord, chartWord, clusterWord, envWord = "{repo}", "{chart}", "{cluster}", "{env}"

// lister returns the names in a folder of a repository.
type lister func(repo *world.Repository, dir string) []string

// shape is a "deploys" pattern. Its word stands for the cluster, unless it has none.
type shape struct {
	path, values, word string
	isChart            bool
}

// convention is a shape that guessed owners have in several repositories.
type convention struct {
	shape
	setting
	owners []*model.Owner
	covers map[*model.Owner]bool
	// clusters holds what the word stands for.
	clusters []string
	// scoped is set if the pattern would also match what dibs follows by itself, and so is not for all repositories.
	scoped bool
}

func (v *convention) repos() []string {
	return seq.Distinct(seq.Map(v.owners, func(o *model.Owner) string { return o.Repo }))
}

// places reports whether the convention is to give an owner its cluster.
func (v *convention) places(o *model.Owner) bool {
	return v.word == clusterWord && v.covers[o]
}

// findConventions returns the shapes that recur among the owners of which nothing says how they are deployed.
func findConventions(repos []*world.Repository, clusters []*candidate, list lister) (conventions []*convention) {
	names, byShape := namesOf(clusters), map[shape]*convention{}
	for _, repo := range repos {
		for _, o := range applied(repo) {
			if !o.Guessed || o.IsPlaced() || o.Unreached || o.Dormant || o.Origins != nil || strings.ContainsAny(o.Path, "{}") {
				continue
			}
			for _, m := range shapesOf(o, names, func(dir string) []string { return list(repo, dir) }) {
				if byShape[m.shape] == nil {
					byShape[m.shape] = &convention{shape: m.shape, covers: map[*model.Owner]bool{}}
					conventions = append(conventions, byShape[m.shape])
				}
				v := byShape[m.shape]
				if !v.covers[o] {
					v.owners, v.covers[o] = append(v.owners, o), true
				}
				if !slices.Contains(v.clusters, m.cluster) {
					v.clusters = append(v.clusters, m.cluster)
				}
			}
		}
	}
	conventions = seq.Filter(conventions, func(v *convention) bool { return len(v.repos()) > 1 })
	for _, v := range conventions {
		v.narrow()
		v.scoped = slices.ContainsFunc(repos, v.matchesFollowed)
		switch v.word {
		case envWord:
			v.doubt = "An environment is not a cluster's name: first add each to the aliases of its cluster."
		case "":
			v.doubt = "Git does not say where these go: correct the release and the namespace, and add the cluster."
		}
	}
	return conventions
}

// match is a shape, and what its word stands for.
type match struct {
	shape
	cluster string
}

// shapesOf returns the shapes that an owner has: its folder's, or for a chart one with each values file.
func shapesOf(o *model.Owner, clusters map[string]bool, list func(dir string) []string) (matches []match) {
	if !tools.Kind(o.Tool).Release {
		segments := strings.Split(withRepoWord(o.Path, o.Repo), "/")
		for i, name := range slices.Backward(segments) {
			if word := wordFor(name, clusters); word != "" {
				segments[i] = word
				return []match{{shape{path: path.Join(segments...), word: word}, name}}
			}
		}
		return nil
	}
	parent, chart := path.Dir(o.Path), shape{path: o.Path, isChart: true}
	if parent != "." {
		chart.path = withRepoWord(parent, o.Repo) + "/" + chartWord
	}
	for _, near := range []string{".", "values", "..", "../values"} {
		dir := path.Join(o.Path, near)
		if strings.HasPrefix(dir, "..") {
			continue
		}
		for _, file := range list(dir) {
			text, word, name := valuesPattern(file, path.Base(dir) == "values", clusters)
			if word != "" {
				matches = append(matches, match{shape{chart.path, path.Join(chart.path, near, text), word, true}, name})
			}
		}
	}
	if matches == nil {
		return []match{{shape: chart}}
	}
	// A pattern takes the place of the guessed owner, so it must stand for all the chart's values files.
	if slices.ContainsFunc(matches, func(m match) bool { return m.word == envWord }) {
		for i, m := range matches {
			matches[i].values, matches[i].word = strings.ReplaceAll(m.values, clusterWord, envWord), envWord
		}
	}
	return matches
}

func withRepoWord(dir, repo string) string {
	segments := strings.Split(dir, "/")
	for i, name := range segments {
		if name == path.Base(repo) {
			segments[i] = repoWord
		}
	}
	return path.Join(segments...)
}

func wordFor(name string, clusters map[string]bool) string {
	switch {
	case clusters[name]:
		return clusterWord
	case isEnvironment(name):
		return envWord
	}
	return ""
}

// valuesPattern puts a word in the place of the cluster or the environment that a values file is named for.
func valuesPattern(file string, inValuesFolder bool, clusters map[string]bool) (text, word, name string) {
	extension := path.Ext(file)
	if extension != ".yaml" && extension != ".yml" {
		return "", "", ""
	}
	forms := [][2]string{{"values-", ""}, {"values.", ""}, {"values_", ""}, {"", "-values"}, {"", ".values"}}
	if inValuesFolder {
		forms = append(forms, [2]string{})
	}
	for _, form := range forms {
		rest, starts := strings.CutPrefix(file, form[0])
		name, ends := strings.CutSuffix(rest, form[1]+extension)
		if word := wordFor(name, clusters); starts && ends && word != "" {
			return form[0] + word + form[1] + extension, word, name
		}
	}
	return "", "", ""
}

// narrow spells the chart's folder out if all repositories call it alike.
func (v *convention) narrow() {
	names := seq.Distinct(seq.Map(v.owners, func(o *model.Owner) string { return withRepoWord(path.Base(o.Path), o.Repo) }))
	if len(names) == 1 {
		v.path, v.values = strings.ReplaceAll(v.path, chartWord, names[0]), strings.ReplaceAll(v.values, chartWord, names[0])
	}
}

// matchesFollowed reports whether the pattern matches a folder that has its deployer, or that is out of use.
func (v *convention) matchesFollowed(repo *world.Repository) bool {
	words := strings.NewReplacer(repoWord, vfs.Glob(path.Base(repo.Name)), chartWord, "*", clusterWord, "*", envWord, "*")
	glob := words.Replace(v.path)
	for _, entry := range repo.Index.Entries {
		matches, _ := path.Match(glob, entry.Owner.Path)
		o := repo.Owner(entry.Owner.ID) // It is nil if a peer deploys the folder.
		if matches && (o == nil || !o.Guessed || o.IsPlaced() || o.Unreached) {
			return true
		}
	}
	return false
}

// entry returns the pattern as it is written. It makes up a namespace only where it is a comment for good.
func (v *convention) entry() string {
	fields := []string{"path: " + scalar(v.path)}
	if v.values != "" {
		fields = append(fields, "values: "+list([]string{v.values}))
	}
	if v.isChart {
		release := repoWord
		if len(v.owners) > len(v.repos()) && strings.Contains(v.path, chartWord) {
			release = chartWord
		}
		fields = append(fields, "release: "+strconv.Quote(release))
	}
	if v.isChart && v.word != clusterWord {
		fields = append(fields, "namespace: "+strconv.Quote(repoWord))
	}
	if v.word != "" {
		fields = append(fields, "cluster: "+strconv.Quote(v.word))
	}
	return "{" + strings.Join(fields, ", ") + "}"
}

func (v *convention) evidence() []string {
	lines := []string{"This layout recurs in " + few(v.repos()) + ", and Git does not say what deploys it."}
	if v.isChart && v.word != "" {
		lines = append(lines, `Check the release, and give the namespace that your pipeline uses, such as "{repo}".`)
	}
	return lines
}
