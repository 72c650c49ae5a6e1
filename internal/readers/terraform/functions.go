package terraform

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"hash"
	"net/url"
	"path"
	"slices"
	"strings"

	ctyyaml "github.com/zclconf/go-cty-yaml"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"

	"github.com/aftermath/aftermath/internal/yamlfile"
)

// library holds the functions that depend on their arguments alone. Those of time, chance and networks are not
// here, so their results are open values.
var library = map[string]function.Function{
	"abs": stdlib.AbsoluteFunc, "ceil": stdlib.CeilFunc, "floor": stdlib.FloorFunc, "log": stdlib.LogFunc, "max": stdlib.MaxFunc,
	"min": stdlib.MinFunc, "parseint": stdlib.ParseIntFunc, "pow": stdlib.PowFunc, "signum": stdlib.SignumFunc, "sum": sum,

	"chomp": stdlib.ChompFunc, "format": stdlib.FormatFunc, "formatlist": stdlib.FormatListFunc, "indent": stdlib.IndentFunc,
	"join": stdlib.JoinFunc, "lower": stdlib.LowerFunc, "regex": stdlib.RegexFunc, "regexall": stdlib.RegexAllFunc,
	"replace": replace, "split": stdlib.SplitFunc, "strrev": stdlib.ReverseFunc, "substr": stdlib.SubstrFunc,
	"title": stdlib.TitleFunc, "trim": stdlib.TrimFunc, "trimprefix": stdlib.TrimPrefixFunc, "trimspace": stdlib.TrimSpaceFunc,
	"trimsuffix": stdlib.TrimSuffixFunc, "upper": stdlib.UpperFunc, "formatdate": stdlib.FormatDateFunc, "timeadd": stdlib.TimeAddFunc,
	"startswith": textTest(strings.HasPrefix), "endswith": textTest(strings.HasSuffix), "strcontains": textTest(strings.Contains),
	"basename": textFunction(path.Base), "dirname": textFunction(path.Dir), "urlencode": textFunction(url.QueryEscape),

	"alltrue": truthTest(true), "anytrue": truthTest(false), "chunklist": stdlib.ChunklistFunc, "compact": stdlib.CompactFunc,
	"concat": stdlib.ConcatFunc, "contains": stdlib.ContainsFunc, "distinct": stdlib.DistinctFunc, "element": stdlib.ElementFunc,
	"flatten": stdlib.FlattenFunc, "index": indexOf, "keys": stdlib.KeysFunc, "matchkeys": matchKeys, "merge": stdlib.MergeFunc,
	"range": stdlib.RangeFunc, "reverse": stdlib.ReverseListFunc, "setintersection": stdlib.SetIntersectionFunc,
	"setproduct": stdlib.SetProductFunc, "setsubtract": stdlib.SetSubtractFunc, "setunion": stdlib.SetUnionFunc,
	"slice": stdlib.SliceFunc, "sort": stdlib.SortFunc, "transpose": transpose, "values": stdlib.ValuesFunc, "zipmap": stdlib.ZipmapFunc,

	"csvdecode": stdlib.CSVDecodeFunc, "jsonencode": stdlib.JSONEncodeFunc, "yamlencode": ctyyaml.YAMLEncodeFunc,
	"jsondecode": jsonDecode, "yamldecode": yamlDecode, "base64decode": base64Decode,
	"base64encode": textFunction(func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }),
	"md5":          digest("md5"), "sha1": digest("sha1"), "sha256": digest("sha256"), "sha512": digest("sha512"),
	"base64sha256": digest("base64sha256"), "base64sha512": digest("base64sha512"),
}

// rearranging names the functions that only move elements about.
var rearranging = []string{"concat", "element", "flatten", "keys", "merge", "reverse", "slice", "values", "zipmap"}

// define makes a function whose result's type is known only once it has run.
func define(run func(args []cty.Value) (cty.Value, error), types ...cty.Type) function.Function {
	spec := &function.Spec{
		Type: function.StaticReturnType(cty.DynamicPseudoType),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) { return run(args) },
	}
	for _, ty := range types {
		spec.Params = append(spec.Params, function.Parameter{Type: ty, AllowDynamicType: true})
	}
	return function.New(spec)
}

func textFunction(f func(string) string) function.Function {
	return define(func(args []cty.Value) (cty.Value, error) { return cty.StringVal(f(args[0].AsString())), nil }, cty.String)
}

