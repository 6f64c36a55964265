package cli

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

const (
	// defaultListen is the server's default for DIBS_LISTEN.
	defaultListen = ":8080"
	healthTimeout = 5 * time.Second
)

func (c *Command) healthcheck() *cobra.Command {
	return &cobra.Command{
		Use:               "healthcheck",
		Short:             "Exit 0 if the server at DIBS_LISTEN is healthy, else 1",
		Args:              takes(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := askHealth(cmd.Context(), cmp.Or(strings.TrimSpace(c.Getenv("DIBS_LISTEN")), defaultListen)); err != nil {
				// Docker reserves status 2.
				c.complain("not healthy: " + err.Error())
				return errNo
			}
			return nil
		},
	}
}

func askHealth(ctx context.Context, listen string) error {
	host, port, err := net.SplitHostPort(listen)
	if err != nil {
		return fmt.Errorf("DIBS_LISTEN: %w", err)
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "localhost"
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+net.JoinHostPort(host, port)+"/healthz", nil)
	if err != nil {
		return err
	}
	// A transport of its own uses no proxy.
	client := http.Client{Timeout: healthTimeout, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answers %s", request.URL, response.Status)
	}
	return nil
}
