package e2e_test

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"html"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/pgweave/pgweave/test/internal/harness"
	"github.com/pgweave/pgweave/test/pgtest"
)

var withConsole = []string{"--http", "127.0.0.1:0"}

// A visitor is a browser without scripts.
type visitor struct {
	*http.Client
	t    *testing.T
	site string
}

func newVisitor(t *testing.T, s *harness.Server) visitor {
	jar, _ := cookiejar.New(nil) // it never fails
	return visitor{&http.Client{Jar: jar}, t, s.Web("")}
}

func (p company) visitor(user string) visitor {
	v := newVisitor(p.t, p.Server)
	v.want(http.StatusOK, "login", url.Values{"name": {user}, "password": {"pw"}})
	return v
}

// send posts a form, unless it is nil. headers has names and values in turn.
func (v visitor) send(path string, form url.Values, headers ...string) (*http.Response, string) {
	v.t.Helper()
	request, err := http.NewRequest(map[bool]string{true: http.MethodGet, false: http.MethodPost}[form == nil], v.site+path, strings.NewReader(form.Encode()))
	if err != nil {
		v.t.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		if request.Header.Set(headers[i], headers[i+1]); headers[i] == "Host" {
			request.Host = headers[i+1]
		}
	}
	response, err := v.Do(request)
	if err != nil {
		v.t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		v.t.Fatal(err)
	}
	return response, html.UnescapeString(string(body))
}

func (v visitor) want(status int, path string, form url.Values, headers ...string) string {
	v.t.Helper()
	response, body := v.send(path, form, headers...)
	if response.StatusCode != status {
		v.t.Errorf("%s %v gives %s, not %d: %.2000s", path, headers, response.Status, status, body)
	}
	return body
}

func (v visitor) page(path string) string {
	v.t.Helper()
	return v.want(http.StatusOK, path, nil)
}

var consoleLink = regexp.MustCompile(`<a [^>]*href="([^"#]+)"`)

// everything is all the pages that links lead to.
func (v visitor) everything() (all string) {
	seen := map[string]bool{"./": true}
	for open := []string{"./"}; len(open) > 0; open = open[1:] {
		page := v.page(strings.TrimPrefix(open[0], "./"))
		for _, link := range consoleLink.FindAllStringSubmatch(page, -1) {
			if !seen[link[1]] {
				seen[link[1]], open = true, append(open, link[1])
			}
		}
		all += page
	}
	return all
}

func wantText(t *testing.T, what, text string, has bool, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if at := strings.Index(text, part); at >= 0 && !has {
			t.Errorf("%s has %q, in: %s", what, part, text[max(at-200, 0):min(at+200, len(text))])
		} else if at < 0 && has {
			t.Errorf("%s lacks %q: %.3000s", what, part, text)
		}
	}
}

func lastQuery(t *testing.T, client *harness.Client, marker string) string {
	return rows(t, client, "SELECT max(id) FROM pgweave.queries WHERE strpos(query, '"+marker+"') > 0 AND state <> 'running'")[0][0]
}