func textTest(f func(string, string) bool) function.Function {
	return define(func(args []cty.Value) (cty.Value, error) {
		return cty.BoolVal(f(args[0].AsString(), args[1].AsString())), nil
	}, cty.String, cty.String)
}

// truthTest makes alltrue or anytrue, which give for an empty list what they are named by here.
func truthTest(whenEmpty bool) function.Function {
	return define(func(args []cty.Value) (cty.Value, error) {
		differs := slices.ContainsFunc(args[0].AsValueSlice(), func(v cty.Value) bool { return v.RawEquals(cty.True) != whenEmpty })
		return cty.BoolVal(differs != whenEmpty), nil
	}, cty.List(cty.Bool))
}

var digests = map[string]func() hash.Hash{"md5": md5.New, "sha1": sha1.New, "sha256": sha256.New, "sha512": sha512.New}

// digestOf takes the name of a function, such as md5 or base64sha256.
func digestOf(name string, data []byte) string {
	algorithm, inBase64 := strings.CutPrefix(name, "base64")
	h := digests[algorithm]()
	h.Write(data)
	if inBase64 {
		return base64.StdEncoding.EncodeToString(h.Sum(nil))
	}
	return hex.EncodeToString(h.Sum(nil))
}

func digest(name string) function.Function {
	return textFunction(func(s string) string { return digestOf(name, []byte(s)) })
}

var (
	textLength = stdlib.StrlenFunc

	sum = define(func(args []cty.Value) (cty.Value, error) {
		if args[0].LengthInt() == 0 {
			return cty.NilVal, errors.New("the list is empty")
		}
		total := cty.Zero
		for _, n := range args[0].Elements() {
			total = total.Add(n)
		}
		return total, nil
	}, cty.List(cty.Number))

	// replace takes a pattern between slashes, unlike cty's.
	replace = define(func(args []cty.Value) (cty.Value, error) {
		if pattern, ok := betweenSlashes(args[1].AsString()); ok {
			return stdlib.RegexReplace(args[0], cty.StringVal(pattern), args[2])
		}
		return stdlib.Replace(args[0], args[1], args[2])
	}, cty.String, cty.String, cty.String)

	indexOf = define(func(args []cty.Value) (cty.Value, error) {
		for i, element := range args[0].Elements() {
			if element.Equals(args[1]).True() {
				return i, nil
			}
		}
		return cty.NilVal, errors.New("the list has no such element")
	}, cty.DynamicPseudoType, cty.DynamicPseudoType)

	matchKeys = define(func(args []cty.Value) (cty.Value, error) {
		var matched []cty.Value
		for i, key := range args[1].Elements() {
			if args[2].HasElement(key).True() {
				matched = append(matched, args[0].Index(i))
			}
		}
		return cty.TupleVal(matched), nil
	}, cty.List(cty.DynamicPseudoType), cty.List(cty.String), cty.Set(cty.String))

	transpose = define(func(args []cty.Value) (cty.Value, error) {
		lists := map[string][]cty.Value{}
		for key, values := range args[0].Elements() {
			for _, value := range values.Elements() {
				lists[value.AsString()] = append(lists[value.AsString()], key)
			}
		}
		swapped := map[string]cty.Value{}
		for key, list := range lists {
			swapped[key] = cty.ListVal(list)
		}
		return cty.ObjectVal(swapped), nil
	}, cty.Map(cty.List(cty.String)))

	base64Decode = define(func(args []cty.Value) (cty.Value, error) {
		data, err := base64.StdEncoding.DecodeString(args[0].AsString())
		return cty.StringVal(string(data)), err
	}, cty.String)

	jsonDecode = define(func(args []cty.Value) (cty.Value, error) {
		root, err := yamlfile.Parse("the text.json", []byte(args[0].AsString()))
		if err != nil {
			return cty.NilVal, err
		}
		return fromYAML(root), nil
	}, cty.String)

	yamlDecode = define(func(args []cty.Value) (cty.Value, error) {
		// Our own parser comes first for its limits on aliases.
		if _, err := yamlfile.Parse("the text", []byte(args[0].AsString())); err != nil {
			return cty.NilVal, err
		}
		return ctyyaml.YAMLDecodeFunc.Call(args)
	}, cty.String)
)

func betweenSlashes(text string) (string, bool) {
	if len(text) > 1 && text[0] == '/' && text[len(text)-1] == '/' {
		return text[1 : len(text)-1], true
	}
	return "", false
}
