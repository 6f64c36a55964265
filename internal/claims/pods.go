package claims

import (
	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
)

// podOf returns the metadata and spec of a long-running workload's pods, or nil.
func podOf(id model.ID, body map[string]any) map[string]any {
	switch id.GroupKind() {
	case "Pod":
		return body
	case "Deployment.apps", "StatefulSet.apps", "DaemonSet.apps", "ReplicaSet.apps", "ReplicationController",
		"Rollout.argoproj.io", "DeploymentConfig.apps.openshift.io":
		return manifest.Map(body, "spec", "template")
	}
	return nil
}

// nameLabel is the label that the API server gives each Namespace.
const nameLabel = "kubernetes.io/metadata.name"

// SelectableBy returns the labels by which a target can select an object, or nil.
func SelectableBy(body map[string]any) map[string]string {
	id := manifest.ID(body)
	labelled, labels := podOf(id, body), map[string]string{}
	if id.GroupKind() == "Namespace" {
		labelled, labels[nameLabel] = body, id.Name
	}
	for key, value := range manifest.Map(labelled, "metadata", "labels") {
		labels[key] = manifest.Scalar(value)
	}
	// A workload that is scaled to zero on purpose has no pods.
	if len(labels) == 0 || manifest.Scalar(body, "spec", "replicas") == "0" {
		return nil
	}
	return labels
}
