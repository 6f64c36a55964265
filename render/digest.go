package render

import "github.com/dibs/dibs/render/internal/secret"

// Digest returns the digest of an unmasked subject, to compare with those in [inventory.Owner.Digests].
// It is "sha256:" and the hexadecimal sum.
func Digest(subject string) string { return secret.Digest(subject) }
