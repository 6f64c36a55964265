package claims

import "github.com/dibs/dibs/internal/model"

func defaultClass() Kind {
	return Kind{
		Name: "default", Find: findDefaultClass,
		Naming:  model.Naming{Noun: "the default", Names: []string{"storageclass", "ingressclass"}},
		Subject: "default:KIND", Claimants: "A StorageClass or an IngressClass that is marked as the default",
		Lead: "The default %s is claimed by",
		Harm: "An object that names no class silently gets the newest of them, and older clusters refuse it",
		Fix:  "Set the `is-default-class` annotation to `\"false\"` on all but one",
	}
}

// findDefaultClass follows the API server's admission plugins, which take only the exact word, in any of the annotations.
func findDefaultClass(id model.ID, body map[string]any) []model.Target {
	says := func(prefix string) bool {
		return annotation(body, prefix+".kubernetes.io/is-default-class") == "true"
	}
	switch {
	case id.Kind == "StorageClass" && id.Group == "storage.k8s.io" && (says("storageclass") || says("storageclass.beta")),
		id.Kind == "IngressClass" && id.Group == "networking.k8s.io" && says("ingressclass"):
		return []model.Target{targetOn(id.Kind)}
	}
	return nil
}
