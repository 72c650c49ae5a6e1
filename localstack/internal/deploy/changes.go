package deploy

import "github.com/aftermath/aftermath/internal/change"

// RowChanged sets nothing off: a stack that reads a stream is not deployed.
func (d *deployment) RowChanged(change.Row) string { return "" }

// ObjectChanged sets nothing off: a stack with a notification is not deployed.
func (d *deployment) ObjectChanged(change.Object) string { return "" }
