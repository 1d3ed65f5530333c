package engine

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	duckdb "github.com/duckdb/duckdb-go-bindings"

	"github.com/pgweave/pgweave/engine/budget"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
)

// Options are fixed when an engine opens.
type Options struct {
	// Budget limits the memory of joins, sorts and groups, and the disk space that they may spill to.
	Budget *budget.Budget
	// TempDir is where the engine makes a folder to spill into. The default is the system's.
	TempDir string
	// Database is a file to open read-only. Without one, the engine has no tables.
	Database string
	// Folder is the only folder whose files SQL may read or write. If it is empty, SQL has no access to files.
	Folder string
	// Scratch is a second such folder. It requires Folder.
	Scratch string
	// Streams must be set if an engine with a Folder also reads Inputs. Each statement then runs on one thread.
	Streams bool

	// threads is set for the parallel instance of another engine.
	threads int
}

// An Engine is one DuckDB instance. Statements run on it concurrently and share its memory. An engine that reads Inputs
// has no worker threads: each statement runs on the thread that reads its rows, or on a second, parallel instance.
type Engine struct {
	db       duckdb.Database
	handle   handle
	spillDir string
	options  Options
	isSerial bool
	// helpers is nil except in a parallel instance.
	helpers *helpers
	budget  *budget.Budget
	// wasBusy says whether statements were running at the last call of Use. Only Use touches it.
	wasBusy bool

	executions struct {
		sync.Mutex
		byConnection map[uint64]*execution
		// idle holds the connections that can be reused, least recently used first.
		idle   []connection
		closed bool
	}
	parallel struct {
		sync.Mutex
		engine   *Engine
		isClosed bool
	}
	functions struct {
		sync.Mutex
		registered map[string]bool
	}
}

// Open starts an engine. It loads no extension, and SQL can change none of its settings except the resource limits,
// the time zone and how subqueries are planned.
func Open(options Options) (*Engine, error) {
	spillDir, err := makeSpillDir(options.TempDir)
	if err != nil {
		return nil, sqlerr.New(sqlerr.IOError, "could not make the engine's temporary folder: %w", err)
	}
	e := &Engine{options: options, spillDir: spillDir, budget: cmp.Or(options.Budget, budget.New(budget.Default))}
	e.handle = newHandle(e)
	e.executions.byConnection = map[uint64]*execution{}
	e.functions.registered = map[string]bool{}
	if err := e.start(options); err != nil {
		_ = e.Close() // the failure to start is the one to report
		return nil, err
	}
	return e, nil
}

// SpillPrefix begins the name of the folder that an engine makes in its TempDir.
const SpillPrefix = "pgweave-engine-"

func makeSpillDir(parent string) (string, error) {
	if parent != "" {
		if err := os.MkdirAll(parent, 0o700); err != nil {
			return "", err
		}
	}
	return os.MkdirTemp(parent, SpillPrefix)
}

func (e *Engine) start(options Options) error {
	var config duckdb.Config
	duckdb.CreateConfig(&config)
	defer duckdb.DestroyConfig(&config)
	settings := map[string]string{
		"autoinstall_known_extensions": "false",
		"autoload_known_extensions":    "false",
		"allow_community_extensions":   "false",
		"allow_persistent_secrets":     "false",
		// Nothing is written, so one statement's internal error need not fail all that follow.
		"disable_database_invalidation": "true",
		"temp_directory":                e.spillDir,
	}
	if (options.Database == "" && options.Folder == "") || options.Streams {
		// DuckDB divides the work for so many threads, and starts none of them itself.
		threads := strconv.Itoa(max(options.threads, 1))
		settings["threads"], settings["external_threads"] = threads, threads
		e.isSerial = options.threads <= 1
		// A filter or a join would gather its small chunks into one of 2,048 rows, however wide those are.
		settings["enable_caching_operators"] = "false"
	}
	if options.Database != "" {
		settings["access_mode"] = "READ_ONLY"
	}
	for name, value := range settings {
		if duckdb.SetConfig(config, name, value) != duckdb.StateSuccess {
			return sqlerr.New(sqlerr.InternalError, "the engine refused the setting %s = %s", name, value)
		}
	}
	var message string
	if duckdb.OpenExt(options.Database, &e.db, config, &message) != duckdb.StateSuccess {
		return translate(message)
	}
	if options.threads > 1 {
		e.helpers = newHelpers(e.db, options.threads)
	}
	r, err := e.connect(context.Background(), &Statement{})
	if err != nil {
		return err
	}
	defer r.release()
	if !registerInput(r.conn, e.handle) {
		return registrationError(inputFunction)
	}
	if options.Folder != "" && !registerMask(r.conn) {
		return registrationError(maskFunction)
	}
	if err := r.exec(setupSQL(options)); err != nil {
		return err
	}
	return e.budget.Join(context.Background(), e)
}

