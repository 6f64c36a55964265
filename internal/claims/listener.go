package claims

import (
	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
)

// gatewayListener follows Gateway API's rules for distinct listeners, which hold across a Gateway and its ListenerSets.
func gatewayListener() Kind {
	return asRoute(Kind{
		Name: "listener", Find: findListeners, Compare: compareListeners,
		Subject: "route:HOST/", Claimants: "A Gateway or a ListenerSet, for each of its listeners",
		Sharing: "The Gateways, ports or protocols differ. HTTPS counts as TLS",
		Lead:    "%s has a listener in", Trail: ", on the same port of one Gateway",
		Harm: "At most one of the listeners is served, and some controllers turn both off",
		Fix:  "Keep one listener and attach all routes to it, or change the host or port of the other",
	})
}

func findListeners(id model.ID, body map[string]any) (targets []model.Target) {
	var gateway, namespace string
	switch {
	case id.Kind == "Gateway" && id.Group == gatewayGroup:
		gateway = id.Name
	case id.Kind == "ListenerSet" && id.Group == gatewayGroup, id.Kind == "XListenerSet" && id.Group == "gateway.networking.x-k8s.io":
		gateway, namespace = manifest.String(body, "spec", "parentRef", "name"), manifest.String(body, "spec", "parentRef", "namespace")
	}
	if gateway == "" {
		return nil
	}
	for _, listener := range manifest.Maps(body, "spec", "listeners") {
		protocol := manifest.String(listener, "protocol")
		if protocol == "HTTPS" {
			// The API calls the two distinct. But the name in the handshake chooses both, so Envoy Gateway and Cilium refuse the pair.
			protocol = "TLS"
		}
		via := gateway + " " + manifest.Scalar(listener, "port") + "/" + protocol
		targets = append(targets, match{}.target(manifest.String(listener, "hostname"), via, termOf(gatewayNamespaceTerm, namespace)))
	}
	return targets
}

// compareListeners skips two Gateways with the same name, which the rule on ids reports.
func compareListeners(a, b Claimant) Overlap {
	return meetIf(haveOneGateway(a, b) && (a.Object.Kind != "Gateway" || b.Object.Kind != "Gateway"))
}
