package cache

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/pgweave/pgweave/cache/internal/shape"
	"github.com/pgweave/pgweave/catalog"
	"github.com/pgweave/pgweave/exec"
	"github.com/pgweave/pgweave/planner/plan"
)

// A choice is the caches that one try of a query reads. It implements exec.Choice.
type choice struct {
	*cacheUse
	request exec.Request
	// query is nil unless some cache is read.
	query  *plan.Query
	pinned *pinnedVersions
	// scans has the version behind each Scan that was put in.
	scans map[*plan.Scan]*version
	// replicaSource is where replicas are read, if any are.
	replicaSource string
	// functionHosts has the sources that may have to run a function for the query which only a source has. Their tables
	// are not read from caches, since the rows must be at the source for that.
	functionHosts []string
	// bypassed has the followers none of whose tables are read from the cache, because one of them cannot be. Otherwise
	// the query could see a transaction's changes in one table and not in another.
	bypassed []*follower

	// asOf is the time of the oldest version that is read, and expires when the first grows too old. Either may be zero.
	asOf, expires time.Time
	// notes are lines for EXPLAIN. tooOld describes the caches that were skipped for their age; see Annotate.
	notes, tooOld []string
}

func (u *cacheUse) Choose(ctx context.Context, request exec.Request) exec.Choice {
	c := u.caches
	if c.folder == nil {
		return nil
	}
	ch := &choice{cacheUse: u, request: request, pinned: c.newPinnedVersions(), scans: map[*plan.Scan]*version{}}
	ch.pinned.minAsOf = u.minAsOf
	if tx := request.Transaction; tx.IsSnapshot() {
		if tx.Caches == nil {
			for _, rf := range c.refreshers {
				ch.pinned.get(rf)
			}
			tx.Caches = ch.pinned
		}
		ch.pinned = tx.Caches.(*pinnedVersions)
	}
	q := new(*request.Query)
	q.Root = ch.replaceViews(q.Root, &q.Columns)
	if len(c.followers) > 0 {
		plan.Visit(q.Root, func(n plan.Node, _ []plan.Expr) { ch.bypassIfUnusable(n) })
	}
	// A transaction with a snapshot gets no substitution: one statement could see a view's rows, and the next the newer
	// rows of its tables.
	if u.isClient && !request.Transaction.IsSnapshot() {
		q = ch.substitute(q)
	}
	if plan.FindSourceStep(q.Root) != nil {
		ch.functionHosts = request.Snapshot.Hosts()
	}
	q.Root = plan.Rewrite(q.Root, func(n plan.Node) plan.Node { return ch.replaceScan(n, &q.Columns) })
	if len(ch.scans) == 0 {
		return ch
	}
	// It gets no replicas either: its snapshot of the source may be older than a replica, which would then look empty.
	if !request.Transaction.IsSnapshot() && request.Pushdown {
		q = ch.preferReplicas(ctx, q)
	}
	ch.query = q
	return ch
}

func (ch *choice) Query() (*plan.Query, exec.Reader) { return ch.query, ch.caches.folder }

func (ch *choice) Name() string {
	root := ch.query.Branch()
	// The shape names each version's view or replica, but not the keys that it may have lost.
	var keys []string
	for _, table := range plan.Tables(root.Node) {
		keys = append(keys, strconv.Itoa(len(table.Unique)))
	}
	sum := shape.Of(root.Node, root.Columns).With(keys...)
	return string(sum[:])
}

func (ch *choice) Notes() []string { return ch.notes }

func (ch *choice) Release() {
	if !ch.request.Transaction.IsSnapshot() {
		ch.pinned.Release()
	}
}

func (ch *choice) note(name catalog.Name, format string, args ...any) {
	if text := fmt.Sprintf("Cache: %s %s", name, fmt.Sprintf(format, args...)); !slices.Contains(ch.notes, text) {
		ch.notes = append(ch.notes, text)
	}
}

func ageText(age time.Duration) string {
	if age < time.Minute {
		return max(age, 0).Round(time.Millisecond).String()
	}
	return age.Round(time.Second).String()
}

const lacksWrite = "is not used: it does not have your last write yet"

// usable gives a cache's version if this query may read it, and else notes why not.
func (ch *choice) usable(rf *refresher) *version {
	ver := ch.pinned.get(rf)
	if ver == nil {
		ch.note(rf.name, "is not used: it has not been loaded yet")
		return nil
	}
	if hasLostLabels(ver.Manifest) {
		ch.note(rf.name, "is not used: an enum has lost a label since it was read")
		rf.wake()
		return nil
	}
	if !ver.def.snapshot.ReadsSameRuled(ch.request.Snapshot, ver.def.dependencies()) {
		ch.note(rf.name, "is not used: it was made for another definition")
		rf.wake()
		return nil
	}
	age, ttl := ch.pinned.at.Sub(ch.pinned.asOf(ver)), time.Duration(rf.config.Refresh.TTL)
	if ttl > 0 && age > ttl {
		rf.mu.Lock()
		rf.isRefreshWanted = rf.isRefreshWanted || rf.current == ver
		rf.mu.Unlock()
		rf.wake()
	}
	switch limit, key := rf.staleAfter(); {
	case limit > 0 && age > limit:
		why := fmt.Sprintf("is %s old, past its %s of %s", ageText(age), key, limit)
		ch.note(rf.name, "is not used: it %s", why)
		ch.tooOld = append(ch.tooOld, fmt.Sprintf("the cache of %s %s", rf.name, why))
	case ch.maxAge > 0 && age > ch.maxAge:
	case rf.config.Refresh.Changes && slices.Contains(ch.pinned.inputs(ver), nil):
		ch.note(rf.name, "is not used: a table beneath it is not being followed")
	case rf.followsInputs() && ch.pinned.missesWrite(ver):
		ch.note(rf.name, lacksWrite)
	case !ver.def.needs.SameAsDefaults(ver.def.table, ch.request.Env.Settings, ch.request.Snapshot.IgnoresSettings):
		ch.note(rf.name, "is not used: its rows depend on TimeZone or an output format, and were made with the defaults")
	default:
		return ver
	}
	return nil
}

