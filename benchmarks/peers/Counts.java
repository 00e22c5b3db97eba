import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.CountDownLatch;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.state.Stores;

/** The counting job in Kafka Streams: exactly once, with a cached store in memory and its changelog. */
public final class Counts {
    private static final JsonFactory JSON = new JsonFactory();
    private static final int MOST_WARMING_UPDATES = 1_000_000, BACKLOG_COMMIT_MS = 2000;

    public static void main(String[] arguments) throws InterruptedException {
        String broker = arguments[0], name = arguments[1], source = arguments[2];
        int updates = Integer.parseInt(arguments[3]);
        if (arguments.length > 4) {
            // On live traffic it commits this often, and does not stop once it has caught up.
            start(broker, name, source, updates, Integer.parseInt(arguments[4]));
            System.out.println("warm");
            Thread.currentThread().join();
        }
        // Closing commits.
        start(broker, "warming-" + name, source, Math.min(updates, MOST_WARMING_UPDATES), BACKLOG_COMMIT_MS).close();
        System.out.println("warm");
        start(broker, name, source, updates, BACKLOG_COMMIT_MS).close();
        System.out.println("done");
        Thread.currentThread().join();
    }

    /** Returns once it has made so many updates. */
    private static KafkaStreams start(String broker, String name, String source, int updates, int commitMs)
        throws InterruptedException {
        CountDownLatch remaining = new CountDownLatch(updates);
        StreamsBuilder builder = new StreamsBuilder();
        List<String> inputs = List.of(source + ".ratings", source + ".choices");
        builder.stream(inputs, Consumed.with(Serdes.Void(), Serdes.ByteArray()))
            .flatMap((_, event) -> split(event))
            .groupByKey(Grouped.with(Serdes.String(), Serdes.Integer()))
            .aggregate(
                () -> new byte[0],
                (_, rating, counts) -> {
                    remaining.countDown();
                    return add(counts, rating);
                },
                Materialized.<String, byte[]>as(Stores.inMemoryKeyValueStore("counts"))
                    .withKeySerde(Serdes.String())
                    .withValueSerde(Serdes.ByteArray())
                    .withCachingEnabled());

        Properties settings = new Properties();
        settings.put("bootstrap.servers", broker);
        settings.put("application.id", name);
        settings.put("state.dir", "state");
        settings.put("processing.guarantee", "exactly_once_v2");
        settings.put("commit.interval.ms", commitMs);
        settings.put("poll.ms", Math.min(100, commitMs / 2));
        settings.put("statestore.cache.max.bytes", 256 << 20);
        settings.put("consumer.max.poll.records", 10_000);
        settings.put("producer.batch.size", 256 << 10);
        settings.put("producer.transaction.timeout.ms", 120_000);
        KafkaStreams streams = new KafkaStreams(builder.build(), settings);
        streams.setUncaughtExceptionHandler(error -> {
            error.printStackTrace();
            Runtime.getRuntime().halt(1);
            return null;
        });
        streams.start();
        remaining.await();
        return streams;
    }

    /** An update for the user, whose value is 0, and for a rating one for the item too. */
    private static List<KeyValue<String, Integer>> split(byte[] event) {
        String user = null, item = null;
        int rating = 0;
        try (JsonParser parser = JSON.createParser(event)) {
            parser.nextToken();
            for (String field = parser.nextFieldName(); field != null; field = parser.nextFieldName()) {
                switch (field) {
                    case "user_id" -> user = parser.nextTextValue();
                    case "item_id" -> item = parser.nextTextValue();
                    case "rating" -> rating = parser.nextIntValue(0);
                    default -> parser.nextToken();
                }
            }
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
        KeyValue<String, Integer> ofUser = KeyValue.pair(user, 0);
        return rating == 0 ? List.of(ofUser) : List.of(ofUser, KeyValue.pair(item, rating));
    }

    private static byte[] add(byte[] counts, int rating) {
        byte[] next = counts.length > 0 ? counts.clone() : new byte[Integer.BYTES * (rating == 0 ? 1 : 5)];
        ByteBuffer cells = ByteBuffer.wrap(next);
        int place = Integer.BYTES * Math.max(0, rating - 1);
        cells.putInt(place, cells.getInt(place) + 1);
        return next;
    }
}
