package stack

import "cmp"

// Position is where a resource was declared. Its maps go by CloudFormation's names for the properties,
// whichever tool the stack is written for.
type Position struct {
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	// Properties gives the line of each property that was set.
	Properties map[string]int `json:"properties,omitempty"`
	// Files gives the file of each property that was set in another one than File.
	Files map[string]string `json:"files,omitempty"`
	// Words gives what the user's tool calls a property, where CloudFormation calls it otherwise.
	Words map[string]string `json:"words,omitempty"`
}

// Setting takes CloudFormation's name for a property, such as VisibilityTimeout. It returns the user's own word
// for it, such as visibility_timeout_seconds, and where it was set. For one that was not set, that is the resource.
func (p Position) Setting(property string) (word, file string, line int) {
	return cmp.Or(p.Words[property], property), cmp.Or(p.Files[property], p.File), cmp.Or(p.Properties[property], p.Line)
}
