// Package job runs the tools' jobs: in worker processes, through the render cache, and with the remote content that
// they ask for. Only a glance, such as the listing of a folder, runs in this process and uncached.
//
// [Workers] outlive a check. A [Session] is one check, within which a floating version resolves to one thing.
// A [Runner] is one tree of one repository in a session, and runs each job at most once.
package job

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"github.com/dibs/dibs/internal/job/cache"
	"github.com/dibs/dibs/internal/job/sandbox"
	"github.com/dibs/dibs/internal/limits"
	"github.com/dibs/dibs/internal/source/fetch"
	"github.com/dibs/dibs/internal/source/git"
	"github.com/dibs/dibs/internal/source/vfs"
)

// Options configure the workers and the caches.
type Options struct {
	// CacheDir defaults to DIBS_CACHE_DIR, else to dibs's folder in the user's cache.
	CacheDir string
	// Offline downloads nothing, and uses nothing that was downloaded before.
	Offline bool
	// Server downloads only over HTTPS, from public addresses and from the hosts in DIBS_ALLOWED_HOSTS,
	// and uses no credentials for a repository that is not private.
	Server bool
	// Workers defaults to the number of CPUs.
	Workers int
	// Progress is called, one call at a time, as renders start and end. Cached ones do not count.
	Progress func(done, total int)
}

// Workers holds the worker processes and the caches. It is safe for concurrent use.
type Workers struct {
	Limits limits.Limits
	Store  *cache.Store
	// Version changes with the program and with its limits, as results may.
	Version string

	options Options
	pool    *sandbox.Pool
	fetcher *fetch.Fetcher

	mu            sync.Mutex
	started, done int
}

// NewWorkers returns workers with the limits that the DIBS_MAX_ environment variables set. None is started yet.
func NewWorkers(options Options) (*Workers, error) {
	bounds, err := limits.FromEnv(os.Getenv)
	if err != nil {
		return nil, err
	}
	build, err := buildID()
	if err != nil {
		return nil, fmt.Errorf("read the running program: %w", err)
	}
	if options.Workers < 1 {
		options.Workers = runtime.GOMAXPROCS(0)
	}
	dir, downloads := cmp.Or(options.CacheDir, CacheDir()), ""
	if dir != "" {
		downloads = filepath.Join(dir, cache.DownloadsDir)
	}
	store := cache.Open(dir, bounds.CacheSize.Bytes())
	return &Workers{
		Limits: bounds, Store: store, Version: cache.Key(build, fmt.Sprint(bounds)),
		options: options, pool: sandbox.NewPool(options.Workers, bounds),
		fetcher: fetch.New(fetch.Options{
			Dir: downloads, Guarded: options.Server, Limits: bounds, Stored: store.Grew,
			AllowedHosts: strings.Fields(strings.ReplaceAll(os.Getenv("DIBS_ALLOWED_HOSTS"), ",", " ")),
		}),
	}, nil
}

// CacheDir returns DIBS_CACHE_DIR, else dibs's folder in the user's cache. It is empty if there is neither.
func CacheDir() string {
	dir, err := os.UserCacheDir()
	if err != nil {
		return os.Getenv("DIBS_CACHE_DIR")
	}
	return cmp.Or(os.Getenv("DIBS_CACHE_DIR"), filepath.Join(dir, "dibs"))
}

// buildID sums up the start of the program, where the Go linker puts a hash of all the rest.
func buildID() (string, error) {
	const head = 64 << 10
	program, err := sandbox.Executable()
	if err != nil {
		return "", err
	}
	file, err := os.Open(program)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum := sha256.New()
	if _, err := io.CopyN(sum, file, head); err != nil {
		return "", err
	}
	return hex.EncodeToString(sum.Sum(nil)), nil
}

// Count returns how many jobs run at a time, slow ones aside.
func (w *Workers) Count() int { return w.pool.Size() }

// Close stops the workers.
func (w *Workers) Close() { w.pool.Close() }

// Reach tells apart the modes in which remote content resolves differently.
func (w *Workers) Reach() string { return fmt.Sprint(w.options.Offline, w.options.Server) }

// progress counts renders that no cache spared.
func (w *Workers) progress(started, done int) {
	if w.options.Progress == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.started, w.done = w.started+started, w.done+done
	w.options.Progress(w.done, w.started)
}

// Prepare tells the workers that a job is likely to come soon.
func (w *Workers) Prepare() { w.pool.Prepare(1) }

// PrepareForMany tells them that many jobs will come. It starts a few at once, and the others as they are needed.
func (w *Workers) PrepareForMany() {
	const few = 4
	w.pool.Prepare(few)
}

// Session is one check. Within it, a floating version resolves to one thing.
type Session struct {
	Workers *Workers

	mu sync.Mutex
	// downloads has two entries at most. The one under true uses no credentials.
	downloads map[bool]*fetch.Session
}

// NewSession returns a session, which the caller closes.
func (w *Workers) NewSession() *Session {
	return &Session{Workers: w, downloads: map[bool]*fetch.Session{}}
}

// Close may be called again after further use.
func (s *Session) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, downloads := range s.downloads {
		downloads.Close()
	}
	clear(s.downloads)
	s.Workers.Store.Tidy()
}

// Resolve finds content that one of repo's owners asks for.
func (s *Session) Resolve(ctx context.Context, repo Repo, remote vfs.Remote) (vfs.Mount, error) {
	remedy := "Run without --offline"
	if remote.Kind == vfs.Git {
		remedy += ", or pass a clone whose origin is that address with --with"
	}
	if source, registered := repo.Resolve(remote); registered {
		mount, err := source.open(ctx, remote)
		mount.Repo = repo.nameOf(source)
		switch {
		case err == nil && mount.Tree != nil:
			return mount, nil
		case err == nil:
			return vfs.Mount{}, &vfs.UnavailableError{Reason: describe(remote) + " has not been read yet", Transient: true}
		case errors.Is(err, git.ErrNotFetched), errors.Is(err, git.ErrNoRef):
			remedy = "Run without --offline, or fetch it into the clone"
		default:
			// The cause may tell of the machine, which is not every reader's business.
			return vfs.Mount{}, &vfs.UnavailableError{
				Reason: describe(remote) + " could not be fetched", Remedy: "Run the check again", Transient: true,
			}
		}
	}
	if s.Workers.options.Offline {
		return vfs.Mount{}, &vfs.UnavailableError{Reason: describe(remote) + " is not downloaded offline", Remedy: remedy}
	}
	tree, err := s.downloadsFor(repo).Tree(ctx, remote)
	return vfs.Mount{Tree: tree}, err
}

func (s *Session) downloadsFor(repo Repo) *fetch.Session {
	anonymous := s.Workers.options.Server && !repo.Private
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.downloads[anonymous] == nil {
		s.downloads[anonymous] = s.Workers.fetcher.Session(anonymous)
	}
	return s.downloads[anonymous]
}

// describe names remote content without the credentials that its URL may hold.
func describe(remote vfs.Remote) string {
	remote = remote.Shown()
	text := remote.URL
	if remote.Name != "" {
		text = "chart " + remote.Name + " of " + text
	}
	if version := remote.Ref + remote.Range; version != "" {
		text += " at " + version
	}
	return text
}
