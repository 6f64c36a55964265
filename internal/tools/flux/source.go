package flux

import (
	"cmp"
	"context"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/internal/tool"
)

// maxSourceNesting ends a cycle of sources that include one another.
const maxSourceNesting = 4

// source says how to get the files that a Flux source publishes.
type source struct {
	// Remote is zero for the repository being rendered, and for a generated artifact.
	Remote vfs.Remote `json:"remote,omitzero"`
	Ignore string     `json:"ignore,omitempty"`
	// Sparse, if set, lists the only folders that are checked out.
	Sparse []string `json:"sparse,omitempty"`
	// Copies, if set, make up the whole content.
	Copies []copyRule `json:"copies,omitempty"`
	// Candidates, if set, are the readings of an artifact's name under a pathPattern. The first whose files exist counts.
	Candidates []source `json:"candidates,omitempty"`
	// Assumed is set when Git does not say that the source is this repository.
	Assumed bool `json:"assumed,omitempty"`
	// StandInReason says why this repository stands in for a source that cannot be read.
	StandInReason string `json:"standInReason,omitempty"`
	// Top is set if only a subfolder stands in. Jobs still read the whole repository, so their paths include it.
	Top string `json:"top,omitempty"`
}

// copyRule is one step of an ArtifactGenerator, or one include of a GitRepository.
type copyRule struct {
	Source  source   `json:"source"`
	From    string   `json:"from"`
	To      string   `json:"to"`
	Exclude []string `json:"exclude,omitempty"`
	Merge   bool     `json:"merge,omitempty"`
}

// sourceID returns the object that a reference names. Its namespace defaults to the referrer's.
func sourceID(ref map[string]any, namespace string) model.ID {
	return model.ID{
		Group:     sourceGroup,
		Kind:      manifest.String(ref, "kind"),
		Namespace: cmp.Or(manifest.String(ref, "namespace"), namespace),
		Name:      manifest.String(ref, "name"),
	}
}

func notInGit(id model.ID) error {
	return tool.Unavailable("Commit its definition to a folder that this cluster applies. "+
		"If another repository defines it, deploy this folder from there",
		"the source %s %s/%s is not defined in this repository", id.Kind, id.Namespace, id.Name)
}

// findSource returns the spec of a source that Git or a FluxInstance defines, or nil.
func (d declarer) findSource(ctx context.Context, id model.ID) (map[string]any, error) {
	if d.sync != nil && d.sync.source == id {
		return d.sync.specs.Source, nil
	}
	if found, ok := d.lookup.Find(id); ok {
		return manifest.Map(found.Body, "spec"), nil
	}
	return d.syncedSource(ctx, id)
}

// sourceSpec returns the spec of a source that has a URL.
func (d declarer) sourceSpec(ctx context.Context, id model.ID) (map[string]any, error) {
	spec, err := d.findSource(ctx, id)
	if spec == nil {
		return nil, cmp.Or(err, notInGit(id))
	}
	if manifest.String(spec, "url") == "" {
		return nil, tool.Unavailable("Set its spec.url", "the source %s %s/%s has no URL in Git", id.Kind, id.Namespace, id.Name)
	}
	return spec, known(id.Kind+" "+id.Name, spec, "url", "ref")
}

func (d declarer) source(ctx context.Context, id model.ID, depth int) (source, error) {
	switch {
	case depth > maxSourceNesting:
		return source{}, tool.Unavailable("Remove the cycle, or nest fewer sources",
			"sources include one another more than %d deep at %s", maxSourceNesting, id.Name)
	case id.Kind == "" || id.Name == "":
		return source{}, tool.Unavailable("Set the kind and the name of its sourceRef", "%s names no source in Git", d.in.ID)
	case id.Kind == "ExternalArtifact":
		return d.generated(ctx, id, depth)
	case id.Kind != "GitRepository" && id.Kind != "OCIRepository":
		return source{}, tool.Unavailable("If Git holds the same files, list their folder under deploys in .dibs.yaml",
			"dibs cannot read the %s %s/%s", id.Kind, id.Namespace, id.Name)
	}
	defined, err := d.findSource(ctx, id)
	if err != nil {
		return source{}, err
	}
	if defined == nil && id.Kind == "GitRepository" && id.Name == bootstrapName {
		d.lookup.Assume(id)
		return source{Assumed: true}, nil
	}
	spec, err := d.sourceSpec(ctx, id)
	if err != nil {
		return source{}, err
	}
	src := source{Ignore: manifest.String(spec, "ignore"), Sparse: manifest.Scalars(spec, "sparseCheckout")}
	if id.Kind == "OCIRepository" {
		src.Remote = ociRemote(vfs.Artifact, spec)
		return src, nil
	}
	src.Remote = gitRemote(spec)
	return d.withIncludes(ctx, src, manifest.Maps(spec, "include"), id.Namespace, depth)
}

// gitRemote picks among the fields of ref as the controller's Git client does. Unlike the docs, it puts tag before semver.
func gitRemote(spec map[string]any) vfs.Remote {
	ref := func(key string) string { return manifest.Scalar(spec, "ref", key) }
	remote := vfs.Remote{Kind: vfs.Git, URL: manifest.String(spec, "url")}
	remote.Ref = cmp.Or(ref("commit"), strings.TrimPrefix(ref("name"), "refs/heads/"), ref("tag"))
	switch {
	case remote.Ref != "":
	case ref("semver") != "":
		remote.Range = ref("semver")
	default:
		remote.Ref = cmp.Or(ref("branch"), "master") // whatever the repository's default branch is
	}
	return remote
}

