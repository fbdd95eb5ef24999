import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.locks.ReentrantLock;

/** Has a thread wait in each way, in a method named after it, until standard input ends. */
public class Waits {
    interface Wait { void run() throws Exception; }

    static final Object monitor = new Object();
    static final ReentrantLock lock = new ReentrantLock();

    static void in_monitor() { synchronized (monitor) { lock.lock(); } }
    static void in_lock() { lock.lock(); }
    static void in_queue() throws Exception { new LinkedBlockingQueue<>().take(); }
    static void in_wait() throws Exception { Object o = new Object(); synchronized (o) { o.wait(); } }
    static void in_sleep() throws Exception { Thread.sleep(1000000); }

    public static void main(String[] args) throws Exception {
        Executors.newFixedThreadPool(1).submit(System::gc).get();
        lock.lock();
        synchronized (monitor) {
            for (Wait wait : new Wait[] {Waits::in_monitor, Waits::in_lock, Waits::in_queue, Waits::in_wait, Waits::in_sleep}) {
                new Thread(() -> { try { wait.run(); } catch (Exception e) { } }).start();
            }
            System.out.println("ready");
            System.in.read();
            System.exit(0);
        }
    }
}
