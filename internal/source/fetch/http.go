package fetch

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dibs/dibs/internal/source/git"
	"github.com/dibs/dibs/internal/source/vfs"
)

// hosts remembers whether each host answered when it was first tried.
type hosts struct {
	first keyedLock
	// outcome maps a host to nil or to the error that reaching it gave.
	outcome sync.Map
}

// try runs contact unless the host is known to be down. Until that is known, it runs one at a time.
func (h *hosts) try(ctx context.Context, host string, contact func() (down error)) error {
	unlock, err := h.first.lock(ctx, host)
	if err != nil {
		return err
	}
	outcome, known := h.outcome.Load(host)
	if !known {
		defer unlock()
		err := contact()
		h.outcome.Store(host, err)
		return err
	}
	unlock()
	if err, down := outcome.(error); down {
		return err
	}
	return contact()
}

// policy applies a session's rules to every request, redirects included.
type policy struct {
	session *Session
	// A Helm repository's login, and its own transport with its certificates, are for its origin and no other.
	origin *url.URL
	login  *url.Userinfo
	own    *http.Transport
}

func (p policy) RoundTrip(request *http.Request) (*http.Response, error) {
	target := request.URL
	if err := p.session.checkScheme(target.Scheme); err != nil {
		return nil, err
	}
	request = request.Clone(request.Context())
	// A redirect would pass on the first URL, query and all.
	request.Header.Del("Referer")
	if request.UserAgent() == "" {
		request.Header.Set("User-Agent", "dibs")
	}
	if first := firstRequest(request); !sameOrigin(first.URL, target) && target.User == nil {
		request.Header.Del("Authorization")
	}
	transport := p.session.transport
	if p.origin != nil && sameOrigin(p.origin, target) {
		transport = p.own
		if password, set := p.login.Password(); set {
			request.SetBasicAuth(p.login.Username(), password)
		}
	}
	var response *http.Response
	var failed error
	down := p.session.hosts.try(request.Context(), target.Scheme+"://"+target.Host, func() error {
		// Another repository on the host may have its own certificates.
		if response, failed = transport.RoundTrip(request); isCertificateError(failed) { //nolint:bodyclose // The caller closes it.
			return nil
		}
		return failed
	})
	if err := errors.Join(down, failed); err != nil {
		return nil, err
	}
	limit := p.session.options.Limits.ArchiveSize
	if request.Method != http.MethodHead && response.ContentLength > limit.Bytes() {
		return nil, errors.Join(limit.Exceeded(), response.Body.Close())
	}
	response.Body = http.MaxBytesReader(nil, response.Body, limit.Bytes())
	return response, nil
}

func firstRequest(request *http.Request) *http.Request {
	for request.Response != nil {
		request = request.Response.Request
	}
	return request
}

func sameOrigin(a, b *url.URL) bool { return a.Scheme == b.Scheme && a.Host == b.Host }

func (s *Session) checkScheme(scheme string) error {
	const remedy = "Use an https:// URL, or commit the content"
	switch {
	case scheme == "https", scheme == "http" && !s.options.Guarded:
		return nil
	case s.options.Guarded:
		return &failure{cause: "this server downloads over HTTPS only", remedy: remedy}
	case scheme == "file", scheme == "":
		return &failure{cause: "dibs reads no local file outside the repository", remedy: remedy}
	}
	return &failure{cause: "dibs cannot download from " + scheme + "://", remedy: remedy}
}

// get returns a response with content, or one saying that there is no change.
func get(ctx context.Context, client *http.Client, location string, header http.Header) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, location, nil)
	if err != nil {
		return nil, invalid("the URL is not valid")
	}
	request.Header = header
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK && (response.StatusCode != http.StatusNotModified || header.Get("If-None-Match") == "") {
		_ = response.Body.Close()
		return nil, &git.StatusError{Code: response.StatusCode}
	}
	return response, nil
}

