# Puts the folder of a PostgreSQL, installed if need be, into the environment of the command that follows.
WITH_POSTGRES = PG_BINDIR=$$(test/tool.sh postgres) && export PG_BINDIR &&
E2E = test/tool.sh mariadb && $(WITH_POSTGRES) go test ./test/e2e -count=1 -v -timeout=0

SCALE ?= 0.1
SEED ?= 1
QUERIES ?= 100000
SEQUENCES ?= 500
HISTORIES ?= 40
CACHE_HISTORIES ?= 400
VERIFY ?= on
MODES ?= on,off
BENCH ?= .
BENCH_SERVER = -c shared_buffers=2GB -c work_mem=128MB -c random_page_cost=1.1 -c max_parallel_workers_per_gather=2 -c max_wal_size=4GB
FUZZTIME ?= 5m
VERSIONS ?= 13 14 15 16 18

.PHONY: breadth files directory dist packages trino build demo browser quick test lint signatures fuzz tpc tpc-speed costs generated conformance vendors memory starvation bench caches changes refreshes clients writes loads sources policies soak nesting versions regress

build:
	go build -o bin/pgweave ./cmd/pgweave

demo: build
	bin/pgweave demo

# The tests that need no server: plans and SQL as text, and the unit tests.
quick:
	PGWEAVE_TEST_NO_SERVER=1 go test -short $$(go list ./... | grep -vE '/test/(e2e|bench|clients|regress|signatures)$$')

# The servers are installed first, since tests that run in parallel could not all have the package manager.
test:
	test/tool.sh mariadb
	test/tool.sh slapd
	PGBOUNCER=$$(test/tool.sh pgbouncer) && export PGBOUNCER && $(WITH_POSTGRES) go test -timeout=18m ./...

lint:
	go vet ./...
	go -C examples/tsv vet
	test/tool.sh lint run ./...

# Rewrites the tables of types, casts, functions and system catalogs from PostgreSQL 17's catalogs.
signatures:
	$(WITH_POSTGRES) go test ./test/signatures -count=1 -update

fuzz:
	$(WITH_POSTGRES) go test ./wire -run='^$$' -fuzz='^FuzzWire$$' -fuzztime=$(FUZZTIME) -fuzzminimizetime=2s
	$(WITH_POSTGRES) go test ./planner/internal/bind -run='^$$' -fuzz='^FuzzFront$$' -fuzztime=$(FUZZTIME) -fuzzminimizetime=2s
	$(WITH_POSTGRES) go test ./catalog -run='^$$' -fuzz='^FuzzCatalog$$' -fuzztime=$(FUZZTIME) -fuzzminimizetime=2s

# TPC-H and TPC-DS over three sources, against one PostgreSQL.
tpc:
	$(E2E) -run='^TestTPC' -scale=$(SCALE)

# Both at scale 1, timed beside one PostgreSQL. BENCH=tpcds/q04 picks queries. SERVER may be the URL of a PostgreSQL that keeps the data.
tpc-speed:
	$(WITH_POSTGRES) PGWEAVE_TEST_SETTINGS='$(BENCH_SERVER)' go test ./test/e2e -v -timeout=0 -run='^$$' -bench='TPC/$(BENCH)' -benchtime=1x -scale=1 -tpc-server='$(SERVER)'

# What PostgreSQL estimates for generated queries, one for each seed from SEED on, and for the SQL that is sent in their place.
costs:
	$(E2E) -run='^TestSourceCosts$$' -seed=$(SEED) -cost-queries=20000

# Generated queries, one for each seed from SEED on, against one PostgreSQL. The tables have every held type and some opaque ones.
generated:
	$(E2E) -run='^TestTypesGenerated$$' -seed=$(SEED) -queries=$(QUERIES) -modes=$(MODES)

# Generated queries and known changes on other versions of PostgreSQL as the source, against 17. It installs them first.
versions:
	for v in $(VERSIONS); do dir=$$(test/tool.sh postgres $$v) && dirs="$$dirs $$dir" || exit; done; \
		$(E2E) -run='^TestVersions' -postgres="$$dirs" -seed=$(SEED) -version-queries=5000 -sequences=100 -modes=on,ship

