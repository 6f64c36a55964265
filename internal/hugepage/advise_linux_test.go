package hugepage

import (
	"syscall"
	"testing"
)

// The gain is smaller, and can be a loss, in a virtual machine that has just handed its free memory back to its host.
func BenchmarkFirstTouch(b *testing.B) {
	for name, prepare := range map[string]func([]byte){"small": func([]byte) {}, "huge": advise} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				block, err := syscall.Mmap(-1, 0, 64<<20, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
				if err != nil {
					b.Fatal(err)
				}
				prepare(block)
				clear(block)
				if err := syscall.Munmap(block); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
