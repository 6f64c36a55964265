package cli

import (
	"github.com/spf13/cobra"

	"github.com/dibs/dibs/app"
)

func (c *Command) serve() *cobra.Command {
	return &cobra.Command{
		Use:   "serve",
		Short: "Run the GitHub App",
		Long: `Run the GitHub App until SIGINT or SIGTERM. It takes its settings from the environment:

  DIBS_APP_ID            the App's id
  DIBS_PRIVATE_KEY_FILE  its private key
  DIBS_WEBHOOK_SECRET    its webhook secret
  DIBS_LISTEN            the address to listen on (default ` + defaultListen + `)
  DIBS_DATA_DIR          where to keep the database, mirrors and caches
  DIBS_GITHUB_URL        GitHub's web root, if it is not github.com

With none of the first three, it prints a link at which to register a new App.

All settings: https://github.com/dibs/dibs/blob/main/docs/server.md`,
		Args:              takes(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return app.Serve(cmd.Context(), app.ServeOptions{Getenv: c.Getenv, Stdout: c.Stdout, Stderr: c.Stderr, Version: c.version()})
		},
	}
}

func (c *Command) demo() *cobra.Command {
	var listen string
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "See the GitHub App check sample pull requests",
		Long: `Run the real server against a built-in stand-in for GitHub, on loopback. It opens sample
pull requests and prints their check runs. It needs only git.`,
		Args:              takes(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return app.Demo(cmd.Context(), app.DemoOptions{Listen: listen, Stdout: c.Stdout, Stderr: c.Stderr, Version: c.version()})
		},
	}
	cmd.Flags().StringVar(&listen, "listen", "", "go on serving the dashboard at the loopback address `ADDR`, until stopped")
	return cmd
}
