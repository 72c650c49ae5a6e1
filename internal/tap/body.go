package tap

import (
	"bytes"
	"cmp"
	"io"
	"iter"
	"maps"
	"mime"
	"mime/multipart"
	"net/url"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/plain"
)

// readBody returns a body as a value that is equal for equal requests, or nil when there is none.
func readBody(contentType string, body []byte) any {
	if len(body) == 0 {
		return nil
	}
	mediaType, parameters, _ := mime.ParseMediaType(contentType)
	if strings.HasPrefix(mediaType, "multipart/") {
		if parts, err := readParts(multipart.NewReader(bytes.NewReader(body), parameters["boundary"])); err == nil {
			return parts
		}
	}
	value := plain.Bytes(body)
	text, ok := value.(string)
	if !ok {
		return value
	}
	// Python's urllib labels every body as a form, JSON included.
	if decoded, ok := plain.Decode([]byte(text)); ok {
		return decoded
	}
	if form, err := url.ParseQuery(text); err == nil && mediaType == "application/x-www-form-urlencoded" {
		return formFields(form)
	}
	return text
}

func formFields(form url.Values) plain.Object {
	fields := plain.Object{}
	for name, values := range form {
		for _, value := range values {
			addField(fields, name, value)
		}
	}
	return fields
}

func readParts(reader *multipart.Reader) (plain.Object, error) {
	fields := plain.Object{}
	for {
		p, err := reader.NextPart()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a body that was cut short
			return fields, nil
		}
		if err != nil {
			return nil, err
		}
		data, err := io.ReadAll(p)
		if err != nil {
			return nil, err
		}
		value := plain.Bytes(data)
		if p.FileName() != "" {
			value = plain.Object{"filename": p.FileName(), "body": value}
		}
		addField(fields, cmp.Or(p.FormName(), "part"), value)
	}
}

// addField sets a form's field, which becomes a list when it is repeated.
func addField(fields plain.Object, name string, value any) {
	switch known := fields[name].(type) {
	case nil:
		fields[name] = value
	case []any:
		fields[name] = append(known, value)
	default:
		fields[name] = []any{known, value}
	}
}

// leaves yields each value that is neither an object nor a list, in order, with its dotted path. The members of a
// list share its path.
func leaves(path string, value any) iter.Seq2[string, any] {
	return func(yield func(string, any) bool) { walkLeaves(path, value, yield) }
}

func walkLeaves(path string, value any, yield func(string, any) bool) bool {
	switch v := value.(type) {
	case plain.Object:
		for _, name := range slices.Sorted(maps.Keys(v)) {
			if !walkLeaves(strings.TrimPrefix(path+"."+name, "."), v[name], yield) {
				return false
			}
		}
		return true
	case []any:
		return !slices.ContainsFunc(v, func(member any) bool { return !walkLeaves(path, member, yield) })
	}
	return yield(path, value)
}

// pickFields returns those of the dotted paths that a value has. List[].Name stands for the Name of each member of List.
func pickFields(value any, paths []string) plain.Object {
	picked := plain.Object{}
	for _, path := range paths {
		list, member, isList := strings.Cut(path, "[].")
		if found := plain.At(value, list); found != nil && !isList {
			picked[path] = found
		} else if found != nil {
			var names []string
			for _, element := range plain.List(value, list) {
				names = append(names, plain.Text(element, member))
			}
			picked[list] = slices.Sorted(slices.Values(names))
		}
	}
	return picked
}
