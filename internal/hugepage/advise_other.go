//go:build !linux

package hugepage

var advise func(block []byte)
