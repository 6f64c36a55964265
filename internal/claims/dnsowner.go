package claims

import (
	"cmp"
	"maps"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/dibs/dibs/internal/manifest"
	"github.com/dibs/dibs/internal/model"
	"github.com/dibs/dibs/internal/seq"
)

// The flags and their defaults are from docs/flags.md of external-dns.
func dnsOwner() Kind {
	return Kind{
		Name: "dnsOwner", Scope: Organisation, Find: findDNSOwners, Compare: compareDNSOwners,
		Naming:  model.Naming{Form: model.Text, Noun: "the zone and owner id"},
		Subject: "dnsOwner:ZONE/ID",
		Claimants: "A workload that runs external-dns, for each `--domain-filter` and `--zone-id-filter`. " +
			"Without any, the zone is `*`, which meets all others",
		Sharing: "Neither has the policy `sync`; or the provider, server, account, zone type, TXT prefix or TXT suffix differs",
		Lead:    "The DNS zone and owner id %s are used by",
		Harm:    "If they reach one zone, external-dns treats the other's records as its own and deletes them, again and again",
		Fix:     "Give each its own `--txt-owner-id`",
	}
}

// The terms of a claim on an owner id.
const (
	// deletesTerm marks an instance that deletes the records which it does not want.
	deletesTerm  = "deletes"
	zoneTypeTerm = "zone type"
	zoneIDsTerm  = "zone ids"
	// inClusterTerm marks an instance whose DNS server runs beside it.
	inClusterTerm = "in cluster"
	// subdomainsTerm marks a claim on a domain of which an instance has only parts, and lists those.
	subdomainsTerm = "subdomains"
	excludedTerm   = "excluded"
)

func findDNSOwners(id model.ID, body map[string]any) (targets []model.Target) {
	containers := manifest.List(podOf(id, body), "spec", "containers")
	for _, container := range containers {
		if !strings.Contains(manifest.String(container, "image"), "external-dns") || imageName(container) != "external-dns" {
			continue
		}
		flags := readFlags(container, "EXTERNAL_DNS_")
		isDry, _ := strconv.ParseBool(flags.last("dry-run"))
		isIdle := isDry || manifest.Scalar(body, "spec", "replicas") == "0"
		if !isIdle && flags.last("registry") != "noop" && flags.last("provider") != "inmemory" {
			targets = append(targets, dnsTargets(flags, containers)...)
		}
	}
	return targets
}

// imageName returns the last part of the name of a container's image, without its tag.
func imageName(container any) string {
	name, _, _ := strings.Cut(path.Base(manifest.String(container, "image")), "@")
	name, _, _ = strings.Cut(name, ":")
	return name
}

func dnsTargets(flags flags, containers []any) []model.Target {
	owner := cmp.Or(flags.last("txt-owner-id"), "default")
	zones := seq.Map(flags.all("domain-filter"), canonicalDomain)
	if flags.last("regex-domain-filter") != "" { // It overrides the list.
		zones = nil
	}
	zoneIDs := seq.Map(flags.all("zone-id-filter"), path.Base) // Route 53 also takes /hostedzone/ID.
	terms := map[string][]string{
		zoneIDsTerm:  zoneIDs,
		excludedTerm: seq.Map(flags.all("exclude-domains"), canonicalDomain),
		zoneTypeTerm: flags.all("aws-zone-type", "google-zone-visibility", "alibaba-cloud-zone-type", "oci-zone-scope"),
	}
	if cmp.Or(flags.last("policy"), "sync") == "sync" {
		terms[deletesTerm] = []string{"true"}
	}
	servers := seq.Map(append(flags.all("rfc2136-host", "pdns-server", "pihole-server"), splitList(flags.env["ETCD_URLS"])...), hostOf)
	if slices.ContainsFunc(servers, isInCluster) {
		terms[inClusterTerm] = []string{"true"}
	}
	names := seq.Map(slices.Concat(zones, zoneIDs), func(zone string) string { return zone + "/" + owner })
	targets := onEach(names, termsOf(terms))
	parents := parentDomains(zones)
	switch {
	case len(names) > 0:
		parents[anyZone] = slices.Concat(zones, zoneIDs)
	case reachesAllZones(flags):
		parents[anyZone] = nil
	}
	for _, parent := range slices.Sorted(maps.Keys(parents)) {
		target := targetOn(parent + "/" + owner)
		terms[subdomainsTerm] = parents[parent]
		// Two instances that have a filter in common meet on that.
		terms[earlierTerm] = seq.Map(parents[parent], func(zone string) string { return zone + "/" + owner })
		target.Terms = termsOf(terms)
		targets = append(targets, target)
	}
	variant := strings.Join(append(registryOf(flags, containers), servers...), " ")
	for i := range targets {
		targets[i].Variant = variant
	}
	return targets
}

