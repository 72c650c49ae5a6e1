package wire

import (
	"maps"
	"strings"

	"github.com/aftermath/aftermath/internal/plain"
)

// Input returns the call's parameters as the JSON protocol would have them: blobs are in base64.
// Under the Query and XML protocols every leaf is a string.
func (c *Call) Input() plain.Object {
	if c.input == nil {
		c.input = c.decode()
	}
	return c.input
}

func (c *Call) decode() plain.Object {
	switch c.Protocol {
	case JSON:
		return plain.DecodeObject(c.body)
	case CBOR:
		return decodeCBOR(c.body)
	case Query:
		input := unflatten(c.Form)
		if c.Service == "sqs" {
			modernizeSQS(input, c.url)
		}
		return input
	}
	input := plain.DecodeObject(c.body)
	if c.Protocol == RESTXML {
		input = DecodeXML(c.body)
	}
	if len(input) == 0 && len(c.body) > 0 {
		input["body"] = plain.Bytes(c.body)
	}
	for name, values := range c.url.Query() {
		if !strings.HasPrefix(name, "X-Amz-") {
			input[name] = strings.Join(values, ",")
		}
	}
	maps.Copy(input, c.labels)
	return input
}
