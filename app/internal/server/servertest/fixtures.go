package servertest

import (
	"fmt"
	"maps"
	"strings"
	"sync"

	"github.com/dibs/dibs/app/internal/fakegithub"
)

// Claims returns a manifest under deploy/ for each of these ConfigMaps of the namespace shop.
func Claims(names ...string) fakegithub.Files {
	files := fakegithub.Files{}
	for _, name := range names {
		files["deploy/"+name+".yaml"] = ConfigMap(name)
	}
	return files
}

// ConfigMap returns a manifest whose name is on line 4.
func ConfigMap(name string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: %q\n  namespace: shop\n", name)
}

// OnProd adds a configuration that names the cluster, unless the files have one.
func OnProd(files fakegithub.Files) fakegithub.Files {
	all := fakegithub.Files{".dibs.yaml": "cluster: prod\n"}
	maps.Copy(all, files)
	return all
}

// Public adds a public repository on the cluster prod.
func (r *Rig) Public(name string, files fakegithub.Files) *fakegithub.Repo {
	return r.Acme.AddRepo(name, fakegithub.RepoOptions{Files: OnProd(files)})
}

// Private adds a private repository on the cluster prod.
func (r *Rig) Private(name string, files fakegithub.Files) *fakegithub.Repo {
	return r.Acme.AddRepo(name, fakegithub.RepoOptions{Files: OnProd(files), Private: true})
}

// Propose opens a pull request that claims these ConfigMaps.
func Propose(repo *fakegithub.Repo, names ...string) *fakegithub.Pull {
	return repo.Open(fakegithub.PullOptions{Files: Claims(names...)})
}

// Fetches matches the requests that fetch a repository.
func Fetches(repo *fakegithub.Repo) func(fakegithub.Request) bool {
	prefix := "/" + repo.FullName() + ".git/"
	return func(request fakegithub.Request) bool { return request.Git && strings.HasPrefix(request.Path, prefix) }
}

// Fail has the matching requests answered with a status, until the faults are set again.
func (r *Rig) Fail(status int, matches func(fakegithub.Request) bool) {
	r.GitHub.SetFaults(func(request fakegithub.Request) fakegithub.Fault {
		if matches(request) {
			return fakegithub.Fault{Status: status}
		}
		return fakegithub.Fault{}
	})
}

// Hold holds the matching requests up until release is called.
func (r *Rig) Hold(matches func(fakegithub.Request) bool) (release func()) {
	gate := make(chan struct{})
	release = sync.OnceFunc(func() { close(gate) })
	r.tb.Cleanup(release)
	r.GitHub.SetFaults(func(request fakegithub.Request) fakegithub.Fault {
		if matches(request) {
			<-gate
		}
		return fakegithub.Fault{}
	})
	return release
}

// AwaitRun waits until the head has a run, finished or not.
func (r *Rig) AwaitRun(checked Checked) {
	r.tb.Helper()
	r.Await("a check run", func() bool { return len(checked.Runs()) > 0 })
}
