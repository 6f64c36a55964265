package github

import (
	"strings"
	"testing"
)

func FuzzHostHasOneSpelling(f *testing.F) {
	for _, seed := range []string{"https://github.com", " https://API.acme.ghe.com/ ", "http://git.example.com:8080/api/v3", "github.com"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, web string) {
		host, err := ParseHost(web)
		if err != nil {
			return
		}
		if strings.HasSuffix(host.Web, "/") || strings.HasSuffix(host.API, "/") || strings.ContainsAny(host.Web, "@?#") {
			t.Errorf("%q gives %+v", web, host)
		}
	})
}
