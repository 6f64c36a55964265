package helm

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/dibs/dibs/internal/seq"
)

const (
	// kubeMinor is the Kubernetes version that charts see unless told another. Helm's default follows its build.
	kubeMinor = 36
	// betasOffSince is the Kubernetes version from which a new beta API is off by default.
	betasOffSince = 24
)

// cluster returns what the chart is told about the cluster.
func (r *release) cluster() (*common.Capabilities, error) {
	wanted := r.chart.Metadata.KubeVersion
	version, err := common.ParseKubeVersion(cmp.Or(r.job.KubeVersion, assumedKubeVersion(wanted)))
	if err != nil {
		return nil, fmt.Errorf("the Kubernetes version %q is not a version", r.job.KubeVersion)
	}
	if r.job.KubeVersion != "" && wanted != "" && !chartutil.IsCompatibleRange(wanted, version.String()) {
		return nil, r.root.fault("kubeVersion", fmt.Errorf("the chart needs Kubernetes %s, not %s", wanted, version.Version))
	}
	apis := slices.Clone(r.job.APIVersions)
	if r.job.ServedAPIs {
		minor, _ := strconv.Atoi(version.Minor) // Helm printed it from a number
		apis = append(apis, servedAPIs(minor)...)
	}
	if !r.job.SkipDefaultAPIs {
		apis = slices.Concat(common.DefaultVersionSet, apis)
	}
	capabilities := common.DefaultCapabilities.Copy()
	capabilities.KubeVersion, capabilities.APIVersions = *version, apis
	return capabilities, nil
}

// ignoresServedAPIs runs the templates again as on a live cluster, and reports whether they give the same texts.
// That costs far less than a second render, most of which is reading those texts.
func (r *release) ignoresServedAPIs() bool {
	live := *r
	live.job.ServedAPIs, live.runs = true, nil
	var err error
	live.capabilities, err = live.cluster()
	return err == nil && seq.All(r.runs, func(before *run) bool {
		again, err := live.execute(before.variant)
		return err == nil && before.texts != nil && again.calls == before.calls && maps.Equal(again.texts, before.texts)
	})
}

// assumedKubeVersion returns the version nearest to the default that a chart accepts, as the real one is unknown.
func assumedKubeVersion(wanted string) string {
	for distance := 0; wanted != "" && distance < kubeMinor; distance++ {
		for _, minor := range []int{kubeMinor - distance, kubeMinor + distance} {
			if version := fmt.Sprintf("v1.%d.0", minor); chartutil.IsCompatibleRange(wanted, version) {
				return version
			}
		}
	}
	return fmt.Sprintf("v1.%d.0", kubeMinor)
}

// servedAPIs lists what Kubernetes 1.minor serves by default, as "group/version" and as "group/version/Kind".
func servedAPIs(minor int) []string {
	// Every cluster has the aggregation layer, whose types client-go lacks.
	apis := []string{"apiregistration.k8s.io/v1", "apiregistration.k8s.io/v1/APIService"}
	for kind, goType := range scheme.Scheme.AllKnownTypes() {
		// Lists and options are registered too, and have no object metadata.
		object, isResource := reflect.New(goType).Interface().(metav1.Object)
		if isResource && isServed(object, kind.Version, minor) {
			version := kind.GroupVersion().String()
			apis = append(apis, version, version+"/"+kind.Kind)
		}
	}
	slices.Sort(apis)
	return slices.Compact(apis)
}

// isServed goes by the life cycle that Kubernetes generates for each of its types.
func isServed(object metav1.Object, version string, minor int) bool {
	var introduced, removed int
	if typed, ok := object.(interface{ APILifecycleIntroduced() (int, int) }); ok {
		_, introduced = typed.APILifecycleIntroduced()
	}
	if typed, ok := object.(interface{ APILifecycleRemoved() (int, int) }); ok {
		_, removed = typed.APILifecycleRemoved()
	}
	switch {
	case introduced > minor, strings.Contains(version, "alpha"):
		return false
	case strings.Contains(version, "beta"):
		return introduced < betasOffSince && minor < removed
	}
	return true
}