// anyZone stands for all zones of an account. It lies above every domain.
const anyZone = "*"

// reachesAllZones reports whether an instance without domains or zone ids has no other filter either. An instance that
// names no provider must get its flags from somewhere that dibs cannot see.
func reachesAllZones(flags flags) bool {
	return flags.last("provider") != "" && len(flags.all("regex-domain-filter", "zone-name-filter", "aws-zone-tags")) == 0
}

func canonicalDomain(domain string) string {
	if manifest.HasPlaceholder(domain) {
		return domain
	}
	return strings.ToLower(strings.Trim(domain, "."))
}

// parentDomains maps each domain above some filters to those below it, since a filter also takes in all subdomains.
// It leaves out the filters themselves, and top-level domains.
func parentDomains(filters []string) map[string][]string {
	parents := map[string][]string{}
	for _, filter := range filters {
		_, parent, _ := strings.Cut(filter, ".")
		for strings.Contains(parent, ".") {
			parents[parent] = append(parents[parent], filter)
			_, parent, _ = strings.Cut(parent, ".")
		}
	}
	for _, filter := range filters {
		delete(parents, filter)
	}
	return parents
}

// leavesOut reports whether one instance excludes all the subdomains that another has.
func leavesOut(wide, narrow Claimant) bool {
	isExcluded := func(domain string) bool {
		return slices.ContainsFunc(wide.Term(excludedTerm), func(above string) bool { return strings.HasSuffix("."+domain, "."+above) })
	}
	return narrow.Term(subdomainsTerm) != nil && seq.All(narrow.Term(subdomainsTerm), isExcluded)
}

// registryOf returns what says where an instance keeps its records of ownership, besides its servers.
func registryOf(flags flags, containers []any) []string {
	parts := []string{flags.last("provider"), cmp.Or(flags.last("registry"), "txt")}
	if parts[0] == "webhook" { // The provider is then a sidecar.
		parts = append(parts, slices.Sorted(slices.Values(seq.Map(containers, imageName)))...)
	}
	for _, name := range []string{
		"txt-prefix", "txt-suffix", "google-project", "azure-subscription-id", "azure-resource-group", "oci-compartment-ocid",
		"coredns-prefix", "dynamodb-table", "dynamodb-region",
	} {
		if value := flags.last(name); value != "" {
			parts = append(parts, name+"="+value)
		}
	}
	// Two roles of one account reach the same zones. An ARN is arn:aws:iam::ACCOUNT:role/NAME.
	if account, _, _ := strings.Cut(flags.last("aws-assume-role"), ":role/"); account != "" {
		parts = append(parts, account)
	}
	return parts
}

// hostOf leaves out the rest of a server's URL, which may hold a password.
func hostOf(server string) string {
	address, err := url.Parse(server)
	if err == nil && address.Host != "" {
		return address.Hostname()
	}
	return server[strings.LastIndexByte(server, '@')+1:]
}

func isInCluster(host string) bool {
	return !strings.ContainsAny(host, ".:") || strings.Contains(host+".", ".svc.") || host == "127.0.0.1"
}

func compareDNSOwners(a, b Claimant) Overlap {
	excludes := func(key string) bool {
		return a.Term(key) != nil && b.Term(key) != nil && !seq.Overlap(a.Term(key), b.Term(key))
	}
	switch {
	case meetEarlier(a, b):
		return Apart // They get one finding, on the first zone that they share.
	case excludes(zoneTypeTerm):
		return Apart // A public and a private zone may have one name.
	case excludes(zoneIDsTerm):
		return Apart // So may two zones with different ids.
	case a.Term(subdomainsTerm) != nil && b.Term(subdomainsTerm) != nil:
		return Apart // Neither has this domain itself. If their subdomains nest, they meet on the wider one.
	case leavesOut(a, b) || leavesOut(b, a):
		return Apart // The wider one excludes all that the other has.
	case a.Term(deletesTerm) == nil && b.Term(deletesTerm) == nil:
		return Apart // Neither removes the other's records.
	case a.Term(inClusterTerm) != nil && a.Object == b.Object:
		return Apart // One object twice is on two clusters, each with its own server.
	}
	return Possible
}
