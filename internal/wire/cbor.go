package wire

import (
	"encoding/base64"
	"encoding/json"
	"time"

	"github.com/aws/smithy-go/encoding/cbor"

	"github.com/aftermath/aftermath/internal/plain"
)

func decodeCBOR(data []byte) plain.Object {
	if value, err := cbor.Decode(data); err == nil {
		if object, ok := fromCBOR(value).(plain.Object); ok {
			return object
		}
	}
	return plain.Object{}
}

func fromCBOR(value cbor.Value) any {
	switch v := value.(type) {
	case cbor.Map:
		object := plain.Object{}
		for name, child := range v {
			object[name] = fromCBOR(child)
		}
		return object
	case cbor.List:
		list := make([]any, len(v))
		for i, child := range v {
			list[i] = fromCBOR(child)
		}
		return list
	case cbor.String:
		return string(v)
	case cbor.Slice:
		return base64.StdEncoding.EncodeToString(v)
	case cbor.Bool:
		return bool(v)
	case *cbor.Tag:
		return fromCBOR(v.Value)
	case cbor.NegInt:
		return json.Number("-" + plain.Encode(uint64(v)))
	case cbor.Uint, cbor.Float32, cbor.Float64:
		number, _ := plain.Decode([]byte(plain.Encode(v)))
		return number
	}
	return nil
}

func toCBOR(value any) cbor.Value {
	switch v := value.(type) {
	case plain.Object:
		object := cbor.Map{}
		for name, child := range v {
			object[name] = toCBOR(child)
		}
		return object
	case []any:
		list := make(cbor.List, len(v))
		for i, child := range v {
			list[i] = toCBOR(child)
		}
		return list
	case string:
		return cbor.String(v)
	case []byte:
		return cbor.Slice(v)
	case bool:
		return cbor.Bool(v)
	case time.Time:
		return &cbor.Tag{ID: 1, Value: toCBOR(int(v.Unix()))}
	case int:
		if v < 0 {
			return cbor.NegInt(-v)
		}
		return cbor.Uint(v)
	case json.Number:
		if whole, err := v.Int64(); err == nil {
			return toCBOR(int(whole))
		}
		fraction, _ := v.Float64()
		return cbor.Float64(fraction)
	}
	return &cbor.Nil{}
}