// download gets one file. It can change at any time, so the server is asked in every session.
func (s *Session) download(ctx context.Context, client *http.Client, location string) (*bundle, error) {
	type fileAt string
	return once(ctx, s, fileAt(location), func(ctx context.Context) (*bundle, error) {
		record := s.store.key("etag", location)
		unlock, err := s.building.lock(ctx, record)
		if err != nil {
			return nil, err
		}
		defer unlock()
		var last struct{ ETag, Bundle string }
		s.store.recall(record, &last)
		header, kept := http.Header{}, s.load(last.Bundle)
		if kept != nil && last.ETag != "" {
			header.Set("If-None-Match", last.ETag)
		}
		response, err := get(ctx, client, location, header)
		if err != nil {
			return nil, err
		}
		defer func() { _ = response.Body.Close() }()
		if response.StatusCode == http.StatusNotModified {
			return kept, nil
		}
		into := newBuilder(s.options.Limits.ArchiveSize)
		if err := into.add(vfs.DownloadName, vfs.File, response.Body); err != nil {
			return nil, err
		}
		last.ETag, last.Bundle = response.Header.Get("ETag"), s.store.key("file", location, into.members[vfs.DownloadName].Blob)
		defer s.store.remember(record, last)
		if kept != nil && kept.key == last.Bundle {
			return kept, nil
		}
		return s.save(last.Bundle, into)
	})
}

// content returns the file of a download.
func (b *bundle) content(ctx context.Context) ([]byte, error) {
	id := b.Listing["."][0].Blob
	return b.Blob(ctx, id, b.blobs[id].Size)
}

const connectTime = 15 * time.Second

// network is how names are resolved and connections made.
type network struct {
	lookUp func(ctx context.Context, network, host string) ([]netip.Addr, error)
	dial   func(ctx context.Context, network, address string) (net.Conn, error)
}

func realNetwork() network {
	return network{lookUp: net.DefaultResolver.LookupNetIP, dial: (&net.Dialer{Timeout: connectTime}).DialContext}
}

func newTransport(options Options, via network) *http.Transport {
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: via.dial, ForceAttemptHTTP2: true,
		TLSHandshakeTimeout: connectTime, IdleConnTimeout: 30 * time.Second, MaxIdleConns: 64, MaxIdleConnsPerHost: 4,
	}
	if options.Guarded {
		// A proxy would resolve names itself, out of the guard's sight.
		transport.Proxy = nil
		transport.DialContext = guard{via, options.AllowedHosts}.connect
	}
	return transport
}

// guard keeps a repository's text from steering the server to its own network.
// It sits in the dialer, so that it sees every redirect, and connects to the very addresses that it has checked.
type guard struct {
	network
	allowed []string
}

func (g guard) connect(ctx context.Context, network, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	literal, err := netip.ParseAddr(host)
	addresses := []netip.Addr{literal}
	if err != nil {
		if addresses, err = g.lookUp(ctx, "ip", host); err != nil {
			return nil, err
		}
	}
	if !g.allows(host, port) && slices.ContainsFunc(addresses, func(a netip.Addr) bool { return !public(a) }) {
		const remedy = "Have the operator of dibs list the host in DIBS_ALLOWED_HOSTS"
		return nil, &failure{cause: host + " is not at a public address", remedy: remedy}
	}
	err = &net.DNSError{Name: host, IsNotFound: true}
	for _, a := range addresses {
		var conn net.Conn
		if conn, err = g.dial(ctx, network, net.JoinHostPort(a.Unmap().String(), port)); err == nil {
			return conn, nil
		}
	}
	return nil, err
}

func (g guard) allows(host, port string) bool {
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	return slices.ContainsFunc(g.allowed, func(entry string) bool {
		entry = strings.ToLower(strings.TrimSpace(entry))
		if name, only, err := net.SplitHostPort(entry); err == nil {
			if entry = name; only != port {
				return false
			}
		}
		domain, wild := strings.CutPrefix(entry, "*.")
		return strings.Trim(entry, "[].") == host || wild && strings.HasSuffix(host, "."+domain)
	})
}

// public reports whether an address belongs to the internet at large.
func public(a netip.Addr) bool {
	in := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(a) })
	}
	// NAT64 carries an IPv4 address in its last four bytes.
	if a = a.Unmap(); in("64:ff9b::/96") {
		a = netip.AddrFrom4([4]byte(a.AsSlice()[12:]))
	}
	if a.Is6() {
		return in("2000::/3") && !in("2001::/23", "2001:db8::/32", "2002::/16", "3fff::/20")
	}
	return a.IsGlobalUnicast() && !a.IsPrivate() && !in(
		"0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "192.0.2.0/24", "192.88.99.0/24", "198.18.0.0/15",
		"198.51.100.0/24", "203.0.113.0/24", "240.0.0.0/4",
		"168.63.129.16/32", // Azure's platform services
	)
}
