# A JVM that compiles Java in a loop.
javac -d "$1" "$(dirname "$0")/Compile.java" && echo $$ && exec java -cp "$1" Compile
