package providers

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/aftermath/aftermath/internal/plain"
)

// A stripeKind is a kind of object: the prefix of its ids, and the status of a new one.
type stripeKind struct{ prefix, status string }

var (
	stripeKinds = map[string]stripeKind{
		"charge": {"ch", "succeeded"}, "customer": {"cus", ""}, "invoice": {"in", "draft"}, "invoiceitem": {"ii", ""},
		"payment_intent": {"pi", "requires_confirmation"}, "payment_method": {"pm", ""}, "payout": {"po", "pending"},
		"price": {"price", ""}, "product": {"prod", ""}, "refund": {"re", "succeeded"}, "subscription": {"sub", "active"},
		"transfer": {"tr", ""}, "checkout.session": {"cs", "open"}, "setup_intent": {"seti", "requires_confirmation"},
	}
	// stripeSteps gives the status that an object has after POST .../ID/STEP.
	stripeSteps = map[string]string{
		"confirm": "succeeded", "capture": "succeeded", "cancel": "canceled", "finalize": "open", "pay": "paid", "void": "void",
	}
	stripeNamespaces = []string{"billing", "billing_portal", "checkout", "core", "identity", "issuing", "tax", "terminal", "treasury"}
)

// answerStripe keeps the objects that a run creates, since handlers look for one before they create it.
func answerStripe(x Exchange) Answer {
	segments := strings.Split(strings.Trim(x.URL.Path, "/"), "/")[1:] // without the version
	if len(segments) > 1 && slices.Contains(stripeNamespaces, segments[0]) {
		segments = slices.Concat([]string{segments[0] + "." + segments[1]}, segments[2:])
	}
	segments = append(segments, "", "", "")
	kind, id, step := strings.TrimSuffix(segments[0], "s"), segments[1], segments[2]
	collection := "stripe " + kind

	switch {
	case x.Method == http.MethodGet && id == "search":
		// Search lags behind writes, so a handler cannot count on finding its own.
		return ok(plain.Object{"object": "search_result", "data": []any{}, "has_more": false, "url": x.URL.Path})
	case x.Method == http.MethodGet && (id == "" || step != ""):
		found := []any{}
		for _, object := range slices.Backward(x.Created[collection]) {
			if step == "" && fitsStripeFilter(object, x.URL.Query()) {
				found = append(found, object)
			}
		}
		return ok(plain.Object{"object": "list", "data": found, "has_more": false, "url": x.URL.Path})
	case x.Method == http.MethodDelete:
		x.Created[collection] = slices.DeleteFunc(x.Created[collection], func(o plain.Object) bool { return o["id"] == id })
		return ok(plain.Object{"id": id, "object": kind, "deleted": true})
	}

	object := x.stripeObject(collection, kind, id)
	fields := stripeFields(x.Body)
	if metadata, ok := fields["metadata"].(plain.Object); ok {
		kept, _ := object["metadata"].(plain.Object)
		maps.Copy(kept, metadata)
	}
	delete(fields, "metadata")
	maps.Copy(object, fields)
	if object["confirm"] == true {
		step = "confirm"
	}
	delete(object, "confirm")
	if status := stripeSteps[step]; status != "" {
		object["status"] = status
	}
	if step == "confirm" && object["capture_method"] == "manual" {
		object["status"] = "requires_capture"
	}
	return ok(object)
}

// stripeObject returns the object with an id, which may be older than the run, or a new one if id is empty.
func (x Exchange) stripeObject(collection, kind, id string) plain.Object {
	if id != "" {
		if i := slices.IndexFunc(x.Created[collection], func(o plain.Object) bool { return o["id"] == id }); i >= 0 {
			return x.Created[collection][i]
		}
	}
	known := stripeKinds[kind]
	object := plain.Object{
		"id": cmp.Or(id, cmp.Or(known.prefix, "obj")+"_"+x.ID[:24]), "object": kind,
		"created": x.Now.Unix(), "livemode": false, "metadata": plain.Object{},
	}
	if known.status != "" {
		object["status"] = known.status
	}
	x.Created[collection] = append(x.Created[collection], object)
	return object
}

func fitsStripeFilter(object plain.Object, query url.Values) bool {
	for name := range query {
		filter := !strings.Contains(name, "[") && !slices.Contains([]string{"limit", "starting_after", "ending_before"}, name)
		if value := query.Get(name); filter && object[name] != value && (name != "status" || value != "all") {
			return false
		}
	}
	return true
}

// stripeFields reads a form such as amount=5&metadata[order]=o-1 as the fields of an object.
func stripeFields(body any) plain.Object {
	form, _ := body.(plain.Object)
	fields := plain.Object{}
	for _, name := range slices.Sorted(maps.Keys(form)) {
		value := form[name]
		outer, inner, nested := strings.Cut(strings.TrimSuffix(name, "]"), "[")
		text, _ := value.(string)
		_, notNumber := strconv.ParseUint(text, 10, 63)
		switch {
		case nested && outer == "metadata":
			metadata, _ := fields[outer].(plain.Object)
			if metadata == nil {
				metadata = plain.Object{}
			}
			metadata[inner], fields[outer] = value, metadata
		case nested: // a parameter such as items[0][price] comes back in another shape
		case notNumber == nil && (strings.Contains(name, "amount") || name == "quantity"):
			fields[name] = json.Number(cmp.Or(strings.TrimLeft(text, "0"), "0"))
		case strings.EqualFold(text, "true"), strings.EqualFold(text, "false"):
			fields[name] = strings.EqualFold(text, "true")
		default:
			fields[name] = value
		}
	}
	return fields
}
