package claims

import (
	"slices"

	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
)

// The rule is that of GetVolumeName in the CSI plugin of Kubernetes, which names a volume by its driver and handle.
// When two may share one is a guess of dibs's at what people mean.
func volumeHandle() Kind {
	return Kind{
		Name: "volumeHandle", Find: findVolumeHandle, Compare: compareVolumes,
		Naming:  model.Naming{Form: model.Text, Noun: "the volume handle", StandsAlone: true},
		Subject: "volumeHandle:HANDLE", Claimants: "A PersistentVolume, among those of its CSI driver",
		Sharing: "Both are only ReadOnlyMany; or both are ReadWriteMany with equal attributes, and not reserved for one namespace. " +
			"Without attributes, they must be reserved for two",
		Lead: "The volume handle %s is used by", Trail: ", with the same driver",
		Harm: "Kubernetes treats them as one volume, so a pod may get the other's data, or hang while it waits for the mount",
		Fix:  "Give each PersistentVolume its own `volumeHandle`, or let both workloads use one claim",
	}
}

// The terms of a claim on a volume.
const (
	modesTerm      = "modes"
	attributesTerm = "attributes"
	reservedTerm   = "reserved for"
)

func findVolumeHandle(id model.ID, body map[string]any) []model.Target {
	if id.Kind != "PersistentVolume" || id.Group != "" {
		return nil
	}
	csi := manifest.Map(body, "spec", "csi")
	target := targetOn(manifest.Scalar(csi, "volumeHandle"))
	target.Variant = manifest.String(csi, "driver")
	attributes := ""
	if len(manifest.Map(csi, "volumeAttributes")) > 0 {
		attributes = digestOf(csi["volumeAttributes"])
	}
	target.Terms = termsOf(map[string][]string{
		modesTerm:      manifest.Scalars(body, "spec", "accessModes"),
		attributesTerm: {attributes},
		reservedTerm:   {manifest.String(body, "spec", "claimRef", "namespace")},
	})
	return []model.Target{target}
}

func compareVolumes(a, b Claimant) Overlap {
	isReadOnly := func(c Claimant) bool { return slices.Equal(c.Term(modesTerm), []string{"ReadOnlyMany"}) }
	isShare := func(c Claimant) bool { return slices.Contains(c.Term(modesTerm), "ReadWriteMany") }
	switch {
	case isReadOnly(a) && isReadOnly(b):
		return Apart
	case !isShare(a) || !isShare(b) || !agreeOn(attributesTerm, a, b):
		return Possible
	}
	// A PersistentVolumeClaim cannot cross namespaces, so a share that two namespaces use needs two volumes, and no pod
	// mounts both. If the volumes are not reserved, attributes that name the same share show that this is intended.
	areReserved := a.Term(reservedTerm) != nil && b.Term(reservedTerm) != nil
	if areReserved && !agreeOn(reservedTerm, a, b) || !areReserved && a.Term(attributesTerm) != nil {
		return Apart
	}
	return Possible
}
