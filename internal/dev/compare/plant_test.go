package compare

import (
	"context"
	"fmt"
	"os"
	"path"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
)

// maxApart bounds a repository's pairs of folders on two clusters.
const maxApart = 4

// labels says which folders of a repository on GitHub go to which cluster.
type labels struct {
	Repository, Commit string
	Clusters           []struct {
		Name    string
		Folders []string
	}
}

// pair is two folders that each get a ClusterRole of one name: first in the base commit, and second in the next.
type pair struct {
	name, first, second string
	oneCluster          bool
}

// pairs joins each folder with the next of its cluster. It also joins the folders that two neighbouring clusters list at one place.
func (l labels) pairs() []pair {
	var together, apart []pair
	for c, cluster := range l.Clusters {
		for i := 1; i < len(cluster.Folders); i++ {
			together = append(together, pair{first: cluster.Folders[i-1], second: cluster.Folders[i], oneCluster: true})
		}
		if c == 0 {
			continue
		}
		previous := l.Clusters[c-1].Folders
		share := max(1, maxApart/(len(l.Clusters)-1))
		for i := range min(share, len(previous), len(cluster.Folders)) {
			apart = append(apart, pair{first: previous[i], second: cluster.Folders[i]})
		}
	}
	all := slices.Concat(together, apart[:min(len(apart), maxApart)])
	for i := range all {
		all[i].name = fmt.Sprintf("dibs-planted-%03d", i)
	}
	return all
}

// git runs commands in dir, without the user's hooks, filters and identity, and stops at the first that fails.
func git(ctx context.Context, dir string, commands ...[]string) error {
	env := []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1"}
	for _, command := range commands {
		args := append([]string{"-C", dir, "-c", "user.name=dibs", "-c", "user.email=dibs@example.com"}, command...)
		if _, err := output(ctx, env, "git", args...); err != nil {
			return err
		}
	}
	return nil
}

func commitAll(ctx context.Context, dir string) error {
	return git(ctx, dir, []string{"add", "--all", "--force"}, []string{"commit", "--message", "Plant"})
}

// plant fills the empty folder dir with a copy of clone that has two more commits.
func plant(ctx context.Context, clone, dir string, l labels) error {
	err := git(ctx, dir,
		[]string{"clone", "--shared", "--no-checkout", "--origin", "origin", clone, "."},
		// The origin tells dibs which Flux and Argo CD sources are this repository.
		[]string{"remote", "set-url", "origin", "https://github.com/" + l.Repository + ".git"},
		[]string{"checkout", "--detach", l.Commit},
	)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, p := range l.pairs() {
		if err := addClusterRole(root, p.first, p.name); err != nil {
			return err
		}
	}
	if err := commitAll(ctx, dir); err != nil {
		return err
	}
	for _, p := range l.pairs() {
		if err := addClusterRole(root, p.second, p.name); err != nil {
			return err
		}
	}
	return commitAll(ctx, dir)
}

// addClusterRole adds an object to a kustomization, a chart or a plain folder, as its author would.
func addClusterRole(root *os.Root, folder, name string) error {
	has := func(file string) bool {
		_, err := root.Stat(path.Join(folder, file))
		return err == nil
	}
	file := name + ".yaml"
	manifest := fmt.Appendf(nil, "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata:\n  name: %s\nrules: []\n", name)
	for _, kustomization := range konfig.RecognizedKustomizationFileNames() {
		if has(kustomization) {
			if err := addResource(root, path.Join(folder, kustomization), file); err != nil {
				return err
			}
			return root.WriteFile(path.Join(folder, file), manifest, 0o600)
		}
	}
	if has("Chart.yaml") {
		folder = path.Join(folder, "templates")
		if err := root.MkdirAll(folder, 0o700); err != nil {
			return err
		}
	}
	return root.WriteFile(path.Join(folder, file), manifest, 0o600)
}

func addResource(root *os.Root, kustomization, file string) error {
	text, err := root.ReadFile(kustomization)
	if err != nil {
		return err
	}
	node, err := kyaml.Parse(string(text))
	if err == nil {
		err = node.PipeE(kyaml.LookupCreate(kyaml.SequenceNode, "resources"), kyaml.Append(kyaml.NewStringRNode(file).YNode()))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", kustomization, err)
	}
	edited, err := node.String()
	if err != nil {
		return err
	}
	return root.WriteFile(kustomization, []byte(edited), 0o600)
}
