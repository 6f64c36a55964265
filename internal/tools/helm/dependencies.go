package helm

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
)

const vendorRemedy = "Run helm dependency build and commit the charts folder"

// dependency is one that a chart declares and does not vendor.
type dependency struct {
	*chart.Dependency
	parent *source
	index  int

	// Once the dependency has been looked for, one of these is set.
	found *source
	err   error
}

// declare lists the dependencies of s that are not vendored. As in Helm, a vendored chart counts by its name alone.
func (l *loader) declare(s *source) {
	if s.folder.tree == nil {
		return // Helm takes an archive as it is
	}
	for i, declared := range s.chart.Metadata.Dependencies {
		if !slices.ContainsFunc(s.vendored, func(v *source) bool { return v.chart.Name() == declared.Name }) {
			s.wanted = append(s.wanted, &dependency{Dependency: declared, parent: s, index: i})
		}
	}
}

// at returns the line that declares the dependency.
func (d *dependency) at() model.Location {
	name := chartFile
	if slices.Contains(d.parent.folder.names, requirementsFile) {
		name = requirementsFile
	}
	return d.parent.folder.fieldAt(name, "dependencies", strconv.Itoa(d.index), "name")
}

// version returns the locked version, unless the lock is out of date.
func (d *dependency) version() string {
	if lock := d.parent.chart.Lock; lock != nil {
		for _, locked := range lock.Dependencies {
			if locked != nil && locked.Name == d.Name && locked.Repository == d.Repository &&
				(d.Version == "" || chartutil.IsCompatibleRange(d.Version, locked.Version)) {
				return locked.Version
			}
		}
	}
	return d.Version
}

// find loads a dependency from the repository or from its chart repository.
func (l *loader) find(d *dependency) (*source, error) {
	tree, depth := d.parent.folder.tree, d.parent.depth+1
	scheme, rest, _ := strings.Cut(d.Repository, "://")
	switch strings.ToLower(scheme) {
	case "file":
		found, err := l.open(tree, path.Join(d.parent.folder.dir, rest), depth)
		if path.IsAbs(rest) || errors.As(err, &noChartError{}) {
			return nil, &vfs.UnavailableError{Reason: d.Repository + " is not a chart in this repository", Remedy: vendorRemedy}
		}
		return found, err
	case "http", "https", "oci":
		remote, err := tree.Remote(vfs.Remote{Kind: vfs.Chart, URL: d.Repository, Name: d.Name, Ref: d.version()}, d.at())
		if err != nil {
			return nil, err
		}
		found, err := l.open(remote, ".", depth)
		if err != nil {
			return nil, &vfs.UnavailableError{Reason: "the downloaded chart cannot be loaded: " + err.Error(), Remedy: vendorRemedy}
		}
		return found, nil
	case "":
		return nil, &vfs.UnavailableError{Reason: "it names no repository and is not in the charts folder", Remedy: vendorRemedy}
	}
	return nil, tool.Unavailable("Give the repository's URL, or run helm dependency build and commit the charts folder",
		"its repository is a local alias, or needs a Helm plugin")
}

// assembly is a tree of charts for Helm to change. Helm copies charts, but not their files, so each is known by a marker file.
type assembly struct {
	sources map[*common.File]*source
	// absent holds the empty charts that stand in for dependencies, so that Helm says whether they are enabled.
	absent map[*common.File]*dependency
}

