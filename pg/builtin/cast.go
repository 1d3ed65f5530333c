package builtin

import (
	_ "embed"
	"strings"
	"sync"

	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/pg/types/numeric"
)

// A CastContext says where PostgreSQL allows a cast. Each allows all that the ones before it do.
type CastContext uint8

// The contexts of a cast.
const (
	Implicit CastContext = iota
	Assignment
	Explicit
	Never
)

//go:embed pg_cast.tsv
var pgCast string

type castEntry struct {
	context CastContext
	// relabels is set if the types are binary coercible: the cast changes the type and leaves the value as it is.
	relabels bool
	viaText  bool
	// stable is set where the cast has a function that is not immutable.
	stable bool
}

var casts = sync.OnceValue(func() map[[2]types.OID]castEntry {
	contexts := map[string]CastContext{"i": Implicit, "a": Assignment, "e": Explicit}
	entries := map[[2]types.OID]castEntry{}
	for line := range strings.Lines(pgCast) {
		f := strings.Fields(line)
		entries[[2]types.OID{readOID(f[0]), readOID(f[1])}] = castEntry{
			context: contexts[f[2]], relabels: f[3] == "b", viaText: f[3] == "i", stable: f[4] != "i",
		}
	}
	return entries
})

func findCast(from, to types.OID) castEntry {
	const stringCategory = 'S'
	entry, listed := casts()[[2]types.OID{from, to}]
	if from.IsDefined() || to.IsDefined() {
		entry, listed = findDefinedCast(from, to)
	}
	switch {
	case from == to:
		return castEntry{context: Implicit, relabels: true}
	case listed:
		return entry
	case from.IsArray() && to.IsArray() && !to.IsVector():
		return castEntry{context: findCast(from.Elem(), to.Elem()).context}
	case from == types.Unknown:
		return castEntry{context: Implicit, viaText: true}
	case to.Info().Category == stringCategory:
		return castEntry{context: Assignment, viaText: true}
	case from.Info().Category == stringCategory:
		return castEntry{context: Explicit, viaText: true}
	}
	return castEntry{context: Never}
}

// CastContextOf says where PostgreSQL allows a cast, as pg_cast.castcontext does. It is Never if there is no such cast.
func CastContextOf(from, to types.OID) CastContext { return findCast(from, to).context }

// IsRelabeling reports whether the cast needs no function, as that from cidr to inet.
func IsRelabeling(from, to types.OID) bool { return findCast(from, to).relabels }

// CastOf returns the function that casts between two types. It applies the target's modifier as an explicit cast does,
// so it cuts a long string without an error. The result is not Implemented if PostgreSQL or pgweave lacks the cast, and
// is Remote if only a source can compute it.
func CastOf(from, to types.Type) *Func {
	f := &Func{Name: "cast", Form: Cast, Args: []types.OID{from.OID}, Result: to.OID, Strict: true}
	convert := conversion(from.OID, to.OID)
	f.Sig = fn.Signature("cast", from.OID, to.OID)
	f.Safe = convert.Safe && !modifierCanFail(to)
	if castReadsSettings(from.OID, to.OID) {
		f.Volatility = Stable
	}
	if needsSource(from.OID, to.OID) && CastContextOf(from.OID, to.OID) != Never {
		return f.InSource()
	}
	if convert.Eval != nil && to.OID.Supported() {
		f.Eval = func(c *fn.Call, args []types.Value) (types.Value, error) {
			v, err := convert.Eval(c, args)
			if err != nil {
				return types.Null, err
			}
			return types.Conform(c.Result, v)
		}
	}
	if from.OID == types.Numeric || from.OID.IsInteger() && to.OID == types.Numeric {
		f.Short = shortCast
	}
	return f
}

// shortCast is the Def.Short of a cast of a numeric or an integer.
func shortCast(c *fn.Call) numeric.Operation {
	switch precision, scale, hasDigits := c.Result.Digits(); {
	case hasDigits:
		return func(a, _ numeric.Short) (numeric.Short, bool) { return a.Fit(precision, scale) }
	case c.Result.OID == types.Numeric:
		return func(a, _ numeric.Short) (numeric.Short, bool) { return a, true }
	case c.Result.OID.IsInteger():
		unusedBits := 64 - 8*c.Result.OID.Info().Size
		return func(a, _ numeric.Short) (numeric.Short, bool) {
			whole, _ := a.Round(0)
			n, ok := whole.Word()
			return whole, ok && n<<unusedBits>>unusedBits == n
		}
	}
	return nil
}

func modifierCanFail(t types.Type) bool { return t.Mod() >= 0 && !t.OID.IsText() }

func conversion(from, to types.OID) fn.Def {
	if d, ok := defs()[fn.Signature("cast", from, to)]; ok {
		return d
	}
	if d, ok := definedConversion(from, to); ok {
		return d
	}
	entry := findCast(from, to)
	switch {
	case entry.relabels:
		return fn.Def{Safe: true, Eval: func(_ *fn.Call, args []types.Value) (types.Value, error) { return args[0], nil }}
	case entry.viaText:
		return fn.Def{Safe: to.IsText() || to == types.Citext || from.IsTwin(to), Eval: func(c *fn.Call, args []types.Value) (types.Value, error) {
			return types.Parse(c.Result, types.Format(c.Args[0], args[0], &c.Settings), &c.Settings)
		}}
	case from.IsArray() && to.IsArray():
		return elementwise(conversion(from.Elem(), to.Elem()))
	}
	return fn.Def{}
}

func elementwise(convert fn.Def) fn.Def {
	if convert.Eval == nil {
		return fn.Def{}
	}
	return fn.Def{Safe: convert.Safe, Eval: func(c *fn.Call, args []types.Value) (types.Value, error) {
		each := &fn.Call{Env: c.Env, Args: []types.Type{c.Args[0].Elem()}, Result: c.Result.Elem()}
		var elemArgs [1]types.Value
		return types.MapArray(args[0], func(elem types.Value) (types.Value, error) {
			if err := c.Stopped(); err != nil {
				return types.Null, err
			}
			elemArgs[0] = elem
			return convert.Eval(each, elemArgs[:])
		})
	}}
}

// castReadsSettings reports whether the session's settings or catalog can change a cast's result.
func castReadsSettings(from, to types.OID) bool {
	// PostgreSQL marks these types' input functions as stable, so it does not fold the cast while planning and raises
	// its errors only when a row is evaluated.
	if from.IsText() && (to.IsArray() || to == types.Interval || to == types.Money || isEnumCompositeOrRange(to)) {
		return true
	}
	if from.IsArray() {
		from = from.Elem()
	}
	if to.IsArray() {
		to = to.Elem()
	}
	switch {
	case from == to:
		return false
	case to == types.Citext:
		return castReadsSettings(from, types.Text)
	case from == types.Citext:
		return castReadsSettings(types.Text, to)
	case from == types.Timestamptz || to == types.Timestamptz || to == types.Timetz || from == types.Record:
		return true
	case isEnumCompositeOrRange(from) && !from.IsEnum() && to.IsText():
		return true
	case from.IsText():
		return to == types.Date || to == types.Timestamp || to == types.Time || to == types.Interval || to.IsOIDAlias()
	}
	return to.IsText() && (from.IsFloat() || from.IsCalendar() || from == types.Interval || from == types.Bytea || from.IsOIDAlias())
}

func isEnumCompositeOrRange(t types.OID) bool {
	return t.IsEnum() || t.IsComposite() || t.Subtype() != 0
}
