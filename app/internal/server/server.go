// Package server puts the App together, and serves it.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"github.com/dibs/dibs/app/internal/github"
	"github.com/dibs/dibs/app/internal/metrics"
	"github.com/dibs/dibs/app/internal/mirrors"
	"github.com/dibs/dibs/app/internal/service"
	"github.com/dibs/dibs/app/internal/store"
	"github.com/dibs/dibs/internal/job"
	"github.com/dibs/dibs/internal/source/git"
	"github.com/dibs/dibs/internal/world"
)

// shutdownTimeout lets the requests under way end. GitHub waits no longer for one.
const shutdownTimeout = 10 * time.Second

// Options holds what a server needs.
type Options struct {
	Settings
	Version string
	// Stdout gets the set-up link, and Stderr the log.
	Stdout, Stderr io.Writer
	// Progress is passed to the renderer, and Today to the service. Either may be nil.
	Progress func(done, total int)
	Today    func() time.Time
	// Guest is for the demo. It opens the dashboard, on loopback, to the repositories that it lists.
	Guest func(context.Context) ([]int64, error)
	// Offline is for tests with real repositories. Renders then download nothing.
	Offline bool
}

// Server is one replica.
type Server struct {
	Options
	Log     *slog.Logger
	Store   *store.Store
	Metrics *metrics.Metrics
	// Service and Renderer are nil until the App has been set up.
	Service  *service.Service
	Renderer *world.Renderer

	mirrors  *mirrors.Pool
	listener net.Listener
	handler  atomic.Pointer[http.Handler]
	// taken holds what Close frees.
	taken []io.Closer
}

// Open takes the data folder, the database and the address. The server must then be closed.
func Open(ctx context.Context, options Options) (*Server, error) {
	s := &Server{Options: options, Log: newLog(options.Stderr, options.LogLevel)}
	if s.Today == nil {
		s.Today = time.Now
	}
	if err := s.open(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Server) open(ctx context.Context) (err error) {
	// An older git could index every repository, but merge no pull request.
	if _, supported := git.Version(ctx); !supported {
		return cmp.Or(ctx.Err(), errors.New("the server needs git 2.38 or newer on its PATH"))
	}
	if err := s.lockDataDir(); err != nil {
		return err
	}
	if s.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", s.Listen); err != nil {
		return fmt.Errorf("cannot listen on %s: %w", s.Listen, err)
	}
	s.mirrors = mirrors.NewPool(filepath.Join(s.DataDir, "mirrors"))
	s.Store, err = store.Open(ctx, store.Options{URL: s.DatabaseURL, Dir: s.DataDir, ReadFile: s.mirrors.ReadFile})
	if err != nil {
		return err
	}
	s.taken = append(s.taken, s.Store)
	s.Metrics = metrics.New(s.Store)
	if s.Credentials.AppID == 0 {
		return nil
	}
	return s.assemble(ctx)
}

func (s *Server) lockDataDir() error {
	if err := os.MkdirAll(s.DataDir, 0o700); err != nil {
		return fmt.Errorf("cannot use DIBS_DATA_DIR: %w", err)
	}
	lock := flock.New(filepath.Join(s.DataDir, "lock"))
	s.taken = append(s.taken, lock)
	locked, err := lock.TryLock()
	if err != nil {
		return fmt.Errorf("cannot use DIBS_DATA_DIR: %w", err)
	}
	if !locked {
		return fmt.Errorf("another dibs is using %s: give each replica its own DIBS_DATA_DIR, and the same DIBS_DATABASE_URL", s.DataDir)
	}
	return nil
}