func (a *assembly) build(s *source) *chart.Chart {
	c, metadata := *s.chart, *s.chart.Metadata
	c.Metadata, c.Raw = &metadata, []*common.File{{}}
	a.sources[c.Raw[0]] = s
	metadata.Dependencies = slices.Clone(metadata.Dependencies)
	for i, declared := range metadata.Dependencies {
		metadata.Dependencies[i] = new(*declared)
	}
	for _, child := range s.vendored {
		c.AddDependency(a.build(child))
	}
	for _, d := range s.wanted {
		// A version of its own keeps a stand-in from being taken for another dependency of that name.
		version := "0.0.0-absent." + strconv.Itoa(d.index)
		child := &chart.Chart{Metadata: &chart.Metadata{Name: d.Name, Version: version}, Raw: []*common.File{{}}}
		if d.found != nil {
			child = a.build(d.found)
			child.Metadata.Name = d.Name
		} else {
			a.absent[child.Raw[0]] = d
		}
		if d.found == nil || !chartutil.IsCompatibleRange(d.Version, child.Metadata.Version) {
			metadata.Dependencies[d.index].Version = child.Metadata.Version
		}
		c.AddDependency(child)
	}
	return &c
}

// assemble applies aliases, conditions and tags. It looks only for dependencies that are enabled, level by level.
func (r *release) assemble() error {
	for {
		a := &assembly{sources: map[*common.File]*source{}, absent: map[*common.File]*dependency{}}
		r.chart, r.sources = a.build(r.root), a.sources
		if err := chartutil.ProcessDependencies(r.chart, r.values); err != nil {
			return r.valuesFault(err)
		}
		var missing []*dependency
		eachChart(r.chart, func(c *chart.Chart) {
			if d := a.absent[c.Raw[0]]; d != nil && !slices.Contains(missing, d) {
				missing = append(missing, d)
			}
		})
		if !r.findAny(slices.Concat(missing, r.undecided())) {
			r.indexTemplates()
			return r.noteMissing(missing)
		}
	}
}

// undecided lists dependencies whose own values may overrule the tags that turn them off.
func (r *release) undecided() (list []*dependency) {
	r.walk(func(_ *chart.Chart, s *source) {
		list = append(list, seq.Filter(s.wanted, func(d *dependency) bool { return d.Condition != "" && len(d.Tags) > 0 })...)
	})
	return list
}

func (r *release) findAny(list []*dependency) (found bool) {
	for _, d := range list {
		if d.found == nil && d.err == nil {
			d.found, d.err = r.loader.find(d)
			found = found || d.err == nil
		}
	}
	return found
}

// noteMissing makes one note of all dependencies that are not at hand, with the first one's cause.
func (r *release) noteMissing(missing []*dependency) error {
	var names []string
	var at []model.Location
	for _, d := range missing {
		if _, isUnavailable := errors.AsType[*vfs.UnavailableError](d.err); !isUnavailable {
			return r.loader.tolerate(d.err, d.at())
		}
		names, at = append(names, cmp.Or(d.Alias, d.Name)), append(at, d.at())
	}
	if len(missing) == 0 {
		return nil
	}
	r.absent = names
	subject := names[0]
	if len(names) > 1 {
		subject += " (as well as " + strings.Join(names[1:], ", ") + ")"
	}
	r.loader.gaps = append(r.loader.gaps, tool.Failure(fmt.Errorf("the dependency %s is not rendered: %w", subject, missing[0].err), at...))
	return nil
}

func (r *release) indexTemplates() {
	r.templates = map[string]*template{}
	r.walk(func(c *chart.Chart, s *source) {
		// Aliases of one chart share these lists until now.
		c.Templates, c.Files = slices.Clone(c.Templates), slices.Clone(c.Files)
		for _, file := range c.Templates {
			t := &template{file: file, source: s, chart: c}
			r.templates[t.key()] = t
		}
	})
}

// walk visits the enabled charts that are at hand, parents first.
func (r *release) walk(visit func(*chart.Chart, *source)) {
	eachChart(r.chart, func(c *chart.Chart) {
		if s := r.sourceOf(c); s != nil {
			visit(c, s)
		}
	})
}

func (r *release) sourceOf(c *chart.Chart) *source { return r.sources[c.Raw[0]] }

func eachChart(c *chart.Chart, visit func(*chart.Chart)) {
	visit(c)
	for _, child := range c.Dependencies() {
		eachChart(child, visit)
	}
}
