package identity

import (
	"errors"
	"fmt"
	"strings"

	"github.com/dunglas/httpsfv"

	"hapax.dev/hapax/api/v1alpha1"
	"hapax.dev/hapax/internal/canonical"
)

// MaxKeyLength is the length of the longest key, in bytes.
const MaxKeyLength = 255

// ErrKeyMissing means that the request certainly has no key. Where that is in doubt the key is invalid instead, or
// onMissingKey: Allow would let the request pass unprotected.
var ErrKeyMissing = errors.New("the request has no idempotency key")

var (
	errKeyLength    = fmt.Errorf("an idempotency key must have 1 to %d bytes: send one such as a UUID", MaxKeyLength)
	errKeysDisagree = errors.New("the request has several idempotency keys that differ: send one")
	errKeyQuoting   = errors.New("the idempotency key starts with a quote but is not one string as RFC 9651 defines it: send it without quotes")
	errKeyType      = errors.New("the idempotency key must be a JSON string or a whole number")
	errKeyEncoded   = errors.New("the idempotency key must be a plain form field, with no Content-Transfer-Encoding")
	errKeyInGRPC    = errors.New("this route reads the idempotency key from the body, where a gRPC call cannot carry it")
)

// KeyHeader returns the name of the key's header in lower case, or "" if the key is in the body.
func (r *Rules) KeyHeader() string { return r.keyHeader }

// KeyPlace says where the key belongs, as in "the Idempotency-Key header".
func (r *Rules) KeyPlace() string {
	switch r.key.From {
	case v1alpha1.KeyFromJSON:
		return "the JSON body at " + r.key.Name
	case v1alpha1.KeyFromForm:
		return "the form field " + r.key.Name
	default:
		return "the " + r.key.Name + " header"
	}
}

// Key returns the request's key. Any error but ErrKeyMissing means that it is invalid. Errors are fit for the client.
func (r *Rules) Key(request *Request) (string, error) {
	var key agreement
	err := r.findKeys(request, &key)
	switch {
	case err != nil:
		return "", err
	case !key.found:
		return "", ErrKeyMissing
	case key.disputed:
		return "", errKeysDisagree
	case key.value == "" || len(key.value) > MaxKeyLength:
		return "", errKeyLength
	}
	return key.value, nil
}

func (r *Rules) findKeys(request *Request, key *agreement) error {
	switch {
	case r.keyHeader != "":
		return r.findHeaderKeys(request, key)
	case request.GRPC:
		return errKeyInGRPC
	case len(request.Body) == 0:
		return nil
	}
	body, err := r.decode(request)
	if err != nil {
		return unreadable(err)
	}
	if r.keyPath != nil {
		return r.findJSONKeys(body, key)
	}
	return r.findFormKeys(body, key)
}

func (r *Rules) findHeaderKeys(request *Request, key *agreement) error {
	for _, line := range request.Headers {
		if line.Name != r.keyHeader {
			continue
		}
		value := strings.Trim(line.Value, " \t")
		if strings.HasPrefix(value, `"`) {
			item, err := httpsfv.UnmarshalItem([]string{value})
			if err != nil || len(item.Params.Names()) > 0 {
				return errKeyQuoting
			}
			value, _ = item.Value.(string)
		}
		key.add(value)
	}
	return nil
}

// findJSONKeys reads JSON under any content type, as many services do.
func (r *Rules) findJSONKeys(body content, key *agreement) error {
	if body.format != formatJSON && !canonical.LooksLikeJSON(body.bytes) {
		return nil
	}
	document, err := canonical.Parse(body.bytes)
	if err != nil {
		return unreadable(err)
	}
	defer document.Release()
	values, err := document.Select(r.keyPath)
	if err != nil {
		return unreadable(err)
	}
	for value := range values {
		if text, ok := value.Text(MaxKeyLength); ok {
			key.add(text)
		} else if !value.IsNull() {
			return errKeyType
		}
	}
	return nil
}

func (r *Rules) findFormKeys(body content, key *agreement) error {
	if body.format == formatMultipartForm {
		return r.findPartKeys(body, key)
	}
	if body.format != formatForm && body.format != formatUnlabelled {
		return nil
	}
	form, err := canonical.ParseForm(string(body.bytes))
	if err != nil {
		return unreadable(err)
	}
	for _, field := range form {
		if field.Name == r.key.Name {
			// The clone lets go of the body's copy, which the key would keep alive for the whole run.
			key.add(strings.Clone(field.Value))
		}
	}
	return nil
}

func (r *Rules) findPartKeys(body content, key *agreement) error {
	parts, err := body.parts()
	if err != nil {
		return unreadable(err)
	}
	for _, part := range parts {
		if part.Name != r.key.Name {
			continue
		}
		switch strings.ToLower(part.Header.Get("Content-Transfer-Encoding")) {
		case "", "7bit", "8bit", "binary":
			key.add(string(part.Content))
		default:
			return errKeyEncoded
		}
	}
	return nil
}

func unreadable(cause error) error {
	return fmt.Errorf("the idempotency key cannot be read from the body (%w): correct the body and send it again", cause)
}

// agreement collects a value that a request may state more than once.
type agreement struct {
	value           string
	found, disputed bool
}

func (a *agreement) add(value string) {
	a.disputed = a.disputed || (a.found && a.value != value)
	a.value, a.found = value, true
}
