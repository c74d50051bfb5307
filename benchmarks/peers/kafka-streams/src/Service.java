import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.StreamWriteFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectReader;
import com.fasterxml.jackson.databind.ObjectWriter;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;

/** Kafka Streams with MOA and Jackson. Takes the workload's folder, and the worker's settings from the environment. */
public final class Service {
    record Event(Long id, Map<String, Object> features, String label) {}

    record Result(Long id, String label, double confidence, Map<String, Double> scores) {}

    private static final int TOP_CLASSES = 10;
    private static final ObjectMapper JSON = JsonMapper.builder()
            .enable(StreamReadFeature.USE_FAST_DOUBLE_PARSER)
            .enable(StreamWriteFeature.USE_FAST_DOUBLE_WRITER)
            .build();
    private static final ObjectReader EVENTS = JSON.readerFor(Event.class);
    private static final ObjectWriter RESULTS = JSON.writerFor(Result.class);

    private final Model.Schema schema;
    private final Model model; // one stream thread runs both topics, so it needs no lock
    private volatile long learned;
    private long hits;

    private Service(Path folder) throws IOException {
        schema = JSON.readValue(folder.resolve("schema.json").toFile(), Model.Schema.class);
        model = new Model(schema);
        for (String line : Files.readAllLines(folder.resolve("seed.jsonl"))) learn(EVENTS.readValue(line));
    }

    private void learn(Event event) {
        if (model.learn(event.features(), event.label())) hits++;
        learned++;
    }

    private Result score(Event event) {
        double[] left = model.probabilities(event.features());
        Map<String, Double> top = new LinkedHashMap<>();
        while (top.size() < Math.min(TOP_CLASSES, left.length)) {
            int best = 0;
            for (int at = 1; at < left.length; at++) if (left[at] > left[best]) best = at;
            top.put(schema.classes().get(best), left[best]);
            left[best] = -1;
        }
        Map.Entry<String, Double> first = top.entrySet().iterator().next();
        return new Result(event.id(), first.getKey(), first.getValue(), top);
    }

    private static Event read(byte[] value) {
        try {
            return EVENTS.readValue(value);
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    private static byte[] write(Result result) {
        try {
            return RESULTS.writeValueAsBytes(result);
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    private void serveMetrics(int port) throws IOException {
        HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", port), 0);
        server.createContext("/metrics", exchange -> {
            byte[] body = ("nbstream_model_events " + learned + "\n").getBytes();
            exchange.sendResponseHeaders(200, body.length);
            exchange.getResponseBody().write(body);
            exchange.close();
        });
        server.start();
    }

    private static String setting(String name) {
        return System.getenv("NBSTREAM_" + name);
    }

    public static void main(String[] arguments) throws IOException {
        Service service = new Service(Path.of(arguments[0]));
        service.serveMetrics(Integer.parseInt(setting("HTTP__PORT")));

        StreamsBuilder topology = new StreamsBuilder();
        topology.<byte[], byte[]>stream(setting("TOPICS__TRAIN")).foreach((key, value) -> service.learn(read(value)));
        topology.<byte[], byte[]>stream(setting("TOPICS__SCORE"))
                .mapValues(value -> write(service.score(read(value))))
                .to(setting("TOPICS__OUTPUT"));

        Properties config = new Properties();
        config.put("bootstrap.servers", setting("KAFKA__BOOTSTRAP_SERVERS"));
        config.put("application.id", setting("KAFKA__GROUP_ID"));
        config.put("state.dir", setting("SNAPSHOTS__LOCATION"));
        config.put("default.key.serde", Serdes.ByteArraySerde.class);
        config.put("default.value.serde", Serdes.ByteArraySerde.class);
        config.put("consumer.isolation.level", "read_committed");
        config.put("producer.batch.size", 512 << 10);
        KafkaStreams streams = new KafkaStreams(topology.build(), config);
        Runtime.getRuntime().addShutdownHook(new Thread(streams::close));
        streams.start();
    }
}
