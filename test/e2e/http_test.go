package e2e_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/pgweave/pgweave/test/conformance"
	"github.com/pgweave/pgweave/test/internal/harness"
	"github.com/pgweave/pgweave/test/pgtest"
)

// An api is a server that notes what it is asked.
type api struct {
	*http.ServeMux
	t   *testing.T
	url string

	mu    sync.Mutex
	asked []string
}

func newAPI(t *testing.T) *api {
	a := &api{ServeMux: http.NewServeMux(), t: t}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		a.mu.Lock()
		a.asked = append(a.asked, r.RequestURI)
		a.mu.Unlock()
		a.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	a.url = server.URL
	return a
}

func (a *api) reply(pattern, body string) {
	a.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) })
}

// take gives, in order of their text, the requests since the last call.
func (a *api) take() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	asked := a.asked
	a.asked = nil
	return slices.Sorted(slices.Values(asked))
}

func (a *api) wantAsked(want ...string) {
	a.t.Helper()
	if got := a.take(); !slices.Equal(got, want) {
		a.t.Errorf("the server was asked for %.500q; want %q", strings.Join(got, " "), want)
	}
}

// serve has the API as the source a, and a PostgreSQL with some keys as p. Each endpoint is "name: {...}".
func (a *api) serve(keys string, endpoints ...string) *harness.Server {
	dsn := pgtest.NewDatabase(a.t)
	pgtest.Exec(a.t, dsn, "CREATE SCHEMA p; CREATE TABLE p.keys AS SELECT n FROM generate_series(1, 300) n; ANALYZE")
	catalog := harness.Catalog(map[string]string{"a": fmt.Sprintf("{type: http, dsn: %q, api: {%s}}", a.url, keys), "p": harness.PostgresSource("p", dsn)}) + "tables:\n"
	for _, e := range endpoints {
		name, endpoint, _ := strings.Cut(e, ": ")
		catalog += "  a." + name + ": {endpoint: " + endpoint + "}\n"
	}
	return harness.Serve(a.t, harness.Binary(a.t), catalog)
}

func wantError(t *testing.T, client *harness.Client, sql, want string) {
	t.Helper()
	if a := client.Ask(harness.Query{SQL: sql}); !strings.Contains(fmt.Sprint(a.Err), want) {
		t.Errorf("%s\ngot %v and %d rows; want an error with %q", sql, a.Err, len(a.Rows), want)
	}
}

// pagings has one of each kind, for replies that paged writes.
var pagings = []string{
	"{type: link}", "{type: url, next: links.following}", "{type: cursor, next: meta.cursor, param: at}",
	"{type: last, next: place, param: after, more: meta.more}", "{type: page, param: page}", "{type: offset, param: at, total: meta.total}",
}

// paged serves objects under every kind of paging at once.
func paged(w http.ResponseWriter, r *http.Request, objects []string, size int) {
	query := r.URL.Query()
	at, _ := strconv.Atoi(cmp.Or(query.Get("at"), query.Get("after")))
	if page, err := strconv.Atoi(query.Get("page")); err == nil {
		at = (page - 1) * size
	}
	at, end, following, cursor := min(at, len(objects)), min(at+size, len(objects)), "", ""
	if end < len(objects) {
		cursor = strconv.Itoa(end)
		query.Set("at", cursor)
		following = "?" + query.Encode()
		w.Header().Set("Link", `<?at=0>; rel="first"; title="a, b", <`+following+`>; rel="next"`)
	}
	fmt.Fprintf(w, `{"links": {"following": %q}, "meta": {"cursor": %q, "more": %t, "total": %d}, "data": [`, following, cursor, cursor != "", len(objects))
	for i, object := range objects[at:end] {
		fmt.Fprintf(w, `%s{"place": %d, %s`, ","[:min(i, 1)], at+i+1, object[1:])
	}
	fmt.Fprint(w, "]}")
}

const idField = "fields: [{name: id, type: int}]"

func numbered(count int) (objects []string) {
	for id := range count {
		objects = append(objects, fmt.Sprintf(`{"id": %d}`, id+1))
	}
	return objects
}

func TestHTTPPaging(t *testing.T) {
	t.Parallel()
	a := newAPI(t)
	a.HandleFunc("/{count}", func(w http.ResponseWriter, r *http.Request) {
		count, _ := strconv.Atoi(r.PathValue("count"))
		paged(w, r, numbered(count), 10)
	})
	var endpoints []string
	for i, paging := range pagings {
		for _, count := range []int{0, 20, 25} {
			endpoints = append(endpoints, fmt.Sprintf("t%d_%d: {path: /%[2]d, rows: data, paging: %s, %s}", i, count, paging, idField))
		}
	}
	client := a.serve("", append(endpoints, "long: {path: /5000, rows: data, "+idField+"}")...).Client(t)
	for i := range pagings {
		for count, want := range map[int]string{0: "[[0 NULL]]", 20: "[[20 210]]", 25: "[[25 325]]"} {
			wantRows(t, client, want, fmt.Sprintf("SELECT count(*), sum(id) FROM a.t%d_%d", i, count))
		}
	}
	a.take()
	wantRows(t, client, "[[1] [2]]", "SELECT id FROM a.long LIMIT 2")
	if asked := len(a.take()); asked > 10 {
		t.Errorf("a LIMIT within the first of 500 pages asked for %d", asked)
	}
}

