import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.invoke.MethodHandles;
import java.util.function.IntUnaryOperator;

/** Answers each number with a class that is newly loaded, so that code keeps being compiled and unloaded. */
public class Reload {
    public static class Mix implements IntUnaryOperator {
        public int applyAsInt(int n) {
            int sum = 0;
            for (int i = 0; i < 1_000_000; i++) sum = i % n != 0 ? sum + i : sum ^ i;
            return sum;
        }
    }

    public static void main(String[] args) throws Exception {
        byte[] code = Reload.class.getResourceAsStream("Reload$Mix.class").readAllBytes();
        var input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            var mix = MethodHandles.lookup().defineHiddenClass(code, true).lookupClass().getConstructor().newInstance();
            System.out.println(((IntUnaryOperator) mix).applyAsInt(Integer.parseInt(line)));
        }
    }
}
