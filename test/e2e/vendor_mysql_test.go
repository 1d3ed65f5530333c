package e2e_test

import (
	"bufio"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/go-sql-driver/mysql"

	"github.com/pgweave/pgweave/test/conformance"
	"github.com/pgweave/pgweave/test/pgtest"
)

// mariaDBSupervisor runs a server, with the character set and collation of Debian's configuration, until its own input closes.
const mariaDBSupervisor = `
trap '' PIPE
PATH=$PATH:/usr/sbin
dir=$(mktemp -d /tmp/pgweave-test.XXXXXX) || exit
trap 'rm -rf "$dir"' EXIT
set -- --no-defaults --datadir="$dir/data" --user="$(id -un)" --port="$1" --skip-name-resolve --innodb-flush-log-at-trx-commit=0 --innodb-log-file-size=32M
mariadb-install-db "$@" --skip-test-db --auth-root-authentication-method=normal >"$dir/log" 2>&1 </dev/null || { cat "$dir/log" >&2; exit 1; }
mariadbd "$@" --bind-address=127.0.0.1 --socket="$dir/socket" --character-set-server=utf8mb4 --collation-server=utf8mb4_general_ci \
	--userstat --max-connections=500 >"$dir/log" 2>&1 </dev/null &
until grep -q 'ready for connections' "$dir/log"; do
	kill -0 $! || { cat "$dir/log" >&2; exit 1; }
	sleep 0.1
done
echo ready
read -r _
kill -9 $!
wait
`

// A supervised is a server, and the command that holds its supervisor's input open.
type supervised struct {
	address string
	*exec.Cmd
}

var mariaDB = sync.OnceValues(func() (server supervised, _ error) {
	port, err := pgtest.FreePort()
	var complaints strings.Builder
	server.address, server.Cmd = fmt.Sprint("127.0.0.1:", port), exec.Command("sh", "-c", mariaDBSupervisor, "sh", strconv.Itoa(port))
	server.Stderr, server.SysProcAttr = &complaints, &syscall.SysProcAttr{Setpgid: true}
	_, inErr := server.StdinPipe()
	progress, outErr := server.StdoutPipe()
	if err := errors.Join(err, inErr, outErr, server.Start()); err != nil {
		return server, err
	}
	if _, err := bufio.NewReader(progress).ReadString('\n'); err != nil {
		return server, errors.Join(server.Wait(), fmt.Errorf("MariaDB did not start; test/tool.sh mariadb installs it\n%s", &complaints))
	}
	return server, nil
})

// openMySQL gives connections that read quotes and backslashes as PostgreSQL does.
func openMySQL(t *testing.T, dsn string) *sql.DB {
	u, err := url.Parse(dsn)
	if err != nil {
		t.Fatal(err)
	}
	config := mysql.NewConfig()
	config.Passwd, _ = u.User.Password()
	config.User, config.Addr, config.DBName = u.User.Username(), u.Host, strings.TrimPrefix(u.Path, "/")
	config.Params = map[string]string{"sql_mode": "'ANSI_QUOTES,NO_BACKSLASH_ESCAPES,STRICT_ALL_TABLES'", "time_zone": "'+00:00'"}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		t.Fatal(err)
	}
	db := sql.OpenDB(connector)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// startMySQL makes a login for the test, so that the server counts its rows and statements apart from those of others.
