package session

import (
	"cmp"
	"context"
	"slices"

	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/plan"
	"github.com/pgweave/pgweave/planner/stmt"
	"github.com/pgweave/pgweave/server/internal/pgcatalog"
	"github.com/pgweave/pgweave/wire"
)

var errChangedResult = sqlerr.New(sqlerr.FeatureNotSupported, "cached plan must not change result type")

// A prepared is a statement whose parameters and columns are settled.
type prepared struct {
	// statement is nil for an empty query.
	statement stmt.Statement
	// sql is the whole text that the statement came in, and own its part where that has several.
	sql, own string
	simple   bool
	params   []types.Type
	// columns is nil unless the statement is of a kind to return rows.
	columns []wire.Column
	// hasChanged is set while the bound query has other columns than those, and so cannot be run.
	hasChanged bool
	// bound is set for a statement that has a query.
	bound *bound
	// listed is how pg_prepared_statements shows a statement that has a name.
	listed *pgcatalog.PreparedStatement
	charge charge
	// isTextOnly is set where statement and bound were dropped to save memory.
	isTextOnly bool
}

func (st *prepared) text() string { return cmp.Or(st.own, st.sql) }

// Parse prepares a statement under a name. The unnamed one is replaced.
func (s *Session) Parse(ctx context.Context, name, sql string, parameterTypes []uint32) error {
	s.receive()
	if name == "" {
		s.CloseStatement(name)
	}
	st, err := s.prepare(ctx, sql, parameterTypes)
	if err != nil {
		return err
	}
	return s.addStatement(name, st, false)
}

func (s *Session) addStatement(name string, st *prepared, fromSQL bool) error {
	if s.statements[name] != nil {
		return sqlerr.New(sqlerr.DuplicatePreparedStatement, `prepared statement "%s" already exists`, name)
	}
	if name != "" {
		if err := s.chargeStatement(st); err != nil {
			return err
		}
	}
	st.listed = &pgcatalog.PreparedStatement{Name: name, Statement: st.sql, FromSQL: fromSQL, Created: s.received}
	for _, t := range st.params {
		st.listed.Parameters = append(st.listed.Parameters, t.OID)
	}
	for _, c := range st.columns {
		st.listed.Results = append(st.listed.Results, types.OID(c.Type))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.statements[name] = st
	return nil
}

func (s *Session) prepare(ctx context.Context, sql string, parameterTypes []uint32) (*prepared, error) {
	sql, statements, err := s.parse(ctx, sql)
	if err != nil {
		return nil, err
	}
	if len(statements) > 1 {
		return nil, s.refused(sql, sqlerr.New(sqlerr.SyntaxError, "cannot insert multiple commands into a prepared statement"))
	}
	st := &prepared{sql: sql, params: make([]types.Type, len(parameterTypes))}
	for i, oid := range parameterTypes {
		if types.OID(oid) != types.Unknown {
			st.params[i] = types.OID(oid).Type()
		}
	}
	if len(statements) == 0 {
		return st, nil
	}
	st.statement = statements[0]
	if err = s.checkUsable(st.statement); err == nil {
		err = s.analyzeInTime(ctx, st)
	}
	if i := slices.Index(st.params, types.Type{}); i >= 0 && err == nil {
		err = sqlerr.New(sqlerr.IndeterminateDatatype, "could not determine data type of parameter $%d", i+1)
	}
	return st, s.refused(sql, err)
}

// analyze settles a statement's parameters and columns. Called again, it checks that they still hold.
func (s *Session) analyze(ctx context.Context, st *prepared) error {
	if st.statement == nil {
		return nil
	}
	return kindOf(st.statement).describe(s, ctx, st, st.statement)
}

func (st *prepared) settleColumns() error {
	columns := columnsOf(st.bound.query)
	st.hasChanged = st.columns != nil && !slices.Equal(st.columns, columns)
	if st.hasChanged {
		return errChangedResult
	}
	st.columns = columns
	return nil
}

func sameTypes(a, b []wire.Column) bool {
	return (a == nil) == (b == nil) && slices.EqualFunc(a, b, func(x, y wire.Column) bool { return x.Type == y.Type })
}

func column(name string, t types.Type) wire.Column {
	return wire.Column{Name: name, Type: uint32(t.OID), Size: t.OID.Info().Size, Modifier: t.Mod()}
}

func columnsOf(query *plan.Query) []wire.Column {
	columns := make([]wire.Column, len(query.Outputs))
	for i, output := range query.Outputs {
		columns[i] = column(output.Name, output.Column.Type().ForClient())
	}
	return columns
}

func textColumns(names ...string) []wire.Column {
	return lists.Map(names, func(name string) wire.Column { return column(name, types.Text.Type()) })
}

func (s *Session) statement(name string) (*prepared, error) {
	if st := s.statements[name]; st != nil && st.isTextOnly {
		return s.parseAgain(*st)
	} else if st != nil {
		return st, nil
	}
	if name == "" {
		return nil, sqlerr.New(sqlerr.InvalidStatementName, "unnamed prepared statement does not exist")
	}
	return nil, sqlerr.New(sqlerr.InvalidStatementName, `prepared statement "%s" does not exist`, name)
}

// parseAgain gives a copy of a statement for one use.
func (s *Session) parseAgain(st prepared) (*prepared, error) {
	statements, err := s.gen.Plans.Parse(st.text())
	if err != nil {
		return nil, err
	}
	st.statement = statements[0]
	if prepare, ok := st.statement.(*stmt.Prepare); ok && st.listed.FromSQL {
		st.statement = prepare.Statement
	}
	return &st, nil
}

// DescribeStatement gives a prepared statement's parameters and columns.
func (s *Session) DescribeStatement(ctx context.Context, name string) ([]uint32, []wire.Column, error) {
	s.receive()
	st, err := s.statement(name)
	if err != nil {
		return nil, nil, err
	}
	if s.tx.failed && st.columns != nil {
		return nil, nil, errFailedTransaction
	}
	err = s.refused(st.text(), s.analyzeInTime(ctx, st))
	return lists.Map(st.params, func(t types.Type) uint32 { return uint32(t.OID) }), st.columns, err
}

// CloseStatement forgets a prepared statement, if there is one. Its portals stay.
func (s *Session) CloseStatement(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if st := s.statements[name]; st != nil {
		s.refund(st.charge)
		delete(s.statements, name)
	}
}
