package tool

import (
	"context"

	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/source/vfs"
	"github.com/dibs/dibs/render/config"
)

// Deployer is the part of a tool that turns objects into more owners.
type Deployer struct {
	// InGroup reports whether an API group is the tool's. Declare is called for each object in such a group of which
	// Keep kept fields.
	InGroup func(group string) bool
	Declare func(ctx context.Context, lookup Lookup, in Input) ([]Deployment, []model.Note, error)

	// Charts names the charts that install the tool. A pipeline that installs one hands its releases over to the tool.
	Charts []string

	// ClusterOf returns the cluster that the tool takes an owner to be on, if it can tell more than Owner.Cluster does.
	ClusterOf func(*model.Owner) model.Cluster
	// Arrange may put the owners that no object declares on clusters, before anything is declared.
	Arrange func(seeds []*model.Owner)
	// Registers returns the destination name and the server that a kept object makes known, if any.
	Registers func(body map[string]any) (name, server string)
	// Variants returns the ways to render a guessed owner that may declare other owners for each of several clusters.
	Variants func(ctx context.Context, runner Runner, guessed *model.Owner) ([]Variant, error)
}

// Variant is a guessed owner with the values of one cluster.
type Variant struct {
	// Name is what the File's path calls the cluster.
	Name, File string
	Job        Job
}

// Lookup is what a deployer can see from one object. Its jobs read the repository being indexed.
// If a look-up would later have another answer, the object is declared again.
type Lookup interface {
	Runner
	// Find returns an object that the tool has kept, from the same cluster. An unknown namespace matches any.
	Find(id model.ID) (Input, bool)
	// List returns the objects of a kind that the tool has kept, from the same cluster, sorted by id.
	List(group, kind string) []Input
	// IsOthers reports whether several entry points, none of them this object's, each apply their own copy of an id.
	// They are alternatives, and nothing says which of them this object goes with.
	IsOthers(id model.ID) bool
	// Data returns the decoded data of a ConfigMap or Secret on the same cluster, or nil if Git has none.
	// The values of a Secret are kept out of caches and messages by the caller, wherever they end up.
	// valuesFiles names the keys whose values are YAML files.
	Data(ctx context.Context, id model.ID, valuesFiles ...string) (map[string]string, error)
	// IsOwn reports whether a remote is the repository being indexed, at any of its branches.
	IsOwn(remote vfs.Remote) bool
	// Config returns the repository's configuration.
	Config() *config.Config
	// Vars returns the configured variables for an owner that renders path and declares cluster.
	Vars(path string, cluster model.Cluster) map[string]string

	// Skip tells of files that the object leaves out on purpose, so that they are no guessed owner's.
	Skip(files []model.Location)
	// Expect tells of folders that the object deploys in ways that Git does not show, so that they are guessed owners.
	Expect(glob string)
	// Assume tells of an object that is taken not to exist. An id without a name stands for all that List would give.
	Assume(missing model.ID)
}

// Deployment is an owner that an object or a file declares.
type Deployment struct {
	// Owner has ID, Tool, Path, At, Keys, Prunes, Cascades, Namespace and Notes set. The ID need only be unique in a
	// cluster that has no collisions. Cluster and KeyCluster are set if the declaration gives them. KeyCluster defaults
	// to the holder's cluster, and Cluster to KeyCluster. An entry point's owner may also have Origins, or be Guessed.
	// A guessed one is dropped if a declared owner reads the file at At.
	Owner model.Owner
	// Job renders the owner's objects. It is nil if they cannot be rendered.
	Job Job
	// WithVars takes the place of Job for an owner of DeclareFile that needs the variables of its own cluster.
	WithVars func(vars map[string]string) Job
	// KeyFollows moves the key to Cluster, as for a release.
	KeyFollows bool
	// ListedAs holds the paths by which a deploys entry may describe the owner. Such an entry takes its place.
	ListedAs []string
	// ListedByKey is set if a deploys entry with the owner's key also takes its place. That is needed when nothing says
	// which folder the owner's chart is built from.
	ListedByKey bool
	// Variant tells apart the owners that one object generates.
	Variant string
	// Reapplies is set if the owner may render the folder that declares it, with changes to the objects beside it.
	// Only the first of an object's deployments can have it.
	Reapplies bool
	// Bootstraps is set if the owner is the first on its cluster, wherever it is declared. Its path is where the cluster
	// starts, and all declarations of it with that path are one owner: one may be applied by hand, and one from Git.
	Bootstraps bool
	// DependsOn lists the owners that it waits for. They are declared on the same cluster as it is.
	DependsOn []model.OwnerID

	// Definition is equal for the deployments of several entry points that do the same. On one cluster, they are one owner.
	Definition string
	// IsRun is set if a pipeline runs the file that defines the owner. The deployment then replaces those with its Definition
	// that the file declares by itself, on whatever cluster.
	IsRun bool
	// PartOf is the Definition of the owner that carries the failures of the whole file. If IsRun is set, the deployment
	// replaces that one too, since the pipeline may supply what the file lacks.
	PartOf string
}
