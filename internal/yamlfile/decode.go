package yamlfile

import (
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Decode fills what the pointer points to. Struct fields go by their json tags, and one without omitempty
// or omitzero is required. An unknown or repeated key is an error. Numbers and booleans may be quoted,
// and one value may stand for a list of one.
//
// A *Node field takes the value as it is, a json.RawMessage its JSON, a time.Duration text such as 15m,
// and a time.Time a date.
func (n *Node) Decode(into any) error {
	return decode(n, reflect.ValueOf(into).Elem(), "the file")
}

func decode(n *Node, v reflect.Value, name string) error {
	if n.Is(Null) {
		if v.Kind() == reflect.Struct && n != nil {
			return decodeStruct(n, v, name)
		}
		return nil
	}
	if err := n.checkPlain(); err != nil {
		return err
	}
	wrong := func(want string) error { return n.Errorf("%s must be %s, not %s", name, want, n.Describe()) }
	switch target := v.Addr().Interface().(type) {
	case **Node:
		*target = n
		return nil
	case *json.RawMessage:
		var err error
		*target, err = n.JSON()
		return err
	case *time.Duration:
		d, err := time.ParseDuration(strings.ReplaceAll(n.Scalar(), " ", ""))
		if err != nil {
			return wrong("a duration with its unit, such as 90s, 15m or 2h")
		}
		*target = d
		return nil
	case *time.Time:
		day, err := time.Parse(time.DateOnly, n.Scalar())
		if err != nil {
			return wrong("a date such as 2030-01-31")
		}
		*target = day
		return nil
	}

	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return decode(n, v.Elem(), name)
	case reflect.String:
		if !n.IsScalar() {
			return wrong("text")
		}
		v.SetString(n.Text)
	case reflect.Bool:
		b, ok := n.Bool()
		if !ok {
			return wrong("true or false")
		}
		v.SetBool(b)
	case reflect.Int, reflect.Int64:
		i, ok := n.Int()
		if !ok {
			return wrong("a whole number")
		}
		v.SetInt(int64(i))
	case reflect.Float64:
		f, err := strconv.ParseFloat(n.Scalar(), 64)
		if err != nil || !n.IsDecimal() {
			return wrong("a number")
		}
		v.SetFloat(f)
	case reflect.Slice:
		items := n.Elements()
		v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
		for i, item := range items {
			if err := decode(item, v.Index(i), "an entry of "+name); err != nil {
				return err
			}
		}
	case reflect.Map:
		if !n.Is(Map) {
			return wrong("a map")
		}
		v.Set(reflect.MakeMap(v.Type()))
		for _, f := range n.Fields {
			value := reflect.New(v.Type().Elem()).Elem()
			if err := decode(f.Value, value, f.Key); err != nil {
				return err
			}
			v.SetMapIndex(reflect.ValueOf(f.Key).Convert(v.Type().Key()), value)
		}
	case reflect.Struct:
		if !n.Is(Map) {
			return wrong("a map")
		}
		return decodeStruct(n, v, name)
	default:
		panic("yamlfile: cannot decode into " + v.Type().String())
	}
	return nil
}

func decodeStruct(n *Node, v reflect.Value, name string) error {
	var keys, required []string
	index := map[string][]int{}
	for _, f := range reflect.VisibleFields(v.Type()) {
		key, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		if key == "" || key == "-" {
			continue
		}
		keys, index[key] = append(keys, key), f.Index
		if !strings.Contains(options, "omit") {
			required = append(required, key)
		}
	}
	for _, f := range n.Fields {
		if !slices.Contains(keys, f.Key) {
			return n.ErrorAt([]string{f.Key}, "unknown key %q in %s%s", f.Key, name, Hint(f.Key, keys))
		}
		if err := decode(f.Value, v.FieldByIndex(index[f.Key]), f.Key); err != nil {
			return err
		}
	}
	for _, key := range required {
		if n.Get(key).Is(Null) {
			return n.ErrorAt([]string{key}, "%s needs a value for %q", name, key)
		}
	}
	return nil
}
