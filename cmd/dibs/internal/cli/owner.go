package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dibs/dibs/cmd/dibs/internal/catalog"
	"github.com/dibs/dibs/render/inventory"
)

func (c *Command) owner() *cobra.Command {
	var flags sourceFlags
	var server, cluster string
	cmd := &cobra.Command{
		Use:   "owner QUERY [PATH]",
		Short: "Find who owns an object, a Tanka hash or a key",
		Long: `Search this repository and those given with --with. QUERY is an object id or part of one,
a glob in which * matches any text, a Tanka hash or its first 6 digits, or an owner's key.

With --server, ask a dibs server instead: about every default branch and open pull request
that you can see. It takes a GitHub user token from DIBS_TOKEN.

Exit status: 0 something owns it, 1 nothing that dibs could see does, 2 the search could not run.`,
		Example: `  dibs owner redis
  dibs owner Deployment/shop/web
  dibs owner 'ConfigMap/shop/*' --with billing=../billing
  dibs owner cc3fe2ec
  dibs owner helm:shop/web
  DIBS_TOKEN=$(gh auth token) dibs owner redis --server https://dibs.example.com`,
		Args:              takes(1, 2),
		ValidArgsFunction: completeFolders,
	}
	flags.addTo(cmd)
	cmd.Flags().StringVar(&server, "server", "", "ask the dibs server at `URL`, and read no repository")
	cmd.Flags().StringVar(&cluster, "cluster", "", "with --server, keep to the cluster `NAME`")
	format := newChoice("text", "json").addTo(cmd, "format", "output format")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		query, err := inventory.ParseQuery(args[0])
		if err != nil {
			return err
		}
		switch remote := cmd.Flags().Changed("server"); {
		case remote && (len(args) > 1 || len(flags.with) > 0 || flags.orgConfig != "" || flags.offline):
			return usageError(cmd, errors.New("--server reads no repository, so it goes with no PATH, --with, --org-config or --offline"))
		case remote:
			answer, err := catalog.Server{URL: server, Token: strings.TrimSpace(c.Getenv("DIBS_TOKEN"))}.Search(cmd.Context(), query, cluster)
			if err != nil {
				return err
			}
			return c.printAnswer(answer, format.value)
		case cluster != "":
			return usageError(cmd, errors.New("--cluster needs --server"))
		}
		repos, _, err := c.load(cmd.Context(), flags, pathArgument(args, 1))
		if err != nil {
			return err
		}
		return c.printAnswer(catalog.Search(repos, query), format.value)
	}
	return cmd
}

func (c *Command) printAnswer(answer catalog.Answer, format string) (err error) {
	if format == "json" {
		err = c.printValue(answer)
	} else {
		err = c.print(answer.Text(c.textOptions().Color))
	}
	if err == nil && len(answer.Matches) == 0 {
		return errNo
	}
	return err
}
