package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/wire/model"
)

type shape struct {
	Type, Payload, TimestampFormat          string
	Members                                 members
	Member, Key, Value                      reference
	Required, Enum                          []string
	Flattened, Union, Document, Eventstream bool
	Error                                   struct {
		Code           string
		HTTPStatusCode int
	}
}

type reference struct {
	name                                         string
	Shape, Location, LocationName, Documentation string
	Flattened, IdempotencyToken                  bool
}

// members keeps the model's order, in which a union's usual member comes first.
type members []reference

func (m *members) UnmarshalJSON(text []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	if _, err := decoder.Token(); err != nil {
		return err
	}
	for decoder.More() {
		name, err := decoder.Token()
		field := reference{name: fmt.Sprint(name)}
		if err := cmp.Or(err, decoder.Decode(&field)); err != nil {
			return err
		}
		*m = append(*m, field)
	}
	return nil
}

var (
	kinds = map[string]model.Kind{
		"structure": model.Structure, "list": model.List, "map": model.Map, "string": model.String, "boolean": model.Boolean,
		"integer": model.Number, "long": model.Number, "float": model.Number, "double": model.Number,
		"timestamp": model.Timestamp, "blob": model.Blob,
	}
	locations = map[string]model.Location{
		"header": model.Header, "querystring": model.Query, "uri": model.Elsewhere, "headers": model.Elsewhere, "statusCode": model.Elsewhere,
	}
	// wentWell lists the states, best first, that let a handler stop polling and go on.
	wentWell = []string{
		"succeeded", "success", "successful", "completed", "complete", "finished", "done", "active", "available", "insync", "ready",
		"issued", "inservice", "enabled", "confirmed", "ok", "running", "none",
	}
)

// shapes numbers the shapes that an API's outputs reach.
type shapes struct {
	service *service
	api     *model.API
	// index goes by a shape's name, and for one with no members also by its content, so that equal ones are kept once.
	index map[string]int
}

func newShapes(s *service, api *model.API) shapes {
	api.Shapes = []model.Shape{{}}
	return shapes{s, api, map[string]int{"": 0}}
}

func (all shapes) add(name string) int {
	if i, known := all.index[name]; known {
		return i
	}
	given := all.service.Shapes[name]
	reduced := model.Shape{Kind: kinds[given.Type], Usual: usual(given.Enum), ISO: given.TimestampFormat == "iso8601"}
	parts := slices.DeleteFunc(slices.Concat(given.Members, members{given.Member, given.Key, given.Value}),
		func(r reference) bool { return r.Shape == "" })
	switch {
	case given.Eventstream:
		reduced.Kind, parts = model.Stream, nil
	case given.Document:
		reduced.Kind = model.Document
	case given.Union:
		reduced.Kind = model.Union
	}
	if len(parts) == 0 {
		name = fmt.Sprint(reduced)
		if i, known := all.index[name]; known {
			return i
		}
	}
	i := len(all.api.Shapes)
	all.index[name], all.api.Shapes = i, append(all.api.Shapes, reduced)
	for _, part := range parts {
		member := all.describe(part, given)
		member.Shape = all.add(part.Shape)
		reduced.Members = append(reduced.Members, member)
	}
	all.api.Shapes[i] = reduced
	return i
}

func (all shapes) describe(r reference, of shape) model.Member {
	m := model.Member{
		Name: r.name, In: locations[r.Location], Required: slices.Contains(of.Required, r.name),
		Flat: r.Flattened || all.service.Shapes[r.Shape].Flattened,
	}
	if r.LocationName != r.name {
		m.Alias = r.LocationName
	}
	if r.name != "" && r.name == of.Payload {
		m.In = model.Payload
	}
	return m
}

func usual(values []string) string {
	for _, good := range wentWell {
		for _, value := range values {
			if strings.EqualFold(strings.ReplaceAll(value, "_", ""), good) {
				return value
			}
		}
	}
	if len(values) == 0 {
		return ""
	}
	return values[0]
}
