package ledger

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// Identify returns the finding with its ID set. The id leaves out items, seeds and faults, so that
// one cause keeps it from run to run.
func (f Finding) Identify() Finding {
	parts := []string{string(f.Kind), f.Rule, f.Function, f.Operation, f.Resource}
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	f.ID = string(f.Kind) + "-" + hex.EncodeToString(sum[:4])
	return f
}
