package helmfile

import (
	"cmp"
	"errors"
	"net/url"
	"path"
	"strings"

	"github.com/dibs/dibs/internal/login"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
)

// chart is where a release's objects come from: a chart, a kustomization or a folder of manifests.
type chart struct {
	// Name is the same for each version.
	Name string `json:"name,omitempty"`
	// Path lies in the repository if IsLocal is set, and else in Remote.
	Path    string     `json:"path,omitempty"`
	IsLocal bool       `json:"isLocal,omitempty"`
	Remote  vfs.Remote `json:"remote,omitzero"`
	// Missing says why it cannot be had.
	Missing *model.Note `json:"missing,omitempty"`
}

func (s *releaseScope) chartOf(spec releaseSpec, at model.Location) chart {
	name, local := login.Strip(spec.Chart), path.Join(s.dir, spec.Chart)
	alias, inRepository, hasSlash := strings.Cut(name, "/")
	missing := func(f fault) chart { return chart{Name: path.Base(name), Missing: new(f.note())} }
	source, isListed := seq.Find(reversed(s.state.Repositories), func(r repository) bool { return r.Name == alias })
	switch {
	case name == "":
		return chart{Missing: new(fault{at: at, reason: "the release has no chart"}.note())}
	case tool.Unknown(name):
		return missing(unknownFault(at, "its chart", name))
	case !isRemote(name) && !path.IsAbs(name) && s.loader.engine.fs.Probe(local) != vfs.Missing:
		return chart{Name: local, Path: local, IsLocal: true}
	case isRemote(name) || isListed:
		if !isRemote(name) && tool.Unknown(source.URL) || tool.Unknown(spec.Version) {
			return missing(unknownFault(at, "its chart", source.URL, spec.Version))
		}
		if isRemote(name) {
			return chartAt(name, spec.Version)
		}
		return chartIn(source, inRepository, spec.Version)
	case hasSlash && alias != "" && alias != "." && alias != ".." && s.loader.engine.fs.Probe(path.Join(s.dir, alias)) == vfs.Missing:
		reason := "the Helmfile does not say where the repository " + alias + " is"
		return missing(fault{at: at, reason: reason, remedy: "Add it to `repositories`"})
	}
	_, problem := s.loader.match(placed[string]{Value: name}, s.dir, "")
	f := *cmp.Or(problem, &fault{reason: local + " is not a chart"})
	f.at = at
	return missing(s.excusedIfMade(spec, f))
}

func chartIn(source repository, name, version string) chart {
	address := login.Strip(source.URL)
	if source.OCI == true || strings.HasPrefix(address, "oci://") {
		return chartAt("oci://"+path.Join(strings.TrimPrefix(address, "oci://"), name), version)
	}
	return chart{Name: name, Remote: vfs.Remote{Kind: vfs.Chart, URL: address, Name: name, Ref: cmp.Or(version, "*")}}
}

// chartAt reads the address of a chart in a registry, of an archive, or of a folder as in git::URL@FOLDER?ref=REF.
func chartAt(address, version string) chart {
	if address, isGit := strings.CutPrefix(address, "git::"); isGit {
		address, query, _ := strings.Cut(address, "?")
		options, _ := url.ParseQuery(query)
		dir := "."
		if at := strings.LastIndex(address, "@"); at > 0 && strings.Count(address[:at], "/") > 2 {
			address, dir = address[:at], tool.Inside(address[at+1:])
		}
		remote := vfs.Remote{Kind: vfs.Git, URL: login.Strip(address), Ref: options.Get("ref")}
		return chart{Name: path.Base(path.Join(remote.URL, dir)), Path: dir, Remote: remote}
	}
	if !strings.HasPrefix(address, "oci://") {
		archive, _, _ := strings.Cut(address, "?")
		return chart{Name: path.Base(archive), Remote: vfs.Remote{Kind: vfs.Chart, URL: address}}
	}
	parent, last := path.Split(address)
	last, pinned, _ := strings.Cut(last, "@")
	name, tag, _ := strings.Cut(last, ":")
	version, _, _ = strings.Cut(version, "@")
	return chart{Name: name, Remote: vfs.Remote{Kind: vfs.Chart, URL: parent + name, Ref: cmp.Or(tag, version, pinned, "*")}}
}

// open returns the tree that holds the chart, and its path there.
func (c chart) open(own *vfs.FS) (tree *vfs.FS, dir string, err error) {
	if c.IsLocal {
		return own, c.Path, nil
	}
	tree, err = own.Remote(c.Remote, model.Location{})
	switch {
	case err != nil:
		return nil, "", err
	case c.Remote.Kind == vfs.Chart:
		return tree, tool.PackedChart(tree), nil
	case tree.Stat(c.Path) == vfs.Missing:
		return nil, "", errors.New("the chart's repository has no folder " + c.Path)
	}
	return tree, c.Path, nil
}
