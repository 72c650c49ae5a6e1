package work

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
)

var uniqueName = regexp.MustCompile(`(?i)(^|\.)(message|idempotency|dedup|deduplication)[_-]?(id|key)$|task[_-]?token$`)

// isUniqueByNature reports whether the field at path is one that no two operations share, such as the id
// of an envelope. Were it copied as it is, a handler that rightly deduplicates on it would skip all
// items but the first. A Step Functions task ends once, so items that shared its token would stand in for each other.
func (s *sample) isUniqueByNature(path string) bool {
	if parent, isID := strings.CutSuffix("."+path, ".id"); isID {
		has := func(name string) bool { return textAt(s.document, strings.TrimPrefix(parent+"."+name, ".")) != "" }
		return has("detail-type") || has("specversion") // EventBridge and CloudEvents
	}
	return uniqueName.MatchString(path)
}

// derivedID is a UUID that goes with a work id.
func derivedID(path, workID string) string {
	sum := fmt.Sprintf("%x", sha256.Sum256([]byte(path+"\x00"+workID)))
	return sum[:8] + "-" + sum[8:12] + "-4" + sum[13:16] + "-a" + sum[17:20] + "-" + sum[20:32]
}