// faultyOptimizers lists the optimizers of DuckDB that are turned off, each with what it does wrong.
var faultyOptimizers = []string{
	"window_self_join",           // reads a window's input twice
	"deliminator",                // runs a correlated subquery for keys that no row has, where it can fail
	"top_n_window_elimination",   // turns -0 into 0
	"projection_pullup",          // loses a constant that a lateral subquery reads
	"common_aggregate",           // fails where it merges two calls beside GROUPING
	"partial_aggregate_pushdown", // computes our functions, which can fail, for rows that a join drops
	"common_subplan",             // makes a CTE of two equal subqueries, whose join never ends under a LIMIT
	"duplicate_groups",           // fails where it merges two keys of grouping sets
}

func setupSQL(options Options) string {
	settings := []string{
		"integer_division = true",
		"ieee_floating_point_ops = false",
		"error_on_division_by_zero = true",
		"preserve_insertion_order = true",
		"TimeZone = 'UTC'",
		"Calendar = 'gregorian'",
		"disabled_optimizers = '" + strings.Join(faultyOptimizers, ",") + "'",
	}
	if options.Folder != "" {
		settings = append(settings, "allowed_directories = ["+Quote(options.Folder)+", "+Quote(cmp.Or(options.Scratch, options.Folder))+"]",
			// The operating system already caches the files, and unlike DuckDB it notices when they change.
			"enable_external_file_cache = false")
	}
	settings = append(settings,
		"enable_external_access = false",
		"allowed_configs = ['max_streaming_buffer_size', 'memory_limit', 'max_memory', 'max_temp_directory_size', 'TimeZone', "+
			"'enable_caching_operators', 'max_vacuum_tasks', 'delim_join_as_cte']",
		"lock_configuration = true")
	return "SET GLOBAL " + strings.Join(settings, "; SET GLOBAL ")
}

// Close fails the statements that still run, and frees the engine when their callbacks have returned.
func (e *Engine) Close() error {
	e.budget.Leave(e)
	e.executions.Lock()
	runs := slices.Collect(maps.Values(e.executions.byConnection))
	closed := e.executions.closed
	e.executions.closed = true
	e.executions.Unlock()
	if closed {
		return nil
	}
	for _, r := range runs {
		r.cancel(errClosed)
	}
	for _, r := range runs {
		r.release()
	}
	for _, s := range e.executions.idle {
		s.close()
	}
	if e.helpers != nil {
		e.helpers.close()
	}
	duckdb.Close(&e.db)
	e.handle.drop()
	return errors.Join(e.closeParallel(), os.RemoveAll(e.spillDir))
}

var errClosed = sqlerr.New(sqlerr.AdminShutdown, "terminating statement because the engine is closed")

// Query starts a statement. Its rows are computed as they are read, and ctx lasts until the Rows is closed.
// The first error ends the statement; one that came from Go is returned as it is.
func (e *Engine) Query(ctx context.Context, s *Statement) (types.Rows, error) {
	r, err := e.engineFor(s).connect(ctx, s)
	if err != nil {
		return nil, err
	}
	if err := r.start(); err != nil {
		return nil, err
	}
	return r, nil
}

// KeepChunksSmall is called before an engine writes or reads a table whose row groups were cut short because its rows are
// wide. From then on, no checkpoint merges row groups, and no operator gathers small chunks.
func (e *Engine) KeepChunksSmall(ctx context.Context) error {
	return e.Exec(ctx, "SET GLOBAL enable_caching_operators = false; SET GLOBAL max_vacuum_tasks = 0")
}

// Exec runs statements that give no rows, such as those that write files in Options.Folder.
func (e *Engine) Exec(ctx context.Context, sql string, inputs ...Input) error {
	r, err := e.connect(ctx, &Statement{Inputs: inputs})
	if err != nil {
		return err
	}
	defer r.release()
	close(r.planned)
	return r.exec(sql)
}

// connect gives a statement a connection of its own, by which callbacks find it.
func (e *Engine) connect(ctx context.Context, s *Statement) (*execution, error) {
	e.executions.Lock()
	defer e.executions.Unlock()
	if e.executions.closed {
		return nil, errClosed
	}
	key := reuseKey(s)
	own, ok := e.takeIdle(key)
	own.key = key
	if !ok {
		if duckdb.Connect(e.db, &own.conn) != duckdb.StateSuccess {
			return nil, sqlerr.New(sqlerr.InternalError, "the engine refused a connection")
		}
		var client duckdb.ClientContext
		duckdb.ConnectionGetClientContext(own.conn, &client)
		defer duckdb.DestroyClientContext(&client)
		own.connectionID = uint64(duckdb.ClientContextGetConnectionId(client))
	}
	e.executions.byConnection[own.connectionID] = newExecution(ctx, e, s, own)
	return e.executions.byConnection[own.connectionID], nil
}

func (e *Engine) running(connection uint64) *execution {
	e.executions.Lock()
	defer e.executions.Unlock()
	return e.executions.byConnection[connection]
}

// Collect runs a statement whose result is small, and gives all its rows.
func (e *Engine) Collect(ctx context.Context, s *Statement) ([][]types.Value, error) {
	rows, err := e.Query(ctx, s)
	if err != nil {
		return nil, err
	}
	return types.Collect(rows, s.Columns)
}
