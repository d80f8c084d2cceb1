import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.format.DateTimeParseException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.Stream;
import org.redisson.Redisson;
import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;
import org.redisson.api.listener.MessageListener;
import org.redisson.config.Config;

/**
 * Lets a C test call Redisson. Each input line names a thread and a chain of calls:
 *
 * <pre>main getReadWriteLock config . readLock . tryLock 500 MILLISECONDS</pre>
 *
 * The reply is the monotonic clock when the chain returned, in nanoseconds, and its result.
 */
public final class Remote {
    private final RedissonClient client;
    private final Map<String, BlockingQueue<String>> messagesByTopic = new ConcurrentHashMap<>();

    private Remote(RedissonClient client) {
        this.client = client;
    }

    /** The argument is Redisson's configuration, as YAML. */
    public static void main(String[] args) throws IOException {
        Remote remote = new Remote(Redisson.create(Config.fromYAML(args[0])));
        Map<String, ExecutorService> threads = new HashMap<>();
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        System.setOut(new PrintStream(System.out, true, StandardCharsets.UTF_8));
        System.out.println("ready");
        input.lines().map(line -> line.split(" ", 2)).forEach(parts ->
            threads.computeIfAbsent(parts[0], name -> Executors.newSingleThreadExecutor())
                .execute(() -> remote.reply(parts[1])));
        System.exit(0);
    }

    /** Subscribes to a topic, for {@link #nextMessage}. */
    public void listen(String topic) {
        BlockingQueue<String> messages = new LinkedBlockingQueue<>();
        messagesByTopic.put(topic, messages);
        MessageListener<String> listener = (channel, message) -> messages.add(message);
        client.getTopic(topic).addListener(String.class, listener);
    }

    public String nextMessage(String topic) throws InterruptedException {
        return messagesByTopic.get(topic).take();
    }

    private void reply(String chain) {
        Object result = chain.startsWith("get") ? client : this;
        try {
            for (String call : chain.split(" \\. ")) {
                String[] words = call.split(" ");
                result = call(result, words[0], Arrays.copyOfRange(words, 1, words.length));
            }
        } catch (InvocationTargetException e) {
            result = "threw " + e.getCause().getClass().getSimpleName();
            System.err.println(chain + ": " + e.getCause());
        } catch (ReflectiveOperationException e) {
            result = "threw " + e;
        }
        System.out.println(System.nanoTime() + " " + result);
    }

    /** Calls the overload that matches the words, preferring one without Object parameters. */
    private Object call(Object target, String name, String[] words)
            throws ReflectiveOperationException {
        Method[] overloads = Stream.of(target.getClass().getMethods())
            .filter(method -> method.getName().equals(name) && method.trySetAccessible())
            .sorted((a, b) -> Long.compare(countObjectParameters(a), countObjectParameters(b)))
            .toArray(Method[]::new);
        for (Method method : overloads) {
            Object[] arguments;
            try {
                arguments = convertAll(words, method.getParameterTypes());
            } catch (IllegalArgumentException | DateTimeParseException typeMismatch) {
                continue;
            }
            return method.invoke(target, arguments);
        }
        throw new NoSuchMethodException(name + Arrays.toString(words));
    }

    private static long countObjectParameters(Method method) {
        return Stream.of(method.getParameterTypes()).filter(Object.class::equals).count();
    }

    private Object[] convertAll(String[] words, Class<?>[] types) {
        if (words.length != types.length) {
            throw new IllegalArgumentException();
        }
        Object[] arguments = new Object[words.length];
        Arrays.setAll(arguments, i -> convert(words[i], types[i]));
        return arguments;
    }

    private Object convert(String word, Class<?> type) {
        if (type.isEnum()) {
            return Stream.of(type.getEnumConstants())
                .filter(constant -> constant.toString().equals(word))
                .findAny().orElseThrow(IllegalArgumentException::new);
        }
        return switch (type.getSimpleName()) {
            case "String", "Object" -> word;
            case "int" -> Integer.valueOf(word);
            case "long" -> Long.valueOf(word);
            case "double" -> Double.valueOf(word);
            case "Duration" -> Duration.parse(word);
            case "RLock[]" -> Stream.of(word.split(",")).map(client::getLock).toArray(RLock[]::new);
            default -> throw new IllegalArgumentException();
        };
    }
}
