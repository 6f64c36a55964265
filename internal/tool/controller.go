package tool

import (
	"context"

	"github.com/dibs/dibs/internal/model"
)

// Controller is the part of a tool that creates objects in the cluster. Those objects appear in no manifest.
type Controller struct {
	// Role tells what an object means to the controller. It is asked only about objects of which Keep kept fields.
	Role    func(Input) ControllerRole
	Predict func(ctx context.Context, cluster Cluster) (Prediction, error)
	// Borrows is set if an owner looks to other clusters only for what its own cluster lacks, such as a blueprint.
	Borrows bool
}

// ControllerRole is what an object means to a controller.
type ControllerRole int

// The roles.
const (
	// Bystander is read only if other objects put the controller to work.
	Bystander ControllerRole = iota
	// Request puts the controller to work.
	Request
	// Definition puts the controller to work too, and decides what it makes for other objects, as a template does.
	Definition
)

// Cluster is what a controller can see: one cluster's objects, from every repository.
// Ids have their true scope and locations their repository. Results come in a stable order.
// Its jobs read no files.
type Cluster interface {
	Runner
	// InGroup returns the objects of an API group that the tool has kept.
	InGroup(group string) []Input
	// InNamespace returns all objects in a namespace.
	InNamespace(namespace string) []Input
	// Get returns the objects with an id.
	Get(id model.ID) []Input
	// Scoped drops the namespace from the id of a cluster-scoped kind.
	Scoped(id model.ID) model.ID
	// Plural returns the plural that a CRD gives to a kind, or "".
	Plural(group, kind string) string
}

// Prediction is what a controller will do.
type Prediction struct {
	Owners []Predicted
	// Notes are about objects of ordinary owners, such as templates.
	Notes []model.Remark
}

// Predicted is an owner whose objects appear in no manifest.
type Predicted struct {
	// Owner has ID, Tool, At and Notes set. The rest is taken from Holder.
	Owner   model.Owner
	Objects []model.Object
	// Holder applies the object that the owner stands for, such as a workload, or the source of a copy.
	Holder *model.Owner
	// Lacks is set if a blueprint or a template that the owner needs is not on the cluster.
	Lacks bool
	// Bodies holds the fields of stamped objects, for the next controller to read. They are never stored.
	Bodies map[model.ID]map[string]any
}
