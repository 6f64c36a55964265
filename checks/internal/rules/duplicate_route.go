package rules

import (
	"fmt"
	"strings"

	"github.com/dibs/dibs/checks/report"
	"github.com/dibs/dibs/render/inventory"
)

var duplicateRoute = Rule{
	Name:      "duplicate-route",
	Severity:  report.Warning,
	Summary:   "Two Ingresses of one class claim the same host and path.",
	Collision: true,
	Find: func(p *Pass) {
		p.eachClash(func(claim inventory.Claim) bool {
			return claim.Target != nil && claim.Target.Kind == inventory.RouteTarget
		}, func(f Finding) {
			if countDrivers(&f) > 1 {
				p.report(f)
			}
		})
	},
	Describe: func(f *Finding, r Reader) Text {
		who := fmt.Sprintf("%s is routed by %s, with one class and path type", code(strings.TrimPrefix(r.Subject(f), "route:")), r.name(f.Claims, r.driver))
		return Text{
			sentences(who, r.whyOneCluster(f), "Only one gets the traffic, mostly the older, or an admission webhook refuses the newer"),
			sentences("Change the host, path or class of one, or mark it as a canary", howToName(f)),
		}
	},
}
