package tool

import "github.com/dibs/dibs/internal/model"

// EntryPoint is a file that declares owners by itself. Both paths start at the repository's root.
type EntryPoint struct {
	Kind model.Tool `json:"kind"`
	File string     `json:"file"`
	Root string     `json:"root"`
}

// Repository is what an entry point's tool is told of its surroundings.
type Repository struct {
	// Name lacks the organisation.
	Name string
	// Vars holds the configured variables of the entry point's cluster.
	Vars map[string]string
	// VarsOf returns those of a cluster that the entry point declares, if the configuration names that one.
	VarsOf func(model.Cluster) map[string]string
}

// Declared is the result of reading an entry point.
type Declared struct {
	Deployments []Deployment
	// Gaps lists what it deploys, or may deploy, that dibs could not make an owner of.
	Gaps []Gap
	// Logins holds, by their files, the login with which it runs entry points that declare their own clusters.
	Logins map[string]model.Login
	// Parts lists the other files that it is made of. They are no manifests, and those that are entry points declare
	// nothing by themselves.
	Parts []string
	// Skipped lists files that need no guessed owner, whatever becomes of the deployments. Unlike Parts, an entry point
	// among them still declares its own.
	Skipped []string
	// IsOther is set if the file only has the name of an entry point, and so may be a manifest.
	IsOther bool
}

// Gap is a note about a line of an entry point. It is dropped if a deploys entry says what the line does.
type Gap struct {
	Note model.Note `json:"note"`
	// Applies holds globs, one of which is the chart, folder or manifest that the line applies.
	// Without any, no entry makes up for the gap.
	Applies []string `json:"applies,omitempty"`
}
