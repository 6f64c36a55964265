package cli

import (
	"github.com/spf13/cobra"

	"github.com/dibs/dibs/cmd/dibs/internal/catalog"
)

func (c *Command) owner() *cobra.Command {
	var flags sourceFlags
	cmd := &cobra.Command{
		Use:   "owner QUERY [PATH]",
		Short: "Find who owns an object, a Tanka hash or a key",
		Long: `Search this repository and those given with --with. QUERY is an object id or part of one,
a glob in which * matches any text, a Tanka hash or its first 6 digits, or an owner's key.

Exit status: 0 something owns it, 1 nothing that dibs could see does, 2 the search could not run.`,
		Example: `  dibs owner redis
  dibs owner Deployment/shop/web
  dibs owner 'ConfigMap/shop/*' --with billing=../billing
  dibs owner cc3fe2ec
  dibs owner helm:shop/web`,
		Args:              takes(1, 2),
		ValidArgsFunction: completeFolders,
	}
	flags.addTo(cmd)
	format := newChoice("text", "json").addTo(cmd, "format", "output format")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		query, err := catalog.ParseQuery(args[0])
		if err != nil {
			return err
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
