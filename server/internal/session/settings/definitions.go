package settings

import (
	"math"
	"strings"

	"github.com/pgweave/pgweave/pg/types"
)

// A definition is one setting. It is read-only where parse is nil.
type definition struct {
	name    string
	initial value
	parse   parser
	about   string
}

// reportedKeys lists the settings that PostgreSQL 17 sends in ParameterStatus.
var reportedKeys = []string{
	"application_name", "client_encoding", "datestyle", "default_transaction_read_only", "in_hot_standby",
	"integer_datetimes", "intervalstyle", "is_superuser", "scram_iterations", "server_encoding", "server_version",
	Authorization, "standard_conforming_strings", "timezone",
}

var definitions = define()

func define() map[string]*definition {
	all := map[string]*definition{}
	add := func(name, initial string, parse parser, about string) {
		all[strings.ToLower(name)] = &definition{name: name, initial: value{text: initial}, parse: parse, about: about}
	}
	defineHonoured(add)
	defineFixed(add)
	defineIgnored(add)
	defineReadOnly(add)
	all["extra_float_digits"].initial.number = 1
	all[SearchPath].initial.names = []string{"$user", "public"}
	return all
}

type adder func(name, initial string, parse parser, about string)

var (
	timeout   = integer(0, math.MaxInt32, milliseconds)
	isolation = oneOf("serializable", "repeatable read", "read committed", "read uncommitted")
)

func defineHonoured(add adder) {
	for _, name := range types.TuningNames {
		parse := anyText
		if strings.HasSuffix(name, "_threshold") {
			parse = fraction
		}
		add(name, "", parse, "Passed on to PostgreSQL sources; empty leaves them their own.")
	}
	add(ApplicationName, "", applicationName, "The client's name for itself.")
	add("client_encoding", "UTF8", encoding, "The encoding of the client's text.")
	add(MinMessages, "notice", messageLevel, "The least severe message that the client is sent.")
	add("DateStyle", "ISO, MDY", dateStyle, "How dates print, and the order in which their parts are read.")
	add("IntervalStyle", "postgres", oneOf(intervalStyles...), "How intervals print.")
	add("bytea_output", "hex", oneOf("escape", "hex"), "How a bytea prints.")
	add("extra_float_digits", "1", integer(-15, 3, nil), "Above 0, floats print exactly; else with this many digits more than usual.")
	add(SearchPath, `"$user", public`, searchPath, "The schemas in which unqualified names are looked up.")
	add("TimeZone", "UTC", timeZone, "The zone in which time stamps are read and printed.")
	add(Pushdown, "on", boolean, "Off reads whole tables from the sources and does the rest here.")
	add(Cache, "on", boolean, "Off reads the sources, whatever is cached.")
	add(Join, "auto", oneOf("auto", "distributed", "bind", "ship", "lookup"), "How joins across sources run, wherever that way is valid.")

	add(StatementTimeout, "0", timeout, "How long a statement may run; 0 is no limit.")
	add(IdleSessionTimeout, "0", timeout, "How long a session may idle outside a transaction; 0 is no limit.")
	add(IdleInTransactionTimeout, "0", timeout, "How long a session may idle inside a transaction; 0 is no limit.")

	add(Isolation, "read committed", isolation, "This transaction's isolation level.")
	add(ReadOnly, "off", boolean, "Whether this transaction is read-only.")
	add(Deferrable, "off", boolean, "Whether this transaction is deferrable.")
	add("default_"+Isolation, "read committed", isolation, "Each new transaction's isolation level.")
	add("default_"+ReadOnly, "off", boolean, "Whether each new transaction is read-only.")
	add("default_"+Deferrable, "off", boolean, "Whether each new transaction is deferrable.")

	add(Authorization, "", anyText, "The session's user.")
	add("role", "none", ownRole, "The role that the session acts as.")
}

