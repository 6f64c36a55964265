package helm

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
)

const (
	// maxDropped bounds the templates that are left out, as each costs a render.
	maxDropped = 100

	enterFunc, leaveFunc = "dibsEnterFile", "dibsLeaveFile"
)

// executeRest runs the templates. If a part of the chart is not at hand, it leaves out those that fail without it.
func (r *release) executeRest() (*run, error) {
	if len(r.loader.gaps) == 0 {
		return r.execute(0)
	}
	// Helm's errors do not always say which file it was executing.
	for name, t := range r.templates {
		if !strings.HasPrefix(path.Base(name), "_") {
			t.replace(t.file.Name, fmt.Appendf(nil, "{{%s %q}}%s{{%s}}", enterFunc, name, t.file.Data, leaveFunc))
		}
	}
	for dropped := 0; ; dropped++ {
		r.running = nil
		result, err := r.execute(0)
		if err == nil && dropped > 0 {
			r.loader.gaps[0].Reason += fmt.Sprintf("; %d of the chart's templates cannot be rendered without what is missing", dropped)
		}
		if _, located := errors.AsType[*fault](err); !located || len(r.running) == 0 || r.templates[r.running[0]] == nil || dropped == maxDropped {
			return result, err
		}
		// As a partial, the file is not executed, but still lends its definitions.
		t := r.templates[r.running[0]]
		dir, base := path.Split(t.file.Name)
		t.replace(dir+"_"+base+".dropped", t.file.Data)
	}
}

// replace gives Helm another file in the template's place.
func (t *template) replace(name string, content []byte) {
	if i := slices.IndexFunc(t.chart.Templates, func(f *common.File) bool { return f.Name == t.file.Name }); i >= 0 {
		t.chart.Templates[i] = &common.File{Name: name, Data: content}
	}
}
