package service_test

import (
	"testing"

	"github.com/dibs/dibs/app/internal/fakegithub"
	"github.com/dibs/dibs/app/internal/server/servertest"
)

func TestChangeThatAcceptsItsOwnCollisionIsNeutral(t *testing.T) {
	s := openShop(t)
	pull := s.storefront.Open(fakegithub.PullOptions{Files: files{
		".dibs.yaml":    "cluster: prod\nallow: [{subject: ConfigMap/shop/taken, reason: Moving}]\n",
		"deploy/a.yaml": servertest.ConfigMap("taken"),
	}})
	says(t, s.Want(pull, neutral).Title, "Accepted by", "ConfigMap shop/taken")
}

func TestTypoInAPeerKeepsACollisionRed(t *testing.T) {
	t.Parallel()
	for name, typo := range map[string]files{
		"its kustomization": {"deploy/kustomization.yaml": "resources: [taken.yaml\n"},
		"its configuration": {".dibs.yaml": "clustre: prod\n"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t)
			s.billing.Push("main", files{"deploy/kustomization.yaml": "resources: [taken.yaml]\n"})
			s.Start()
			pull := servertest.Propose(s.storefront, "taken")
			s.Want(pull, failure)
			s.billing.Push("main", typo)
			s.Settle()
			s.Server.Stop()
			s.Start() // so that the last good index comes from the database
			s.billing.Push("main", files{"README.md": "Still broken.\n"})
			s.Settle()
			always(t, pull, failure)
			s.Want(servertest.Propose(s.storefront, "taken", "more"), failure)
		})
	}
}
