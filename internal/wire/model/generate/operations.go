package main

import (
	"cmp"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aftermath/aftermath/internal/wire/model"
)

// service is the part of a botocore model that the table is made from.
type service struct {
	Metadata struct {
		APIVersion, EndpointPrefix, SigningName, TargetPrefix, Protocol string
		Protocols                                                       []string
	}
	Operations map[string]operation
	Shapes     map[string]shape
}

type operation struct {
	HTTP                 struct{ Method, RequestURI string }
	Input, Output        reference
	Errors               []reference
	Readonly, Idempotent bool
	Documentation        string
}

var (
	tokenName = regexp.MustCompile(`(?i)^(client(request)?token|idempotency(token|key)|callerreference)$`)
	duration  = regexp.MustCompile(`\b(\d+|one|five|eight|ten) (minute|hour|day)s?\b`)
	forgiving = regexp.MustCompile(`(?i)\bis (an )?idempotent|no (error|exception)\b|(does not|doesn't|won't|not) ` +
		`(result in|return|throw|generate|cause|raise) an? (error|exception)|(still |request |call |operation )succeeds|` +
		`(exist|deleted)[^.]*(\b200\b|\b204\b|success)`)

	missingError  = regexp.MustCompile(`NotFound|NoSuch|DoesNotExist|NonExistent`)
	takenError    = regexp.MustCompile(`AlreadyExist|Exists|^Conflict|ResourceConflict|^Duplicate`)
	mismatchError = regexp.MustCompile(`^Idempoten(t|cy)(Parameter|Conflict|Exception)`)
)

func (s *service) reduce() *model.API {
	api := &model.API{Protocol: s.Metadata.Protocol, Version: s.Metadata.APIVersion, Target: s.Metadata.TargetPrefix}
	if api.Protocol == "smithy-rpc-v2-cbor" {
		api.Protocol = "json"
	}
	shapes := newShapes(s, api)
	for _, name := range slices.Sorted(maps.Keys(s.Operations)) {
		given := s.Operations[name]
		o := &model.Operation{
			Name: name, ReadOnly: given.Readonly, Idempotent: given.Idempotent, Forgiving: forgiving.MatchString(given.Documentation),
			Output:  shapes.add(given.Output.Shape),
			Missing: s.findError(name, missingError), Taken: s.findError(name, takenError), Mismatch: s.findError(name, mismatchError),
		}
		if api.IsREST() {
			o.Method, o.Path = given.HTTP.Method, given.HTTP.RequestURI
		}
		input := s.Shapes[given.Input.Shape]
		for _, field := range input.Members {
			if field.Location == "uri" && field.LocationName != "" {
				from, to := "{"+field.LocationName, "{"+field.name
				o.Path = strings.NewReplacer(from+"}", to+"}", from+"+}", to+"+}").Replace(o.Path)
			}
			if field.IdempotencyToken || o.Token.Name == "" && tokenName.MatchString(field.name) {
				o.Token, o.Lapse = shapes.describe(field, input), lapse(field.Documentation)
			}
		}
		api.Operations = append(api.Operations, o)
	}
	return api
}

// lapse reads the first period that a token's documentation names.
func lapse(documentation string) time.Duration {
	match := duration.FindStringSubmatch(documentation)
	if match == nil {
		return 0
	}
	count, _ := strconv.Atoi(match[1])
	count = cmp.Or(count, map[string]int{"one": 1, "five": 5, "eight": 8, "ten": 10}[match[1]])
	return time.Duration(count) * map[string]time.Duration{"minute": time.Minute, "hour": time.Hour, "day": 24 * time.Hour}[match[2]]
}

var word = regexp.MustCompile(`[A-Z][a-z]+`)

// findError returns the error of a kind that is most about the operation's own subject: for AdminDeleteUser,
// UserNotFoundException and not ResourceNotFoundException.
func (s *service) findError(name string, kind *regexp.Regexp) (found model.Error) {
	most := -1
	for _, e := range s.Operations[name].Errors {
		shared := 0
		for _, w := range word.FindAllString(e.Shape, -1) {
			if strings.Contains(name, w) {
				shared++
			}
		}
		if detail := s.Shapes[e.Shape].Error; kind.MatchString(e.Shape) && shared > most {
			most = shared
			found = model.Error{Status: cmp.Or(detail.HTTPStatusCode, http.StatusBadRequest), Code: e.Shape}
			if s.Metadata.Protocol == "query" {
				found.Code = cmp.Or(detail.Code, e.Shape)
			}
		}
	}
	return found
}
