#!/bin/sh
# Runs one node of a small Trino cluster on loopback, until it is killed. Its catalogs are made with CREATE CATALOG.
#
#   trino.sh FOLDER PORT                the coordinator, which keeps its files in FOLDER and runs no tasks
#   trino.sh FOLDER PORT COORDINATOR    a worker, given the coordinator's port
set -eu

prefix=$("$(dirname "$0")/tool.sh" trino)
home=$prefix/opt/trino-server

mkdir -p "$1/plugin"
cd "$1"
for plugin in memory postgresql hive iceberg; do
	ln -sfn "$home/plugin/$plugin" plugin/
done

cat >config.properties <<END
node.environment=test
node.bind-ip=127.0.0.1
node.internal-address=127.0.0.1
http-server.http.port=$2
http-server.log.enabled=false
discovery.uri=http://127.0.0.1:${3:-$2}
catalog.management=dynamic
task.concurrency=1
query.remote-task.max-error-duration=15s
exchange.max-error-duration=15s
END
if [ $# = 2 ]; then
	printf '%s\n' coordinator=true node-scheduler.include-coordinator=false catalog.store=memory query.max-history=20 query.min-expire-age=10s
else
	echo coordinator=false
fi >>config.properties

# Its zone is not UTC, so that SQL which counts on that of a worker's connections gives a wrong answer.
exec "$prefix/bin/java" -Xmx2G -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256M -XX:+ExitOnOutOfMemoryError \
	-Djdk.attach.allowAttachSelf=true -Dfile.encoding=UTF-8 -Duser.timezone=Asia/Kolkata -Dconfig=config.properties \
	-cp "$home/lib/*" io.trino.server.TrinoServer
