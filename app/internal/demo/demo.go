// Package demo runs the real server against the stand-in for GitHub, with sample pull requests.
package demo

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/dibs/dibs/app/internal/fakegithub"
	"github.com/dibs/dibs/app/internal/server"
)

// Options configures the demo.
type Options struct {
	// Listen is a loopback address. If it is set, the server stays there until the context ends.
	Listen         string
	Stdout, Stderr io.Writer
	Version        string
}

// Run runs the demo, and removes all that it made.
func Run(ctx context.Context, options Options) error { return run(ctx, options, (*show).play) }

// run calls play once the server runs and the organisation exists.
func run(ctx context.Context, options Options, play func(*show, context.Context) error) (err error) {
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
	show := &show{Options: options, github: github, repos: map[string]*fakegithub.Repo{}}
	s, err := show.openServer(ctx, filepath.Join(dir, "data"), address)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	if err := show.makeOrg(); err != nil {
		return err
	}

	serving, stop := context.WithCancel(ctx)
	stopped := make(chan error, 1)
	go func() {
		defer stop()
		stopped <- s.Run(serving)
	}()
	if err = play(show, serving); err == nil && options.Listen != "" {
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
		return "", fmt.Errorf("%q is not an address to listen on: give one such as 127.0.0.1:8080", address)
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
func (s *show) openServer(ctx context.Context, dir, address string) (*server.Server, error) {
	env := s.github.Env()
	env["DIBS_DATA_DIR"], env["DIBS_LISTEN"], env["DIBS_LOG_LEVEL"] = dir, address, "warn"
	settings, err := server.ReadSettings(func(name string) string { return env[name] })
	if err != nil {
		return nil, err
	}
	s.server, err = server.Open(ctx, server.Options{
		Settings: settings, Version: s.Version, Stdout: s.Stdout, Stderr: s.Stderr, Today: s.today, Guest: s.visibleRepos,
	})
	return s.server, err
}

// archives holds org.txtar, one past-*.txtar for each day on which its default branches changed, and one numbered
// archive for each pull request. An archive's comment has lines of the form "key: value", and an empty file is a deletion.
// A pull request's files are under pull/ and, for the second commit that "then" describes, under then/. With "brief",
// its messages are not printed.
//
//go:embed samples/*.txtar
var archives embed.FS

// sample is one of the archives.
type sample struct {
	header map[string]string
	// folders holds its files by their first folder.
	folders map[string]fakegithub.Files
}

// readSamples returns the archives whose name matches a pattern, in order.
func readSamples(pattern string) []sample {
	var samples []sample
	names, _ := fs.Glob(archives, "samples/"+pattern+".txtar") // embedded files cannot fail
	for _, name := range names {
		content, _ := archives.ReadFile(name)
		samples = append(samples, parseSample(strings.ReplaceAll(string(content), "\r\n", "\n")))
	}
	return samples
}

func parseSample(content string) sample {
	archive := txtar.Parse([]byte(content))
	s := sample{header: map[string]string{}, folders: map[string]fakegithub.Files{}}
	for line := range strings.Lines(string(archive.Comment)) {
		key, value, _ := strings.Cut(line, ":")
		s.header[key] = strings.TrimSpace(value)
	}
	for _, file := range archive.Files {
		folder, path, _ := strings.Cut(file.Name, "/")
		if s.folders[folder] == nil {
			s.folders[folder] = fakegithub.Files{}
		}
		s.folders[folder][path] = cmp.Or(string(file.Data), fakegithub.Deleted)
	}
	return s
}
