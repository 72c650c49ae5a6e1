package host

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
)

// WatchMark is a member that asks for its object to be watched, wherever a Python or Node handler gets it from:
// JSON, or a row of DynamoDB. Its text labels the object. The bootstrap takes it out before the handler sees it.
const WatchMark = "__aftermath__"

// Use is what a handler did with a watched object.
type Use string

// The uses. An object with no other member stands for a value that is not known yet, and reports all of them.
const (
	// UsedMember: it asked for a member that is not there, or for a method.
	UsedMember Use = "member"
	// UsedEqual: it compared the object with a value.
	UsedEqual    Use = "equal"
	UsedAsText   Use = "text"
	UsedAsNumber Use = "number"
	UsedAsList   Use = "list"
	// UsedAsJSON: it parsed the object, taking it for text.
	UsedAsJSON Use = "json"
)

// Read is one use of a watched object.
type Read struct {
	Label string `json:"label"`
	Use   Use    `json:"use"`
	// Name is the member, or the text that was compared.
	Name string `json:"name"`
}

// watchFile is where the bootstraps append reads. It is "" unless the host watches.
func (h *Host) watchFile() string {
	if !h.options.Watch {
		return ""
	}
	return filepath.Join(h.root, "reads")
}

// Reads returns, in order, those since it was last called. It serves one run at a time.
func (h *Host) Reads() (reads []Read) {
	content, _ := os.ReadFile(h.watchFile()) // it is missing until a handler has started
	_ = os.Truncate(h.watchFile(), 0)
	for line := range bytes.Lines(content) {
		var read Read
		if json.Unmarshal(line, &read) == nil {
			reads = append(reads, read)
		}
	}
	return reads
}
