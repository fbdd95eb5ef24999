# A JVM that serves pages under load.
javac -d "$1" "$(dirname "$0")/Server.java" && source "$(dirname "$0")/load.bash" && exec java -Dsun.net.httpserver.nodelay=true -cp "$1" Server "$port"