func TestConsoleShowsEachUserTheirOwn(t *testing.T) {
	p := newCompany(t, withConsole...)
	root, ana := p.as("root"), p.as("ana", "SET pgweave.cache = off")
	rows(t, root, "SELECT 'of root', * FROM crm.salaries")
	rows(t, p.as("viewer"), "/*+ cache(off) */ SELECT 'of viewer' FROM rep.by_region")
	// The second source is sent a value that the first computes, and the keys that it finds.
	rows(t, ana, "SELECT 'valued', count(*) FROM dwh.sales WHERE amount < (SELECT max(id) * 4321 FROM crm.customers)")
	rows(t, ana, "/*+ join(bind) */ SELECT 'bound', amount FROM dwh.sales JOIN crm.customers c ON c.id = customer")
	rows(t, ana, "SELECT 'unfiltered', id FROM dwh.sales")
	p.change(`masks: {crm.customers.email: "left(email, 1) || '***'"}`, `masks: {crm.customers.email: "email::int::text"}`)
	wantNoSecret(t, ana, "SELECT email FROM crm.customers")
	p.Reload(p.catalog + "misspelt: 1\n")

	admin, analyst := p.visitor("root"), p.visitor("ana")
	hidden := []string{"of root", "salaries", "copy_sales", "8642", "sent keys", "a-secret@x", "misspelt"}
	wantText(t, "root's console", admin.everything(), true, hidden...)
	wantText(t, "ana's console", analyst.everything(), false, hidden...)
	wantText(t, "viewer's console", p.visitor("viewer").everything(), false, "customers", "sales", "crm", "dwh", "valued")
	wantText(t, "ops' console", p.visitor("ops").everything(), false, "customers", "crm")
	wantText(t, "a search", analyst.page("catalog?q=amount"), false, "salaries")

	measured := regexp.MustCompile(`\d+ rows?, \d+ B`)
	for marker, isRestricted := range map[string]bool{"valued": true, "bound": true, "unfiltered": false} {
		link := "query?id=" + lastQuery(t, ana, marker)
		if own, whole := analyst.page(link), admin.page(link); measured.MatchString(own) == isRestricted || !strings.Contains(own, `class="plan"`) || !measured.MatchString(whole) {
			t.Errorf("the plan of %s is %s", marker, own)
		}
	}
	analyst.want(http.StatusNotFound, "query?id="+lastQuery(t, root, "of root"), nil)
	if hiddenOne, none := analyst.want(http.StatusNotFound, "table?schema=crm&name=salaries", nil), analyst.want(http.StatusNotFound, "table?schema=crm&name=x", nil); hiddenOne != none {
		t.Error("a hidden table differs from a missing one")
	}

	const sent = "SELECT source_rows FROM pgweave.queries WHERE query LIKE '%''bound''%' AND state = 'finished' AND query NOT LIKE '%pgweave.queries%'"
	wantRows(t, root, "[[6]]", sent)
	wantRows(t, ana, "[[NULL]]", sent)
	wantNoSecret(t, ana, "SELECT error FROM pgweave.queries")
	wantRows(t, ana, "[[ana]]", "SELECT DISTINCT user_name FROM pgweave.queries")
	wantRows(t, root, "[[crm up 2] [dwh up 2]]", "SELECT name, state, tables FROM pgweave.sources ORDER BY 1")
	wantRows(t, p.as("viewer"), "[[0 0]]", "SELECT (SELECT count(*) FROM pgweave.sources), count(*) FROM pgweave.lineage")
	const origins = "SELECT from_relation, from_column, kind, load FROM pgweave.lineage WHERE column_name IN ('total', 'amount') ORDER BY relation"
	wantRows(t, root, "[[dwh.sales amount copied copy_sales] [dwh.sales amount aggregated NULL]]", origins)
	wantRows(t, ana, "[[dwh.sales amount copied NULL] [dwh.sales amount aggregated NULL]]", origins)
}

func TestProfilesOfEachKindOfStatement(t *testing.T) {
	p := newCompany(t, withConsole...)
	root, admin := p.as("root"), p.visitor("root")
	const join = "SELECT amount FROM dwh.sales JOIN crm.customers c ON c.id = customer WHERE region = 1"
	for _, c := range []struct{ sql, figures, text string }{
		{"SELECT id FROM dwh.sales WHERE id < 4", "[[3 3 f]]", "3 rows"},
		{"SELECT id FROM dwh.sales WHERE id < 4", "[[3 NULL t]]", "The result cache answered"},
		{"TABLE rep.by_region", "[[3 NULL f]]", "Cache: rep.by_region"},
		{"/*+ join(distributed) */ " + join, "[[4 10 f]]", "inner join"},
		{"/*+ join(bind) */ " + join, "[[4 6 f]]", "sent keys=2"},
		{"/*+ join(ship) */ " + join, "[[4 6 f]]", "ship join"},
		{"INSERT INTO dwh.sales SELECT id + 100, id, 0 FROM crm.customers", "[[4 4 f]]", "4 rows"},
		{"/*+ cache(off) */ COPY (SELECT id FROM crm.customers) TO STDOUT", "[[4 4 f]]", "4 rows"},
		{"SELECT 1" + strings.Repeat(" UNION SELECT length('"+strings.Repeat("x", 100)+"' || random())", 300), "", "too many to keep"},
	} {
		rows(t, root, c.sql+" -- marked")
		id := rows(t, root, "SELECT max(id) FROM pgweave.queries WHERE state = 'finished'")[0][0]
		if wantText(t, c.sql, admin.page("query?id="+id), true, c.text); c.figures != "" {
			wantRows(t, root, c.figures, "SELECT rows, source_rows, from_result_cache FROM pgweave.queries WHERE id = "+id)
		}
	}
	root.Ask(harness.Query{SQL: "SELECT repeat('é', 100000)::int"})
	wantRows(t, root, "[[22P02 t]]", "SELECT sqlstate, octet_length(error) < 5000 FROM pgweave.queries WHERE state = 'failed' AND user_name = 'root'")
	// A cursor's run is still open when its FETCH has ended.
	rows(t, root, "BEGIN; DECLARE c CURSOR FOR SELECT /*+ cache(off) */ id FROM crm.customers; FETCH 1 FROM c")
	wantText(t, "a FETCH", admin.page("query?id="+lastQuery(t, p.as("root"), "FETCH 1")), true, "4 rows")
}

