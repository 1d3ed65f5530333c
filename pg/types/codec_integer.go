package types

import (
	"cmp"
	"encoding/binary"
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types/numeric"
)

func init() {
	codecs[Int2], codecs[Int4], codecs[Int8] = integerCodec(2), integerCodec(4), integerCodec(8)

	regtype := oidCodec()
	regtype.parse, regtype.appendText = parseRegtype, appendRegtype
	codecs[ObjectID], codecs[Regtype] = oidCodec(), regtype

	boolean := integerCodec(1)
	boolean.parse = parseBool
	boolean.parseBinary = func(_ Type, b []byte) (Value, error) {
		n, err := readBigEndian(b, 1)
		return NewBool(n != 0), err
	}
	boolean.appendText = func(dst []byte, _ Type, v Value, _ *Settings) []byte {
		if v.Bool() {
			return append(dst, 't')
		}
		return append(dst, 'f')
	}
	codecs[Bool] = boolean
}

func oidCodec() *codec {
	c := integerCodec(4)
	c.parse = func(t Type, text string, _ *Settings) (Value, error) { return parseOID(t.OID, text) }
	c.parseBinary = func(_ Type, b []byte) (Value, error) {
		n, err := readBigEndian(b, 4)
		return NewInt(int64(uint32(n))), err
	}
	return c
}

// integerCodec gives integers of all sizes the same keys, so that they can be compared with each other.
func integerCodec(size int) *codec {
	return &codec{
		parse: func(t Type, text string, _ *Settings) (Value, error) { return parseInteger(t.OID, text, 8*size) },
		parseBinary: func(_ Type, b []byte) (Value, error) {
			n, err := readBigEndian(b, size)
			return NewInt(n), err
		},
		appendText: func(dst []byte, _ Type, v Value, _ *Settings) []byte { return strconv.AppendInt(dst, v.word, 10) },
		appendBinary: func(dst []byte, _ Type, v Value) []byte {
			return binary.BigEndian.AppendUint64(dst, uint64(v.word)<<(64-8*size))[:len(dst)+size]
		},
		appendKey: func(dst []byte, _ Type, v Value) []byte {
			return binary.BigEndian.AppendUint64(dst, uint64(v.word)^1<<63)
		},
		compare: func(a, b Value) int { return cmp.Compare(a.word, b.word) },
	}
}

func checkBinarySize(b []byte, size int) error {
	switch {
	case len(b) < size:
		return sqlerr.New(sqlerr.ProtocolViolation, "insufficient data left in message")
	case len(b) > size:
		return sqlerr.New(sqlerr.InvalidBinaryRepresentation, "incorrect binary data format")
	}
	return nil
}

// readBigEndian reads a signed integer that is all of b.
func readBigEndian(b []byte, size int) (int64, error) {
	if len(b) != size {
		return 0, checkBinarySize(b, size)
	}
	switch size {
	case 1:
		return int64(int8(b[0])), nil
	case 2:
		return int64(int16(binary.BigEndian.Uint16(b))), nil
	case 4:
		return int64(int32(binary.BigEndian.Uint32(b))), nil
	}
	return int64(binary.BigEndian.Uint64(b)), nil
}

func badScalarText(o OID, text string) error {
	return sqlerr.New(sqlerr.InvalidTextRepresentation, `invalid input syntax for type %s: "%s"`, o, text)
}

func integerTextOutOfRange(o OID, text string) error {
	return sqlerr.New(sqlerr.NumericValueOutOfRange, `value "%s" is out of range for type %s`, text, o)
}

func parseInteger(o OID, text string, bits int) (Value, error) {
	s, negative := numeric.CutSign(numeric.TrimSpace(text))
	var buf [32]byte
	digits, base, rest := numeric.ScanInteger(buf[:0], s)
	limit := uint64(1) << (bits - 1)
	var n uint64
	for _, d := range digits {
		if n > limit/uint64(base) {
			return Null, integerTextOutOfRange(o, text)
		}
		n = n*uint64(base) + uint64(numeric.DigitValue(d))
	}
	switch {
	case len(digits) == 0 || rest != "":
		return Null, badScalarText(o, text)
	case n > limit || n == limit && !negative:
		return Null, integerTextOutOfRange(o, text)
	case negative:
		n = -n
	}
	return NewInt(int64(n)), nil
}

// parseOID reads as C does: 010 is eight, and a negative number wraps around.
func parseOID(o OID, text string) (Value, error) {
	s, negative := numeric.CutSign(numeric.TrimSpace(text))
	n, err := strconv.ParseUint(s, 0, 64)
	if negative {
		n = -n
	}
	goOnly := strings.ContainsAny(s, "_oO") || strings.HasPrefix(strings.ToLower(s), "0b")
	switch {
	case goOnly || errors.Is(err, strconv.ErrSyntax):
		return Null, badScalarText(o, text)
	case err != nil || int64(n) < math.MinInt32 || int64(n) > math.MaxUint32:
		return Null, integerTextOutOfRange(o, text)
	}
	return NewInt(int64(uint32(n))), nil
}

func parseBool(_ Type, text string, _ *Settings) (Value, error) {
	switch strings.ToLower(numeric.TrimSpace(text)) {
	case "t", "tr", "tru", "true", "y", "ye", "yes", "on", "1":
		return NewBool(true), nil
	case "f", "fa", "fal", "fals", "false", "n", "no", "of", "off", "0":
		return NewBool(false), nil
	}
	return Null, badScalarText(Bool, text)
}