// defineFixed adds the settings whose other values would change what a client gets.
func defineFixed(add adder) {
	fixed := func(name string, parse parser, accepted ...string) {
		add(name, accepted[0], only(parse, accepted), "Cannot be changed to behave otherwise.")
	}
	fixed("array_nulls", boolean, "on")
	fixed("backslash_quote", oneOf("safe_encoding", "on", "off"), "safe_encoding", "on")
	fixed("exit_on_error", boolean, "off")
	fixed("quote_all_identifiers", boolean, "off")
	fixed("standard_conforming_strings", boolean, "on")
	fixed("timezone_abbreviations", anyText, "Default")
	fixed("transaction_timeout", timeout, "0")
	fixed("transform_null_equals", boolean, "off")
	fixed("xmloption", oneOf("content", "document"), "content")
	for _, name := range []string{"lc_monetary", "lc_numeric", "lc_time"} {
		fixed(name, anyText, "C.UTF-8", "C.utf8", "C", "POSIX")
	}
}

// defineIgnored adds the settings that drivers and tools send to tune parts that pgweave does not have.
func defineIgnored(add adder) {
	ignored := func(initial string, parse parser, names string) {
		for name := range strings.FieldsSeq(names) {
			add(name, initial, parse, "Accepted for compatibility; it has no effect.")
		}
	}
	count := integer(0, math.MaxInt32, nil)
	ignored("on", boolean, `check_function_bodies escape_string_warning geqo jit row_security synchronize_seqscans
		enable_bitmapscan enable_hashagg enable_hashjoin enable_indexonlyscan enable_indexscan enable_material
		enable_memoize enable_mergejoin enable_nestloop enable_partition_pruning enable_seqscan enable_sort enable_tidscan`)
	ignored("0", timeout, "client_connection_check_interval lock_timeout tcp_user_timeout")
	ignored("0", count, "tcp_keepalives_count tcp_keepalives_idle tcp_keepalives_interval")
	ignored("0", integer(0, 0, nil), "ssl_renegotiation_limit")
	ignored("2", integer(0, 1024, nil), "max_parallel_workers_per_gather")
	ignored("8", integer(1, math.MaxInt32, nil), "from_collapse_limit join_collapse_limit")
	ignored("4096", integer(1, math.MaxInt32, nil), "scram_iterations")
	ignored("4MB", integer(64, math.MaxInt32, kilobytes), "work_mem")
	ignored("64MB", integer(64, math.MaxInt32, kilobytes), "maintenance_work_mem")
	ignored("auto", oneOf("auto", "force_generic_plan", "force_custom_plan"), "plan_cache_mode")
	ignored("on", either(boolean, oneOf("local", "remote_write", "remote_apply", "on", "off")), "synchronous_commit")
	ignored("heap", anyText, "default_table_access_method")
	ignored("C.UTF-8", anyText, "lc_messages")
	ignored("", anyText, "default_tablespace temp_tablespaces")
}

func defineReadOnly(add adder) {
	add("block_size", "8192", nil, "The size of PostgreSQL's disk block.")
	add("in_hot_standby", "off", nil, "Whether the server is a standby.")
	add("integer_datetimes", "on", nil, "Whether times are held as integers.")
	add("is_superuser", "on", nil, "Whether the user is an admin.")
	add("lc_collate", "C.UTF-8", nil, "The locale that text is sorted by.")
	add("lc_ctype", "C.UTF-8", nil, "The locale that characters are classed by.")
	add("max_function_args", "100", nil, "The most arguments that a function takes.")
	add("max_identifier_length", "63", nil, "The most bytes in a name.")
	add("max_index_keys", "32", nil, "The most columns in a key.")
	add("max_prepared_transactions", "0", nil, "The most transactions that may be prepared for two-phase commit.")
	add("server_encoding", "UTF8", nil, "The encoding of the server's text.")
	add("server_version", "17.0", nil, "The release of PostgreSQL whose answers pgweave gives.")
	add("server_version_num", "170000", nil, "That release as a number.")
}