func TestHTTPFieldOfALaterPageIsNotDropped(t *testing.T) {
	t.Parallel()
	a := newAPI(t)
	a.HandleFunc("/t", func(w http.ResponseWriter, r *http.Request) {
		paged(w, r, []string{`{"id": 1}`, `{"id": 2, "note": "late"}`}, 1)
	})
	client := a.serve("", "t: {path: /t, rows: data}").Client(t)
	wantError(t, client, "TABLE a.t", `the field "note"`)
	wantRows(t, client, "[[1] [2]]", "SELECT id FROM a.t")
}

func TestHTTPTypes(t *testing.T) {
	t.Parallel()
	a := newAPI(t)
	a.reply("/guessed", "\ufeff"+`[{"Id": 1, "zip": "007", "big": 12345678901234567890123, "price": 1, "on": "2024-02-29", "at": "2024-02-29T08:00:00+01:00", "tags": [1], "ok": true},
		{"Id": 2, "price": 0.10, "zip": 12, "note": "\ud83d\ude00\n", "at": null}]`)
	a.reply("/declared", `{"a.b": {"items": [{"n": 3.0, "s": "12", "d": "", "address": {"city": "Oslo"}, "tags": ["a\"", null], "doc": "x"}, {"tags": []}]}}`)
	a.reply("/one", `{"id": 7}`)
	a.reply("/bad", `[{"price": 1.005, "code": "abc", "n": 1.5, "nul": "\u0000"}]`)
	client := a.serve("", "guessed: {path: /guessed}", "one: {path: /one, rows: $}",
		`declared: {path: /declared, rows: a.b.items, fields: [{name: n, type: int}, {name: s, type: int}, {name: d, type: date}, {name: city, type: text, path: address.city},
			{name: tags, type: "text[]"}, {name: first, type: text, path: "$.tags[0]"}, {name: doc, type: jsonb}]}`,
		`bad: {path: /bad, fields: [{name: price, type: "numeric(5,2)"}, {name: code, type: varchar(2)}, {name: n, type: int}, {name: nul, type: text}]}`).Client(t)
	wantRows(t, client, "[[1 007 12345678901234567890123 1 2024-02-29 2024-02-29 07:00:00+00 [1] t NULL] [2 12 NULL 0.10 NULL NULL NULL NULL 😀\n]]", "TABLE a.guessed")
	wantRows(t, client, "[[id bigint] [zip text] [big numeric] [price numeric] [on date] [at timestamp with time zone] [tags jsonb] [ok boolean] [note text]]",
		"SELECT column_name, data_type FROM information_schema.columns WHERE table_name = 'guessed' ORDER BY ordinal_position")
	wantRows(t, client, `[[3 12 NULL Oslo {"a\"",NULL} a" "x"] [NULL NULL NULL NULL {} NULL NULL]]`, "TABLE a.declared")
	wantRows(t, client, "[[7]]", "TABLE a.one")
	for _, column := range []string{"price", "code", "n", "nul"} {
		wantError(t, client, "SELECT "+column+" FROM a.bad", `table "bad": column "`+column+`"`)
	}
}

