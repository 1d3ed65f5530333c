package vendorsql

import "strings"

// A Statement is one parsed statement.
type Statement struct {
	// Verb is SELECT, INSERT, UPDATE, DELETE, MERGE, TRUNCATE, COMMENT, DROP TABLE, DROP VIEW, or CREATE with TABLE, VIEW,
	// INDEX, SCHEMA or DATABASE. Any other statement is the protocol's to run, and has Tokens instead.
	Verb   string
	Tokens []Token
	// Table and Columns are the target, as far as it is named.
	Table, Columns []string
	// GroupBys counts those clauses, at every level.
	GroupBys int
	// LocksRows is for the protocol to set, on a SELECT with FOR UPDATE.
	LocksRows bool

	query       *query
	routine     *Routine
	where       *expr
	alias       string // of the target
	from        []*source
	whens       []when
	output      []*expr
	definitions []definition
	keys        []tableKey
	temporary   bool
	conditional bool   // IF EXISTS or IF NOT EXISTS
	text        string // a table's options, or a comment
}

// HasOutput reports whether the statement is an INSERT that returns rows.
func (s *Statement) HasOutput() bool { return s.output != nil }

// Words gives the statement's Tokens apart by blanks, with bare words in upper case.
func (s *Statement) Words() string { return spell(s.Tokens) }

func spell(tokens []Token) string {
	words := make([]string, len(tokens))
	for i, t := range tokens {
		if words[i] = t.keyword; t.keyword == "" {
			words[i] = t.Text
		}
	}
	return strings.Join(words, " ")
}

type definition struct {
	name, collation, comment, options string
	typeName                          TypeName
	notNull, identity                 bool
	fallback                          *expr
}

type tableKey struct {
	name, kind       string
	columns, targets []string
	target           []string
}

// Parse splits and parses a text. It neither counts the text nor looks up any name.
func (p *Profile) Parse(sql string) (statements []*Statement, err error) {
	defer Catch(&err)
	in := &parser{Profile: p, tokens: p.tokens(sql)}
	for in.peek(0).Kind != End {
		if !in.accept(";") {
			s := in.statement()
			s.GroupBys, in.groupBys = in.groupBys, 0
			statements = append(statements, s)
			in.hints("OPTION")
			in.require(in.peek(0).Kind == End || in.sees(";") || p.has(OptionalSemicolons) && listed(verbs, in.peek(0).keyword))
		}
	}
	return statements, nil
}

// ParseColumns reads a list of names, or parameters, with their types.
func (p *Profile) ParseColumns(list string) (columns []Column, err error) {
	defer Catch(&err)
	in := &parser{Profile: p, tokens: p.tokens(list)}
	columns = commas(in, func() Column {
		name := in.next()
		return Column{Name: p.Fold(name.Text, name.Kind == QuotedName), Type: p.Type(in.typeName(false)), Nullable: true}
	})
	in.require(in.peek(0).Kind == End)
	return columns, nil
}

func (p *parser) statement() *Statement {
	start, s := p.at, &Statement{Verb: p.peek(0).keyword}
	switch {
	case p.sees("SELECT"), p.sees("WITH"), p.sees("("):
		if s.Verb, s.query = "SELECT", p.query(); s.query.into != nil {
			s.Verb, s.Table = "CREATE TABLE", s.query.into
		}
	case !p.sees("INSERT", "BULK") && p.accept("INSERT"):
		p.insert(s)
	case !p.sees("UPDATE", "STATISTICS") && p.accept("UPDATE"):
		p.update(s)
	case p.accept("DELETE"):
		p.delete(s)
	case p.accept("MERGE", "INTO"):
		p.merge(s)
	case p.accept("TRUNCATE"):
		p.accept("TABLE")
		s.Table = p.path()
	case p.sees("DROP", "TABLE"), p.sees("DROP", "VIEW"):
		s.Verb = p.next().keyword + " " + p.next().keyword
		s.conditional, s.Table = p.accept("IF", "EXISTS"), p.path()
		p.require(!p.accept("RESTRICT") || !p.has(OptionalSemicolons))
	case !p.has(OptionalSemicolons) && p.accept("COMMENT", "ON"):
		ofColumn := p.next().keyword == "COLUMN"
		if s.Table = p.path(); ofColumn {
			s.Table, s.Columns = s.Table[:len(s.Table)-1], s.Table[len(s.Table)-1:]
		}
		p.expect("IS")
		s.text = p.next().Text
	case (p.has(Apply) || p.has(Placeholders)) && p.accept("CREATE", "FUNCTION"):
		p.createFunction(s)
	case p.acceptIf(AtParameters, "CREATE", "PROCEDURE"):
		p.createProcedure(s)
	case p.accept("CREATE") && p.create(s):
	default:
		p.at = start
		p.commandHead()
		p.remainder()
		return &Statement{Tokens: p.tokens[start:p.at]}
	}
	return s
}

