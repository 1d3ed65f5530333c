package duckdialect

import (
	"context"
	"slices"

	"github.com/pgweave/pgweave/engine"
	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/internal/rules"
	"github.com/pgweave/pgweave/planner/plan"
)

// A plan that has run out of memory may fit in pieces, each a statement of its own that reads earlier ones as inputs. That helps in
// three cases:
//
//   - DuckDB keeps about 4 MB for each join until its statement ends, however few the rows.
//   - A sort, grouping or join gives 2,048 rows at a time, however wide a function then makes them. An input gives fewer.
//   - DuckDB holds all that a set-returning function gives for one row. Between two pieces, Go streams it.

// joinsInPiece keeps a piece's joins within 32 MB.
const joinsInPiece = 8

// A Piece is one of the engine's statements for a plan.
type Piece struct {
	Statement *engine.Statement
	// Leaves are as Compile gives them, but nil for an Input that an earlier piece fills.
	Leaves []plan.Node
	// Into is the Input of a later piece that this one fills. It is nil for the last.
	Into *engine.Input
	// Expansion, unless it is nil, is applied to the rows on their way there.
	Expansion *Expansion
}

// An Expansion is a call of a set-returning function for each row of a piece.
type Expansion struct {
	// Inputs are the piece's columns. Each argument of Call is a constant or one of them.
	Inputs []*plan.Column
	Call   *plan.Call
	// Places picks the columns that go on from among the piece's, then the call's, and last the ordinality.
	Places []int
}

// HasPieces reports whether CompileInPieces would cut a plan.
func HasPieces(ctx context.Context, root plan.Branch) bool {
	_, stages := markPieces(ctx, root)
	return len(stages) > 0
}

// CompileInPieces gives the pieces of a placed plan, in the order in which they are to run, each on one thread.
func CompileInPieces(env *fn.Env, root plan.Branch) ([]*Piece, error) {
	c := &pieceCompiler{env: env, waiting: map[plan.Node]*Piece{}}
	marked, stages := markPieces(env.Context, root)
	root.Node = plan.Rewrite(marked, func(n plan.Node) plan.Node {
		if with, ok := n.(*plan.With); ok && stages[with.CTE] && c.err == nil {
			return c.replace(with.Definition)
		}
		return n
	})
	last := c.compile(root)
	return append(lists.Filter(c.pieces, func(p *Piece) bool { return p.Into != nil }), last), c.err
}

// markPieces makes a stage of each part that is to be a piece. Pruning then leaves it only the columns that are read.
func markPieces(ctx context.Context, root plan.Branch) (plan.Node, map[*plan.CTE]bool) {
	hasSubqueries := false
	plan.Visit(root.Node, func(_ plan.Node, exprs []plan.Expr) {
		hasSubqueries = hasSubqueries || slices.ContainsFunc(exprs, plan.HasSubquery)
	})
	// DuckDB keeps the order of an input only if no join comes after it, and it makes joins of subqueries.
	mayCut := func(n plan.Node) bool { return !readsOuterCTE(n) && (!hasSubqueries || !carriesOrder(n)) }
	s := &stager{ctx: ctx, length: joinsInPiece, mayCut: mayCut, stages: map[*plan.CTE]bool{}}
	root.Node = plan.Rewrite(s.cutRuns(root.Node).Node, func(n plan.Node) plan.Node {
		if _, exprs := plan.Parts(n); slices.ContainsFunc(exprs, mayWiden) {
			n = plan.Mapper{Input: s.pace}.Apply(n)
		}
		if isStreamable(n) {
			n, _ = s.stage(n)
		}
		return n
	})
	return rules.Prune(root).Node, s.stages
}

// pace makes a stage of a plan, unless its rows come straight from an input.
func (s *stager) pace(n plan.Node) plan.Node {
	switch step := n.(type) {
	case *plan.Remote, *plan.Values:
		return n
	case *plan.Filter, *plan.Project, *plan.Barrier:
		return plan.Mapper{Input: s.pace}.Apply(n)
	case *plan.With:
		if s.stages[step.CTE] {
			return n
		}
	}
	if !plan.IsConstant(n) {
		n, _ = s.stage(n)
	}
	return n
}

func mayWiden(e plan.Expr) bool {
	return plan.Contains(e, func(part plan.Expr) bool {
		c, ok := part.(*plan.Call)
		return ok && !c.Typ.OID.IsWord() && c.Typ.OID != types.Numeric
	})
}

