# A cache that fills.
echo $$ && exec python3 "$(dirname "$0")/cache.py" 100000
