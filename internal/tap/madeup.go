package tap

import (
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/internal/wire/model"
	"github.com/aftermath/aftermath/ledger"
)

// maxDepth bounds a made-up answer. Handlers seldom read deeper, and some shapes go on for thousands of fields.
const maxDepth = 4

var (
	// A handler would ask for ever for the page behind a made-up pageField, and take a failureField for a failure.
	pageField    = regexp.MustCompile(`(?i)^next|(next|continuation|pagination|page)_?token$|marker$|cursor$|^position$|^lastevaluated`)
	failureField = regexp.MustCompile(`(?i)error|fail|exception|reason|cause|warning|reject|invalid([^a]|$)|unprocessed|unsuccessful`)
	// startingVerbs answer with a list of what they made.
	startingVerbs = []string{"Run", "Start", "Create"}
)

// An inventor makes up an answer with the shape that the SDK expects.
type inventor struct {
	*Call
	shapes  []model.Shape
	receipt *receipt
	id      string
}

func (c *Call) makeUpAWS(r *receipt) Response {
	known := c.aws.Model()
	if known == nil {
		return c.aws.Answer(plain.Object{})
	}
	in := inventor{c, known.API.Shapes, r, r.id}
	// The same call must get the same answer, unless it makes something new.
	if e := c.Entries[0]; e.Class == ledger.Read || e.Class == ledger.State {
		in.id = plain.Digest([]byte(e.Resource + e.Content))[:32]
	}
	output := in.structure(known.Output, nil)
	response := c.aws.Answer(output)
	isStream := func(m model.Member) bool { return in.shapes[m.Shape].Kind == model.Stream }
	if slices.ContainsFunc(in.shapes[known.Output].Members, isStream) {
		response.Header, response.Body = http.Header{"Content-Type": {"application/vnd.amazon.eventstream"}}, nil
	}
	return response
}

// structure fills a shape, inside those listed.
func (in inventor) structure(shape int, inside []int) plain.Object {
	fields := plain.Object{}
	if len(inside) == maxDepth || slices.Contains(inside, shape) {
		return fields
	}
	for _, m := range in.shapes[shape].Members {
		if value := in.value(m, append(slices.Clip(inside), shape)); value != nil {
			fields[m.Name] = value
		}
		if in.shapes[shape].Kind == model.Union {
			break
		}
	}
	return fields
}

func (in inventor) value(m model.Member, inside []int) any {
	shape, failure := in.shapes[m.Shape], failureField.MatchString(m.Name)
	switch shape.Kind {
	case model.List:
		verb, _ := splitName(in.aws.Operation)
		if member := shape.Members[0]; len(inside) == 1 && !failure && slices.Contains(startingVerbs, verb) {
			member.Name = strings.TrimSuffix(m.Name, "s")
			return slices.DeleteFunc([]any{in.value(member, inside)}, func(v any) bool { return v == nil })
		}
		return []any{}
	case model.Map:
		return plain.Object{}
	case model.Number:
		return 0
	case model.Boolean:
		return false
	}
	switch {
	case !m.Required && (failure || pageField.MatchString(m.Name)), strings.HasPrefix(strings.ToLower(m.Alias), "content-"):
		return nil
	case shape.Kind == model.Structure, shape.Kind == model.Union:
		return in.structure(m.Shape, inside)
	case m.In == model.Payload, shape.Kind == model.Stream:
		return nil
	case shape.Kind == model.Timestamp:
		return in.receipt.at
	case shape.Kind == model.Blob:
		return []byte(cannedSecret)
	case shape.Kind == model.Document:
		return plain.Object{}
	}
	return in.text(m, shape)
}

func (in inventor) text(m model.Member, shape model.Shape) string {
	name := strings.ToLower(m.Name)
	switch given := plain.Text(in.aws.Input(), m.Name); {
	case given != "":
		return given
	case shape.Usual != "":
		return shape.Usual
	case strings.HasSuffix(name, "arn"):
		return arn(in.aws.Service, "aftermath/"+in.id)
	case strings.HasSuffix(name, "id"), strings.HasSuffix(name, "identifier"):
		return in.id
	case strings.HasSuffix(name, "url"), strings.HasSuffix(name, "uri"):
		return "https://aftermath.invalid/" + in.id
	}
	return cannedSecret
}
