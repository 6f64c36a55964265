package compare

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

// BenchmarkAgainstTheLoop times the dibs on PATH beside one kustomize or helm call for each root, on all cores.
func BenchmarkAgainstTheLoop(b *testing.B) {
	source, overlay := os.Getenv("DIBS_BENCH_CLONE"), os.Getenv("DIBS_BENCH_OVERLAY")
	if source == "" || overlay == "" {
		b.Skip("set DIBS_BENCH_CLONE to a clone, and DIBS_BENCH_OVERLAY to the folder of a kustomization in it")
	}
	if dir := filepath.Join(source, overlay); kustomizationIn(dir) == "" || hasRemoteParts(dir, map[string]bool{}) {
		b.Fatalf("%s must hold a kustomization without remote parts", dir)
	}
	t, err := newTools("dibs")
	if err != nil {
		b.Fatal(err)
	}
	defer t.close()
	clone := timedRepo{b, t.dibs, b.TempDir()}
	clone.git("clone", source, ".")
	clone.git("tag", target)
	// Deployers name the repository by its address.
	if origin, err := output(b.Context(), nil, "git", "-C", source, "remote", "get-url", "origin"); err == nil {
		clone.git("remote", "set-url", "origin", strings.TrimSpace(string(origin)))
	}

	var cold, loop, warm, build []float64
	for b.Loop() {
		cache := b.TempDir()
		cold = append(cold, clone.check(cache).seconds)
		loop = append(loop, timed(b, func() error { return renderEachRoot(b, t, clone.dir) }))
		file := kustomizationIn(filepath.Join(clone.dir, overlay))
		for range warmChecks {
			warm = append(warm, clone.checkAnEdit(cache, file))
			build = append(build, timed(b, func() error { _, err := t.build(b.Context(), filepath.Dir(file)); return err }))
		}
		clone.git("reset", "--hard", target)
	}
	reportMetrics(b, map[string]float64{
		"cold-s": median(cold), "loop-s": median(loop), "loop/cold": median(loop) / median(cold),
		"warm-s": median(warm), "build-s": median(build), "warm/build": median(warm) / median(build),
	})
}

// BenchmarkGrowth times the dibs on PATH on a generated repository, and on one with ten times its applications.
func BenchmarkGrowth(b *testing.B) {
	dibs, err := exec.LookPath("dibs")
	if err != nil {
		b.Fatal(err)
	}
	repos := [2]timedRepo{generated(b, dibs, 100), generated(b, dibs, 1000)}
	var cold, warm [2][]float64
	var largest float64
	for b.Loop() {
		for i, repo := range repos {
			cache := b.TempDir()
			first := repo.check(cache)
			cold[i], largest = append(cold[i], first.seconds), max(largest, first.megabytes)
			for range warmChecks {
				warm[i] = append(warm[i], repo.checkAnEdit(cache, filepath.Join(repo.dir, "apps/app-0/prod/kustomization.yaml")))
			}
			repo.git("reset", "--hard", target)
		}
	}
	reportMetrics(b, map[string]float64{
		"cold-large/small": median(cold[1]) / median(cold[0]), "warm-large/small": median(warm[1]) / median(warm[0]), "largest-MB": largest,
	})
}

// generated returns a repository whose applications each have a base of ten objects, and an overlay for two clusters.
func generated(b *testing.B, dibs string, applications int) timedRepo {
	repo := timedRepo{b, dibs, b.TempDir()}
	repo.write(".dibs.yaml", "clusters: {prod: {paths: ['apps/*/prod/**']}, test: {paths: ['apps/*/staging/**']}}\n")
	for i := range applications {
		app, objects := fmt.Sprint("app-", i), ""
		for part := range 10 {
			objects += fmt.Sprintf("---\n{apiVersion: v1, kind: Service, metadata: {name: part-%d}, spec: {ports: [{port: 80}]}}\n", part)
		}
		repo.write("apps/"+app+"/base/services.yaml", objects)
		repo.write("apps/"+app+"/base/kustomization.yaml", "resources: [services.yaml]\n")
		for _, stage := range []string{"prod", "staging"} {
			repo.write("apps/"+app+"/"+stage+"/kustomization.yaml",
				fmt.Sprintf("resources: [../base]\nnamespace: %s\nlabels: [{pairs: {stage: %s}}]\n", app, stage))
		}
	}
	repo.git("init")
	repo.git("add", "--all")
	repo.git("commit", "-m", "Add applications")
	repo.git("tag", target)
	return repo
}

const (
	// target is the tag that edits are compared with.
	target     = "before-the-benchmark"
	warmChecks = 7
)

// timedRepo is a scratch repository on which a benchmark runs dibs.
type timedRepo struct {
	b         *testing.B
	dibs, dir string
}

func (r timedRepo) git(args ...string) {
	if err := git(r.b.Context(), r.dir, append([]string{"-c", "gc.auto=0"}, args...)); err != nil {
		r.b.Fatal(err)
	}
}

func (r timedRepo) write(name, content string) {
	name = filepath.Join(r.dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(content), 0o600)); err != nil {
		r.b.Fatal(err)
	}
}

// cost is a check's wall time, and the most memory that one of its processes held.
type cost struct{ seconds, megabytes float64 }

func (r timedRepo) check(cache string, args ...string) cost {
	cmd := exec.Command(r.dibs, append([]string{"check", r.dir, "--offline", "--format=json", "--fail-on=never"}, args...)...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "DIBS_CACHE_DIR="+cache), os.Stderr
	seconds := timed(r.b, cmd.Run)
	kilobytes := float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS == "darwin" {
		kilobytes /= 1024
	}
	return cost{seconds, kilobytes / 1024}
}

// checkAnEdit commits another line to a file, and returns the seconds that it takes to check that.
func (r timedRepo) checkAnEdit(cache, file string) float64 {
	content, err := os.ReadFile(file)
	if err := errors.Join(err, os.WriteFile(file, append(content, "\n# Edited.\n"...), 0o600)); err != nil {
		r.b.Fatal(err)
	}
	r.git("commit", "-am", "Edit")
	return r.check(cache, "--base="+target).seconds
}

func timed(b *testing.B, work func() error) (seconds float64) {
	start := time.Now()
	if err := work(); err != nil {
		b.Fatal(err)
	}
	return time.Since(start).Seconds()
}

func reportMetrics(b *testing.B, metrics map[string]float64) {
	b.ReportMetric(0, "ns/op")
	for unit, value := range metrics {
		b.ReportMetric(value, unit)
	}
}

func renderEachRoot(b *testing.B, t *tools, clone string) error {
	roots, err := findRoots(clone)
	var group errgroup.Group
	group.SetLimit(runtime.NumCPU())
	for _, r := range slices.DeleteFunc(roots, func(r root) bool { return r.remote }) {
		group.Go(func() error {
			// Real repositories have broken roots, which a loop pays for too.
			_, _ = t.render(b.Context(), clone, r)
			return nil
		})
	}
	return errors.Join(err, group.Wait())
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
