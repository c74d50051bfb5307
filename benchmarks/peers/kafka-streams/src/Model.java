import com.yahoo.labs.samoa.instances.Attribute;
import com.yahoo.labs.samoa.instances.DenseInstance;
import com.yahoo.labs.samoa.instances.Instance;
import com.yahoo.labs.samoa.instances.Instances;
import com.yahoo.labs.samoa.instances.InstancesHeader;
import com.yahoo.labs.samoa.instances.SparseInstance;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import moa.classifiers.Classifier;
import moa.classifiers.bayes.NaiveBayes;
import moa.classifiers.bayes.NaiveBayesMultinomial;

/** MOA's NaiveBayes on fields, or its multinomial one on hashed words. The class is attribute 0. */
final class Model {
    record Schema(List<String> classes, List<String> categories, List<String> numbers, List<String> texts) {}

    private static final int WORD_BUCKETS = 1 << 14;

    private final Schema schema;
    private final boolean isText;
    private final Classifier classifier;
    private final InstancesHeader header;
    private final List<Map<Object, Integer>> codes = new ArrayList<>();

    Model(Schema schema) {
        this.schema = schema;
        isText = !schema.texts().isEmpty();
        List<Attribute> attributes = new ArrayList<>(List.of(new Attribute("label", schema.classes())));
        for (String name : schema.categories()) {
            attributes.add(new Attribute(name, new ArrayList<>()));
            codes.add(new HashMap<>());
        }
        schema.numbers().forEach(name -> attributes.add(new Attribute(name)));
        for (int bucket = 0; isText && bucket < WORD_BUCKETS; bucket++) attributes.add(new Attribute("w" + bucket));
        header = new InstancesHeader(new Instances("events", attributes, 0));
        header.setClassIndex(0);
        classifier = isText ? new NaiveBayesMultinomial() : new NaiveBayes();
        classifier.setModelContext(header);
        classifier.prepareForUse();
    }

    /** Test, then train, as nbstream does for its live accuracy. Returns whether the guess was right. */
    boolean learn(Map<String, Object> features, String label) {
        Instance instance = instance(features, schema.classes().indexOf(label));
        boolean wasRight = classifier.trainingHasStarted() && classifier.correctlyClassifies(instance);
        classifier.trainOnInstance(instance);
        return wasRight;
    }

    /** In the order of the schema's classes. */
    double[] probabilities(Map<String, Object> features) {
        double[] votes = classifier.getVotesForInstance(instance(features, 0));
        double total = 0;
        for (double vote : votes) total += vote;
        for (int at = 0; at < votes.length; at++) votes[at] = total > 0 ? votes[at] / total : 1.0 / votes.length;
        return votes;
    }

    private Instance instance(Map<String, Object> features, int label) {
        Instance instance = isText ? words((String) features.get(schema.texts().get(0)), label) : fields(features, label);
        instance.setDataset(header);
        return instance;
    }

    private Instance fields(Map<String, Object> features, int label) {
        double[] values = new double[header.numAttributes()];
        int at = 0;
        values[at++] = label;
        for (String name : schema.categories()) {
            Map<Object, Integer> known = codes.get(at - 1);
            Object value = features.get(name);
            values[at++] = value == null ? Double.NaN : known.computeIfAbsent(value, it -> known.size());
        }
        for (String name : schema.numbers()) {
            values[at++] = features.get(name) instanceof Number number ? number.doubleValue() : Double.NaN;
        }
        return new DenseInstance(1, values);
    }

    /** Distinct lower-case words, hashed as they are read. */
    private Instance words(String text, int label) {
        int[] buckets = new int[text.length() + 1];
        int count = 1, hash = 0;
        for (int at = 0; at <= text.length(); at++) {
            if (at < text.length() && Character.isLetterOrDigit(text.charAt(at))) {
                hash = 31 * hash + Character.toLowerCase(text.charAt(at));
            } else if (hash != 0) {
                buckets[count++] = 1 + Math.floorMod(hash ^ hash >>> 16, WORD_BUCKETS);
                hash = 0;
            }
        }
        Arrays.sort(buckets, 0, count);
        int distinct = 1;
        for (int at = 1; at < count; at++) if (buckets[at] != buckets[distinct - 1]) buckets[distinct++] = buckets[at];
        double[] values = new double[distinct];
        Arrays.fill(values, 1);
        values[0] = label;
        return new SparseInstance(1, values, Arrays.copyOf(buckets, distinct), header.numAttributes());
    }
}
