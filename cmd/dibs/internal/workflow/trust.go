package workflow

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Trust has every git that this process starts accept the repositories of the folders that the workflow names,
// whoever owns them. In a container job the workspace belongs to the runner's user, and steps run as another.
func (j *Job) Trust(folders ...string) error {
	var settings []setting
	for _, folder := range folders {
		if root := repositoryRoot(realPath(folder), realPath(j.workspace)); root != "" {
			settings = append(settings, setting{"safe.directory", root})
		}
	}
	for _, variable := range configEnv(settings...) {
		name, value, _ := strings.Cut(variable, "=")
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	return nil
}

// repositoryRoot returns the root of the working tree that holds folder, or "". It looks above folder only within the
// workspace: nobody has vouched for a repository around any other, such as one in /tmp.
func repositoryRoot(folder, workspace string) string {
	for folder != "" {
		if _, err := os.Stat(filepath.Join(folder, ".git")); err == nil {
			return folder
		}
		if workspace == "" || !strings.HasPrefix(folder, workspace+string(filepath.Separator)) {
			break
		}
		folder = filepath.Dir(folder)
	}
	return ""
}

// realPath returns a path as Git compares it, or "" if there is no such file.
func realPath(name string) string {
	absolute, err := filepath.Abs(name)
	if err != nil || name == "" {
		return ""
	}
	resolved, _ := filepath.EvalSymlinks(absolute)
	return resolved
}

// setting is one line of Git's configuration.
type setting struct{ key, value string }

// configEnv returns the variables that give git these settings, after any that the environment already gives it.
func configEnv(settings ...setting) []string {
	count, _ := strconv.Atoi(os.Getenv("GIT_CONFIG_COUNT"))
	var env []string
	for _, s := range settings {
		number := strconv.Itoa(count)
		env = append(env, "GIT_CONFIG_KEY_"+number+"="+s.key, "GIT_CONFIG_VALUE_"+number+"="+s.value)
		count++
	}
	return append(env, "GIT_CONFIG_COUNT="+strconv.Itoa(count))
}
