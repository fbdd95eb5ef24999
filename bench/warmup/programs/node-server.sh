# Node.js, which serves pages under load.
source "$(dirname "$0")/load.bash" && exec node "$(dirname "$0")/server.ts" "$port"
