import com.sun.net.httpserver.HttpServer;
import java.math.BigDecimal;
import java.net.*;
import java.time.LocalDate;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.*;

/** Answers each request with a table of made-up orders. */
public class Server {
  record Order(String customer, LocalDate day, BigDecimal price) {}

  static String page(long seed) {
    return LongStream.range(seed, seed + 60)
        .mapToObj(i -> new Order("customer " + i % 17, LocalDate.ofEpochDay(i % 9000), BigDecimal.valueOf(i % 7919, 2)))
        .collect(Collectors.groupingBy(Order::customer))
        .values().stream()
        .flatMap(orders -> orders.stream().sorted((a, b) -> a.price().compareTo(b.price())))
        .map(o -> String.format("<tr><td>%s<td>%s<td>%.2f", o.customer().replaceAll("\\s+", "&nbsp;"), o.day(), o.price()))
        .collect(Collectors.joining("\n"));
  }

  public static void main(String[] args) throws Exception {
    var served = new AtomicLong();
    var server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), Integer.parseInt(args[0])), 0);
    server.createContext("/", exchange -> {
      byte[] body = page(served.incrementAndGet()).getBytes();
      exchange.sendResponseHeaders(200, body.length);
      exchange.getResponseBody().write(body);
      exchange.close();
    });
    for (server.start(); ; Thread.sleep(200)) System.out.println(served.get());
  }
}
