# The same program with one key, so that it has nothing to warm.
echo $$ && exec python3 "$(dirname "$0")/cache.py" 1
