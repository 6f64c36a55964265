package flux

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/dibs/dibs/internal/lazy"
	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
)

// A source that cannot be read is often this very repository: CI pushes it as an artifact, or a script defines it.

// sourceOf returns the source of a folder. This repository, or one of its subfolders, stands in for a source that cannot
// be read, if it has that folder and the source is named after it. Every repository has a root, so that folder proves nothing.
func (d declarer) sourceOf(ctx context.Context, id model.ID, dir string, depth int) (source, error) {
	src, failure := d.source(ctx, id, depth)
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
	var top string
	check := standInCheck{Kind: id.Kind, Remote: src.Remote, Dir: dir, From: path.Dir(d.in.At.Path)}
	if _, err := d.lookup.Run(ctx, check, &top); err != nil {
		return source{}, err
	}
	if top == "" {
		return src, failure
	}
	standIn, what := source{Ignore: manifest.String(spec, "ignore")}, "this repository"
	if top != "." {
		standIn.Top, what = top, "the folder "+top+" of this repository"
	}
	standIn.StandInReason = fmt.Sprintf("dibs cannot read the %s %s/%s, and assumes that it is %s because of its %s",
		id.Kind, id.Namespace, id.Name, what, hint)
	return standIn, nil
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

// standInCheck answers with the folder of this repository that stands in for a source, which is "." for all of it.
// The answer is empty if the source's own content can be had, or if not exactly one folder fits.
type standInCheck struct {
	Kind string `json:"kind"`
	// Remote is zero for a source that cannot be downloaded at all.
	Remote vfs.Remote `json:"remote,omitzero"`
	// Dir is the folder that the source must have. From is the folder of the object that asks for it.
	Dir  string `json:"dir"`
	From string `json:"from"`
}

// JobName implements tool.Job.
func (standInCheck) JobName() string { return "flux-stand-in-check" }

func (c standInCheck) run(own *vfs.FS) tool.Output {
	tops := c.tops(own)
	if len(tops) != 1 {
		return tool.Output{Data: ""}
	}
	if c.Remote.Kind != "" {
		if _, err := own.Remote(c.Remote, model.Location{}); !isUnavailable(err) {
			return tool.Output{Data: ""}
		}
	}
	return tool.Output{Data: tops[0]}
}

// tops returns the folders that the source may be made of, by the best evidence that there is. It does not search the
// whole repository, where an archived copy would stand in for a folder that is gone.
func (c standInCheck) tops(own *vfs.FS) []string {
	hasDir := func(top string) bool { return own.Stat(path.Join(top, c.Dir)) == vfs.Dir }
	if c.Kind == "GitRepository" {
		return seq.Filter([]string{"."}, hasDir)
	}
	if c.Kind == "OCIRepository" {
		if pushed := seq.Filter(pushedFolders(own), hasDir); len(pushed) > 0 {
			return pushed
		}
	}
	// Flux mostly gets its own objects from the same source, so the source's top lies above them.
	above := []string{c.From}
	for dir := c.From; dir != path.Dir(dir); dir = path.Dir(dir) {
		above = append(above, path.Dir(dir))
	}
	above = seq.Filter(above, hasDir)
	// A cluster's folder often has subfolders named after the folders that they deploy, as in clusters/prod/apps.
	if outer := seq.Filter(above, func(top string) bool { return clusterFolder(top) == "" }); len(outer) > 0 {
		return outer
	}
	return above
}

var (
	pushCommand = lazy.Regexp(`(?m)^[^#\n]*\bflux +push +artifact\b((?:\\\r?\n|.)*)`)
	pushedPath  = lazy.Regexp(`\s(?:--path|-f)[= ]+["']?([^\s"']+)`)
)

// pushedFolders returns the paths that GitHub's pipelines give to "flux push artifact". It returns none if one of them is
// not spelled out, since that may be the one that counts.
func pushedFolders(own *vfs.FS) (folders []string) {
	files, _ := tool.Glob(own, ".github/workflows/*.{yaml,yml}") // What cannot be read is no evidence.
	for _, file := range files {
		text, _ := tool.ReadText(own, file)
		for _, command := range pushCommand().FindAllSubmatch(text, -1) {
			flag := pushedPath().FindSubmatch(command[1])
			if flag == nil || bytes.ContainsRune(flag[1], '$') {
				return nil
			}
			// A name that the repository lacks may be a secret, and must not be recorded.
			if folder := tool.Inside(string(flag[1])); own.Probe(folder) == vfs.Dir {
				folders = append(folders, folder)
			}
		}
	}
	return seq.Distinct(folders)
}

// failed returns the output of a job that does not find its files in the source.
func (s source) failed(err error) tool.Output {
	out := tool.Failed(err)
	addGaps(&out, s, nil)
	return out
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
