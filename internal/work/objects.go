package work

import (
	"unicode/utf8"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/stack"
)

// An object is copied as a row would be, whose attributes are its key and its text or JSON fields.
const objectKey, objectText = "\x00key", "\x00text"

var objectSchema = stack.Key{Partition: stack.Attribute{Name: objectKey}}

func (s *Seeder) objects(from []stack.Object, change func(stack.Object) stack.Object) []stack.Object {
	var objects []stack.Object
	for _, original := range from {
		if object := change(original); s.claim(object.Bucket + "/" + object.Key) {
			objects = append(objects, object)
		}
	}
	return objects
}

// copyObject returns the object unchanged unless its key holds a name that changes.
func (c changes) copyObject(o stack.Object) stack.Object {
	copyOf := func(row plain.Object) plain.Object {
		row[objectKey] = o.Key
		return c.copyRow(objectSchema, row).(plain.Object)
	}
	key := copyOf(plain.Object{})[objectKey].(string)
	if key == o.Key {
		return o
	}
	if fields, isJSON := plain.Value(o.Body).(plain.Object); isJSON {
		fields = copyOf(fields)
		delete(fields, objectKey)
		o.Body = plain.Marshal(fields)
	} else if utf8.Valid(o.Body) {
		o.Body = []byte(copyOf(plain.Object{objectText: string(o.Body)})[objectText].(string))
	}
	o.Key = key
	return o
}
