import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;

/** Runs job.sql in streaming mode, and prints what each SELECT's changelog adds up to. */
public class Job {
  public static void main(String[] arguments) throws Exception {
    Configuration settings = new Configuration();
    settings.setString("table.local-time-zone", "UTC");
    settings.setString("parallelism.default", "1");
    for (String part : List.of("rest.bind-address", "jobmanager.bind-host", "taskmanager.bind-host")) {
      settings.setString(part, "127.0.0.1");
    }
    TableEnvironment tables = TableEnvironment.create(settings);

    String script = Files.readString(Path.of(arguments[0], "job.sql"))
        .replace("${KAFKA_BROKERS}", System.getenv("KAFKA_BROKERS"))
        .replaceAll("(?m)^--.*", "");
    for (String statement : script.strip().split(";\\s*")) {
      var changes = tables.executeSql(statement).collect();
      if (!statement.startsWith("SELECT")) continue;
      List<String> rows = new ArrayList<>();
      while (changes.hasNext()) {
        Row change = changes.next();
        String row = change.getField(0) + "," + change.getField(1) + "," + change.getField(2);
        if (change.getKind() == RowKind.INSERT || change.getKind() == RowKind.UPDATE_AFTER) {
          rows.add(row);
        } else if (!rows.remove(row)) {
          throw new IllegalStateException("a row that was never added is retracted: " + row);
        }
      }
      rows.forEach(System.out::println);
    }
    System.exit(0);
  }
}