func ociRemote(kind vfs.RemoteKind, spec map[string]any) vfs.Remote {
	ref := func(key string) string { return manifest.Scalar(spec, "ref", key) }
	remote := vfs.Remote{Kind: kind, URL: manifest.String(spec, "url"), Layer: manifest.String(spec, "layerSelector", "mediaType")}
	switch {
	case ref("digest") != "":
		remote.Ref = ref("digest")
	case ref("semver") != "":
		remote.Range, remote.TagFilter = ref("semver"), ref("semverFilter")
	default:
		remote.Ref = cmp.Or(ref("tag"), "latest")
	}
	return remote
}

func (d declarer) withIncludes(ctx context.Context, own source, includes []map[string]any, namespace string, depth int) (source, error) {
	if len(includes) == 0 {
		return own, nil
	}
	whole := source{Copies: []copyRule{{Source: own, From: "**"}}}
	for _, include := range includes {
		name := manifest.String(include, "repository", "name")
		included, err := d.source(ctx, model.ID{Group: sourceGroup, Kind: "GitRepository", Namespace: namespace, Name: name}, depth+1)
		if err != nil {
			return source{}, err
		}
		whole.Copies = append(whole.Copies, copyRule{
			Source: included,
			From:   tool.Inside(manifest.String(include, "fromPath") + "/**"),
			To:     cmp.Or(manifest.String(include, "toPath"), name) + "/",
		})
	}
	return whole, nil
}

// generated finds the ArtifactGenerator that makes an ExternalArtifact.
func (d declarer) generated(ctx context.Context, id model.ID, depth int) (source, error) {
	var patterned source
	for _, generator := range d.lookup.List(generatorGroup, "ArtifactGenerator") {
		if there := generator.ID.Namespace; there != id.Namespace && there != model.UnknownNamespace {
			continue
		}
		for _, artifact := range manifest.Maps(generator.Body, "spec", "artifacts") {
			template := manifest.String(artifact, "name")
			if template == id.Name {
				return d.artifact(ctx, generator, artifact, strings.NewReplacer(), depth)
			}
			for _, captures := range readings(template, id.Name) {
				candidate, err := d.artifact(ctx, generator, artifact, strings.NewReplacer(captures...), depth)
				if err != nil {
					return source{}, err
				}
				patterned.Candidates = append(patterned.Candidates, candidate)
				patterned.StandInReason = cmp.Or(patterned.StandInReason, candidate.StandInReason)
			}
		}
	}
	if patterned.Candidates != nil {
		return patterned, nil
	}
	return source{}, tool.Unavailable("Commit the generator, or list the artifact's folder under deploys in .dibs.yaml",
		"no ArtifactGenerator in this repository names the ExternalArtifact %s/%s", id.Namespace, id.Name)
}

func (d declarer) artifact(
	ctx context.Context, generator tool.Input, artifact map[string]any, captures *strings.Replacer, depth int,
) (source, error) {
	what := "ArtifactGenerator " + generator.ID.Name
	if err := known(what, artifact, "copy"); err != nil {
		return source{}, err
	}
	aliases := map[string]model.ID{}
	for _, ref := range manifest.Maps(generator.Body, "spec", "sources") {
		aliases["@"+manifest.String(ref, "alias")] = sourceID(ref, generator.ID.Namespace)
	}
	var whole source
	for _, step := range manifest.Maps(artifact, "copy") {
		alias, from, _ := strings.Cut(captures.Replace(manifest.String(step, "from")), "/")
		id, ok := aliases[alias]
		if !ok {
			return source{}, invalid("%s copies from %s, which is not one of its sources", what, alias)
		}
		strategy := manifest.String(step, "strategy")
		if strategy == "Extract" {
			return source{}, tool.Unavailable("Commit the archive's files instead", "%s extracts an archive, which dibs cannot do", what)
		}
		// The last segment may be a file, and is then no evidence of a folder.
		dir, _ := doublestar.SplitPattern(from)
		src, err := d.sourceOf(ctx, id, tool.Inside(dir), depth+1)
		if err != nil {
			return source{}, err
		}
		whole.Assumed, whole.StandInReason = whole.Assumed || src.Assumed, cmp.Or(whole.StandInReason, src.StandInReason)
		whole.Copies = append(whole.Copies, copyRule{
			Source: src, From: from, To: strings.TrimPrefix(captures.Replace(manifest.String(step, "to")), "@artifact"),
			Exclude: manifest.Scalars(step, "exclude"), Merge: strategy == "Merge",
		})
	}
	if whole.Copies == nil {
		return source{}, invalid("%s copies nothing into the artifact", what)
	}
	return whole, nil
}

// readings lists the ways to fill a template such as "{app}-{env}" so that it gives name, each as pairs of capture and value.
func readings(template, name string) [][]string {
	const maxCaptures, maxName = 3, 100 // bounds the splits that are tried
	fixed, rest, open := strings.Cut(template, "{")
	capture, rest, closed := strings.Cut(rest, "}")
	if !open || !closed {
		if template == name {
			return [][]string{nil}
		}
		return nil
	}
	name, ok := strings.CutPrefix(name, fixed)
	if !ok || len(name) > maxName || strings.Count(template, "{") > maxCaptures || strings.Contains(template, "}{") {
		return nil
	}
	var found [][]string
	for end := 1; end <= len(name); end++ {
		for _, later := range readings(rest, name[end:]) {
			found = append(found, append([]string{"{" + capture + "}", name[:end]}, later...))
		}
	}
	return found
}