// assemble makes the parts that need the App's credentials.
func (s *Server) assemble(ctx context.Context) error {
	app, err := github.NewApp(github.Options{
		Host: s.Host, AppID: s.Credentials.AppID, PrivateKey: []byte(s.Credentials.PrivateKey),
		UserAgent: "dibs/" + s.Version, RetryDelay: s.Queue.RetryDelay / 5, Observe: s.Metrics.Request,
	})
	if err != nil {
		return err
	}
	cache, err := s.openCache()
	if err != nil {
		return err
	}
	s.Renderer, err = world.New(job.Options{CacheDir: cache, Server: true, Offline: s.Offline, Progress: s.Progress})
	if err != nil {
		return err
	}
	s.taken = append(s.taken, s.Renderer)
	dashboard, refresh := s.newDashboard(app)
	s.Service, err = service.New(ctx, service.Options{
		Store: s.Store, GitHub: app, Host: s.Host, Renderer: s.Renderer, Mirrors: s.mirrors,
		Metrics: s.Metrics, Log: s.Log, Queue: s.Queue, Policy: s.Policy, PublicURL: s.PublicURL, Today: s.Today, AfterChange: refresh,
	})
	if err != nil {
		return err
	}
	s.handler.Store(new(s.routes(dashboard)))
	return nil
}

// URL returns the address at which this machine reaches the server.
func (s *Server) URL() string {
	address := s.listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		return fmt.Sprintf("http://localhost:%d", address.Port)
	}
	return "http://" + address.String()
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	(*s.handler.Load()).ServeHTTP(w, r)
}

// Run serves until ctx ends. It then answers the requests under way, and lets running tasks end or hands them back.
func (s *Server) Run(ctx context.Context) error {
	var setUp *setup
	if s.Service == nil {
		setUp = s.startSetup()
	}
	web := &http.Server{
		Handler:           s,
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(s.Log.Handler(), slog.LevelWarn),
	}
	s.Log.Info("listening", "address", s.listener.Addr().String(), "public", s.PublicURL, "version", s.Version,
		"github", s.Host.Web, "postgres", s.Store.Shared())
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		if err := web.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	group.Go(func() error {
		<-ctx.Done()
		s.Log.Info("stopping")
		closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
		defer cancel()
		if web.Shutdown(closing) != nil {
			return web.Close()
		}
		return nil
	})
	group.Go(func() error { return s.work(ctx, setUp) })
	return group.Wait()
}

func (s *Server) work(ctx context.Context, setUp *setup) error {
	if setUp != nil {
		select {
		case <-ctx.Done():
			return nil
		case registered := <-setUp.done:
			s.Credentials, s.PublicURL = registered.Credentials, registered.PublicURL
		}
		if err := s.assemble(ctx); err != nil {
			return err
		}
	}
	return s.Service.Run(ctx)
}

// Close frees all that Open took.
func (s *Server) Close() error {
	var problems []error
	if s.listener != nil {
		_ = s.listener.Close() // Run has closed it, if it ran
	}
	for _, taken := range slices.Backward(s.taken) {
		problems = append(problems, taken.Close())
	}
	return errors.Join(problems...)
}

// newLog writes JSON lines, with no token in them whatever an error quotes.
func newLog(to io.Writer, level slog.Level) *slog.Logger {
	return slog.New(slog.NewJSONHandler(to, &slog.HandlerOptions{Level: level, ReplaceAttr: func(_ []string, attr slog.Attr) slog.Attr {
		if _, isError := attr.Value.Any().(error); isError || attr.Value.Kind() == slog.KindString {
			attr.Value = slog.StringValue(github.Scrub(attr.Value.String()))
		}
		return attr
	}}))
}

// cleanMark names the file that marks a cache as free of Secrets' values. A cache without it may hold some.
const cleanMark = "no-secrets"

// openCache returns the folder of the render cache. One without the mark is emptied first.
func (s *Server) openCache() (string, error) {
	dir := filepath.Join(s.DataDir, "cache")
	if _, err := os.Stat(filepath.Join(dir, cleanMark)); err == nil {
		return dir, nil
	}
	entries, _ := os.ReadDir(dir) // the folder itself may be absent, or a mount
	for _, entry := range entries {
		if err := os.RemoveAll(filepath.Join(dir, entry.Name())); err != nil {
			return "", fmt.Errorf("empty the cache of an older dibs: %w", err)
		}
	}
	// A cache that cannot be written only costs time.
	if os.MkdirAll(dir, 0o700) == nil {
		_ = os.WriteFile(filepath.Join(dir, cleanMark), nil, 0o600)
	}
	return dir, nil
}
