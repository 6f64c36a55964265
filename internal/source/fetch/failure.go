package fetch

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"

	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"github.com/dibs/dibs/internal/limits"
	"github.com/dibs/dibs/internal/source/git"
	"github.com/dibs/dibs/internal/source/vfs"
)

const (
	checkSource = "Check the URL, name and version"
	tryLater    = "Try again later, or commit the content"
)

// failure is a cause in dibs's own words. Libraries' words hold ports, addresses and whatever a server chose to say.
type failure struct {
	cause, remedy string
	transient     bool
}

func (f *failure) Error() string { return f.cause }

func invalid(cause string) error { return &failure{cause: cause, remedy: checkSource} }

func (s *Session) unavailable(remote vfs.Remote, err error) *vfs.UnavailableError {
	f := s.explain(remote.Kind, err)
	reason := describe(remote) + " could not be downloaded: " + f.cause
	return &vfs.UnavailableError{Reason: reason, Remedy: f.remedy, Transient: f.transient}
}

func describe(remote vfs.Remote) string {
	remote = remote.Shown()
	url, version := remote.URL, cmp.Or(remote.Range, remote.Ref)
	switch {
	case remote.Kind == vfs.Chart && remote.Name != "":
		return strings.TrimSpace("chart "+remote.Name+" "+version) + " from " + url
	case version != "":
		return url + " at " + version
	}
	return url
}

func (s *Session) explain(kind vfs.RemoteKind, err error) *failure {
	if known, ok := errors.AsType[*failure](err); ok {
		return known
	}
	if is[*http.MaxBytesError](err) {
		err = s.options.Limits.ArchiveSize.Exceeded()
	}
	if past, ok := errors.AsType[*limits.Error](err); ok {
		slow := past.Limit == s.options.Limits.DownloadTime
		return &failure{cause: "it is " + past.Error(), remedy: "Raise the limit, or commit the content", transient: slow}
	}
	if status, ok := errors.AsType[*git.StatusError](err); ok {
		return s.explainStatus(kind, status.Code)
	}
	if status, ok := errors.AsType[*errcode.ErrorResponse](err); ok {
		return s.explainStatus(kind, status.StatusCode)
	}
	if name, ok := errors.AsType[*net.DNSError](err); ok {
		return &failure{cause: "the name " + name.Name + " does not resolve", remedy: "Check the URL and the network", transient: true}
	}
	switch {
	case errors.Is(err, git.ErrAccess), errors.Is(err, auth.ErrBasicCredentialNotFound):
		return s.explainStatus(kind, http.StatusUnauthorized)
	case errors.Is(err, git.ErrNoRef):
		return &failure{cause: "it has no such branch, tag or commit", remedy: checkSource}
	case errors.Is(err, git.ErrProgram):
		return &failure{cause: git.ErrProgram.Error(), remedy: "Install git"}
	case errors.Is(err, errdef.ErrNotFound):
		return s.explainStatus(kind, http.StatusNotFound)
	case errors.Is(err, errdef.ErrInvalidReference):
		return &failure{cause: "that is not a valid OCI reference", remedy: checkSource}
	case errors.Is(err, content.ErrMismatchedDigest), errors.Is(err, content.ErrTrailingData):
		const remedy = "Try again later, or have it published again"
		return &failure{cause: "its content does not match the published digest", remedy: remedy, transient: true}
	case isCertificateError(err):
		const remedy = "Add its authority to the system's, or name it in SSL_CERT_FILE"
		return &failure{cause: "the host's certificate is not trusted", remedy: remedy}
	case notTLS(err):
		return &failure{cause: "the host does not speak HTTPS", remedy: checkSource}
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op != "read" && op.Op != "write" || errors.Is(err, git.ErrUnreachable) {
		return &failure{cause: git.ErrUnreachable.Error(), remedy: tryLater, transient: true}
	}
	return &failure{cause: "the transfer broke off, or the answer could not be read", remedy: tryLater, transient: true}
}

func (s *Session) explainStatus(kind vfs.RemoteKind, code int) *failure {
	switch {
	case code == http.StatusUnauthorized, code == http.StatusForbidden:
		return &failure{cause: "it needs credentials that dibs lacks, or does not exist", remedy: s.loginRemedy(kind)}
	case code == http.StatusNotFound, code == http.StatusGone:
		return &failure{cause: "it was not found", remedy: checkSource}
	case code >= http.StatusInternalServerError, code == http.StatusTooManyRequests, code == http.StatusRequestTimeout:
		return &failure{cause: (&git.StatusError{Code: code}).Error(), remedy: tryLater, transient: true}
	}
	return &failure{cause: fmt.Sprintf("the server answered %d", code), remedy: checkSource}
}

func (s *Session) loginRemedy(kind vfs.RemoteKind) string {
	switch {
	case s.anonymous:
		return "Make it public or commit it, as a public repository's check uses no credentials"
	case kind == vfs.Git && s.options.Guarded:
		return "Install dibs on that repository, or commit the content"
	case kind == vfs.Git:
		return "Let git read it without a prompt, or name a clone of it with --with"
	case kind == vfs.Download:
		return "Commit the file"
	}
	return "Log in with helm repo add, helm registry login or docker login where dibs runs"
}

// is reports whether an error of the type E is among the causes.
func is[E error](err error) bool {
	_, found := errors.AsType[E](err)
	return found
}

func isCertificateError(err error) bool { return is[*tls.CertificateVerificationError](err) }

func notTLS(err error) bool {
	return is[tls.RecordHeaderError](err) || errors.Is(err, http.ErrSchemeMismatch)
}