// matchingVersion gives the usable version that holds exactly the rows of a Scan or a View, or nil. It compares plans and
// not only names, since a changed table or a user's row filter makes another plan.
func (ch *choice) matchingVersion(name catalog.Name, n plan.Node, columns []*plan.Column) *version {
	rf := ch.caches.refreshers[name]
	if rf == nil {
		return nil
	}
	ver := ch.usable(rf)
	if ver != nil && ver.def.shape != shape.Of(n, columns) {
		ch.note(name, "is not used: it was made for another definition")
		rf.wake()
		return nil
	}
	return ver
}

func (ch *choice) bypassIfUnusable(n plan.Node) {
	scan, ok := n.(*plan.Scan)
	if !ok || ch.scans[scan] != nil {
		return
	}
	if rf := ch.caches.refreshers[scan.Table.Name]; rf != nil && rf.follower != nil && ch.matchingVersion(rf.name, scan, scan.Columns) == nil {
		ch.bypassed = append(ch.bypassed, rf.follower)
	}
}

// use records that the query reads a version: in EXPLAIN, and in how old its result is and when that expires.
func (ch *choice) use(ver *version, how string) {
	asOf := ch.pinned.asOf(ver)
	ch.note(ver.refresher.name, "%s, age %s", how, ageText(ch.pinned.at.Sub(asOf)))
	ch.asOf = earlier(ch.asOf, asOf)
	if limit, _ := ver.refresher.staleAfter(); limit > 0 {
		ch.expires = earlier(ch.expires, asOf.Add(limit))
	}
}

// scan makes a Scan of a version. Its first output columns are those given, and the others are newly allocated.
func (ch *choice) scan(ver *version, first []*plan.Column, columns *plan.Columns) *plan.Scan {
	scan := &plan.Scan{Table: ver.table, Columns: slices.Clone(first)}
	for i := len(first); i < len(ver.Columns); i++ {
		if stored := ver.def.rows.Columns; i < len(stored) {
			scan.Columns = append(scan.Columns, columns.New(stored[i].Name, stored[i].Typ))
		} else {
			scan.Columns = append(scan.Columns, columns.New("place", ver.Columns[i].Type()))
		}
	}
	ch.scans[scan] = ver
	return scan
}

func (ch *choice) replaceViews(n plan.Node, columns *plan.Columns) plan.Node {
	view, isView := n.(*plan.View)
	var ver *version
	if isView {
		ver = ch.matchingVersion(view.Name, view, view.Columns)
	}
	if ver == nil {
		return plan.MapBelow(n, func(below plan.Node) plan.Node { return ch.replaceViews(below, columns) })
	}
	ch.use(ver, "is read")
	scan := ch.scan(ver, nil, columns)
	var items []plan.Item
	for i, c := range view.Columns {
		if slices.Index(view.Columns, c) == i {
			items = append(items, plan.Item{Column: c, Expr: scan.Columns[i]})
		}
	}
	if ver.def.isOrdered {
		return plan.Computing(plan.Ordered(scan, []plan.SortKey{{Expr: scan.Columns[len(view.Columns)]}}), items...)
	}
	return plan.Computing(scan, items...)
}

func (ch *choice) replaceScan(n plan.Node, columns *plan.Columns) plan.Node {
	if scan, ok := n.(*plan.Scan); ok && ch.scans[scan] == nil {
		if name := scan.Table.Name; ch.caches.refreshers[name] != nil && slices.Contains(ch.functionHosts, scan.Table.Source) {
			ch.note(name, "is not used: the query has a step that only a source can do")
		} else if ver := ch.matchingVersion(name, scan, scan.Columns); ver != nil && slices.Contains(ch.bypassed, ver.refresher.follower) {
			ch.note(name, "is not used: another followed table is read from %s", scan.Table.Source)
		} else if ver != nil {
			ch.use(ver, "is read")
			copied := ch.scan(ver, scan.Columns, columns)
			// The source may have dropped a key, and taken duplicates, before the copy was made.
			if ver.table.Unique != nil && !slices.EqualFunc(ver.table.Unique, scan.Table.Unique, slices.Equal) {
				copied.Table = new(*ver.table)
				copied.Table.Unique = nil
			}
			return copied
		}
	}
	return n
}
