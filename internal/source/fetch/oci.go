package fetch

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/registry"
	orasremote "oras.land/oras-go/v2/registry/remote"

	"github.com/dibs/dibs/internal/seq"
	"github.com/dibs/dibs/internal/source/vfs"
)

const (
	maxManifestSize = 4 << 20
	maxTags         = 200_000
)

// artifact gets an artifact or a chart from an OCI registry.
func (s *Session) artifact(ctx context.Context, remote vfs.Remote) (*bundle, error) {
	address := strings.TrimRight(strings.TrimPrefix(remote.URL, "oci://"), "/")
	if remote.Name != "" {
		address += "/" + remote.Name
	}
	if strings.Contains(address, "://") {
		return nil, invalid("an OCI address starts with oci://")
	}
	reference, err := registry.ParseReference(address)
	if err != nil {
		return nil, err
	}
	wanted := cmp.Or(reference.Reference, remote.Ref)
	if _, digest, ok := strings.Cut(wanted, "@"); ok {
		wanted = digest
	}
	reference.Reference = ""
	return s.pinned(remote, func() (*bundle, bool, error) {
		b, err := s.pull(ctx, reference, remote, wanted, false)
		// As for Docker, a registry on this machine need not have a certificate.
		if notTLS(err) && !s.options.Guarded && onLoopback(reference.Registry) {
			b, err = s.pull(ctx, reference, remote, wanted, true)
		}
		return b, remote.Range == "" && (isExact(wanted) || isDigest(wanted)), err
	})
}

func isDigest(text string) bool {
	return strings.HasPrefix(text, "sha256:") || strings.HasPrefix(text, "sha512:")
}

func onLoopback(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	address, err := netip.ParseAddr(name)
	return name == "localhost" || err == nil && address.IsLoopback()
}

func (s *Session) pull(ctx context.Context, reference registry.Reference, remote vfs.Remote, wanted string, plain bool) (*bundle, error) {
	repository := &orasremote.Repository{Client: s.registry, Reference: reference, PlainHTTP: plain}
	tag, err := s.pickTag(ctx, repository, remote, wanted)
	if err != nil {
		return nil, err
	}
	layers, err := s.layers(ctx, repository, tag)
	if err != nil {
		return nil, err
	}
	layer, err := pickLayer(layers, remote)
	if err != nil {
		return nil, err
	}
	key := s.store.key("layer", string(remote.Kind), reference.String(), layer.Digest.String())
	return s.cached(ctx, key, func(ctx context.Context, into *builder) error {
		if layer.Size > into.room() {
			return into.limit.Exceeded()
		}
		archive, err := content.FetchAll(ctx, repository.Blobs(), layer)
		if err != nil {
			return err
		}
		return into.unpack(archive, remote.Kind == vfs.Chart)
	})
}

func pickLayer(layers []ocispec.Descriptor, remote vfs.Remote) (ocispec.Descriptor, error) {
	var wanted []string
	lack := "it is no " + string(remote.Kind) + ", as it has no layer with the content"
	if remote.Layer != "" {
		wanted, lack = []string{remote.Layer}, "it has no layer of the media type "+remote.Layer
	} else if remote.Kind == vfs.Chart {
		wanted = []string{"application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/tar+gzip"}
	}
	for _, layer := range layers {
		if wanted == nil || slices.Contains(wanted, layer.MediaType) {
			return layer, nil
		}
	}
	return ocispec.Descriptor{}, invalid(lack)
}

// inRegistry is a question about a repository: its tags, or the layers of one.
type inRegistry struct {
	repository, tag string
	plain           bool
}

// pickTag turns a version or a range into a tag or a digest. A tag cannot hold +, so versions spell it _.
func (s *Session) pickTag(ctx context.Context, repository *orasremote.Repository, remote vfs.Remote, wanted string) (string, error) {
	switch {
	case isDigest(wanted):
		return wanted, nil
	case remote.Range == "" && (remote.Kind == vfs.Artifact || isExact(wanted)):
		return strings.ReplaceAll(cmp.Or(wanted, "latest"), "+", "_"), nil
	}
	question := inRegistry{repository: repository.Reference.String(), plain: repository.PlainHTTP}
	tags, err := once(ctx, s, question, func(ctx context.Context) (tags []string, err error) {
		err = repository.Tags(ctx, "", func(page []string) error {
			if tags = append(tags, page...); len(tags) > maxTags {
				return invalid("it has too many tags to search for a range")
			}
			return nil
		})
		return tags, err
	})
	if err != nil || remote.Range == "" && slices.Contains(tags, wanted) {
		return wanted, err
	}
	filter, err := regexp.Compile(remote.TagFilter)
	if err != nil {
		return "", invalid(fmt.Sprintf("the tag filter %q is not a regular expression", remote.TagFilter))
	}
	versions := seq.Map(seq.Filter(tags, filter.MatchString), strings.NewReplacer("_", "+").Replace)
	version, err := highest(versions, cmp.Or(remote.Range, wanted))
	return strings.ReplaceAll(version, "+", "_"), err
}

func (s *Session) layers(ctx context.Context, repository *orasremote.Repository, tag string) ([]ocispec.Descriptor, error) {
	question := inRegistry{repository: repository.Reference.String(), tag: tag, plain: repository.PlainHTTP}
	return once(ctx, s, question, func(ctx context.Context) ([]ocispec.Descriptor, error) {
		descriptor, body, err := repository.FetchReference(ctx, tag)
		if err != nil {
			return nil, err
		}
		defer func() { _ = body.Close() }()
		if descriptor.Size > maxManifestSize {
			return nil, invalid("its manifest is larger than a registry allows")
		}
		text, err := content.ReadAll(body, descriptor)
		if err != nil {
			return nil, err
		}
		var manifest ocispec.Manifest
		badDigest := func(layer ocispec.Descriptor) bool { return layer.Digest.Validate() != nil }
		if json.Unmarshal(text, &manifest) != nil || slices.ContainsFunc(manifest.Layers, badDigest) {
			return nil, invalid("its manifest is not valid")
		}
		return manifest.Layers, nil
	})
}
