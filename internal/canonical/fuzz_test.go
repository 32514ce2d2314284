package canonical

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"math/big"
	"mime/multipart"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/theory/jsonpath"
	"github.com/theory/jsonpath/spec"
)

// Each target holds a parser against an independent one.

func FuzzParse(f *testing.F) {
	f.Add(`{"b":[1.50,-0,true,null],"a":{"\u00e9":"\ud83d\ude00\\"},"":1e400}`)
	f.Add(`{"a":0,"b":0,"c":0,"d":0,"e":0,"f":0,"g":0,"h":0,"i":0,"name1":0,"name0":0,"name":0,"\u0000":0,"":0}`)
	f.Fuzz(func(t *testing.T, text string) {
		document, err := Parse([]byte(text))
		text = strings.TrimPrefix(text, byteOrderMark)
		if valid := jsontext.Value(text).IsValid(); valid != (err == nil) && !errors.Is(err, ErrTooDeep) {
			t.Fatalf("valid is %v, but the error is %v", valid, err)
		}
		if err != nil {
			return
		}
		defer document.Release()
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		var want any
		if err := decoder.Decode(&want); err != nil || !document.holds(root, want) {
			t.Fatalf("read differently from %#v (%v)", want, err)
		}
	})
}

func (d *Document) holds(id nodeID, want any) bool {
	children := slices.Collect(d.values(id))
	switch want := want.(type) {
	case map[string]any:
		return d.kind(id) == '{' && slices.EqualFunc(children, slices.Sorted(maps.Keys(want)), func(child nodeID, name string) bool {
			return string(d.name(child)) == name && d.holds(child, want[name])
		})
	case []any:
		return d.kind(id) == '[' && slices.EqualFunc(children, want, d.holds)
	case string:
		return d.kind(id) == '"' && string(d.content(id)) == want
	default:
		literal, err := json.Marshal(want)
		return err == nil && bytes.Equal(d.literal(id), literal)
	}
}

func FuzzDecimal(f *testing.F) {
	number := regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d{1,3})?$`)
	f.Add("1200", "0.0120e5")
	f.Add("-0.0", "0e-1")
	f.Fuzz(func(t *testing.T, a, b string) {
		if !number.MatchString(a) || !number.MatchString(b) {
			return
		}
		x, _ := new(big.Rat).SetString(a)
		y, _ := new(big.Rat).SetString(b)
		form := func(literal string) string { return string(parseDecimal([]byte(literal)).appendTo(nil)) }
		if equal := x.Cmp(y) == 0; equal != (form(a) == form(b)) {
			t.Fatalf("equal is %v, but the forms are %q and %q", equal, form(a), form(b))
		}
		if plain := x.FloatString(len(a) + 1000); form(a) != form(plain) {
			t.Fatalf("differs from %s", plain)
		}
		if digits, ok := parseDecimal([]byte(a)).integer(len(a) + 1000); ok != x.IsInt() || (ok && digits != x.Num().String()) {
			t.Fatalf("as an integer it is %q, %v", digits, ok)
		}
	})
}

func FuzzSelect(f *testing.F) {
	for _, path := range []string{
		`$`, `$.a.b`, `$..b`, `$..*..b`, `$.*[0,-1,0]`, `$.c[1:]`, `$.c[::-2]`, `$.c[3:0:-1]`, `$.c[::0]`, `$['0'][0]`,
		`$.c[?@.b > 1].b`, `$..[?@ == $.a.b]`, `$[?length(@) >= 2]`, `$.c[?match(@, 'x.*')]`,
	} {
		f.Add(path, `{"c":[1,{"b":2},[{"b":null}],"xy",{"b":1}],"a":{"b":1},"0":{"0":true}}`)
	}
	f.Fuzz(func(t *testing.T, text, source string) {
		// The library's lists of nodes grow exponentially with the path.
		if len(text) > 32 || len(source) > 128 {
			return
		}
		path, pathErr := ParsePath(text)
		document, parseErr := Parse([]byte(source))
		var decoded any
		if pathErr != nil || parseErr != nil || json.Unmarshal([]byte(source), &decoded) != nil {
			return
		}
		found, err := (&search{doc: document}).run(path)
		if err != nil {
			return
		}
		want := document.newSet()
		for location := range jsonpath.MustParse(text).SelectLocated(decoded).Paths() {
			want.add(document.find(location))
		}
		if !slices.Equal(found, want) {
			t.Fatalf("found the nodes %b, and the library %b", found, want)
		}
	})
}

func (d *Document) find(location spec.NormalizedPath) (id nodeID) {
	for _, step := range location {
		id = d.Whole().children(id)[step]
	}
	return id
}

func FuzzForm(f *testing.F) {
	f.Add("b=1&a=%2B+&&b&c[]=1&=")
	f.Fuzz(func(t *testing.T, text string) {
		if len(text) > MaxFields {
			return
		}
		form, err := ParseForm(text)
		want, wantErr := url.ParseQuery(strings.ReplaceAll(text, ";", "%3B"))
		if (err == nil) != (wantErr == nil) {
			t.Fatalf("the error is %v, and the library's %v", err, wantErr)
		}
		got := url.Values{}
		for _, field := range form {
			got.Add(field.Name, field.Value)
		}
		if err == nil && !maps.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("read %v, and the library %v", got, want)
		}
	})
}

func FuzzMultipart(f *testing.F) {
	f.Add([]byte("--b\r\nContent-Disposition: form-data; name=z\r\nX: 1\r\n\r\none\r\n--b\r\nContent-Disposition: form-data; name=a\r\n\r\n\r\n--b--\r\n"), true)
	f.Fuzz(func(t *testing.T, body []byte, isForm bool) {
		parts, err := ParseMultipart(body, "b", isForm)
		if err != nil {
			return
		}
		var rewritten bytes.Buffer
		writer := multipart.NewWriter(&rewritten)
		for _, part := range parts {
			content, _ := writer.CreatePart(part.Header)
			_, _ = content.Write(part.Content)
		}
		_ = writer.Close()
		again, err := ParseMultipart(rewritten.Bytes(), writer.Boundary(), isForm)
		if err != nil || len(parts.Differences(again)) > 0 {
			t.Fatalf("under another boundary %q became %q (%v)", parts, again, err)
		}
	})
}