func TestConsoleButtonsAndLogins(t *testing.T) {
	p := newCompany(t, withConsole...)
	root, ops, ana, stranger := p.as("root"), p.visitor("ops"), p.visitor("ana"), newVisitor(t, p.Server)
	load, cache := url.Values{"name": {"copy_sales"}}, url.Values{"schema": {"rep"}, "name": {"by_region"}}
	stranger.want(http.StatusUnauthorized, "loads", load)
	ana.want(http.StatusForbidden, "loads", load)
	ana.want(http.StatusForbidden, "caches", cache)
	ops.want(http.StatusForbidden, "loads", load, "Sec-Fetch-Site", "cross-site")
	ops.want(http.StatusForbidden, "loads", load, "Origin", "http://127.0.0.1:1")
	ops.want(http.StatusForbidden, "loads", url.Values{"name": {"copy_sales'); SELECT ('"}})
	ops.want(http.StatusBadRequest, "loads", url.Values{"name": {strings.Repeat("x", 20<<10)}})
	wantRows(t, root, "[[never run]]", "SELECT state FROM pgweave.loads")
	ops.want(http.StatusOK, "loads", load)
	ops.want(http.StatusOK, "caches", cache)
	eventually(t, "the audit log has both", func() bool {
		audit, _ := os.ReadFile(p.Path("data", "audit.jsonl"))
		return len(regexp.MustCompile(`"outcome":"ok","login":"ops".*"application":"console".*"statement":"(CALL|REFRESH)`).FindAll(audit, -1)) == 2 &&
			regexp.MustCompile(`"outcome":"denied","login":"ana".*"statement":"CALL`).Match(audit)
	})
	wantRows(t, root, "[[8]]", "SELECT count(*) FROM dwh.copy")

	wrong := stranger.want(http.StatusUnauthorized, "login", url.Values{"name": {"ana"}, "password": {"no"}})
	if unknown := stranger.want(http.StatusUnauthorized, "login", url.Values{"name": {"eve"}, "password": {"no"}}); strings.ReplaceAll(unknown, `"eve"`, `"ana"`) != wrong {
		t.Error("an unknown user fails otherwise than a wrong password")
	}
	for next, want := range map[string]string{"/catalog?q=a b": "catalog?q=a+b", "//127.0.0.1:1/": "", "http://127.0.0.1:1/": ""} {
		if response, _ := stranger.send("login", url.Values{"name": {"bo"}, "password": {"pw"}, "next": {next}}); response.Request.URL.String() != stranger.site+want {
			t.Errorf("a login for %s leads to %s", next, response.Request.URL)
		}
	}
	site, _ := url.Parse(stranger.site)
	cookie := stranger.Jar.Cookies(site)[0].String()
	newVisitor(t, p.Server).want(http.StatusOK, "", nil, "Cookie", cookie)
	stranger.want(http.StatusUnauthorized, "logout", url.Values{})
	stranger.want(http.StatusUnauthorized, "", nil, "Cookie", cookie)

	p.change("operator: {run: [rep.*, copy_sales]}", "operator: {run: [rep.*]}")
	ops.want(http.StatusForbidden, "loads", load)
	p.change("ana: {password: pw", "ana: {password: other")
	ana.want(http.StatusUnauthorized, "catalog", nil)
}

