import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.recipes.locks.InterProcessMutex;

/**
 * Lets a C test call Curator. Each input line names a thread and a request:
 *
 * <pre>
 * THREAD connect HOSTS SESSION_TIMEOUT_MS [USER:PASSWORD]
 * THREAD acquire lock|read|write PATH WAIT_MS
 * THREAD release lock|read|write PATH
 * </pre>
 *
 * The reply is "true", "false" if the wait timed out, or the name of an exception.
 */
final class CuratorRemote {
    private final Map<String, CuratorLocks> locks = new ConcurrentHashMap<>();
    private volatile CuratorFramework client;

    void main() {
        Map<String, ExecutorService> threads = new HashMap<>();
        for (String line = IO.readln(); line != null; line = IO.readln()) {
            String[] words = line.split(" ");
            threads.computeIfAbsent(words[0], _ -> Executors.newSingleThreadExecutor())
                .execute(() -> IO.println(makeReply(words)));
        }
        System.exit(0);
    }

    private String makeReply(String[] words) {
        try {
            switch (words[1]) {
                case "acquire" -> {
                    long waitMs = Long.parseLong(words[4]);
                    return String.valueOf(getLock(words).acquire(waitMs, TimeUnit.MILLISECONDS));
                }
                case "release" -> getLock(words).release();
                case "connect" -> replaceClient(words);
                default -> throw new IllegalArgumentException(words[1]);
            }
            return "true";
        } catch (Exception e) {
            return e.getClass().getSimpleName();
        }
    }

    private InterProcessMutex getLock(String[] words) {
        return locks.computeIfAbsent(words[3], path -> new CuratorLocks(client, path))
            .getLock(words[2]);
    }

    private void replaceClient(String[] words) throws InterruptedException {
        if (client != null) {
            client.close();
        }
        locks.clear();
        client = CuratorLocks.connect(words[2], Integer.parseInt(words[3]),
                                      words.length > 4 ? words[4] : null);
    }
}
