package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

func (c *Command) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "version",
		Short:             "Print the version",
		Args:              takes(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			return c.print(fmt.Sprintf("dibs %s (%s %s/%s)\n", c.version(), runtime.Version(), runtime.GOOS, runtime.GOARCH))
		},
	}
}

func (c *Command) version() string {
	if c.Release != "" {
		return c.Release
	}
	info, _ := debug.ReadBuildInfo()
	return buildVersion(info)
}

// buildVersion returns what the go command recorded: the module's tag, a pseudo-version, or only the commit.
func buildVersion(info *debug.BuildInfo) string {
	if info == nil {
		return "devel"
	}
	if version := info.Main.Version; version != "" && version != "(devel)" {
		return version
	}
	var commit, dirty string
	for _, setting := range info.Settings {
		switch {
		case setting.Key == "vcs.revision":
			commit = fmt.Sprintf("-%.12s", setting.Value)
		case setting.Key == "vcs.modified" && setting.Value == "true":
			dirty = "+dirty"
		}
	}
	return "devel" + commit + dirty
}
