import java.nio.charset.StandardCharsets;
import java.util.List;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.framework.api.ACLProvider;
import org.apache.curator.framework.recipes.locks.InterProcessMutex;
import org.apache.curator.framework.recipes.locks.InterProcessReadWriteLock;
import org.apache.curator.retry.RetryNTimes;
import org.apache.zookeeper.ZooDefs;
import org.apache.zookeeper.data.ACL;

/** Curator's locks on one path, and the client configuration of both Curator drivers. */
record CuratorLocks(InterProcessMutex mutex, InterProcessReadWriteLock readWriteLock) {
    private static final class CreatorOnlyAcl implements ACLProvider {
        @Override
        public List<ACL> getDefaultAcl() {
            return ZooDefs.Ids.CREATOR_ALL_ACL;
        }

        @Override
        public List<ACL> getAclForPath(String path) {
            return getDefaultAcl();
        }
    }

    CuratorLocks(CuratorFramework client, String path) {
        this(new InterProcessMutex(client, path), new InterProcessReadWriteLock(client, path));
    }

    /** {@code credentials} is "user:password", or null. Returns once the client is connected. */
    static CuratorFramework connect(String hosts, int sessionTimeoutMs, String credentials)
            throws InterruptedException {
        var builder = CuratorFrameworkFactory.builder()
            .connectString(hosts)
            .sessionTimeoutMs(sessionTimeoutMs)
            .retryPolicy(new RetryNTimes(10, 100))
            .ensembleTracker(false)
            .defaultData(new byte[0]);
        if (credentials != null) {
            builder.authorization("digest", credentials.getBytes(StandardCharsets.UTF_8))
                .aclProvider(new CreatorOnlyAcl());
        }
        CuratorFramework client = builder.build();
        client.start();
        client.blockUntilConnected();
        return client;
    }

    /** {@code kind} is "lock", "read" or "write". */
    InterProcessMutex getLock(String kind) {
        return switch (kind) {
            case "lock" -> mutex;
            case "read" -> readWriteLock.readLock();
            case "write" -> readWriteLock.writeLock();
            default -> throw new IllegalArgumentException("unknown kind of lock: " + kind);
        };
    }
}
