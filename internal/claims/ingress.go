package claims

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
)

func ingressRoute() Kind {
	return asRoute(Kind{
		Name: "route", Find: findIngressRoutes, Compare: compareIngresses,
		Claimants: "An Ingress, for each of its paths",
		Sharing: "The classes differ; only one path is Exact; one is an ingress-nginx canary; Traefik's entry points or TLS, " +
			"an AWS load balancer's group, ports or conditions, or GKE's static addresses differ",
		Trail: ", in one class",
		Harm:  "Only one gets the traffic, mostly the older, or an admission webhook refuses the newer",
		Fix:   "Change the host, path or class of one, or mark it as an ingress-nginx canary",
	})
}

// The terms of an Ingress's claim. Each is a list, and a missing list means all values.
const (
	listenPortsTerm = "listenPorts"
	entryPointsTerm = "entryPoints"
	tlsOnlyTerm     = "tlsOnly"
)

// The prefixes of two controllers' annotations.
const (
	albPrefix     = "alb.ingress.kubernetes.io/"
	traefikPrefix = "traefik.ingress.kubernetes.io/"
)

// frontend is where an Ingress is served.
type frontend struct {
	// name is the class, and the load balancer if the class has several.
	name  string
	terms []model.Requirement
	// isALB is set for AWS's controller.
	isALB bool
	// isAlone is set if no other Ingress can meet this one. With hasOwnAddress, only one that names the same host can.
	isAlone, hasOwnAddress bool
}

func isIngress(id model.ID) bool {
	return id.Kind == "Ingress" && (id.Group == "networking.k8s.io" || id.Group == "extensions")
}

func findIngressRoutes(id model.ID, body map[string]any) (targets []model.Target) {
	if !isIngress(id) || annotationIsTrue(body, "nginx.ingress.kubernetes.io/canary") {
		return nil
	}
	front := frontendOf(body)
	for _, rule := range manifest.List(body, "spec", "rules") {
		host := manifest.String(rule, "host")
		for _, path := range manifest.List(rule, "http", "paths") {
			// ingress-nginx and Traefik match a path of the type ImplementationSpecific as a prefix.
			taken := match{path: manifest.String(path, "path"), pathType: "Prefix"}
			if manifest.String(path, "pathType") == "Exact" {
				taken.pathType = "Exact"
			}
			if front.isALB {
				taken.conditions = albConditions(body, manifest.Map(path, "backend"))
			}
			target := taken.target(host, front.name, front.terms...)
			target.Shared = front.isAlone || front.hasOwnAddress && host == ""
			targets = append(targets, target)
		}
	}
	return targets
}

// frontendOf tells the controller by the class, and else by the annotations, which often outlast a change of class.
func frontendOf(body map[string]any) frontend {
	class := cmp.Or(manifest.String(body, "spec", "ingressClassName"), annotation(body, "kubernetes.io/ingress.class"))
	address := annotation(body, "kubernetes.io/ingress.global-static-ip-name", "kubernetes.io/ingress.regional-static-ip-name")
	isGKE := class == "gce" || class == "gce-internal"
	switch {
	case address != "" && (isGKE || class == ""):
		return gkeFrontend(cmp.Or(class, "gce")+" "+address, body)
	case isGKE, class == "tailscale":
		return frontend{name: class, hasOwnAddress: true}
	case strings.Contains(class, "nginx"):
		return frontend{name: class}
	case class == "alb", hasAnnotationsOf(body, albPrefix) && !strings.Contains(class, "traefik"):
		return albFrontend(class, body)
	}
	return traefikFrontend(class, body)
}

// gkeFrontend follows pkg/annotations of ingress-gce. Each Ingress gets its own load balancer, so two meet only on one
// port of one static address.
func gkeFrontend(name string, body map[string]any) frontend {
	var ports []string
	allowsHTTP, err := strconv.ParseBool(annotation(body, "kubernetes.io/ingress.allow-http"))
	if allowsHTTP || err != nil {
		ports = append(ports, "80")
	}
	certificate := annotation(body, "ingress.gcp.kubernetes.io/pre-shared-cert", "networking.gke.io/managed-certificates")
	if certificate != "" || len(manifest.List(body, "spec", "tls")) > 0 {
		ports = append(ports, "443")
	}
	return frontend{name: name, terms: []model.Requirement{termOf(listenPortsTerm, ports...)}}
}

// albFrontend follows the AWS Load Balancer Controller's guide to annotations: an Ingress shares a load balancer only
// with those of its group, and its rules are only on its own ports.
func albFrontend(class string, body map[string]any) frontend {
	group := annotation(body, albPrefix+"group.name")
	ports := termOf(listenPortsTerm, albPorts(body)...)
	return frontend{name: class + " " + group, terms: []model.Requirement{ports}, isALB: true, isAlone: group == ""}
}

func albPorts(body map[string]any) (ports []string) {
	listed := annotation(body, albPrefix+"listen-ports")
	// Whatever the rules say, the HTTP ports of a group with this annotation only redirect.
	redirects := annotation(body, albPrefix+"ssl-redirect") != ""
	var listeners []map[string]any
	err := json.Unmarshal([]byte(listed), &listeners)
	switch {
	case listed == "" && annotation(body, albPrefix+"certificate-arn") != "":
		return []string{"443"}
	case listed == "":
		return []string{"80"}
	case err != nil:
		return nil
	}
	for _, listener := range listeners {
		ports = append(ports, manifest.Scalar(listener, "HTTPS"))
		if !redirects {
			ports = append(ports, manifest.Scalar(listener, "HTTP"))
		}
	}
	return ports
}

// albConditions returns what an annotation that is named for a path's backend adds to its rule, in a fixed order.
func albConditions(body, backend map[string]any) map[string]any {
	service := cmp.Or(manifest.String(backend, "service", "name"), manifest.String(backend, "serviceName"))
	text := annotation(body, albPrefix+"conditions."+service)
	if text == "" {
		return nil
	}
	var conditions []any
	err := json.Unmarshal([]byte(text), &conditions)
	if err != nil {
		return map[string]any{"text": text}
	}
	byText := map[string]any{}
	for _, condition := range conditions {
		compact, _ := json.Marshal(condition)
		byText[string(compact)] = condition
	}
	return byText
}

// traefikFrontend follows Traefik's reference for routers. One without entry points is on all, and one with any TLS
// option ignores plain requests. An Ingress's spec.tls only supplies certificates.
func traefikFrontend(class string, body map[string]any) frontend {
	entryPoints := splitList(annotation(body, traefikPrefix+"router.entrypoints"))
	terms := []model.Requirement{termOf(entryPointsTerm, entryPoints...)}
	if annotationIsTrue(body, traefikPrefix+"router.tls") || hasAnnotationsOf(body, traefikPrefix+"router.tls.") {
		terms = append(terms, model.Is(tlsOnlyTerm, "true"))
	}
	return frontend{name: class, terms: terms}
}

func compareIngresses(a, b Claimant) Overlap {
	if !agreeOn(tlsOnlyTerm, a, b) {
		// An entry point can turn TLS on for all its routers, as websecure does in Traefik's chart. That is likely if both name it.
		return meetIf(seq.Overlap(a.Term(entryPointsTerm), b.Term(entryPointsTerm)))
	}
	return meetIf(mayOverlap(a.Term(entryPointsTerm), b.Term(entryPointsTerm)) &&
		mayOverlap(a.Term(listenPortsTerm), b.Term(listenPortsTerm)))
}
