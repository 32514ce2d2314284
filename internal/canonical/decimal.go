package canonical

import (
	"bytes"
	"encoding/binary"
	"strings"
)

// maxExponentDigits keeps an exponent, with the shift of the decimal point, within an int64.
const maxExponentDigits = 18

// decimal is an exact number: the digits of whole and then of fraction, times ten to the exponent.
// Together they have no zero at either end, and zero itself has no digits, sign or exponent.
type decimal struct {
	negative        bool
	whole, fraction []byte
	exponent        int64
	// vast is the whole literal if its exponent is too long to compute with. Such a number equals only its own spelling.
	vast []byte
}

// parseDecimal reads a valid JSON number. It is short enough to be inlined, and then neither allocates nor copies.
func parseDecimal(literal []byte) *decimal {
	n := &decimal{}
	n.parse(literal)
	return n
}

func (n *decimal) parse(literal []byte) {
	start := 0
	if n.negative = literal[0] == '-'; n.negative {
		start++
	}
	at, _ := skipDigits(literal, start)
	n.whole = literal[start:at]
	if at < len(literal) && literal[at] == '.' {
		start = at + 1
		at, _ = skipDigits(literal, start)
		n.fraction = trimTrailingZeros(literal[start:at])
	}

	n.exponent = -int64(len(n.fraction))
	if len(n.fraction) == 0 {
		significant := trimTrailingZeros(n.whole)
		n.whole, n.exponent = significant, int64(len(n.whole)-len(significant))
	} else if n.whole[0] == '0' {
		n.whole, n.fraction = nil, bytes.TrimLeft(n.fraction, "0")
	}
	if len(n.whole)+len(n.fraction) == 0 {
		n.negative, n.exponent = false, 0
		return
	}
	if at < len(literal) {
		exponent, ok := parseExponent(literal[at+1:])
		if !ok {
			n.vast = literal
		}
		n.exponent += exponent
	}
}

func parseExponent(text []byte) (exponent int64, ok bool) {
	digits := text
	for len(digits) > 0 && digits[0] <= '0' { // Both signs come before '0'.
		digits = digits[1:]
	}
	if len(digits) > maxExponentDigits {
		return 0, false
	}
	for _, digit := range digits {
		exponent = 10*exponent + int64(digit-'0')
	}
	if text[0] == '-' {
		return -exponent, true
	}
	return exponent, true
}

func trimTrailingZeros(digits []byte) []byte {
	for len(digits) > 0 && digits[len(digits)-1] == '0' {
		digits = digits[:len(digits)-1]
	}
	return digits
}

// appendTo appends bytes that are the same for two numbers only if they are equal.
func (n *decimal) appendTo(out []byte) []byte {
	switch {
	case n.vast != nil:
		return append(binary.AppendUvarint(append(out, tagVast), uint64(len(n.vast))), n.vast...)
	case n.negative:
		out = append(out, tagNegative)
	default:
		out = append(out, tagPositive)
	}
	out = binary.AppendUvarint(out, uint64(len(n.whole)+len(n.fraction)))
	return binary.AppendVarint(append(append(out, n.whole...), n.fraction...), n.exponent)
}

func (n *decimal) integer(maxDigits int) (string, bool) {
	digits := string(n.whole) + string(n.fraction)
	switch {
	case n.vast != nil || n.exponent < 0 || int64(len(digits))+n.exponent > int64(maxDigits):
		return "", false
	case digits == "":
		return "0", true
	case n.negative:
		digits = "-" + digits
	}
	return digits + strings.Repeat("0", int(n.exponent)), true
}
