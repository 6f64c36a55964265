//go:build !linux

package sandbox

import "os"

func confineByKernel(int64) bool { return false }

// Executable returns the running program.
func Executable() (string, error) { return os.Executable() }
