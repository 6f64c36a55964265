package model

// Cluster is what is known of the place that an owner applies to. The zero value is an unknown cluster.
type Cluster struct {
	// Name comes from configuration.
	Name string `json:"name,omitempty"`
	// Declared is what the tool itself says, and Kind what sort of thing that is.
	Declared string      `json:"declared,omitempty"`
	Kind     ClusterKind `json:"kind,omitempty"`
	// Server is the URL that a cluster Secret in Git gives for a DestinationName.
	Server string `json:"server,omitempty"`
	// Via is the cluster that holds a KubeConfig Secret.
	Via string `json:"via,omitempty"`
	// Login is set for a cluster that a pipeline logs in to, also if a file declares it in another way.
	Login Login `json:"login,omitzero"`
	// Hub is set for a deployer's in-cluster destination, which is one cluster within a repository.
	Hub bool `json:"hub,omitempty"`
	// Alike lists, with spaces between, the organisation's names that may be another spelling of Name.
	Alike string `json:"-"`
}

// Login is what a pipeline gives to reach a cluster. A part that Git does not hold is its expression, as in "${vars.REGION}".
type Login struct {
	// Name is the Provider's name for the cluster. It is unique within an Account, such as a project, and a Region.
	Name     string `json:"name,omitempty"`
	Provider string `json:"provider,omitempty"`
	Account  string `json:"account,omitempty"`
	Region   string `json:"region,omitempty"`
	// Environment is set if the pipeline runs in one, and that may give the expressions other values.
	Environment string `json:"environment,omitempty"`
}

// ClusterKind is a way for a tool to declare a cluster.
type ClusterKind string

// The ways to declare a cluster.
const (
	// APIServer is a URL that a pipeline applies to.
	APIServer ClusterKind = "apiServer"
	// Context is the name of a kubeconfig context.
	Context ClusterKind = "context"
	// LoggedIn is a label for a Login.
	LoggedIn ClusterKind = "login"
	// Environment is the name of a pipeline's environment, when the pipeline says nothing else about its cluster.
	Environment ClusterKind = "environment"
	// DestinationServer and DestinationName are the two forms of a deployer's destination.
	DestinationServer ClusterKind = "destinationServer"
	DestinationName   ClusterKind = "destinationName"
	// Selected stands for each cluster that a generator selects and Git does not name. Declared is then only for display.
	Selected ClusterKind = "selected"
	// RootLabel is how a finding names the cluster of a root.
	RootLabel ClusterKind = "root"
	// EntryFolder is the folder that a cluster's deployer starts from.
	EntryFolder ClusterKind = "entryFolder"
	// KubeConfig is "namespace/name" of the Secret that sends a deployer to another cluster.
	KubeConfig ClusterKind = "kubeConfig"
)

// String returns the cluster's name, else what its tool declares. It is empty for an unknown cluster.
func (c Cluster) String() string {
	switch {
	case c.Name != "":
		return c.Name
	case c.Declared == "" && c.Hub:
		return "in-cluster"
	}
	return c.Declared
}

// IsURL reports whether what is declared is an API server's address.
func (c Cluster) IsURL() bool { return c.Kind == APIServer || c.Kind == DestinationServer }

// IsDestination reports whether what is declared is a deployer's destination.
func (c Cluster) IsDestination() bool {
	return c.Kind == DestinationName || c.Kind == DestinationServer || c.Kind == Selected
}

// IsNamedOrDeclared reports whether the cluster has a name or a declaration. Hub alone does not count.
func (c Cluster) IsNamedOrDeclared() bool { return c.Name != "" || c.Declared != "" }
