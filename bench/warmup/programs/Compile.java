import java.io.OutputStream;
import java.net.URI;
import java.util.List;
import javax.tools.*;

/** Compiles a made-up class again and again, and discards the result. */
public class Compile {
  public static void main(String[] args) {
    var text = new StringBuilder("import java.util.*; import java.util.stream.*; class Made {\n");
    for (int i = 0; i < 12; i++) {
      text.append(
          """
          record Row%1$d(String key, int size) {}
          Map<String, Long> count%1$d(List<Row%1$d> rows) {
            for (var row : rows) switch (row.size() %% 3) { case 0 -> System.out.println(row + "a"); default -> {} }
            return rows.stream().filter(r -> r.size() > %1$d).collect(Collectors.groupingBy(Row%1$d::key, Collectors.counting()));
          }
          """.formatted(i));
    }
    var source = new SimpleJavaFileObject(URI.create("memory:/Made.java"), JavaFileObject.Kind.SOURCE) {
      @Override public CharSequence getCharContent(boolean lenient) { return text + "}"; }
    };
    var compiler = ToolProvider.getSystemJavaCompiler();
    var files = new ForwardingJavaFileManager<>(compiler.getStandardFileManager(null, null, null)) {
      @Override public JavaFileObject getJavaFileForOutput(Location place, String name, JavaFileObject.Kind kind, FileObject sibling) {
        return new SimpleJavaFileObject(URI.create("memory:/out"), kind) {
          @Override public OutputStream openOutputStream() { return OutputStream.nullOutputStream(); }
        };
      }
    };
    for (long done = 1; compiler.getTask(null, files, null, List.of("-proc:none"), null, List.of(source)).call(); done++) {
      System.out.println(done);
    }
  }
}