// commandHead takes a statement's first word, and any words up to a verb that does not begin another statement.
func (p *parser) commandHead() {
	switch {
	case p.accept("GRANT", "SELECT"), p.accept("REVOKE", "SELECT"):
	case p.acceptIf(OptionalSemicolons, "ALTER", "DATABASE"):
		p.next()
		p.accept("SET")
	default:
		p.next()
	}
}

func (p *parser) insert(s *Statement) {
	p.require(p.accept("INTO") || p.has(OptionalSemicolons))
	s.Table = p.path()
	p.hints("WITH")
	if s.Columns = p.optionalNames(); p.acceptIf(Output, "OUTPUT") {
		s.output = commas(p, p.expr)
	}
	if !p.accept("VALUES") {
		s.query = p.query()
	} else if s.query = p.values(); p.MaxInsertRows > 0 && len(s.query.rows) > p.MaxInsertRows {
		Reject(TooManyRows, "the number of row value expressions in the INSERT statement exceeds the maximum of %d", p.MaxInsertRows)
	}
}

func (p *parser) create(s *Statement) (known bool) {
	index := tableKey{kind: "INDEX"}
	for listed(" LOCAL TEMP TEMPORARY COLUMN ROW UNIQUE CLUSTERED NONCLUSTERED ", p.peek(0).keyword) {
		switch p.next().keyword {
		case "TEMP", "TEMPORARY":
			p.require(!p.has(OptionalSemicolons))
			s.temporary = true
		case "UNIQUE":
			index.kind = "UNIQUE INDEX"
		}
	}
	object := p.oneOf("TABLE", "VIEW", "INDEX", "SCHEMA", "DATABASE")
	if object == "" {
		return false
	}
	s.Verb = "CREATE " + object
	s.conditional, s.Table = !p.has(OptionalSemicolons) && p.accept("IF", "NOT", "EXISTS"), p.path()
	switch object {
	case "VIEW":
		if p.has(Placeholders) && p.sees("(", "IN") {
			s.routine = &Routine{Parameters: p.parameters()}
		}
		s.Columns = p.optionalNames()
		p.expect("AS")
		s.query = p.query()
	case "INDEX":
		p.expect("ON")
		index.name, s.Table, index.columns = s.Table[len(s.Table)-1], p.path(), p.keyColumns()
		s.keys = []tableKey{index}
	case "TABLE":
		if !p.has(OptionalSemicolons) && p.accept("AS") {
			s.query = p.query()
			break
		}
		for p.expect("("); ; p.expect(",") {
			if !p.key(s, nil) {
				s.definitions = append(s.definitions, p.definition(s))
			}
			if p.accept(")") {
				break
			}
		}
	}
	s.text = spell(p.remainder())
	return true
}

func (p *parser) keyColumns() []string {
	return enclosed(p, func() string {
		defer p.oneOf("ASC", "DESC")
		return p.name()
	})
}

// key takes a constraint, if one comes next. It is on the given columns, or else lists its own.
func (p *parser) key(s *Statement, columns []string) bool {
	k := tableKey{columns: columns}
	if p.accept("CONSTRAINT") {
		k.name = p.name()
	}
	switch {
	case p.accept("PRIMARY", "KEY"):
		k.kind = "PRIMARY KEY"
	case p.accept("UNIQUE"):
		k.kind = "UNIQUE"
	case p.accept("FOREIGN", "KEY"), p.sees("REFERENCES"):
		k.kind = "FOREIGN KEY"
	default:
		return false
	}
	if p.oneOf("CLUSTERED", "NONCLUSTERED"); columns == nil {
		k.columns = p.keyColumns()
	}
	if k.kind == "FOREIGN KEY" {
		p.expect("REFERENCES")
		k.target, k.targets = p.path(), p.optionalNames()
	}
	s.keys = append(s.keys, k)
	return true
}

func (p *parser) definition(s *Statement) definition {
	d := definition{name: p.name(), typeName: p.typeName(false)}
	for {
		operands, isOption := p.ColumnOptions[p.peek(0).keyword]
		switch {
		case p.accept("NULL"), p.key(s, []string{d.name}):
		case p.accept("NOT", "NULL"):
			d.notNull = true
		case p.accept("COLLATE"):
			d.collation = strings.ToLower(p.next().Text)
		case p.accept("DEFAULT"):
			d.fallback = p.concatenation()
		case !p.has(OptionalSemicolons) && p.accept("COMMENT"):
			d.comment = p.next().Text
		case p.accept("IDENTITY"):
			if d.identity, d.notNull = true, true; p.sees("(") {
				p.skipParentheses()
			}
		case isOption:
			for range 1 + operands {
				d.options += spell([]Token{p.next()}) + " "
			}
		default:
			return d
		}
	}
}