func startMySQL(t *testing.T) vendorServer {
	s := vendorServer{dsn: os.Getenv("PGWEAVE_TEST_MYSQL")}
	admin := s.dsn
	if s.dsn == "" {
		server, err := mariaDB()
		if err != nil {
			t.Fatal(err)
		}
		admin = "mysql://root@" + server.address
	}
	db := openMySQL(t, admin)
	s.exec = func(sql string) error {
		_, err := db.Exec(sql)
		return err
	}
	if s.dsn != "" {
		if s.exec("SELECT CAST(NULL AS uuid)") != nil {
			s.lacked = "uuid"
		}
		return s
	}
	user := "u" + strings.ToLower(rand.Text()[:10])
	if err := errors.Join(s.exec("CREATE DATABASE "+user), s.exec("GRANT ALL ON *.* TO "+user+" IDENTIFIED BY 'p@ss word'")); err != nil {
		t.Fatal(err)
	}
	ask := func(format string, args ...any) (count int64) {
		if err := db.QueryRow(fmt.Sprintf(format, args...)).Scan(&count); err != nil {
			t.Fatal(err)
		}
		return count
	}
	counter := func(columns string) func() int64 {
		return func() int64 {
			// A statement is counted a moment after its answer is sent.
			eventually(t, "the login is idle", func() bool {
				return ask("SELECT count(*) FROM information_schema.processlist WHERE user = '%s' AND command <> 'Sleep'", user) == 0
			})
			return ask("SELECT COALESCE(SUM(%s), 0) FROM information_schema.user_statistics WHERE user = '%s'", columns, user)
		}
	}
	s.dsn = strings.Replace(admin, "root", user+":p%40ss%20word", 1) + "/" + user
	s.rowsSent, s.statements = counter("rows_sent"), counter("select_commands + update_commands + other_commands")
	return s
}

const hexByte = "get_byte(uuid_send({0}), %d)"

var mysqlVendor = vendor{
	name: "mysql", start: startMySQL, substitutes: vendorSubstitutes, hasKeys: true, carry: carryToMySQL,
	unfit: map[string]string{
		"float4": mssqlVendor.unfit["float4"], "float8": mssqlVendor.unfit["float8"], "date": beyondCalendar, "timestamp": beyondCalendar,
		"timestamptz": "NOT {0} BETWEEN '1970-01-01 00:00:01Z' AND '2038-01-19 03:14:07Z'",
		"uuid":        fmt.Sprintf(hexByte+" >= 128 AND "+hexByte+" <= 128", 6, 8),
	},
	// The whole suite runs on its own data: what the server has no type for is held as text or datetime, and the catalog gives the type.
	conform: func(s vendorSource, kind *conformance.Kind) {
		overrides := map[string][]string{}
		s.unfit = map[string]string{"float8": s.unfit["float8"]}
		s.carry = func(c copiedColumn) (declared, constant string) {
			declared, constant = carryToMySQL(c)
			if c.declared == "numeric" || c.typ == "uuid" || declared == "" {
				declared, constant = "varchar(100)", asQuoted
			} else if c.name == `"tz"` {
				declared = "datetime(6)"
			} else {
				return declared, constant
			}
			overrides[c.table] = append(overrides[c.table], fmt.Sprintf("%s: {type: %q}", c.name, c.declared))
			return declared, constant
		}
		kind.Load, kind.Substitutes, kind.Skips = s.load, nil, nil
		kind.Tables = func() (lines string) {
			for table, columns := range overrides {
				lines += fmt.Sprintf("  %s: {columns: {%s}}\n", table, strings.Join(columns, ", "))
			}
			return lines
		}
	},
}

func carryToMySQL(c copiedColumn) (declared, constant string) {
	switch c.typ {
	case "bool", "int2", "int4", "int8", "numeric":
		return c.declared, "{0}::text"
	case "varchar", "bpchar":
		// Text that latin1 can hold goes into it, so that two character sets meet.
		return c.declared + map[bool]string{true: " CHARACTER SET latin1"}[c.isLatin], asQuoted
	case "bytea":
		return "blob", `'X''' || encode({0}, 'hex') || ''''`
	case "timestamptz":
		return "timestamp(6)", `'''' || ({0} AT TIME ZONE 'UTC') || ''''`
	case "float4":
		return "float", "{0}::float8::text"
	}
	return map[string]string{"text": "text", "float8": "double", "uuid": "uuid", "date": "date", "time": "time(6)", "timestamp": "datetime(6)"}[c.typ], asQuoted
}
