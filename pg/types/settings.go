package types

import (
	"context"

	"github.com/pgweave/pgweave/pg/types/datetime"
)

// Settings is what reading and printing values depends on. The zero value has PostgreSQL's defaults, in UTC.
type Settings struct {
	Zone *datetime.Zone
	// Order is how to read a date such as 01/02/03.
	Order DateOrder
	// Now is the transaction's start as a timestamptz, for 'now' and 'today'.
	Now int64
	// RoundFloats is set if extra_float_digits is 0 or less, and FloatDigits is then its value. Otherwise floats print
	// in their shortest exact form.
	RoundFloats bool
	FloatDigits int
	Styles      Styles
	Tuning      Tuning
	// Names is nil where there is no catalog to ask.
	Names Names
	// Until is nil unless the caller will throw the result away if that context has ended. Long loops may then stop early.
	Until context.Context
}

// Stopped gives the error of Until, once that has ended. s may be nil.
func (s *Settings) Stopped() error {
	if s == nil || s.Until == nil {
		return nil
	}
	return s.Until.Err()
}

// Stoppable makes a sort end soon after s has stopped, by calling all that remains equal. Its result is for one thread.
func Stoppable[T any](s *Settings, compare func(a, b T) int) func(a, b T) int {
	if s == nil || s.Until == nil {
		return compare
	}
	const comparisonsPerCheck = 16
	unchecked := comparisonsPerCheck
	return func(a, b T) int {
		if unchecked >= comparisonsPerCheck {
			if s.Until.Err() != nil {
				return 0
			}
			unchecked = 0
		}
		unchecked++
		return compare(a, b)
	}
}

// TuningNames lists the settings that only a source's own functions read.
var TuningNames = [...]string{
	"default_text_search_config", "pg_trgm.similarity_threshold", "pg_trgm.strict_word_similarity_threshold", "pg_trgm.word_similarity_threshold",
}

// A Tuning has the value of each of TuningNames, or "" for one that is not set.
type Tuning [len(TuningNames)]string

// All yields the name and the value of each setting that is set.
func (t Tuning) All(yield func(name, value string) bool) {
	for i, value := range t {
		if value != "" && !yield(TuningNames[i], value) {
			return
		}
	}
}

// Styles holds the output formats that DateStyle, IntervalStyle and bytea_output choose.
type Styles struct {
	Dates       datetime.Style
	Intervals   datetime.IntervalStyle
	EscapeBytea bool
}

// A DateOrder is the second half of DateStyle.
type DateOrder uint8

// The orders of day, month and year.
const (
	MDY DateOrder = iota
	DMY
	YMD
)

// IsDefault reports whether values read and print as they do on a connection to a source.
func (s *Settings) IsDefault() bool {
	return s.Zone.IsUTC() && s.IsDefaultBesideZone() && s.Tuning == Tuning{}
}

// IsDefaultBesideZone is IsDefault for values that have no zone.
func (s *Settings) IsDefaultBesideZone() bool {
	return s.Order == MDY && !s.RoundFloats && s.Styles == Styles{}
}
