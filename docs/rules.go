// Package docs lets reports quote the manual. It is not part of the supported API.
package docs

import _ "embed"

// AWSRules is the page aws-rules.md.
//
//go:embed aws-rules.md
var AWSRules string