func TestHTTPParameters(t *testing.T) {
	t.Parallel()
	a := newAPI(t)
	// It ignores every parameter, so each request brings the rows of all the others too.
	a.reply("/orders", `[{"id": 1, "shop": 7, "state": "a,b", "at": "2024-01-01T00:00:00Z"}, {"id": 2, "shop": 7, "state": "Open", "at": "2024-02-01T00:00:00Z"}, {"id": 3, "shop": 8, "state": "open"}]`)
	a.HandleFunc("/shops/{shop}/staff", func(w http.ResponseWriter, r *http.Request) {
		if shop := r.PathValue("shop"); shop == "2" {
			http.NotFound(w, r)
		} else {
			fmt.Fprintf(w, `[{"name": %q}]`, "boss of "+shop)
		}
	})
	staff := `{path: "/shops/{shop}/staff", missing: %s, fields: [{name: shop, type: %s}, {name: name, type: text}]}`
	client := a.serve("", "staff: "+fmt.Sprintf(staff, "empty", "int"), "named: "+fmt.Sprintf(staff, "error", "text"),
		`orders: {path: "/orders?v=2", params: [{column: id, name: ids, list: comma, most: 3}, {column: shop}, {column: state, list: repeat},
			{column: at, name: since, keeps: from}, {column: at, name: before, keeps: before}]}`).Client(t)
	a.wantAsked("/orders?v=2")
	for _, c := range [][3]string{
		{"id FROM a.orders WHERE shop = 7", "[[1] [2]]", "/orders?shop=7&v=2"},
		{"id FROM a.orders WHERE shop IN (7, 8, 7)", "[[1] [2] [3]]", "/orders?shop=7&v=2 /orders?shop=8&v=2"},
		{"id FROM a.orders WHERE state IN ('open', 'a,b')", "[[1] [3]]", "/orders?state=open&state=a%2Cb&v=2"},
		{"id FROM a.orders WHERE state = ''", "[]", "/orders?v=2"},
		{"id FROM a.orders WHERE at > '2024-01-01' AND at <= '2024-02-01'", "[[2]]", "/orders?since=2024-01-01T00%3A00%3A00Z&v=2"},
		{"id FROM a.orders WHERE '2024-02-01' > at", "[[1]]", "/orders?before=2024-02-01T00%3A00%3A00Z&v=2"},
		{"id FROM a.orders WHERE shop = 7 OR id = 3", "[[1] [2] [3]]", "/orders?v=2"},
		{"id FROM a.orders JOIN p.keys ON n = id WHERE n BETWEEN 2 AND 5", "[[2] [3]]", "/orders?ids=2%2C3%2C4&v=2 /orders?ids=5&v=2"},
		{"shop, name FROM p.keys JOIN a.staff ON n = shop WHERE n < 4", "[[1 boss of 1] [3 boss of 3]]", "/shops/1/staff /shops/2/staff /shops/3/staff"},
		{"name FROM a.named WHERE shop = '../a b?c'", "[[boss of ../a b?c]]", "/shops/..%2Fa%20b%3Fc/staff"},
	} {
		wantRows(t, client, c[1], "SELECT "+c[0]+" ORDER BY 1")
		a.wantAsked(strings.Fields(c[2])...)
	}
	wantRows(t, client, "[[300 299]]", "SELECT count(*), count(name) FROM p.keys LEFT JOIN a.staff ON n = shop")
	a.take()
	wantCode(t, client, "0A000", "TABLE a.staff")
	wantCode(t, client, "0A000", "SELECT name FROM a.named WHERE shop = '..'")
	a.wantAsked()
	wantError(t, client, "SELECT name FROM a.named WHERE shop = '2'", "404")
}

func TestHTTPConformance(t *testing.T) {
	t.Parallel()
	if !*thorough {
		t.Skip("make sources runs it")
	}
	conformance.Run(t, harness.Binary(t), httpKind(t))
}

// httpKind serves each table under another kind of paging, with a parameter for each column of integers.
func httpKind(t *testing.T) conformance.Kind {
	a, entries := newAPI(t), []string{}
	return conformance.Kind{
		Tables: func() string { return strings.Join(entries, "") },
		Load: func(t *testing.T, schema, dsn string) string {
			client := harness.NewClient(t, dsn)
			for _, table := range rows(t, client, `SELECT conrelid::regclass, substring(pg_get_constraintdef(oid) FROM '\((.*)\)') FROM pg_constraint
				WHERE contype = 'p' AND connamespace = '`+schema+`'::regnamespace`) {
				var fields, params, integers []string
				for _, c := range copiedColumns(t, client, table[0]) {
					if fields = append(fields, fmt.Sprintf("{name: %s, type: %q}", c.name, c.declared)); strings.HasPrefix(c.typ, "int") && c.typ != "interval" {
						params, integers = append(params, "{column: "+c.name+", list: comma, most: 400}"), append(integers, strings.Trim(c.name, `"`))
					}
				}
				a.serveTable("/"+table[0], slices.Concat(rows(t, client, "SELECT to_json(whole) FROM "+table[0]+" whole")...), integers)
				entries = append(entries, fmt.Sprintf("  %s: {primary_key: [%s], endpoint: {path: /%[1]s, rows: data, paging: %[3]s, fields: [%s], params: [%s]}}\n",
					table[0], table[1], pagings[len(entries)%len(pagings)], strings.Join(fields, ", "), strings.Join(params, ", ")))
			}
			return fmt.Sprintf("{type: http, dsn: %q, names: keep}", a.url)
		},
	}
}

func (a *api) serveTable(path string, objects, filters []string) {
	members := make([]map[string]json.RawMessage, len(objects))
	for i, object := range objects {
		if err := json.Unmarshal([]byte(object), &members[i]); err != nil {
			a.t.Fatal(err)
		}
	}
	a.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
		kept := slices.Clone(objects)
		for _, name := range filters {
			if list := r.URL.Query().Get(name); list != "" {
				wanted := map[string]bool{}
				for value := range strings.SplitSeq(list, ",") {
					wanted[value] = true
				}
				for i := range kept {
					if !wanted[string(members[i][name])] {
						kept[i] = ""
					}
				}
			}
		}
		paged(w, r, slices.DeleteFunc(kept, func(object string) bool { return object == "" }), 3000)
	})
}
