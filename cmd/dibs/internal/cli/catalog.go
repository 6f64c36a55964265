package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dibs/dibs/cmd/dibs/internal/catalog"
	"github.com/dibs/dibs/internal/search"
)

func (c *Command) owner() *cobra.Command {
	var flags sourceFlags
	var server, cluster, namespace string
	cmd := &cobra.Command{
		Use:   "owner QUERY [PATH]",
		Short: "Find who owns an object, a Tanka hash or a key",
		Long: `Search this repository and those given with --with. QUERY is an object as dibs or kubectl
writes it, a part of its id, a glob in which * matches any text, a route, a node port,
a Tanka hash or its start, or an owner's key.

With --server, ask a dibs server instead: about every default branch and open pull request
that you can see. It takes a GitHub user token from DIBS_TOKEN.

Exit status: 0 something owns it or may own it, 1 dibs found no owner,
2 the search could not run, or the query was not understood.`,
		Example: `  dibs owner redis
  dibs owner Deployment/shop/web
  dibs owner svc/redis -n shop --cluster prod
  dibs owner 'ConfigMap/shop/*' --with billing=../billing
  dibs owner cc3fe2ec
  dibs owner helm:shop/web
  DIBS_TOKEN=$(gh auth token) dibs owner redis --server https://dibs.example.com`,
		Args:              takes(1, 2),
		ValidArgsFunction: completeFolders,
	}
	flags.addTo(cmd)
	cmd.Flags().StringVar(&server, "server", "", "ask the dibs server at `URL`, and read no repository")
	cmd.Flags().StringVar(&cluster, "cluster", "", "search only the cluster with this `NAME`, URL or alias")
	cmd.Flags().StringVarP(&namespace, "namespace", "n", "", "search only the namespace `NAME`")
	format := newChoice("text", "json").addTo(cmd, "format", "output format")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		query := args[0]
		// A query that cannot be asked at all need not wait for a render.
		if _, err := search.Parse(query, nil); err != nil {
			return err
		}
		if namespace != "" {
			query += " -n " + namespace
		}
		remote := cmd.Flags().Changed("server")
		if remote && (len(args) > 1 || len(flags.with) > 0 || flags.orgConfig != "" || flags.offline) {
			return usageError(cmd, errors.New("--server cannot be used with PATH, --with, --org-config or --offline"))
		}
		var answer catalog.Answer
		var err error
		if remote {
			token := strings.TrimSpace(c.Getenv("DIBS_TOKEN"))
			answer, err = catalog.Server{URL: server, Token: token}.Search(cmd.Context(), query, cluster)
		} else {
			answer, err = c.searchHere(cmd.Context(), flags, pathArgument(args, 1), query, cluster)
		}
		if err != nil {
			return err
		}
		return c.printAnswer(answer, format.value)
	}
	return cmd
}

func (c *Command) searchHere(ctx context.Context, flags sourceFlags, path, query, cluster string) (catalog.Answer, error) {
	world, _, err := c.load(ctx, flags, path)
	if err != nil {
		return catalog.Answer{}, err
	}
	return catalog.Search(world, query, cluster)
}

func (c *Command) printAnswer(answer catalog.Answer, format string) error {
	switch err := c.printListing(answer, format); {
	case err != nil || len(answer.Matches) > 0:
		return err
	case answer.Verdict == search.Free:
		return errNo
	}
	return errors.New(answer.Doubt + "; `dibs owner --help` has examples")
}

func (c *Command) inventory() *cobra.Command {
	var flags sourceFlags
	cmd := &cobra.Command{
		Use:   "inventory [PATH]",
		Short: "List a repository's owners and their objects",
		Long: `List what a repository applies: each owner with its cluster, key and objects, what could
not be rendered, and the folders that were skipped, with the reason.
Repositories given with --with serve as sources and blueprints; they are not listed.`,
		Args:              takes(0, 1),
		ValidArgsFunction: completeFolders,
	}
	flags.addTo(cmd)
	format := newChoice("text", "json").addTo(cmd, "format", "output format")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		world, under, err := c.load(cmd.Context(), flags, pathArgument(args, 0))
		if err != nil {
			return err
		}
		return c.printListing(catalog.List(world.Repos()[0], under), format.value)
	}
	return cmd
}
