import java.util.Map;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** Limits like those of a managed Kafka, for topics whose names hold "capped". */
public class CappedTopics implements CreateTopicPolicy {
    public void validate(RequestMetadata request) {
        if (!request.topic().contains("capped")) {
            return;
        }
        if (Long.parseLong(request.configs().getOrDefault("max.message.bytes", "0")) > 8 << 20) {
            throw new PolicyViolationException("max.message.bytes must be at most 8388608");
        }
        if (request.configs().containsKey("min.insync.replicas")) {
            throw new PolicyViolationException("min.insync.replicas cannot be set");
        }
    }

    public void configure(Map<String, ?> settings) {}

    public void close() {}
}
