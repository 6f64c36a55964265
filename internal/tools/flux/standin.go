package flux

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
)

// A source that cannot be read is often this very repository: CI pushes it as an artifact, or a script defines it.

// sourceOf returns the source of a folder. This repository stands in for one that cannot be read, if it has that folder
// and the source is named after it. Every repository has a root, so that folder proves nothing.
func (d declarer) sourceOf(ctx context.Context, id model.ID, dir string) (source, error) {
	src, failure := d.source(ctx, id, 0)
	mayLack := isUnavailable(failure) || failure == nil && src.Remote.Kind == vfs.Artifact
	if !mayLack || dir == "." || d.in.At.Repo != d.in.Owner.Repo {
		return src, failure
	}
	spec, err := d.findSource(ctx, id)
	if err != nil {
		return source{}, err
	}
	hint := d.hintAtOwn(id, spec)
	if hint == "" {
		return src, failure
	}
	var standsIn bool
	if _, err := d.lookup.Run(ctx, standInCheck{Remote: src.Remote, Dir: dir}, &standsIn); err != nil {
		return source{}, err
	}
	if !standsIn {
		return src, failure
	}
	reason := fmt.Sprintf("dibs cannot read the %s %s/%s, and assumes that it is this repository because of its %s",
		id.Kind, id.Namespace, id.Name, hint)
	return source{Ignore: manifest.String(spec, "ignore"), StandInReason: reason}, nil
}

// hintAtOwn returns what suggests that a source is this repository, or "". The spec is nil if Git has none.
func (d declarer) hintAtOwn(id model.ID, spec map[string]any) string {
	url, repo := manifest.String(spec, "url"), path.Base(d.in.Owner.Repo)
	isRepo := func(name string) bool { return strings.EqualFold(strings.TrimSuffix(name, ".git"), repo) }
	isArtifact := func(name string) bool { return isRepo(name) || isRepo(strings.TrimSuffix(name, "-manifests")) }
	// The first segment of an artifact's path is an organisation, unless it is the only one.
	segments := strings.Split(strings.TrimPrefix(url, "oci://"), "/")
	segments = segments[min(2, len(segments)-1):]
	isGit := id.Kind == "GitRepository"
	switch {
	case !isGit && id.Kind != "OCIRepository" && id.Kind != "Bucket":
		return ""
	case isGit && url != "" && !tool.Unknown(url):
		if manifest.AnyText(spec["ref"], tool.Unknown) && d.lookup.IsOwn(vfs.Remote{Kind: vfs.Git, URL: url}) {
			return "URL"
		}
		return ""
	case isGit && isRepo(path.Base(url)), id.Kind == "OCIRepository" && slices.ContainsFunc(segments, isArtifact):
		return "URL"
	case id.Name == bootstrapName, isRepo(id.Name), isArtifact(manifest.String(spec, "bucketName")):
		return "name"
	}
	return ""
}

// standInCheck answers whether this repository has a folder, and the source's own content cannot be had.
type standInCheck struct {
	// Remote is zero for a source that cannot be downloaded at all.
	Remote vfs.Remote `json:"remote,omitzero"`
	Dir    string     `json:"dir"`
}

// JobName implements tool.Job.
func (standInCheck) JobName() string { return "flux-stand-in-check" }

func (c standInCheck) run(own *vfs.FS) tool.Output {
	if own.Stat(c.Dir) != vfs.Dir {
		return tool.Output{Data: false}
	}
	if c.Remote.Kind == "" {
		return tool.Output{Data: true}
	}
	_, err := own.Remote(c.Remote, model.Location{})
	return tool.Output{Data: isUnavailable(err)}
}

// addGaps adds to a render what dibs had to assume or leave out. That may be why the render fails, so its failures
// become notices.
func addGaps(out *tool.Output, src source, gaps []model.Note) {
	if src.StandInReason != "" {
		gaps = append(slices.Clip(gaps), model.Note{
			Kind: model.Unrendered, Reason: src.StandInReason,
			Remedy: "Commit the source's definition with plain values, and let dibs download what it names",
		})
	}
	for _, gap := range gaps {
		tool.Excuse(out, gap.Reason, gap.Remedy)
		if !slices.ContainsFunc(out.Notes, func(note model.Note) bool { return strings.HasPrefix(note.Reason, gap.Reason) }) {
			out.Notes = append(out.Notes, gap)
		}
	}
}
