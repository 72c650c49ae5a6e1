package wire

import "strings"

// ToTableStream reports whether the call is to DynamoDB Streams, which signs as DynamoDB.
func (c *Call) ToTableStream() bool {
	return strings.HasPrefix(c.header.Get("X-Amz-Target"), "DynamoDBStreams_")
}