func TestHealthMetricsAndDraining(t *testing.T) {
	t.Parallel()
	dsn := pgtest.NewDatabase(t)
	pgtest.Exec(t, dsn, `CREATE SCHEMA s; CREATE SCHEMA far; CREATE TABLE far.t AS SELECT 1 AS n;
		CREATE VIEW s.gated AS SELECT 1 AS n FROM pg_advisory_xact_lock_shared(7)`)
	relay := harness.NewRelay(t, dsn)
	catalog := harness.Catalog(map[string]string{"s": harness.PostgresSource("s", dsn, "writable: true"), "far": harness.PostgresSource("far", relay.DSN)}) + `
tables: {far.t: {cache: {refresh: manual}}}
loads:
  gated: {sql: TABLE s.gated, into: s.copy, mode: replace}
  broken: {sql: TABLE s.missing, into: s.never, mode: replace}
users: {root: {password: pw, roles: [owner]}, ana: {password: pw, roles: [reader]}}
roles: {owner: {admin: true}, reader: {select: [far.*]}}
`
	p := company{Server: harness.Serve(t, harness.Binary(t), catalog, withConsole...), t: t}
	root, anyone := p.as("root"), newVisitor(t, p.Server)
	awaitCaches(t, root)
	p.as("ana").Ask(harness.Query{SQL: "TABLE s.gated"})
	root.Ask(harness.Query{SQL: "CALL pgweave.run_load('broken')"})
	failures := regexp.MustCompile(`\npgweave_login_failures_total \d+`)
	before := failures.FindString(anyone.page("metrics"))
	if anyone.send("login", url.Values{"name": {"root"}}); failures.FindString(anyone.page("metrics")) == before {
		t.Error("a wrong password is not counted")
	}
	p.Reload(catalog + "misspelt: 1")
	relay.Break()
	eventually(t, "far is down", func() bool {
		root.Ask(harness.Query{SQL: "/*+ cache(off) */ TABLE far.t"})
		return rows(t, root, "SELECT state FROM pgweave.sources WHERE name = 'far'")[0][0] == "down"
	})
	// Each check of the source may word its failure otherwise.
	eventually(t, "root's console shows the outage", func() bool {
		outage := rows(t, root, "SELECT error FROM pgweave.sources WHERE down_since IS NOT NULL")[0][0]
		return strings.Contains(outage, `source "far"`) && strings.Contains(p.visitor("root").page("sources"), outage)
	})
	wantRows(t, p.as("ana"), "[[far down NULL]]", "SELECT name, state, error FROM pgweave.sources")
	wantText(t, "ana's console", p.visitor("ana").everything(), false, `source "far"`)
	anyone.page("readyz")

	// The load outlasts its request, and the server waits for it.
	gate := harness.NewClient(t, dsn, "SELECT pg_advisory_lock(7)")
	rows(t, gate, "SELECT")
	p.visitor("root").want(http.StatusOK, "loads", url.Values{"name": {"gated"}})
	eventually(t, "the load runs", func() bool { return strings.Contains(anyone.page("metrics"), `pgweave_load_running{load="gated"} 1`) })
	metrics := anyone.page("metrics")
	wantText(t, "the metrics", metrics, true, "go_goroutines ", "process_resident_memory_bytes ", `pgweave_source_up{source="far"} 0`, `pgweave_source_up{source="s"} 1`,
		`pgweave_source_connections{source="s",state="busy"}`, `pgweave_spill_bytes{kind="rows"} 0`, "pgweave_statements_running 1", "pgweave_statements_queued 0",
		`pgweave_statements_total{outcome="denied"} 1`, `pgweave_reloads_total{outcome="refused"} 1`,
		`pgweave_cache_ready{cache="far.t"} 1`, `pgweave_cache_age_seconds{cache="far.t"}`, `pgweave_load_failing{load="broken"} 1`)
	wantText(t, "the metrics", metrics, false, "root", `"ana"`, "TABLE", "misspelt", "missing")
	manual, _ := os.ReadFile("../../docs/console.md")
	for _, name := range regexp.MustCompile(`# TYPE (pgweave\w+)`).FindAllStringSubmatch(metrics, -1) {
		wantText(t, "the manual", string(manual), true, "`"+name[1])
	}

	if err := syscall.Kill(p.PID(), syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	eventually(t, "readiness fails", func() bool {
		response, _ := anyone.send("readyz", nil)
		return response.StatusCode == http.StatusServiceUnavailable
	})
	anyone.page("healthz")
	rows(t, gate, "SELECT pg_advisory_unlock(7)")
	eventually(t, "the server stops", func() bool { return strings.Contains(p.Log(), "msg=stopped") })
	p.Restart(catalog)
	wantRows(t, gate, "[[1]]", "TABLE s.copy")
}

func TestConsoleOfAnOpenCatalog(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, harness.Binary(t), smallSource(t), withConsole...)
	v := newVisitor(t, server)
	response, _ := v.send("", nil)
	wantText(t, "the policy", response.Header.Get("Content-Security-Policy"), true, "default-src 'none'", "frame-ancestors 'none'")
	wantText(t, "the console", v.everything(), true, "s.</span>t")
	for _, path := range []string{"catalog", "metrics"} {
		for host, status := range map[string]int{"localhost:1": 200, "[::1]:1": 200, "rebound.invalid": 403, "127.0.0.1.invalid": 403, "localhost.invalid": 403} {
			v.want(status, path, nil, "Host", host)
		}
	}
	v.want(http.StatusNotFound, "nothing", nil)
	v.want(http.StatusOK, "catalog?page=-9&q=%ff%00", nil)
	v.want(http.StatusRequestHeaderFieldsTooLarge, "catalog?q="+strings.Repeat("x", 64<<10), nil)
}

