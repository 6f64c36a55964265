package hugepage

import "syscall"

var advise = func(block []byte) { _ = syscall.Madvise(block, syscall.MADV_HUGEPAGE) } // It is only a hint.
