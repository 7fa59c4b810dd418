import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.util.Map;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.state.Stores;

/** Joins the stream of payments to the table of customers, and prints each payment with its country. */
public class Job {
  static final ObjectMapper JSON = new ObjectMapper();

  static JsonNode field(String row, String name) {
    try {
      return JSON.readTree(row).get(name);
    } catch (JsonProcessingException error) {
      throw new IllegalArgumentException(error);
    }
  }

  public static void main(String[] arguments) {
    StreamsBuilder builder = new StreamsBuilder();
    var text = Consumed.with(Serdes.String(), Serdes.String());
    var customers = builder.globalTable(
        "web.public.customers", text, Materialized.as(Stores.inMemoryKeyValueStore("customers")));
    builder.stream("web.public.payments", text)
        .join(
            customers,
            (key, payment) -> "{\"id\":" + field(payment, "customer_id") + "}",
            (payment, customer) ->
                field(payment, "id") + "," + field(customer, "country").asText() + "," + field(payment, "cents"))
        .foreach((key, line) -> System.out.println(line));

    new KafkaStreams(builder.build(), new StreamsConfig(Map.of(
        "application.id", "payments-by-country",
        "bootstrap.servers", System.getenv("KAFKA_BROKERS"),
        "consumer.isolation.level", "read_committed"))).start();
  }
}
