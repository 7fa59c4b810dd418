import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.streaming.Trigger;

/** Keeps each order's last event as streaming state, and prints the orders' totals by customer. */
public class Job {
  public static void main(String[] arguments) throws Exception {
    SparkSession spark = SparkSession.builder()
        .master("local[2]")
        .config("spark.ui.enabled", false)
        .config("spark.sql.shuffle.partitions", 2)
        .getOrCreate();

    spark.readStream().format("kafka")
        .option("kafka.bootstrap.servers", System.getenv("KAFKA_BROKERS"))
        .option("kafka.isolation.level", "read_committed")
        .option("subscribe", "web.public.orders")
        .option("startingOffsets", "earliest")
        .option("maxOffsetsPerTrigger", 1000)
        .load()
        .createOrReplaceTempView("events");

    // A key stays in one partition, so its highest offset is its last event. A delete has no `after`.
    spark.sql("""
            SELECT key, max_by(from_json(string(value), 'after struct<customer_id int, cents int>').after, offset) AS row
            FROM events GROUP BY key""")
        .writeStream().outputMode("complete").format("memory").queryName("orders")
        .trigger(Trigger.AvailableNow())
        .start()
        .awaitTermination();

    spark.sql("SELECT row.customer_id, count(*), sum(row.cents) FROM orders WHERE row IS NOT NULL GROUP BY 1")
        .collectAsList()
        .forEach(row -> System.out.println(row.mkString(",")));
    spark.stop();
  }
}
