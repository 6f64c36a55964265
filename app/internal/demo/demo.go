// Package demo runs the real server against the stand-in for GitHub, with sample pull requests.
package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/dibs/dibs/app/internal/fakegithub"
	"github.com/dibs/dibs/app/internal/server"
)

const (
	privateRepo = "payroll"
	stepTimeout = 3 * time.Minute
)

// Options configures the demo.
type Options struct {
	// Listen is a loopback address. If it is set, the server stays there until the context ends.
	Listen         string
	Stdout, Stderr io.Writer
	Version        string
}

// Run runs the demo, and removes all that it made.
func Run(ctx context.Context, options Options) (err error) {
	address, err := loopback(cmp.Or(options.Listen, ":0"))
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "dibs-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	github, err := fakegithub.Start(filepath.Join(dir, "github"))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, github.Close()) }()
	s, err := openServer(ctx, github, filepath.Join(dir, "data"), address, options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()

	serving, stop := context.WithCancel(ctx)
	stopped := make(chan error, 1)
	show := &show{Options: options, github: github, server: s, repos: map[string]*fakegithub.Repo{}}
	if err := show.makeOrg(); err != nil {
		stop()
		return err
	}
	go func() {
		defer stop()
		stopped <- s.Run(serving)
	}()
	if err = show.play(serving); err == nil && options.Listen != "" {
		_, _ = fmt.Fprintf(options.Stdout, "The server stays at %s until you stop it.\n", s.URL())
		<-serving.Done()
	}
	if ctx.Err() != nil && options.Listen != "" {
		err = nil // that is how it is meant to end
	}
	stop()
	return errors.Join(err, <-stopped)
}

// loopback completes an address that has no host. It refuses others than loopback, since the demo has no sign-in.
func loopback(address string) (string, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return "", fmt.Errorf("%q is no address to listen on: give one such as 127.0.0.1:8080", address)
	}
	if host == "" || host == "localhost" {
		host = "127.0.0.1"
	}
	if !net.ParseIP(host).IsLoopback() {
		return "", fmt.Errorf("the demo has no sign-in, so it listens only on loopback: use 127.0.0.1:%s", port)
	}
	return net.JoinHostPort(host, port), nil
}

// openServer heeds none of the user's DIBS_* variables, which may point at a real installation.
func openServer(ctx context.Context, github *fakegithub.GitHub, dir, address string, options Options) (*server.Server, error) {
	env := github.Env()
	env["DIBS_DATA_DIR"], env["DIBS_LISTEN"], env["DIBS_LOG_LEVEL"] = dir, address, "warn"
	settings, err := server.ReadSettings(func(name string) string { return env[name] })
	if err != nil {
		return nil, err
	}
	return server.Open(ctx, server.Options{Settings: settings, Version: options.Version, Stdout: options.Stdout, Stderr: options.Stderr})
}

type show struct {
	Options
	github *fakegithub.GitHub
	server *server.Server
	repos  map[string]*fakegithub.Repo
}

func (s *show) makeOrg() error {
	_, folders, err := readArchive("samples/org.txtar")
	if err != nil {
		return err
	}
	acme := s.github.Install("acme")
	for _, name := range slices.Sorted(maps.Keys(folders)) {
		s.repos[name] = acme.AddRepo(name, fakegithub.RepoOptions{Files: folders[name], Private: name == privateRepo})
	}
	s.github.SendTo(s.server.URL() + "/webhook")
	return s.github.Err()
}

func (s *show) play(ctx context.Context) error {
	samples, err := readSamples()
	if err != nil {
		return err
	}
	out := &printer{to: s.Stdout}
	out.paragraph("", fmt.Sprintf("dibs is serving a made-up organisation of %d repositories, on a stand-in for GitHub. "+
		"These are the check runs of %d pull requests.", len(s.repos), len(samples)))
	for _, sample := range samples {
		pull := s.repos[sample.repo].Open(fakegithub.PullOptions{Title: sample.title, Files: sample.files})
		if err := s.report(ctx, out, pull, sample.title, sample.brief); err != nil {
			return err
		}
		if sample.then != "" {
			pull.Push(sample.thenFiles)
			if err := s.report(ctx, out, pull, "new commit: "+sample.then, sample.brief); err != nil {
				return err
			}
		}
	}
	out.line("")
	return errors.Join(out.err, s.github.Err())
}

func (s *show) report(ctx context.Context, out *printer, pull *fakegithub.Pull, what string, brief bool) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	name := fmt.Sprintf("%s#%d", pull.Repo.FullName(), pull.Number)
	if err := s.server.Service.AwaitIdle(ctx); err != nil {
		return fmt.Errorf("wait for the check of %s: %w", name, err)
	}
	runs := pull.Runs()
	if len(runs) == 0 || runs[len(runs)-1].Conclusion == "" {
		return fmt.Errorf("%s got no check", name)
	}
	out.run(name+"  "+what, runs[len(runs)-1], brief)
	return out.err
}