# PostgreSQL's regression SQL against one PostgreSQL. REGRESS names the folder src/test/regress of its source, FILES some
# of its files in place of all, and FINDINGS a file for the list of refusals and differences.
regress:
	$(if $(REGRESS),,$(error REGRESS must name the folder src/test/regress of PostgreSQL's source))
	$(WITH_POSTGRES) go test ./test/regress -count=1 -v -timeout=0 -regress='$(abspath $(REGRESS))' -files='$(FILES)' -findings='$(abspath $(FINDINGS))'

# The conformance suite under every setting, on every connector.
conformance:
	$(E2E) -run='^Test(Conformance|VendorConformance|VendorsTogether)$$' -thorough

# Generated queries, doctor, naive rules and refused SQL on MariaDB and the stand-ins, or on the servers that PGWEAVE_TEST_MYSQL, _MSSQL, _HANA and _REDSHIFT name.
vendors:
	$(E2E) -run='^Test(VendorGenerated|DoctorFinds|NaiveRules|ConformanceWhere)' -thorough -seed=$(SEED) -vendor-queries=20000 -modes=$(MODES)

# Generated sequences of writes, one for each seed from SEED on, on each kind of source, a million rows into each stand-in, and 100 kills of each mode of load.
writes:
	$(E2E) -run='^Test(Write|Load)' -thorough -kills=100 -seed=$(SEED) -sequences=$(SEQUENCES)

# Random histories of a load, HISTORIES for each of 25 pairs of servers. With LOOKBACK=0s it must fail.
loads:
	$(E2E) -run='^TestLoadHistories$$' -thorough -parallel=4 -seed=$(SEED) -load-histories=$(HISTORIES) -load-lookback=$(LOOKBACK)

# The server's peak memory while it streams 5 million rows, while five engines spill, and on wide rows and large values.
# Then each function on large arguments: what it holds, and how soon it ends after a cancel.
memory:
	$(E2E) -run='^Test(Memory|LongCalls)' -rows=5000000 -seed=$(SEED)
	go test ./pg/builtin/fntest -count=1 -timeout=0 -run=LargeArguments -seed=$(SEED) -large-calls=2200 -large-bytes=4000000

# Small queries beside clients that stall or compute, and statements whose source drops packets.
starvation:
	$(E2E) -run='^$$' -bench='^Benchmark(Starvation|SilentSource)$$' -benchtime=1x

# Dashboards against postgres_fdw and one PostgreSQL, point queries, an extract and a join that spills. Rewrites docs/dashboards.svg.
bench:
	PGBOUNCER=$$(test/tool.sh pgbouncer) && export PGBOUNCER && $(WITH_POSTGRES) PGWEAVE_TEST_SETTINGS='$(BENCH_SERVER)' go test ./test/bench -v -timeout=0 -run='^$$' -bench='$(BENCH)' -benchtime=1x -chart=../../docs/dashboards.svg

# Each feature, interface and kind of source beside one PostgreSQL, worst first. make bench has all but the kinds of source.
breadth:
	$(MAKE) bench BENCH=Breadth
	$(E2E) -run='^TestBreadthOfSources$$' -breadth

# The caches at length: generated queries, 200 kills during refreshes, and three servers on a folder and on SeaweedFS.
caches:
	$(E2E) -run='^Test(CachedGenerated|SubstitutionGenerated|CacheSurvives|CacheStore)' -seed=$(SEED) -queries=8000 -kills=200 -weed="$$(test/tool.sh weed)"

# Random histories of incremental caches, one for each seed from SEED on, on each of five kinds of source. With VERIFY=off it must fail.
refreshes:
	$(E2E) -run='^(TestCacheHistories|TestVendorsHashEveryCommonType)$$' -thorough -seed=$(SEED) -cache-histories=$(CACHE_HISTORIES) -verify=$(VERIFY)

# Random histories of followed tables, one for each seed from SEED on, on PostgreSQL and on the stand-in for SQL Server, and generated queries.
changes:
	$(E2E) -run='^TestFollow(Histories|edGenerated)$$' -seed=$(SEED) -follow-histories=$(CACHE_HISTORIES) -queries=16000

# Real drivers and Superset against pgweave and one PostgreSQL, and the speed of the catalogs. It installs them first.
clients:
	$(WITH_POSTGRES) CLIENTS=$$(test/clients/install.sh) && go test ./test/clients -count=1 -v -timeout=0 -clients="$$CLIENTS"

# Files in S3 on SeaweedFS, and the conformance suite on an API and on the example of a source.
sources:
	$(E2E) -run='^Test(Files|HTTP)' -thorough -weed="$$(test/tool.sh weed)"
	$(WITH_POSTGRES) go -C examples/tsv test -count=1 -timeout=0

# The trino source and scale-out, on a coordinator and a worker. It installs Trino first.
trino:
	test/tool.sh trino
	$(E2E) -run='^TestTrino' -trino=start -seed=$(SEED) -vendor-queries=1000 -modes=on

# Logins against Samba as an Active Directory domain controller, which it installs first. Samba's ports need root.
directory:
	test/tool.sh samba
	$(E2E) -run='^TestActiveDirectory$$' -samba="$$(test/tool.sh samba)"

# A tarball and a Debian package, in dist/.
dist:
	packaging/dist.sh

# Unpacks both packages and installs from a git URL, outside the checkout, and has each one's demo answer a join.
packages: dist
	test/packages.sh

# The console in headless Chromium, which it installs first. PICTURES names a folder for a picture of each page.
browser:
	test/tool.sh chromium && $(WITH_POSTGRES) go test -tags=browser ./test/browser -count=1 -v -pictures='$(abspath $(PICTURES))'

# Generated queries by five users in turn, with every cache on: 125 under each of ROUNDS generated sets of roles.
policies:
	$(E2E) -run='^TestPoliciesGenerated$$' -seed=$(SEED) -policy-rounds=$(or $(ROUNDS),40)

# Each form of SQL at great depth and width: its answer, its memory, how soon it stops, and how its time grows.
nesting:
	$(E2E) -run='^TestNesting' -thorough -seed=$(SEED) -bench=NestingGrowth -benchtime=1x

# 1,000 connections through ten minutes of faults and reloads, and how soon cancelled work leaves each kind of source.
soak:
	$(E2E) -run='^Test(Soak|WorkEnds)' -thorough -seed=$(SEED) -soak=10m -soak-clients=1000

# What a query fetches from S3, and speed beside DuckDB and over many files. FILES_DIR keeps the data, about 2 GB.
# PARQUET_TESTING may name a checkout of apache/parquet-testing, whose files are then read too.
files:
	go test ./test/e2e -count=1 -v -timeout=0 -run='^Test(Measure|ParquetCorpus)' -files-dir='$(abspath $(or $(FILES_DIR),bin/files))' -parquet-testing='$(abspath $(PARQUET_TESTING))'
