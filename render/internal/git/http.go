package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"
)

// httpRemote speaks Git's protocol with go-git, so that credentials stay in this process.
// The git program stores the pack, which it does faster, in less memory and atomically.
type httpRemote struct {
	session transport.UploadPackSession
	offered *capability.List
}

// HTTPRemote returns the remote at an http(s) URL. The token, or else the URL's own credentials, go to that host alone.
func HTTPRemote(location, token string, base http.RoundTripper) (Remote, error) {
	parsed, err := url.Parse(location)
	if err != nil || parsed.Host == "" {
		return nil, errors.New("the URL is not valid")
	}
	signer := &signer{base: base, scheme: parsed.Scheme, host: parsed.Host, user: parsed.User}
	if token != "" {
		signer.user = url.UserPassword("x-access-token", token)
	}
	endpoint, err := transport.NewEndpoint(strings.TrimRight(CleanURL(parsed.String()), "/"))
	if err != nil {
		return nil, err
	}
	session, err := githttp.NewClient(&http.Client{Transport: signer}).NewUploadPackSession(endpoint, nil)
	return &httpRemote{session: session}, err
}

// StatusError is an HTTP failure. It leaves out the body, which a server could fill with the request's credentials.
type StatusError struct{ Code int }

func (e *StatusError) Error() string {
	return fmt.Sprintf("the server answered %d %s", e.Code, http.StatusText(e.Code))
}

type signer struct {
	base         http.RoundTripper
	scheme, host string
	user         *url.Userinfo
}

func (s *signer) RoundTrip(request *http.Request) (*http.Response, error) {
	if s.user != nil && request.URL.Scheme == s.scheme && request.URL.Host == s.host {
		request = request.Clone(request.Context())
		password, _ := s.user.Password()
		request.SetBasicAuth(s.user.Username(), password)
	}
	response, err := roundTripOrStall(s.base, request, stallTime)
	if err != nil || response.StatusCode < http.StatusBadRequest {
		return response, err
	}
	_ = response.Body.Close()
	switch response.StatusCode {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound:
		return nil, ErrAccess
	}
	return nil, &StatusError{response.StatusCode}
}

// cause strips go-git's and net/http's wrapping, which hides the error from errors.Is and repeats the URL.
func cause(err error) error {
	var unexpected *plumbing.UnexpectedError
	if errors.As(err, &unexpected) {
		err = unexpected.Err
	}
	var request *url.Error
	if errors.As(err, &request) {
		return request.Err
	}
	return err
}

func (h *httpRemote) List(ctx context.Context) (Refs, error) {
	refs := Refs{IDs: map[string]string{}}
	offer, err := h.session.AdvertisedReferencesContext(ctx)
	var garbled *packp.ErrUnexpectedData
	switch {
	case errors.Is(err, transport.ErrEmptyRemoteRepository):
		return refs, nil
	case errors.As(err, &garbled):
		return refs, errors.New("the answer is not that of a Git server with a SHA-1 repository")
	case err != nil:
		return refs, cause(err)
	}
	h.offered = offer.Capabilities
	for name, id := range offer.References {
		refs.IDs[name] = id.String()
	}
	for name, id := range offer.Peeled {
		refs.IDs[name+"^{}"] = id.String()
	}
	if offer.Head != nil {
		refs.IDs["HEAD"] = offer.Head.String()
	}
	for _, link := range offer.Capabilities.Get(capability.SymRef) {
		if target, ok := strings.CutPrefix(link, "HEAD:"); ok {
			refs.Head = target
		}
	}
	return refs, nil
}

func (h *httpRemote) Pull(ctx context.Context, into *Repo, request Request) error {
	if h.offered == nil {
		return ErrNoRef
	}
	if request.Under != "" && h.offered.Supports(capability.Filter) && h.offered.Supports(capability.AllowReachableSHA1InWant) {
		// Some servers filter, yet refuse to send single blobs.
		if err := h.pullFolder(ctx, into, request); !errors.Is(err, ErrNoRef) {
			return err
		}
	}
	return h.pull(ctx, into, request, "")
}

// pullFolder gets a commit with its folders, and then only the files under one of them.
func (h *httpRemote) pullFolder(ctx context.Context, into *Repo, request Request) error {
	if err := h.pull(ctx, into, request, packp.FilterBlobNone()); err != nil {
		return err
	}
	files, err := into.Files(ctx, request.Wants[0])
	var blobs []string
	for _, file := range Under(files, request.Under) {
		if file.Blob != "" {
			blobs = append(blobs, file.Blob)
		}
	}
	if err != nil || len(blobs) == 0 {
		return err
	}
	return h.pull(ctx, into, Request{Wants: blobs}, "")
}

func (h *httpRemote) pull(ctx context.Context, into *Repo, request Request, filter packp.Filter) error {
	upload := packp.NewUploadPackRequestFromCapabilities(h.offered)
	upload.Wants, upload.Haves, upload.Filter = hashes(request.Wants), hashes(request.Haves), filter
	if filter != "" {
		_ = upload.Capabilities.Set(capability.Filter)
	}
	shallowFile := filepath.Join(into.gitDir, "shallow")
	if request.Shallow && h.offered.Supports(capability.Shallow) {
		_ = upload.Capabilities.Set(capability.Shallow)
		upload.Depth, upload.Shallows = packp.DepthCommits(1), hashes(strings.Fields(readLine(shallowFile)))
	}
	response, err := h.session.UploadPack(ctx, upload)
	if err != nil {
		if containsAny(err.Error(), "not our ref") {
			return ErrNoRef
		}
		return cause(err)
	}
	defer func() { _ = response.Close() }()
	pack := &watchedReader{source: response}
	if upload.Capabilities.Supports(capability.Sideband64k) {
		pack.source = sideband.NewDemuxer(sideband.Sideband64k, response)
	} else if upload.Capabilities.Supports(capability.Sideband) {
		pack.source = sideband.NewDemuxer(sideband.Sideband, response)
	}
	store := into.command("index-pack", "--stdin", "--fix-thin")
	store.stdin = pack
	if _, err := store.run(ctx); err != nil {
		if exitedWith(err, 128) {
			// This is no sign of damage here, so it must not pass for a failure of git's.
			err = errors.New("the pack that the server sent could not be stored: " + err.Error())
		}
		return cmp.Or(pack.err, err)
	}
	return writeShallow(shallowFile, slices.Concat(upload.Shallows, response.Shallows))
}

// watchedReader keeps the reason why a download broke off, which git would only call an early end.
type watchedReader struct {
	source io.Reader
	err    error
}

func (w *watchedReader) Read(p []byte) (int, error) {
	n, err := w.source.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		w.err = err
	}
	return n, err
}

func writeShallow(name string, commits []plumbing.Hash) error {
	if len(commits) == 0 {
		return nil
	}
	plumbing.HashesSort(commits)
	var text strings.Builder
	for _, commit := range slices.Compact(commits) {
		text.WriteString(commit.String() + "\n")
	}
	if err := os.WriteFile(name+".new", []byte(text.String()), 0o600); err != nil {
		return err
	}
	return os.Rename(name+".new", name)
}

func hashes(ids []string) []plumbing.Hash {
	list := make([]plumbing.Hash, len(ids))
	for i, id := range ids {
		list[i] = plumbing.NewHash(id)
	}
	return list
}
