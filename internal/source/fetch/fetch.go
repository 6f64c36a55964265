// Package fetch downloads the charts, artifacts, Git repositories and files that renders ask for, and caches them.
package fetch

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"oras.land/oras-go/v2/registry/remote/auth"

	"github.com/dibs/dibs/internal/limits"
	"github.com/dibs/dibs/internal/source/vfs"
)

// Options configure a Fetcher.
type Options struct {
	// Dir holds the cache. Any file in it may be deleted at any time. Without it nothing is kept.
	Dir string
	// Guarded allows HTTPS only, and only to public addresses.
	Guarded bool
	// AllowedHosts may have any address. An entry is HOST, HOST:PORT or *.DOMAIN.
	AllowedHosts []string
	Limits       limits.Limits
	// Stored, if set, is told the size of each file added to Dir, so that the folder can be kept within a bound.
	Stored func(size int64)
}

// Fetcher holds what sessions share. It is safe for concurrent use.
type Fetcher struct {
	options   Options
	transport *http.Transport
	building  keyedLock
}

// New returns a Fetcher. It touches neither the disk nor the network.
func New(options Options) *Fetcher {
	options.Limits = cmp.Or(options.Limits, limits.Default())
	return &Fetcher{options: options, transport: newTransport(options, realNetwork())}
}

// Session is one check's view of the outside: it asks each question once, so that both sides of a comparison agree.
// It is safe for concurrent use.
type Session struct {
	*Fetcher
	anonymous bool
	store     store
	hosts     hosts
	helm      func() []helmRepository
	// client has no credentials of its own, and registry adds those for OCI registries.
	client   *http.Client
	registry *auth.Client

	// life outlasts any one asker, as others may be waiting for the same answer. Open files go with it.
	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	answers map[any]*answer
}

// Session starts a session. An anonymous one uses no credentials, and sees nothing that was downloaded with any.
func (f *Fetcher) Session(anonymous bool) *Session {
	s := &Session{Fetcher: f, anonymous: anonymous, answers: map[any]*answer{}}
	s.life, s.end = context.WithCancel(context.Background())
	// What a session could not download itself, it must not find in the cache.
	allowed := slices.Sorted(slices.Values(f.options.AllowedHosts))
	rights := fmt.Sprint(anonymous, f.options.Guarded, allowed, f.options.Limits.ArchiveSize.Max)
	s.store = store{dir: f.options.Dir, scope: rights, stored: f.options.Stored}
	s.client = &http.Client{Transport: policy{session: s}}
	s.helm, s.registry = func() []helmRepository { return nil }, &auth.Client{Client: s.client, Cache: auth.NewCache()}
	if !anonymous {
		s.helm, s.registry.Credential = sync.OnceValue(readHelmRepositories), registryLogin
	}
	return s
}

// Tree returns remote content, which can be read until the session is closed.
// Unless ctx has ended, an error is a *vfs.UnavailableError.
func (s *Session) Tree(ctx context.Context, remote vfs.Remote) (vfs.Tree, error) {
	tree, err := once(ctx, s, remote, func(ctx context.Context) (*bundle, error) { return s.resolve(ctx, remote) })
	switch {
	case err == nil:
		return tree, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	}
	return nil, s.unavailable(remote, err)
}

func (s *Session) resolve(ctx context.Context, remote vfs.Remote) (*bundle, error) {
	switch remote.Kind {
	case vfs.Git:
		return s.repository(ctx, remote)
	case vfs.Chart:
		return s.chart(ctx, remote)
	case vfs.Artifact:
		return s.artifact(ctx, remote)
	case vfs.Download:
		return s.download(ctx, s.client, remote.URL)
	}
	return nil, invalid(fmt.Sprintf("%q is not a kind of remote content", remote.Kind))
}

// Close abandons running downloads and releases the session's files.
func (s *Session) Close() {
	s.mu.Lock()
	s.end()
	s.mu.Unlock()
	s.running.Wait()
}

type answer struct {
	done  chan struct{}
	value any
	err   error
}

// once runs work for the first asker of a question, within the time limit, and gives all askers its result.
func once[T any](ctx context.Context, s *Session, question any, work func(context.Context) (T, error)) (value T, err error) {
	s.mu.Lock()
	if err := s.life.Err(); err != nil {
		s.mu.Unlock()
		return value, err
	}
	a := s.answers[question]
	if a == nil {
		a = &answer{done: make(chan struct{})}
		s.answers[question] = a
		s.running.Go(func() { s.settle(a, func(ctx context.Context) (any, error) { return work(ctx) }) })
	}
	s.mu.Unlock()
	select {
	case <-a.done:
		value, _ = a.value.(T)
		return value, a.err
	case <-ctx.Done():
		return value, context.Cause(ctx)
	}
}

func (s *Session) settle(a *answer, work func(context.Context) (any, error)) {
	defer close(a.done)
	// Libraries parse a stranger's bytes here, in the serving process.
	defer func() {
		if recover() != nil {
			a.err = invalid("the server's answer could not be read")
		}
	}()
	limit := s.options.Limits.DownloadTime
	ctx, cancel := context.WithTimeoutCause(s.life, limit.Duration(), limit.Exceeded())
	defer cancel()
	if a.value, a.err = work(ctx); a.err != nil && ctx.Err() != nil {
		a.err = context.Cause(ctx)
	}
}

// keyedLock lets one session at a time build a cache entry, so that the others find it there.
type keyedLock struct{ held sync.Map }

func (k *keyedLock) lock(ctx context.Context, key string) (unlock func(), err error) {
	mine := make(chan struct{})
	for {
		theirs, taken := k.held.LoadOrStore(key, mine)
		released, _ := theirs.(chan struct{})
		if !taken {
			return func() { k.held.Delete(key); close(mine) }, nil
		}
		select {
		case <-released:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}
