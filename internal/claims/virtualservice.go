package claims

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
)

// meshHost follows the analyzer behind istioctl's message IST0109.
func meshHost() Kind {
	return asRoute(Kind{
		Name: "meshHost", Find: findMeshHosts, Compare: func(a, b Claimant) Overlap { return meetIf(mayOverlap(exportsOf(a), exportsOf(b))) },
		Subject: "route:HOST/", Claimants: "An Istio VirtualService in the mesh, for each of its hosts",
		Sharing: "They are exported to different namespaces",
		Trail:   ", in the mesh",
		Harm:    "Sidecars do not merge the VirtualServices of a host, so the rules of all but one are ignored",
		Fix:     "Merge them, or keep them apart with `exportTo`",
	})
}

// istioRoute follows Istio's guide to splitting a VirtualService: a gateway joins the rules of all those for a host.
func istioRoute() Kind {
	return asRoute(Kind{
		Name: "istioRoute", Find: findIstioRoutes, Compare: compareIstioRoutes,
		Claimants: "An Istio VirtualService on a gateway, for each host and match",
		Sharing:   "The gateways or any part of the matches differ",
		Trail:     ", with the same gateway and match",
		Harm:      "The gateway joins their rules in no promised order, and only the first gets the traffic",
		Fix:       "Change the host or the match of one",
	})
}

// meshGateway is the name that stands for all sidecars in a list of gateways.
const meshGateway = "mesh"

// The terms of a VirtualService's claim.
const (
	exportToTerm = "exportTo"
	// alsoInMeshTerm marks a claim on a gateway by one that is in the mesh too.
	alsoInMeshTerm = "alsoInMesh"
)

func isVirtualService(id model.ID) bool {
	return id.Kind == "VirtualService" && id.Group == "networking.istio.io"
}

func findMeshHosts(id model.ID, body map[string]any) []model.Target {
	if !isVirtualService(id) {
		return nil
	}
	spec := manifest.Map(body, "spec")
	if gateways := manifest.Scalars(spec, "gateways"); len(gateways) > 0 && !slices.Contains(gateways, meshGateway) {
		return nil
	}
	exports := termOf(exportToTerm, manifest.Scalars(spec, "exportTo")...)
	return seq.Map(istioHosts(spec), func(host string) model.Target { return match{}.target(host, meshGateway, exports) })
}

// istioHosts treats a name without a dot as a Service in the VirtualService's namespace, as Istio does. A delegate has
// no hosts.
func istioHosts(spec map[string]any) []string {
	return seq.Map(manifest.Scalars(spec, "hosts"), func(host string) string {
		if strings.ContainsAny(host, ".:*") || manifest.HasPlaceholder(host) {
			return host
		}
		return serviceHost(host, "")
	})
}

func findIstioRoutes(id model.ID, body map[string]any) (targets []model.Target) {
	if !isVirtualService(id) {
		return nil
	}
	spec := manifest.Map(body, "spec")
	for _, protocol := range []string{"http", "tls", "tcp"} {
		for _, rule := range manifest.Maps(spec, protocol) {
			matches := manifest.Maps(rule, "match")
			if len(matches) == 0 {
				matches = []map[string]any{nil} // It takes all requests.
			}
			for _, fields := range matches {
				targets = append(targets, istioTargets(spec, protocol, fields)...)
			}
		}
	}
	return targets
}

// istioTargets returns the claims of one match, which may name its own gateways and hosts.
func istioTargets(spec map[string]any, protocol string, fields map[string]any) (targets []model.Target) {
	hosts, gateways := istioHosts(spec), manifest.Scalars(spec, "gateways")
	if len(hosts) == 0 || len(gateways) == 0 {
		return nil
	}
	terms := []model.Requirement{termOf(exportToTerm, manifest.Scalars(spec, "exportTo")...)}
	if slices.Contains(gateways, meshGateway) {
		terms = append(terms, model.Is(alsoInMeshTerm, "true"))
	}
	if own := manifest.Scalars(fields, "gateways"); len(own) > 0 {
		gateways = own
	}
	if own := manifest.Scalars(fields, "sniHosts"); len(own) > 0 {
		hosts = own
	}
	taken := istioMatch(fields)
	for _, gateway := range gateways {
		if gateway == meshGateway {
			continue
		}
		namespace, name := splitIstioGateway(gateway)
		all := append(slices.Clip(terms), termOf(gatewayNamespaceTerm, namespace))
		for _, host := range hosts {
			targets = append(targets, taken.target(host, name+" "+protocol, all...))
		}
	}
	return targets
}

func istioMatch(fields map[string]any) match {
	m := match{pathType: "prefix", conditions: maps.Clone(fields)}
	for _, pathType := range []string{"prefix", "exact", "regex"} {
		if path := manifest.String(fields, "uri", pathType); path != "" {
			m.path, m.pathType = path, pathType
		}
	}
	maps.DeleteFunc(m.conditions, func(key string, value any) bool {
		isDefault := value == nil || value == false
		return isDefault || slices.Contains([]string{"uri", "gateways", "sniHosts", "name", "statPrefix"}, key)
	})
	return m
}

// splitIstioGateway reads the forms of Istio's resolveGatewayName: NAME, ./NAME, NAMESPACE/NAME and NAME.NAMESPACE.svc.
// The namespace is empty if it is the VirtualService's own.
func splitIstioGateway(text string) (namespace, name string) {
	namespace, name, hasSlash := strings.Cut(text, "/")
	if hasSlash {
		return strings.TrimPrefix(namespace, "."), name
	}
	name, domain, _ := strings.Cut(text, ".")
	namespace, _, _ = strings.Cut(domain, ".")
	return namespace, name
}

// exportsOf returns the namespaces that see a VirtualService, or nil if all do.
func exportsOf(c Claimant) []string {
	exports := c.Term(exportToTerm)
	if slices.Contains(exports, "*") {
		return nil
	}
	return seq.Map(exports, func(namespace string) string { return cmp.Or(strings.TrimPrefix(namespace, "."), c.Object.Namespace) })
}

// compareIstioRoutes skips two VirtualServices that are both in the mesh, as the finding on their host covers them.
func compareIstioRoutes(a, b Claimant) Overlap {
	clashInMesh := a.Term(alsoInMeshTerm) != nil && b.Term(alsoInMeshTerm) != nil
	return meetIf(!clashInMesh && haveOneGateway(a, b) && mayOverlap(exportsOf(a), exportsOf(b)))
}
