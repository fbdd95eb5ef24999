package shop;

import java.io.*;
import java.lang.invoke.*;
import java.lang.reflect.*;
import java.nio.charset.StandardCharsets;
import java.util.*;
import java.util.function.*;

/** Runs the cases that its arguments name, in turn and for ever, each on a thread of that name. */
public class Chains {
    static volatile long sink;
    static volatile boolean stop;

    static long own_spin(long x) {
        for (long i = 0; i < 300 + (x & 1); i++) x = x * 6364136223846793005L + (x >>> 7);
        return x;
    }

    static long own_inner(long x) { return own_spin(x) + 1; }

    static long own_outer(long x) { return own_inner(x) + 1; }

    static void own_calls() { while (!stop) sink = own_outer(sink); }

    // These calls cannot be inlined, and are so short that most ticks fall where frames are built and removed.
    interface Shape { long own_area(long x); }

    static class Square implements Shape { public long own_area(long x) { return x * x; } }

    static class Line implements Shape { public long own_area(long x) { return x + 1; } }

    static class Dot implements Shape { public long own_area(long x) { return x ^ 5; } }

    static final Shape[] shapes = {new Square(), new Line(), new Dot()};

    static long own_measure(long x) {
        for (int i = 0; i < 300; i++) x = shapes[i % 3].own_area(x);
        return x;
    }

    static void own_virtual() { while (!stop) sink = own_measure(sink); }

    static long own_down(int depth) { return depth == 0 ? own_spin(sink) : own_up(depth - 1) + 1; }

    static long own_up(int depth) { return own_down(depth) + 1; }

    static void own_recursion() { while (!stop) sink = own_down(40); }

    static void own_lambda() {
        LongUnaryOperator step = x -> own_inner(x);
        while (!stop) sink = step.applyAsLong(sink);
    }

    public static long own_target(long x) { return own_spin(x); }

    static void own_reflection() throws Throwable {
        var method = Chains.class.getMethod("own_target", long.class);
        var handle = MethodHandles.lookup().unreflect(method);
        var proxy = (LongUnaryOperator) Forward.of(method);
        while (!stop) sink = proxy.applyAsLong((long) handle.invokeExact(sink));
    }

    record Forward(Method method) implements InvocationHandler {
        static Object of(Method method) {
            return Proxy.newProxyInstance(Chains.class.getClassLoader(), new Class<?>[] {LongUnaryOperator.class}, new Forward(method));
        }

        public Object invoke(Object proxy, Method called, Object[] arguments) throws Exception { return method.invoke(null, arguments); }
    }

    static final byte[] from = new byte[16384], to = new byte[16384];

    static void own_copy() { System.arraycopy(from, 0, to, 0, from.length - (int) (sink++ & 7)); }

    static void own_stub() { while (!stop) own_copy(); }

    static void own_native() throws IOException {
        try (var zeros = new FileInputStream("/dev/zero")) {
            while (!stop) sink += zeros.read(to, 0, 4096);
        }
    }

    static void own_thrower() { throw new IllegalStateException(); }

    static void own_throwing() {
        while (!stop) {
            try {
                own_thrower();
            } catch (IllegalStateException e) {
                sink++;
            }
        }
    }

    static volatile Object kept;

    static void own_allocate() { while (!stop) kept = new long[8 + (int) (sink++ & 1)][500]; }

    // The only descs near the arithmetic are those of a method that takes almost none of the time.
    static int[] cell = new int[1];

    static int own_brief(int i) { return cell[i]++; }

    static long own_mix(long x) {
        own_brief(0);
        x = x / (x % 1000 | 3) + x; x = x / (x % 1001 | 3) + x; x = x / (x % 1002 | 3) + x; x = x / (x % 1003 | 3) + x;
        x = x * x + (x >>> 3); x = x * x + (x >>> 5); x = x * x + (x >>> 7); x = x * x + (x >>> 9);
        x = x * x + (x >>> 3); x = x * x + (x >>> 5); x = x * x + (x >>> 7); x = x * x + (x >>> 9);
        return x | 1;
    }

    static void own_nearby() {
        long x = 1;
        while (!stop) x = own_mix(x);
        sink = x;
    }

    /** Copies of this class have other letters in their method's name, and are unloaded one after another. */
    public static class Copy implements Runnable {
        static long own_copyaa(long x) {
            for (long i = 0; i < 300 + (x & 1); i++) x = x * x + (x >>> 3);
            return x;
        }

        public void run() { while (!stop) sink = own_copyaa(sink); }
    }

    static void unloading() throws Exception {
        var bytes = new String(Chains.class.getResourceAsStream("Chains$Copy.class").readAllBytes(), StandardCharsets.ISO_8859_1);
        for (int i = 0; ; i++) {
            var name = "copy" + (char) ('a' + i / 26 % 26) + (char) ('a' + i % 26);
            var renamed = bytes.replace("copyaa", name).getBytes(StandardCharsets.ISO_8859_1);
            runFor(i % 16 == 15 ? 500 : 15, new Thread(define(renamed), name));
            System.gc();
        }
    }

    static Runnable define(byte[] bytes) throws Exception {
        return (Runnable) MethodHandles.lookup().defineHiddenClass(bytes, true).lookupClass().getConstructor().newInstance();
    }

    static void runFor(int milliseconds, Thread thread) throws Exception {
        stop = false;
        thread.start();
        Thread.sleep(milliseconds);
        stop = true;
        thread.join();
    }

    static class Case extends Thread {
        Case(String name) { super(name); }

        public void run() {
            try {
                switch (getName()) {
                    case "calls" -> own_calls();
                    case "virtual" -> own_virtual();
                    case "recursion" -> own_recursion();
                    case "lambda" -> own_lambda();
                    case "reflection" -> own_reflection();
                    case "stub" -> own_stub();
                    case "native" -> own_native();
                    case "throwing" -> own_throwing();
                    case "allocate" -> own_allocate();
                    case "nearby" -> own_nearby();
                }
            } catch (Throwable e) {
                e.printStackTrace();
                System.exit(1);
            }
        }
    }

    public static void main(String[] names) throws Exception {
        System.out.println("ready");
        if (names[0].equals("unloading")) unloading();
        for (int i = 0; ; i++) runFor(50, new Case(names[i % names.length]));
    }
}
