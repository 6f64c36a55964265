package check_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/dibs/dibs/internal/check"
)

func externalDNS(owner string) string {
	return `apiVersion: apps/v1
kind: Deployment
metadata: {name: external-dns, namespace: dns}
spec:
  template:
    spec:
      containers:
        - image: registry.example.com/external-dns:v1
          args: [--provider=aws, --domain-filter=example.com, --txt-owner-id=` + owner + "]\n"
}

const (
	eastAndWest = "clusters: {east: {paths: [east]}, west: {paths: [west]}}\n"
	ownerClash  = " warning duplicate-target dnsOwner:example.com/main"
)

func TestANameOutsideTheClustersIsContestedAcrossThem(t *testing.T) {
	east := files{
		".dibs.yaml": eastAndWest, "east/dns.yaml": externalDNS("main"), "east/a.yaml": configMap("a"), "west/a.yaml": configMap("a"),
	}
	got := scenario{main: east, pr: files{"west/dns.yaml": externalDNS("main")}}.report(t)
	want(t, got, "new"+ownerClash)
	wantText(t, got.Findings[0].Message, "east/dns.yaml", "west/dns.yaml", "outside Kubernetes")

	want(t, scenario{main: east, pr: files{"west/dns.yaml": externalDNS("west")}}.report(t))
	want(t, scenario{main: east, pr: files{"east/dns.yaml": deleted, "west/dns.yaml": externalDNS("main")}}.report(t))

	both := east.with(files{"west/dns.yaml": externalDNS("west")})
	want(t, scenario{main: both, pr: files{"west/dns.yaml": externalDNS("main")}}.report(t), "new"+ownerClash)
}

func TestOneFolderOnTwoClustersContestsItsOwnDNSOwnerID(t *testing.T) {
	const config = "clusters: {east: {paths: [dns]}, west: {paths: [dns]}}\n"
	main := files{".dibs.yaml": config, "dns/a.yaml": configMap("a")}
	got := scenario{main: main, pr: files{"dns/dns.yaml": externalDNS("main")}}.report(t)
	want(t, got, "new"+ownerClash)
	wantText(t, got.Findings[0].Message, "on `east`", "on `west`")
}

func TestANameOutsideTheClustersIsContestedAcrossRepositories(t *testing.T) {
	s := scenario{
		main: files{".dibs.yaml": prod}, pr: files{"k8s/dns.yaml": externalDNS("main")},
		peers: map[string]files{"lab": {".dibs.yaml": "cluster: lab", "hidden/dns.yaml": externalDNS("main")}},
	}
	got := s.report(t)
	want(t, got, "new"+ownerClash)
	wantText(t, got.Findings[0].Message, "hidden/dns.yaml")

	s.private = []string{"lab"}
	got = s.result(t).Report(check.Public())
	want(t, got, "new"+ownerClash)
	wantNoText(t, asJSON(got), "hidden/")
}

func TestANameOutsideTheClustersIsPendingAcrossThem(t *testing.T) {
	first := scenario{name: "lab", main: files{".dibs.yaml": "cluster: lab"}, pr: files{"k8s/dns.yaml": externalDNS("main")}}
	pull := check.Pull{Repo: "lab", Number: 7, Claims: first.result(t).Added()}
	second := scenario{main: files{".dibs.yaml": prod}, pr: files{"k8s/dns.yaml": externalDNS("main")}, adjust: func(o *check.Options) {
		o.Earlier = func(context.Context, []string) ([]check.Pull, error) { return []check.Pull{pull}, nil }
	}}
	const pending = "new warning pending-claim dnsOwner:example.com/main"
	want(t, second.report(t), pending)

	// What will be a warning after both have merged is no error before.
	pull.Merging = true
	want(t, second.report(t), pending)

	second.pr = files{"k8s/dns.yaml": externalDNS("prod")}
	want(t, second.report(t))
}

func TestAnOperatorGroupIsContestedWithinItsNamespace(t *testing.T) {
	group := func(namespace, name string) string {
		return strings.Replace(object("OperatorGroup", namespace, name), "v1", "operators.coreos.com/v1", 1)
	}
	main := files{".dibs.yaml": prod, "a/group.yaml": group("logs", "a")}
	want(t, scenario{main: main, pr: files{"b/group.yaml": group("logs", "b")}}.report(t),
		"new error duplicate-target only:logs/OperatorGroup")
	want(t, scenario{main: main, pr: files{"b/group.yaml": group("mesh", "b")}}.report(t))
}

func TestTwoDefinitionsOfOneKindAreOneFinding(t *testing.T) {
	crd := func(plural string) string {
		return fmt.Sprintf(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %s.example.com}
spec: {group: example.com, scope: Cluster, names: {kind: Index, plural: %[1]s, shortNames: [ix]}}
`, plural)
	}
	main := files{".dibs.yaml": prod, "a/crd.yaml": crd("indexes")}
	want(t, scenario{main: main, pr: files{"b/crd.yaml": crd("indices")}}.report(t), "new error duplicate-target crdName:index.example.com")
}

func TestWideningADaemonSetsNodesIsANewClash(t *testing.T) {
	daemon := func(name string, pools ...string) string {
		var terms []string
		for _, pool := range pools {
			terms = append(terms, "{matchExpressions: [{key: pool, operator: In, values: ["+pool+"]}]}")
		}
		return fmt.Sprintf(`apiVersion: apps/v1
kind: DaemonSet
metadata: {name: %s, namespace: agents}
spec:
  template:
    spec:
      affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [%s]}}}
      containers: [{ports: [{containerPort: 9102, hostPort: 9102}]}]
`, name, strings.Join(terms, ", "))
	}
	main := files{".dibs.yaml": prod, "a/agent.yaml": daemon("power", "red", "green"), "b/agent.yaml": daemon("network", "blue")}
	got := scenario{main: main, pr: files{"b/agent.yaml": daemon("network", "blue", "red", "green")}}.report(t)
	want(t, got, "new error duplicate-target hostPort:9102")
	if f := got.Findings[0]; strings.Count(f.Message, "agents/power") != 1 {
		t.Errorf("each DaemonSet should be named once: %s", asJSON(f))
	}
}
