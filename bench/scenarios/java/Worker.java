import java.math.BigInteger;
import java.util.Map;
import java.util.Random;
import java.util.Scanner;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** A JVM, with its compilers and collector. It does a little of the task on each line. */
public class Worker {
    static volatile Object result;

    public static void main(String[] args) {
        int[] keys = new Random(1).ints(20_000, 0, 1_000_000).toArray();
        BigInteger big = new BigInteger(2048, new Random(2)).setBit(0);
        Map<String, Supplier<Object>> tasks = Map.of(
            "index", () -> {
                var index = new TreeMap<Integer, Integer>();
                for (int key : keys) index.merge(key, 1, Integer::sum);
                return index;
            },
            "format", () -> IntStream.range(0, 4000).mapToObj(i -> String.format("%08d:%s", keys[i], i)).toList(),
            "power", () -> big.shiftRight(3).modPow(big, big),
            "group", () -> IntStream.of(keys).boxed().collect(Collectors.groupingBy(key -> "k" + key % 997)));
        for (var lines = new Scanner(System.in); lines.hasNextLine(); ) {
            result = tasks.get(lines.nextLine()).get();
            System.out.println("TASK_DONE");
        }
    }
}
