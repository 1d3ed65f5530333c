package types

import "bytes"

// The methods in this file are the functions of the same names, for values that may be long. They give up once s has stopped, so
// the caller must ask Stopped before it uses a result. s may be nil.

// longValue is the size from which a value takes long enough to be worth the checks.
const longValue = 16 << 10

// unstopped is for callers that cannot be stopped.
var unstopped *Settings

// AppendKey stops within a document, a multirange, an array or a row.
func (s *Settings) AppendKey(dst []byte, t Type, v Value) []byte {
	switch {
	case s == nil || len(v.str) < longValue:
	case t.OID == JSONB:
		return s.appendJSONBKey(dst, t, v)
	case t.OID.IsMultirange():
		return s.appendRangeKey(dst, t, v)
	case t.OID.IsArray() && !t.OID.IsVector():
		return s.appendArrayKey(dst, t, v)
	case t.OID.IsRecord():
		return s.appendRecordKey(dst, t, v)
	}
	return AppendKey(dst, t, v)
}

// Compare stops within a document, a multirange, an array or a row.
func (s *Settings) Compare(t Type, a, b Value) int {
	switch {
	case len(a.str)+len(b.str) < longValue:
	case a == b:
		return 0
	case t.OID.IsArray() && !t.OID.IsVector():
		return s.compareArrays(t.Elem(), a, b)
	case t.OID == JSONB || t.OID.IsMultirange() || t.OID.IsRecord():
		return bytes.Compare(s.AppendKey(nil, t, a), s.AppendKey(nil, t, b))
	}
	return Compare(t, a, b)
}

// ParseBinary stops within a document or a multirange.
func (s *Settings) ParseBinary(t Type, b []byte) (Value, error) {
	switch {
	case t.OID == JSON:
		return s.parseJSONBytes(t, b)
	case t.OID == JSONB:
		return s.parseJSONBBytes(t, b)
	case t.OID.IsMultirange():
		return s.parseMultirangeBinary(t, b)
	}
	return ParseBinary(t, b)
}

// Multirange stops between two members.
func (s *Settings) Multirange(v Value) []Range {
	// The capacity lets a range stay on the caller's stack.
	return s.AppendMembers(make([]Range, 0, 1), v)
}

// AppendMembers appends what Multirange lists.
func (s *Settings) AppendMembers(members []Range, v Value) []Range {
	for r := packed(v.str); r != "" && (len(r) < longValue || s.Stopped() == nil); {
		if member := r.nextRange(); !member.Empty {
			members = append(members, member)
		}
	}
	return members
}
