package vfs

import (
	"slices"
	"testing"
)

func TestOnlyALookThatTheNextRepeatsIsImplied(t *testing.T) {
	peer := Remote{Kind: Git, URL: "peer"}
	statA, statB, readB := Read{Op: OpStat, Path: "a"}, Read{Op: OpStat, Path: "b"}, Read{Op: OpRead, Path: "b"}
	statPeersC, listC := Read{peer, OpStat, "c"}, Read{Op: OpList, Path: "c"}
	got, want := WithoutImplied([]Read{statA, statB, readB, statPeersC, listC}), []Read{statA, readB, statPeersC, listC}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
