package service_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dibs/dibs/app/internal/fakegithub"
	"github.com/dibs/dibs/app/internal/server/servertest"
)

const hush = "open-sesame"

// substituted adds a public repository, which a private one deploys with PW from a Secret.
func (s shop) substituted() *fakegithub.Repo {
	source := s.Public("source", files{"base/a.yaml": servertest.ConfigMap("live-${PW}")})
	const postBuild = "postBuild: {substituteFrom: [{kind: Secret, name: vars}]}"
	const secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: vars, namespace: flux-system}\nstringData: {PW: " + hush + "}\n"
	s.Private("fleet", files{
		"flux/app.yaml":  strings.Replace(s.flux(source)["flux/app.yaml"], "prune: true", postBuild, 1),
		"flux/vars.yaml": secret,
	})
	return source
}

func TestNameFromASecretMeetsTheSameNameSpelledOut(t *testing.T) {
	s := newShop(t)
	source := s.substituted()
	s.Start()
	sealed := source.Open(fakegithub.PullOptions{Files: files{
		"base/b.yaml": servertest.ConfigMap("x-${PW}"), "base/c.yaml": servertest.ConfigMap("y-${PW}"),
	}})
	s.Want(sealed, success)
	later, spelled := servertest.Propose(s.billing, "x-"+hush), servertest.Propose(s.billing, "z-"+hush)
	says(t, s.Want(later, neutral), "pending-claim")
	s.storefront.Push("main", servertest.Claims("y-"+hush))
	s.Want(sealed, success, failure)
	source.Push("main", files{"base/d.yaml": servertest.ConfigMap("z-${PW}")})
	s.Want(spelled, success, failure)
}

func TestSecretThatFluxPutsInANameIsNeitherShownNorStored(t *testing.T) {
	s := newShop(t)
	s.Env["DIBS_CLIENT_ID"], s.Env["DIBS_CLIENT_SECRET"] = fakegithub.ClientID, fakegithub.ClientSecret // for the catalog
	s.Env["DIBS_PUBLIC_URL"] = "https://dibs.example.com"
	source := s.substituted()
	s.Start()
	propose := func(name string) *fakegithub.Pull {
		return source.Open(fakegithub.PullOptions{Files: files{"base/b.yaml": servertest.ConfigMap(name)}})
	}
	runs := []fakegithub.Run{s.Want(propose("x-${PW}"), success), s.Want(propose("live-${PW}"), failure)}
	withholds(t, []any{runs, s.Output.String()}, hush)
	if s.count(t, `SELECT count(*) FROM catalog_claims WHERE subject LIKE '%/live-%'`) == 0 {
		t.Error("the catalog lacks the object")
	}

	s.Server.Stop()
	err := filepath.WalkDir(s.Server.DataDir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		if strings.Contains(string(content), hush) && !strings.Contains(path, "mirrors") {
			return fmt.Errorf("%s holds the value", path)
		}
		return err
	})
	if err != nil {
		t.Error(err)
	}
}
