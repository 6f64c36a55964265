// Package compare holds tests that run dibs on clones. They hold it against the real kustomize and helm, and plant collisions.
// See docs/real-repositories.md for the commands.
package compare
