package sqlgen

import (
	"slices"

	"github.com/pgweave/pgweave/catalog"
)

// A tally counts what a statement holds, as it is written.
type tally struct {
	// tables has a table for each scan. aliasCount also counts the subqueries in FROM.
	tables                                 []*catalog.Table
	aliasCount, subqueryCount, existsCount int
	constructs                             map[Construct]bool
	// deepestCase is the greatest depth of CASE so far.
	deepestCase int
}

// tableAlias names one more item of FROM.
func (w *writer) tableAlias() string {
	w.aliasCount++
	if most := w.dialect.MaxTables; most > 0 && w.aliasCount > most {
		w.fail(refuse("a statement with this many tables"))
	}
	return w.name("t")
}

func (w *writer) isReadOnce(table *catalog.Table) bool {
	return w.dialect.ReadOnce != nil && w.dialect.ReadOnce(table)
}

// sameTable reports whether two descriptions name one table of a source.
func sameTable(a, b *catalog.Table) bool { return a.SQL == b.SQL && slices.Equal(a.Remote, b.Remote) }

func (w *writer) noteScan(table *catalog.Table) {
	if w.isReadOnce(table) && slices.ContainsFunc(w.tables, func(t *catalog.Table) bool { return sameTable(t, table) }) {
		w.refuseIfReadOnce(Contents{readsOnceOnly: true})
	}
	w.tables = append(w.tables, table)
}

// refuseIfReadOnce is called for SQL that could appear twice in the statement. It refuses SQL that reads a table which the
// server allows to be named only once.
func (w *writer) refuseIfReadOnce(contents Contents) {
	if contents.readsOnceOnly {
		w.fail(refuse("a second reading of a temporary table"))
	}
}

// rowLock gives the clause by which a whole statement locks its table's rows, or "". It refuses one that does more than filter
// that table and compute on its rows.
func (w *writer) rowLock(b *block, isSubquery bool) string {
	i := slices.IndexFunc(w.tables, func(t *catalog.Table) bool { return t.RowLock != "" })
	if i < 0 {
		return ""
	}
	if isSubquery || len(w.tables) > 1 || b.table == nil || b.isJoin || b.stage != joined || len(b.ctes) > 0 {
		w.fail(refuse("more than a filter on rows that are being locked"))
	}
	return " " + w.tables[i].RowLock
}
