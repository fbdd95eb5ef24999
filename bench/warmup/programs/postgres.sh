# PostgreSQL under random reads, with its files in no cache. It needs root.
set -e
cd "$1" && chown postgres .
PATH=$(echo /usr/lib/postgresql/*/bin):$PATH
export PGHOST=$1 PGUSER=postgres
as=(setpriv --reuid postgres --regid postgres --clear-groups)
serve() {
	"${as[@]}" postgres -F -D db -h '' -k "$1" -c shared_buffers=1GB -c autovacuum=off 2>/dev/null &
	until pg_isready -q; do sleep 0.05; done
}
"${as[@]}" initdb -N -A trust -D db >/dev/null
serve "$1"
pgbench -i -I dtGvp -s 50 -q 2>/dev/null
kill -INT $! && wait
sync -f db && find db -type f -size +1M -exec dd if={} iflag=nocache count=0 status=none \;
serve "$1"
echo $!
pgbench -n -S -M prepared -c 4 -T 3600 -P 1 2>&1 | while read -r word _ _ rate _; do
	[ "$word" != progress: ] || echo $((done += ${rate%.*}))
done
