package wire

import (
	"crypto/md5"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// AttributesMD5 is the digest of a message's attributes that SDKs check (SQS-21). read gives an
// attribute's DataType, and its text or its bytes.
func AttributesMD5[A any](attributes map[string]A, read func(A) (dataType, value string)) string {
	var data []byte
	put := func(text string) { data = append(binary.BigEndian.AppendUint32(data, uint32(len(text))), text...) }
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		dataType, value := read(attributes[name])
		put(name)
		put(dataType)
		transport := byte(1)
		if strings.HasPrefix(dataType, "Binary") {
			transport = 2
		}
		data = append(data, transport)
		put(value)
	}
	return fmt.Sprintf("%x", md5.Sum(data))
}
