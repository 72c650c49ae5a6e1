package wire

import (
	"encoding/json"
	"net/url"
	"strconv"
	"strings"

	"github.com/aftermath/aftermath/internal/plain"
)

// unflatten turns parameters such as To.member.1 and Tags.entry.1.key into lists and objects.
func unflatten(form url.Values) plain.Object {
	root := plain.Object{}
	for name, values := range form {
		if name == "Action" || name == "Version" || strings.HasPrefix(name, "X-Amz-") {
			continue
		}
		node, path := root, strings.Split(name, ".")
		for _, step := range path[:len(path)-1] {
			child, ok := node[step].(plain.Object)
			if !ok {
				child = plain.Object{}
				node[step] = child
			}
			node = child
		}
		if last := path[len(path)-1]; node[last] == nil {
			node[last] = values[0]
		}
	}
	for name, value := range root {
		root[name] = collapse(value)
	}
	return root
}

func collapse(value any) any {
	node, ok := value.(plain.Object)
	if !ok {
		return value
	}
	for name, child := range node {
		node[name] = collapse(child)
	}
	if members, ok := node["member"].([]any); ok {
		return members
	}
	if entries, ok := node["entry"].([]any); ok {
		return pairs(entries)
	}
	var list []any
	for i := 1; node[strconv.Itoa(i)] != nil; i++ {
		list = append(list, node[strconv.Itoa(i)])
	}
	if len(list) == len(node) {
		return list
	}
	return node
}

func pairs(entries []any) plain.Object {
	object := plain.Object{}
	for _, entry := range entries {
		if name := plain.Text(entry, "Name"); name != "" {
			object[name] = plain.At(entry, "Value")
		} else {
			object[plain.Text(entry, "key")] = plain.At(entry, "value")
		}
	}
	return object
}

// modernizeSQS gives a Query call, which SDKs sent until late 2023, the shape of a JSON call.
func modernizeSQS(input plain.Object, u *url.URL) {
	if input["QueueUrl"] == nil && len(u.Path) > 1 {
		input["QueueUrl"] = u.Scheme + "://" + u.Host + u.Path
	}
	renameSQS(input)
}

func renameSQS(input plain.Object) {
	renamed := plain.Object{}
	for name, value := range input {
		list, _ := value.([]any)
		switch {
		case strings.HasSuffix(name, "BatchRequestEntry"):
			for _, entry := range list {
				if object, ok := entry.(plain.Object); ok {
					renameSQS(object)
				}
			}
			renamed["Entries"] = list
		case strings.HasSuffix(name, "Attribute"):
			renamed[name+"s"] = pairs(list)
		case strings.HasSuffix(name, "AttributeName"):
			renamed[name+"s"] = list
		case strings.HasSuffix(name, "Seconds"), name == "VisibilityTimeout", name == "MaxNumberOfMessages":
			text, _ := value.(string)
			if _, err := strconv.Atoi(text); err == nil {
				input[name] = json.Number(text)
			}
			continue
		default:
			continue
		}
		delete(input, name)
	}
	for name, value := range renamed {
		input[name] = value
	}
}

// legacySQS gives a JSON answer the element names of SQS's Query protocol, whose lists are flat.
func legacySQS(operation string, output plain.Object) plain.Object {
	legacy := plain.Object{}
	for name, value := range output {
		switch name {
		case "Successful":
			legacy[operation+"ResultEntry"] = value
		case "Failed":
			legacy["BatchResultErrorEntry"] = value
		case "QueueUrls":
			legacy["QueueUrl"] = value
		case "Messages":
			var messages []any
			for _, message := range plain.List(output, name) {
				object, _ := message.(plain.Object)
				messages = append(messages, legacySQS(operation, object))
			}
			legacy["Message"] = messages
		case "Attributes", "MessageAttributes":
			object, _ := value.(plain.Object)
			var entries []any
			for _, key := range sortedKeys(object) {
				entries = append(entries, plain.Object{"Name": key, "Value": object[key]})
			}
			legacy[strings.TrimSuffix(name, "s")] = entries
		default:
			legacy[name] = value
		}
	}
	return legacy
}