// isStreamable holds for a step that an Expansion can take.
func isStreamable(n plan.Node) bool {
	expand, ok := n.(*plan.Expand)
	return ok && len(expand.Calls) == 1 && expand.Calls[0].Call.Func.Remote == nil && expand.Calls[0].Call.Func.Rows != nil && !plan.IsConstant(n)
}

// carriesOrder reports whether the rows of a plan come in the order of a sort, also of one at a source.
func carriesOrder(n plan.Node) bool {
	switch n := n.(type) {
	case *plan.Sort:
		return true
	case *plan.Remote:
		return carriesOrder(n.Input)
	case *plan.With:
		_, isStage := n.Input.(*plan.CTERef)
		return carriesOrder(n.Input) || isStage && carriesOrder(n.Definition.Node)
	case *plan.Filter, *plan.Project, *plan.Expand, *plan.Limit, *plan.Barrier:
		inputs, _ := plan.Parts(n)
		return carriesOrder(inputs[0])
	}
	return false
}

func readsOuterCTE(n plan.Node) bool {
	own := map[*plan.CTE]bool{}
	for _, with := range plan.All[*plan.With](n) {
		own[with.CTE] = true
	}
	for _, recursive := range plan.All[*plan.Recursive](n) {
		own[recursive.CTE] = true
	}
	return slices.ContainsFunc(plan.All[*plan.CTERef](n), func(ref *plan.CTERef) bool { return !own[ref.CTE] })
}

type pieceCompiler struct {
	env    *fn.Env
	pieces []*Piece
	// waiting has each piece by the leaf that stands for it.
	waiting map[plan.Node]*Piece
	// columns counts those that were made for arguments.
	columns plan.ColumnID
	err     error
}

func (c *pieceCompiler) compile(b plan.Branch) *Piece {
	piece := &Piece{}
	if c.err == nil {
		piece.Statement, piece.Leaves, c.err = Compile(c.env, b.Node, b.Columns)
	}
	if c.err != nil {
		return nil
	}
	// Each thread has buffers and hash tables of its own.
	piece.Statement.Parallel = false
	for i, leaf := range piece.Leaves {
		if earlier := c.waiting[leaf]; earlier != nil {
			earlier.Into, piece.Leaves[i] = &piece.Statement.Inputs[i], nil
			earlier.Into.Rows = leaf.(*plan.Remote).Rows
		}
	}
	return piece
}

// replace compiles a stage, and gives the leaf that stands for it.
func (c *pieceCompiler) replace(stage plan.Branch) plan.Node {
	leaf := &plan.Remote{Source: plan.Here, Input: stage.Node, Columns: stage.Columns, Rows: 1}
	for _, remote := range plan.Remotes(stage.Node) {
		leaf.Rows = max(leaf.Rows, remote.Rows)
	}
	computed, expansion := stage, (*Expansion)(nil)
	if isStreamable(stage.Node) {
		computed, expansion = c.splitExpand(stage)
	}
	piece := c.compile(computed)
	if c.err != nil {
		return stage.Node
	}
	piece.Expansion, leaf.Types = expansion, piece.Statement.Columns
	if expansion != nil {
		all := slices.Concat(leaf.Types, plan.Types(plan.Defined(stage.Node)))
		leaf.Types = lists.At(all, expansion.Places)
	}
	c.pieces, c.waiting[leaf] = append(c.pieces, piece), piece
	return leaf
}

// splitExpand gives what the engine computes of an Expand, and what is left for Go.
func (c *pieceCompiler) splitExpand(stage plan.Branch) (plan.Branch, *Expansion) {
	// These IDs lie between those of a plan and those of newColumn.
	const firstID = 1 << 22
	expand := stage.Node.(*plan.Expand)
	defined, call := plan.Defined(expand), expand.Calls[0].Call
	e := &Expansion{Inputs: lists.Filter(stage.Columns, func(column *plan.Column) bool { return !slices.Contains(defined, column) })}
	var items []plan.Item
	e.Call = call.WithArgs(lists.Map(call.Args, func(arg plan.Expr) plan.Expr {
		if plan.IsConst(arg) {
			return arg
		}
		c.columns++
		column := &plan.Column{ID: firstID + c.columns, Typ: arg.Type()}
		items, e.Inputs = append(items, plan.Item{Column: column, Expr: arg}), append(e.Inputs, column)
		return column
	}))
	all := slices.Concat(e.Inputs, defined)
	e.Places = lists.Map(stage.Columns, func(column *plan.Column) int { return slices.Index(all, column) })
	return plan.Branch{Node: plan.Computing(expand.Input, items...), Columns: e.Inputs}, e
}
