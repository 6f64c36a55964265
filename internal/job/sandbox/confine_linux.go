package sandbox

import (
	"runtime/debug"
	"slices"
	"syscall"

	"github.com/landlock-lsm/go-landlock/landlock"
)

// confineByKernel denies all files and TCP, and reports whether it capped memory too.
func confineByKernel(memory int64) bool {
	// Best effort: older kernels and some containers have no Landlock.
	_ = landlock.V5.BestEffort().Restrict()
	// The race detector maps far more than a render may use.
	if build, ok := debug.ReadBuildInfo(); ok && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return false
	}
	return syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: uint64(memory), Max: uint64(memory)}) == nil
}

// Executable returns the running program, even after its file was replaced.
func Executable() (string, error) { return "/proc/self/exe", nil }
