package hana

import (
	"database/sql/driver"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	hdb "github.com/SAP/go-hdb/driver"

	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/connectors/sqlkit"
	"github.com/pgweave/pgweave/connectors/sqlkit/driverconn"
	"github.com/pgweave/pgweave/connectors/sqlkit/textual"
)

func decoder(rows driver.Rows, place int, t connectors.Type) (driverconn.Decoder, error) {
	r := rows.(*result)
	native := r.natives[place]
	sent, _ := columnOf(native, 0, 0, false)
	switch from, to := textual.WireType(sent.Type.OID), textual.WireType(t.OID); {
	case from == connectors.Numeric && to == from:
		return driverconn.Decode(new(decimals).add), nil
	case from == connectors.Time && to == from:
		return driverconn.Decode(addClock), nil
	case from == to && to.IsCalendar(), from == connectors.Timestamp && to == connectors.Timestamptz:
		return driverconn.Decode(addMoment), nil
	case from == to && to == connectors.Bool, from.IsInteger() && to.IsInteger(), from.IsFloat() && to.IsFloat():
		return driverconn.DecoderFor(to), nil
	case from == connectors.Bytea && to == from, from.IsText() && to.IsText():
		return r.stringDecoder(native, to), nil
	}
	return nil, sqlkit.Changed("column %d of the result is of type %s, not %s", place+1, native, t.OID)
}

func (r *result) stringDecoder(native string, to connectors.OID) driverconn.Decoder {
	// Before HANA Cloud a VARCHAR or a CLOB is any bytes, which the driver does not check.
	add := sqlkit.AppendUTF8
	if to == connectors.Bytea {
		add = sqlkit.AppendBytes
	}
	switch {
	case strings.HasPrefix(native, "ST_"):
		return driverconn.Decode(sqlkit.AppendText[string])
	case native == "NVARCHAR" && to != connectors.Bytea:
		return driverconn.Decode(sqlkit.AppendText[[]byte])
	case !isLOB(native):
		return driverconn.Decode(add)
	}
	var whole []byte
	return func(v *connectors.Vector, locator driver.Value) error {
		err := r.read(func() error { return hdb.ScanLobBytes(locator, &whole) })
		switch {
		case err == nil:
			return add(v, whole)
		case r.ctx.Err() != nil:
			return r.ctx.Err()
		case raised(err) != nil:
			return raised(err)
		}
		r.session.isInterrupted.Store(true)
		return connectors.Errorf(connectors.ConnectionFailure, "connection lost: %v", err)
	}
}

func addMoment(v *connectors.Vector, t time.Time) error {
	if mayBeJulianLeapDay(t) {
		return connectors.Errorf("22008", "a date is 29 February or 1 March %d, which the driver cannot tell apart", t.Year()).
			WithHint("Define the table by `sql`, and read the date as text.")
	}
	return sqlkit.AppendTime(v, t)
}

// addClock keeps 24:00, which the driver gives as the start of a second day.
func addClock(v *connectors.Vector, t time.Time) error {
	v.AppendWord(t.Sub(time.Time{}).Microseconds())
	return nil
}

// A decimal is the driver's own type, which keeps the scale that a big.Rat would lose.
type decimal interface {
	Decompose(buf []byte) (form byte, negative bool, coefficient []byte, exponent int32)
}

// decimals has the buffers of one column.
type decimals struct {
	coefficient  [16]byte
	wide         big.Int
	digits, text []byte
}

func (d *decimals) add(v *connectors.Vector, value decimal) error {
	_, negative, coefficient, exponent := value.Decompose(d.coefficient[:0])
	if len(coefficient) < 8 {
		var word int64
		for _, b := range coefficient {
			word = word<<8 | int64(b)
		}
		if precision, scale, _ := v.Type.Digits(); v.InWords && int(-exponent) == scale && word < powersOfTen[precision] {
			if negative {
				word = -word
			}
			v.AppendWord(word)
			return nil
		}
		d.digits = strconv.AppendInt(d.digits[:0], word, 10)
	} else {
		d.digits = d.wide.SetBytes(coefficient).Append(d.digits[:0], 10)
	}
	d.text = d.text[:0]
	if negative {
		d.text = append(d.text, '-')
	}
	d.text = append(append(d.text, strings.Repeat("0", max(0, int(-exponent)-len(d.digits)))...), d.digits...)
	if exponent < 0 {
		d.text = slices.Insert(d.text, len(d.text)+int(exponent), '.')
	} else {
		d.text = append(d.text, strings.Repeat("0", int(exponent))...)
	}
	return sqlkit.AppendDecimal(v, d.text)
}

var powersOfTen = [...]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}
