# Loads the server that the sourcing script is about to become. The subshell keeps wrk from being its descendant.
port=$((20000 + $$ % 10000))
( (until curl -sf "http://127.0.0.1:$port/"; do sleep 0.05; done; exec wrk -t1 -c8 -d1h "http://127.0.0.1:$port/orders?size=60") >/dev/null &)
echo $$
