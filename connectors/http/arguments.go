package http

import (
	"slices"
	"strings"

	"github.com/pgweave/pgweave/connectors"
)

const (
	// mostOptional is how many requests may take the place of one for the whole table.
	mostOptional = 1000
	mostRequired = 20_000
	// longestList keeps a URL within the 8 kB that servers commonly take.
	longestList = 2000
)

// An argument is the values that one request gives a parameter.
type argument struct {
	param
	column int
	texts  []string
	// values is nil for a bound.
	values []connectors.Value
}

// requestsFor gives the arguments of requests that between them have every wanted row.
func (e *endpoint) requestsFor(table *connectors.Table, request connectors.Request) ([][]argument, error) {
	var choices [][]argument
	for _, p := range e.params {
		a := argument{param: p, column: p.placeIn(table)}
		options, ok := a.options(table, request)
		switch {
		case ok && len(options) == 0:
			return nil, nil
		case ok:
			choices = append(choices, options)
		case p.Required:
			return nil, connectors.Errorf(connectors.FeatureNotSupported, "the API needs a value for column %q that it can be sent", p.Column).
				WithHint("Compare the column with constants of its type, or join it to at most %d keys of another source.", mostRequired)
		}
	}
	slices.SortStableFunc(choices, func(a, b []argument) int {
		if a[0].Required != b[0].Required {
			return map[bool]int{true: -1, false: 1}[a[0].Required]
		}
		return len(a) - len(b)
	})
	requests, isNarrowed := [][]argument{nil}, false
	for _, options := range choices {
		switch isRequired := options[0].Required; {
		case isRequired && len(requests)*len(options) > mostRequired:
			return nil, connectors.Errorf(programLimitExceeded, "the query would take more than %d requests", mostRequired)
		case !isRequired && len(options) > 1 && (isNarrowed || len(options) > mostOptional):
			continue
		}
		var product [][]argument
		for _, arguments := range requests {
			for _, option := range options {
				product = append(product, append(slices.Clip(arguments), option))
			}
		}
		requests, isNarrowed = product, isNarrowed || len(options) > 1 || options[0].isInPath
	}
	return requests, nil
}

// options gives an argument for each request that the parameter needs. It fails where the query has nothing to send.
func (a argument) options(table *connectors.Table, request connectors.Request) (options []argument, ok bool) {
	if a.column < 0 {
		return nil, false
	}
	t := table.Columns[a.column].Type
	if a.Keeps != "equal" {
		return a.bound(t, request.Bounds)
	}
	var values []connectors.Value
	for _, f := range request.Filters {
		if f.Column == a.column && f.Prefix == "" && (!ok || len(f.Values) < len(values)) {
			values, ok = f.Values, true
		}
	}
	length := 0
	for _, v := range values {
		text, isSpelt := spell(t, v)
		if !isSpelt || a.List == "comma" && strings.Contains(text, ",") || a.isInPath && strings.Trim(text, ".") == "" {
			return nil, false
		}
		cost := len(text) + 3
		if a.List == "repeat" {
			cost += len(a.Name)
		}
		if length += cost; len(options) == 0 || a.List == "" || len(options[len(options)-1].texts) == a.Most || length > longestList {
			options, length = append(options, a), cost
		}
		last := &options[len(options)-1]
		last.texts, last.values = append(last.texts, text), append(last.values, v)
	}
	return options, ok
}

// bounded has, for what a parameter keeps, the operators whose rows are among those.
var bounded = map[string][]string{"from": {">=", ">"}, "after": {">"}, "through": {"<=", "<"}, "before": {"<"}}

func (a argument) bound(t connectors.Type, bounds []connectors.Bound) ([]argument, bool) {
	for _, b := range bounds {
		if b.Column != a.column || !slices.Contains(bounded[a.Keeps], b.Op) {
			continue
		}
		if text, ok := spell(t, b.Value); ok {
			a.texts = []string{text}
			return []argument{a}, true
		}
	}
	return nil, false
}

// spell writes a value as JSON APIs do. It fails for one that they have no spelling for, or would take for no value.
func spell(t connectors.Type, v connectors.Value) (string, bool) {
	if t.OID.IsInteger() {
		t = connectors.Int8.Type()
	}
	text := connectors.FormatText(t.OID.Type(), v)
	switch {
	case t.OID.IsText():
		return text, text != ""
	case t.OID == connectors.Bool:
		return map[bool]string{true: "true", false: "false"}[v.Bool()], true
	case strings.HasSuffix(text, "finity"), strings.HasSuffix(text, "BC"), text == "NaN":
		return "", false
	case t.OID == connectors.Timestamp, t.OID == connectors.Timestamptz:
		return strings.NewReplacer(" ", "T", "+00", "Z").Replace(text), true
	}
	return text, true
}
