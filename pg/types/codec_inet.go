package types

import (
	"encoding/hex"
	"net/netip"
	"strconv"
	"strings"

	"github.com/pgweave/pgweave/pg/sqlerr"
)

func init() {
	c := &codec{
		parse:        parseInet,
		parseBinary:  parseInetBinary,
		appendText:   appendInet,
		appendBinary: appendInetBinary,
		appendKey:    appendInetKey,
	}
	codecs[Inet], codecs[Cidr] = c, c
}

// NewInet makes an inet, or a cidr if p has no bits to the right of its mask.
func NewInet(p netip.Prefix) Value { return NewStr(string(p.AppendTo(make([]byte, 0, 64)))) }

// Inet reads an inet or a cidr.
func (v Value) Inet() netip.Prefix { return netip.MustParsePrefix(v.str) }

const hostBitsDetail = "Value has bits set to right of mask."

func parseInet(t Type, text string, _ *Settings) (Value, error) {
	var p netip.Prefix
	switch {
	case strings.Contains(text, ":"):
		p = parseIPv6(text)
	case t.OID == Cidr:
		p = parseIPv4Network(text)
	default:
		p = parseIPv4Host(text)
	}
	switch {
	case !p.IsValid():
		return Null, badScalarText(t.OID, text)
	case t.OID == Cidr && p != p.Masked():
		return Null, sqlerr.New(sqlerr.InvalidTextRepresentation, `invalid cidr value: "%s"`, text).WithDetail(hostBitsDetail)
	}
	return NewInet(p), nil
}

// decimalOctets reads up to four numbers with points between them. Leading zeros do not make one octal. It gives nil for bad text.
func decimalOctets(text string) (octets []byte) {
	for part := range strings.SplitSeq(text, ".") {
		n, err := strconv.ParseUint(part, 10, 8)
		if err != nil || len(octets) == 4 {
			return nil
		}
		octets = append(octets, byte(n))
	}
	return octets
}

// ipv4Prefix fills up the address with zeros. The prefix is not valid if the mask is no number from 0 to 32.
func ipv4Prefix(octets []byte, mask string) netip.Prefix {
	bits, err := strconv.ParseUint(mask, 10, 8)
	if err != nil || len(octets) == 0 || len(octets) > 4 {
		return netip.Prefix{}
	}
	var address [4]byte
	copy(address[:], octets)
	return netip.PrefixFrom(netip.AddrFrom4(address), int(bits))
}

// parseIPv4Host lets an inet leave out the octets that its mask does not cover in full, as in 10.1/16.
func parseIPv4Host(text string) netip.Prefix {
	address, mask, masked := strings.Cut(text, "/")
	if !masked {
		mask = "32"
	}
	octets := decimalOctets(strings.TrimSuffix(address, "."))
	if p := ipv4Prefix(octets, mask); p.Bits()/8 <= len(octets) {
		return p
	}
	return netip.Prefix{}
}

// parseIPv4Network lets a cidr leave out any octets but the first, and its mask, and reads hexadecimal, as in 0xC0A8.
func parseIPv4Network(text string) netip.Prefix {
	address, mask, masked := strings.Cut(text, "/")
	octets := decimalOctets(address)
	if digits, isHex := strings.CutPrefix(strings.ToLower(address), "0x"); isHex {
		var err error
		if octets, err = hex.DecodeString(digits + strings.Repeat("0", len(digits)%2)); err != nil {
			return netip.Prefix{}
		}
	}
	if !masked && len(octets) > 0 {
		mask = strconv.Itoa(classfulBits(octets))
	}
	return ipv4Prefix(octets, mask)
}

// classfulBits is the mask of the address's class, widened to cover the octets that were written.
func classfulBits(octets []byte) int {
	bits := 8
	switch first := octets[0]; {
	case first >= 240:
		bits = 32
	case first == 224 && len(octets) == 1:
		return 4
	case first >= 224:
	case first >= 192:
		bits = 24
	case first >= 128:
		bits = 16
	}
	return max(bits, 8*len(octets))
}

// parseIPv6 allows more than netip does: a colon before the mask, and an IPv4 address at the end that leaves octets out.
func parseIPv6(text string) netip.Prefix {
	address, mask, masked := strings.Cut(text, "/")
	if masked && !strings.HasSuffix(address, "::") && !strings.Contains(address, ".") {
		address = strings.TrimSuffix(address, ":")
	}
	last := strings.LastIndexByte(address, ':') + 1
	if octets := strings.SplitN(address[last:], ".", 4); len(octets) > 1 && (masked || !strings.HasSuffix(address, ".")) {
		filled := []string{"0", "0", "0", "0"}
		for i, octet := range octets {
			if octet != "" {
				filled[i] = octet
			}
		}
		address = address[:last] + strings.Join(filled, ".")
	}
	if !masked {
		mask = "128"
	}
	p, err := netip.ParsePrefix(address + "/" + mask)
	if err != nil || !p.Addr().Is6() {
		return netip.Prefix{}
	}
	return p
}

// AppendAddress prints an address without a mask. Unlike netip, PostgreSQL writes ::102:304 as ::1.2.3.4.
func AppendAddress(dst []byte, a netip.Addr) []byte {
	if b := a.As16(); a.Is6() && [12]byte(b[:12]) == [12]byte{} && b[12]|b[13] != 0 {
		return netip.AddrFrom4([4]byte(b[12:])).AppendTo(append(dst, "::"...))
	}
	return a.AppendTo(dst)
}

func appendInet(dst []byte, t Type, v Value, _ *Settings) []byte {
	p := v.Inet()
	dst = AppendAddress(dst, p.Addr())
	if t.OID == Inet && p.IsSingleIP() {
		return dst
	}
	return strconv.AppendInt(append(dst, '/'), int64(p.Bits()), 10)
}

// inetFamily is 2 for IPv4 and 3 for IPv6.
func inetFamily(a netip.Addr) byte { return byte(2 + a.BitLen()/128) }

func appendInetBinary(dst []byte, t Type, v Value) []byte {
	p, isCidr := v.Inet(), byte(NewBool(t.OID == Cidr).word)
	return append(append(dst, inetFamily(p.Addr()), byte(p.Bits()), isCidr, byte(p.Addr().BitLen()/8)), p.Addr().AsSlice()...)
}

func parseInetBinary(t Type, b []byte) (Value, error) {
	const header = 4
	address, ok := netip.AddrFromSlice(b[min(header, len(b)):])
	if !ok || b[0] != inetFamily(address) || int(b[1]) > address.BitLen() || int(b[3]) != len(b)-header {
		return Null, sqlerr.New(sqlerr.InvalidBinaryRepresentation, "incorrect binary data format for type %s", t.OID)
	}
	p := netip.PrefixFrom(address, int(b[1]))
	if t.OID == Cidr && p != p.Masked() {
		return Null, sqlerr.New(sqlerr.InvalidBinaryRepresentation, `invalid external "cidr" value`).WithDetail(hostBitsDetail)
	}
	return NewInet(p), nil
}

// appendInetKey orders by family, network, length of the mask, and then host.
func appendInetKey(dst []byte, _ Type, v Value) []byte {
	p := v.Inet()
	dst = append(append(dst, inetFamily(p.Addr())), p.Masked().Addr().AsSlice()...)
	return append(append(dst, byte(p.Bits())), p.Addr().AsSlice()...)
}
