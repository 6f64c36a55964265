package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/dibs/dibs/cmd/dibs/internal/cli"
)

func askOwner(t *testing.T, token string, status int, want string, args ...string) {
	t.Helper()
	var output strings.Builder
	command := cli.Command{Stdout: &output, Stderr: &output, Getenv: func(name string) string { return map[string]string{"DIBS_TOKEN": token}[name] }}
	if got := command.Main(t.Context(), append([]string{"owner"}, args...)); got != status {
		t.Errorf("%q: exit status %d, want %d", args, got, status)
	}
	contains(t, strings.Join(args, " "), output.String(), want)
}

func TestOwnerAsksTheDemo(t *testing.T) {
	t.Parallel()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	reader, writer := io.Pipe()
	ended := make(chan int, 1)
	go func() {
		defer writer.Close()
		demo := cli.Command{Stdout: writer, Stderr: t.Output(), Getenv: func(string) string { return "" }}
		ended <- demo.Main(ctx, []string{"demo", "--listen", "127.0.0.1:0"})
	}()
	var link string
	for lines := bufio.NewScanner(reader); link == "" && lines.Scan(); {
		if found := regexp.MustCompile(`dashboard stays at (\S+)`).FindStringSubmatch(lines.Text()); found != nil {
			link = found[1]
		}
	}
	go func() { _, _ = io.Copy(io.Discard, reader) }()
	askOwner(t, "", cli.ExitOK, "acme/billing plain:cache", "redis", "--server", link)
	askOwner(t, "", cli.ExitOK, "sessions/redis.yaml:4, cluster prod, in open pull request #2", "redis", "--server", link)
	askOwner(t, "", cli.ExitOK, `"repo": "acme/billing"`, "cc3fe2ec", "--server", link, "--format", "json")
	askOwner(t, "", cli.ExitNo, `Nothing owns "redis"`, "redis", "--server", link, "--cluster", "edge")
	askOwner(t, "", cli.ExitNo, "acme/analytics helm:charts/notebook", "absent", "--server", link)
	askOwner(t, "", cli.ExitOK, "acme/billing plain:cache", "svc/redis", "-n", "shop", "--server", link)
	askOwner(t, "", cli.ExitNo, "the Service `redis` in the namespace `other`", "svc/redis", "-n", "other", "--server", link)
	askOwner(t, "", cli.ExitTrouble, "did not understand the query", "is redis free", "--server", link)
	askOwner(t, "", cli.ExitTrouble, "they know edge, prod", "redis", "--server", link, "--cluster", "pord")
	askOwner(t, "", cli.ExitTrouble, "not that of a dibs server", "redis", "--server", link+"findings")
	if stop(); <-ended != cli.ExitOK {
		t.Error("the demo did not end well")
	}
}

func TestOwnerGuardsItsToken(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path != "/api/v1/search":
			t.Errorf("a redirect to %s was followed", r.URL.Path)
		case r.Header.Get("Authorization") == "Bearer token":
			http.Redirect(w, r, "/elsewhere", http.StatusFound)
		default:
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer server.Close()
	askOwner(t, "", cli.ExitTrouble, "token in DIBS_TOKEN", "redis", "--server", server.URL)
	askOwner(t, "token", cli.ExitTrouble, "302 Found", "redis", "--server", server.URL)
	askOwner(t, "", cli.ExitTrouble, "must be a web address", "redis", "--server", "")
	askOwner(t, "", cli.ExitTrouble, "cannot be used with PATH", "redis", ".", "--server", server.URL)
}
