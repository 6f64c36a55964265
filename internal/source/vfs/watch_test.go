package vfs

import (
	"slices"
	"testing"

	"github.com/dibs/dibs/internal/model"
)

func TestWatchedReadsCanBeRepeated(t *testing.T) {
	tree := Memory(map[string]string{"a": "", "b": ""})
	first := New(t.Context(), tree, Options{})
	first.Stat("a") // An earlier read of the same path must not hide the watched one.
	var inner []Read
	outer, complete := first.Watch(func() {
		first.Stat("a")
		inner, _ = first.Watch(func() { first.BlobID("b") })
	})
	var recorded []Read
	New(t.Context(), tree, Options{Record: func(read Read) { recorded = append(recorded, read) }}).Repeat(outer)
	want := []Read{{Op: OpStat, Path: "a"}, {Op: OpRead, Path: "b"}}
	if !complete || !slices.Equal(recorded, want) || !slices.Equal(inner, want[1:]) {
		t.Errorf("recorded %v, of which %v in the inner watch; complete: %v", recorded, inner, complete)
	}
}

func TestReadsThatDoNotTellAll(t *testing.T) {
	for name, work := range map[string]func(*FS){
		"remote content": func(fs *FS) { _, _ = fs.Remote(Remote{Kind: Git, URL: "https://example.com/a"}, model.Location{}) },
		"a gap":          func(fs *FS) { _, _ = fs.ReadFile("large") },
	} {
		fs := New(t.Context(), Memory(map[string]string{"large": lfsPointer}), Options{})
		if _, complete := fs.Watch(func() { work(fs) }); complete {
			t.Errorf("with %s, the reads pass for complete", name)
		}
	}
}
