package canonical

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// MaxDepth is how deep arrays and objects may nest.
const MaxDepth = 128

// The reasons why a body has no canonical form. None quotes the body.
var (
	ErrMalformed     = errors.New("it is malformed")
	ErrDuplicate     = errors.New("an object in it has two members of one name")
	ErrTooDeep       = fmt.Errorf("it nests deeper than %d levels", MaxDepth)
	ErrTooManyFields = fmt.Errorf("it has more than %d fields", MaxFields)
)

const byteOrderMark = "\uFEFF"

// LooksLikeJSON reports whether source starts as a JSON object or array does.
func LooksLikeJSON(source []byte) bool {
	source = bytes.TrimLeft(source, byteOrderMark+" \t\r\n")
	return len(source) > 0 && (source[0] == '{' || source[0] == '[')
}

// Parse reads one JSON value. It refuses what services read in differing ways: duplicate members, invalid UTF-8 and
// lone surrogates.
func Parse(source []byte) (*Document, error) {
	source = bytes.TrimPrefix(source, []byte(byteOrderMark))
	if len(source) >= math.MaxInt32 {
		return nil, ErrMalformed
	}
	if !utf8.Valid(source) {
		return nil, fmt.Errorf("%w: JSON must be UTF-8", ErrMalformed)
	}
	d := documents.Get().(*Document)
	// No token can hold the NUL at the end, so every loop stops there without a test of its own.
	d.text = append(append(slices.Grow(d.text[:0], len(source)+1), source...), 0)
	d.nodes, d.names = d.nodes[:0], d.names[:0]

	end, err := d.parseValue(d.skipSpace(0), 0)
	if end = d.skipSpace(end); err == nil && end != len(source) {
		err = ErrMalformed
	}
	if err != nil {
		d.Release()
		return nil, fmt.Errorf("%w, near byte %d", err, end)
	}
	return d, nil
}

// reserve makes room for all that the text can hold, since growing step by step would allocate several times as much.
func (d *Document) reserve() {
	count := func(b byte) int { return bytes.Count(d.text, []byte{b}) }
	members := min(count(':'), count('"')/2, len(d.text)/len(`"":0,`))
	nodes := min(1+count(',')+count('[')+count('{')+members, len(d.text)/2)
	d.nodes = slices.Grow(d.nodes, max(nodes-len(d.nodes), 0)+2)
	d.names = slices.Grow(d.names, members)
}

func (d *Document) skipSpace(at int) int {
	text := d.text
	for c := text[at]; c <= ' ' && (c == ' ' || c == '\n' || c == '\t' || c == '\r'); c = text[at] {
		at++
	}
	return at
}

func (d *Document) add(start, end int) nodeID {
	d.nodes = append(d.nodes, node{start: uint32(start), end: uint32(end)})
	return nodeID(len(d.nodes) - 1)
}

// parseValue, like each parse method, takes the offset of a value's first byte and returns the one past its last,
// or else that of the error.
func (d *Document) parseValue(at, depth int) (int, error) {
	// The slack is for the next member's name.
	if cap(d.nodes)-len(d.nodes) < 2 {
		d.reserve()
	}
	switch d.text[at] {
	case '"':
		return d.parseString(at)
	case '{':
		return d.parseObject(at, depth+1)
	case '[':
		return d.parseArray(at, depth+1)
	case 't':
		return d.parseWord(at, "true")
	case 'f':
		return d.parseWord(at, "false")
	case 'n':
		return d.parseWord(at, "null")
	default:
		return d.parseNumber(at)
	}
}

func (d *Document) parseArray(at, depth int) (int, error) {
	if depth > MaxDepth {
		return at, ErrTooDeep
	}
	array := d.add(at, 0)
	if at = d.skipSpace(at + 1); d.text[at] == ']' {
		return at + 1, nil
	}
	d.nodes[array].end = uint32(array + 1)
	for {
		element := len(d.nodes)
		end, err := d.parseValue(at, depth)
		if err != nil {
			return end, err
		}
		switch at = d.skipSpace(end); d.text[at] {
		case ',':
			d.nodes[element].next = nodeID(len(d.nodes))
			at = d.skipSpace(at + 1)
		case ']':
			return at + 1, nil
		default:
			return at, ErrMalformed
		}
	}
}

func (d *Document) parseObject(at, depth int) (int, error) {
	if depth > MaxDepth {
		return at, ErrTooDeep
	}
	object := d.add(at, 0)
	if at = d.skipSpace(at + 1); d.text[at] == '}' {
		return at + 1, nil
	}
	outer := len(d.names)
	for {
		d.names = append(d.names, sortKey(len(d.nodes)))
		end, err := d.parseMember(at, depth)
		if err != nil {
			return end, err
		}
		switch at = d.skipSpace(end); d.text[at] {
		case ',':
			at = d.skipSpace(at + 1)
		case '}':
			err = d.linkSorted(object, d.names[outer:])
			d.names = d.names[:outer]
			return at + 1, err
		default:
			return at, ErrMalformed
		}
	}
}

func (d *Document) parseMember(at, depth int) (int, error) {
	if d.text[at] != '"' {
		return at, ErrMalformed
	}
	at, err := d.parseString(at)
	if err != nil {
		return at, err
	}
	if at = d.skipSpace(at); d.text[at] != ':' {
		return at, ErrMalformed
	}
	return d.parseValue(d.skipSpace(at+1), depth)
}

// plainInString tells the bytes that stand for themselves between quotes.
var plainInString = func() (plain [256]bool) {
	for c := range plain {
		plain[c] = c >= ' ' && c != '"' && c != '\\'
	}
	return plain
}()

func (d *Document) parseString(start int) (int, error) {
	text, escaped := d.text, false
	for at := start + 1; ; at += 2 {
		for plainInString[text[at]] {
			at++
		}
		switch {
		case text[at] == '"' && escaped:
			return at + 1, d.addUnescaped(start, at+1)
		case text[at] == '"':
			d.add(start, at)
			return at + 1, nil
		case text[at] != '\\' || text[at+1] == 0:
			return at, ErrMalformed
		}
		escaped = true
	}
}

func (d *Document) addUnescaped(start, end int) (err error) {
	if d.unescaped, err = jsontext.AppendUnquote(d.unescaped[:0], d.text[start:end]); err != nil {
		return ErrMalformed
	}
	d.add(start, start+1+copy(d.text[start+1:end], d.unescaped))
	return nil
}

func (d *Document) parseWord(at int, word string) (int, error) {
	end := min(at+len(word), len(d.text))
	if string(d.text[at:end]) != word {
		return at, ErrMalformed
	}
	d.add(at, end)
	return end, nil
}

func (d *Document) parseNumber(start int) (int, error) {
	text, at := d.text, start
	if text[at] == '-' {
		at++
	}
	ok := true
	if text[at] == '0' {
		at++
	} else {
		at, ok = skipDigits(text, at)
	}
	if ok && text[at] == '.' {
		at, ok = skipDigits(text, at+1)
	}
	if ok && (text[at] == 'e' || text[at] == 'E') {
		if at++; text[at] == '+' || text[at] == '-' {
			at++
		}
		at, ok = skipDigits(text, at)
	}
	if !ok {
		return at, ErrMalformed
	}
	d.add(start, at)
	return at, nil
}

func skipDigits(text []byte, start int) (end int, found bool) {
	for end = start; end < len(text) && text[end]-'0' <= 9; {
		end++
	}
	return end, end > start
}