func TestConsoleSpeaksTLSOnTheSamePort(t *testing.T) {
	t.Parallel()
	cert, key := filepath.Join(t.TempDir(), "server.crt"), filepath.Join(t.TempDir(), "server.key")
	newCertificate(t, cert, key)
	server := harness.Serve(t, harness.Binary(t), smallSource(t)+fmt.Sprintf("users: {ana: {password: pw}}\ntls: {cert: %q, key: %q}", cert, key), withConsole...)
	plain, secure := newVisitor(t, server), newVisitor(t, server)
	silent, err := net.Dial("tcp", strings.Trim(strings.TrimPrefix(plain.site, "http:"), "/"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = silent.Close() }()
	plain.page("healthz")
	for range 2 {
		text, _ := os.ReadFile(cert)
		trusted := x509.NewCertPool()
		trusted.AppendCertsFromPEM(text)
		secure.site, secure.Transport = strings.Replace(plain.site, "http:", "https:", 1), &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusted}}
		response, _ := secure.send("login", url.Values{"name": {"ana"}, "password": {"pw"}})
		wantText(t, "the cookie", response.Request.Response.Header.Get("Set-Cookie"), true, "; Secure", "; HttpOnly", "; SameSite")
		newCertificate(t, cert, key)
	}
}

func TestDocs(t *testing.T) {
	p := newCompany(t)
	dir := filepath.Join(t.TempDir(), "site")
	write := func(args ...string) (said string, files map[string]string) {
		out, _ := exec.Command(harness.Binary(t), append([]string{"docs", "--catalog", p.Path("catalog.yaml"), "--out", dir}, args...)...).CombinedOutput()
		entries, _ := os.ReadDir(dir)
		files = map[string]string{}
		for _, entry := range entries {
			text, _ := os.ReadFile(filepath.Join(dir, entry.Name()))
			files[entry.Name()] = string(text)
		}
		return string(out), files
	}
	said, files := write()
	wantText(t, "docs", said, true, "Wrote 10 pages")
	wantText(t, "the pages", fmt.Sprint(files), false, "postgres://", "pgweave.attribute")
	wantText(t, "a view's page", files["table-rep.by_region.html"], true, "aggregated from", `class="lineage"`)
	for name, text := range files {
		for _, link := range regexp.MustCompile(`(?:href|src)="([^"]+)"`).FindAllStringSubmatch(text, -1) {
			if files[link[1]] == "" {
				t.Errorf("%s leads to %s", name, link[1])
			}
		}
	}

	put := func(name string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("mine"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	put("table-of-contents.html")
	_, files = write("--as", "viewer")
	wantText(t, "viewer's pages", fmt.Sprint(files), false, "customers", "salaries")
	wantText(t, "viewer's pages", fmt.Sprint(files), true, "by_region", "table-of-contents.html:mine")
	put("index.html")
	if said, files = write(); !strings.Contains(said, "was not written by pgweave") || files["index.html"] != "mine" {
		t.Errorf("over a stranger's page: %s", said)
	}
	said, _ = write("--as", "veiwer")
	wantText(t, "docs", said, true, `no user "veiwer"`)
}

func TestDocsNeedEverySourceButNoCluster(t *testing.T) {
	dsn, path := newSource(t, "s"), filepath.Join(t.TempDir(), "catalog.yaml")
	down := harness.NewRelay(t, dsn)
	down.Break()
	address, err := url.Parse(down.DSN)
	if err != nil {
		t.Fatal(err)
	}
	for catalog, want := range map[string]string{
		harness.Catalog(map[string]string{"s": harness.PostgresSource("s", down.DSN)}):                                                                          "nothing was written",
		harness.Catalog(map[string]string{"s": harness.PostgresSource("s", dsn, "trino_catalog: s")}) + "engine: {trino: {url: 'http://" + address.Host + "'}}": "Wrote ",
	} {
		if err := os.WriteFile(path, []byte(catalog), 0o600); err != nil {
			t.Fatal(err)
		}
		out, _ := exec.Command(harness.Binary(t), "docs", "--catalog", path, "--out", t.TempDir()).CombinedOutput()
		wantText(t, "docs", string(out), true, want)
	}
}
