package render

import "github.com/dibs/dibs/render/internal/secret"

// Digest returns what a subject that is spelled out is compared by, against one of [inventory.Owner.Digests].
// It is "sha256:" and the hexadecimal sum.
func Digest(subject string) string { return secret.Digest(subject) }
