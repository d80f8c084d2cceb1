import org.apache.curator.framework.CuratorFramework;

/** The benchmark driver for Curator. A job's server is a ZooKeeper connection string. */
record CuratorBench(CuratorFramework curator) implements Bench.Client {
    private static final int SESSION_TIMEOUT_MS = 30_000;

    static void main() throws Exception {
        Bench.serveJobs(
            hosts -> new CuratorBench(CuratorLocks.connect(hosts, SESSION_TIMEOUT_MS, null)));
    }

    /** Each thread keeps one key, and creates its lock object before the clock starts. */
    @Override
    public void run(Bench.Worker worker) throws Exception {
        if (worker.job.spread() > 1) {
            throw new IllegalArgumentException("spread must be 0 or 1");
        }
        var lock = new CuratorLocks(curator, "/" + worker.name()).getLock(worker.job.operation());
        worker.repeatCall(() -> {
            lock.acquire();
            worker.body();
            lock.release();
        });
    }

    @Override
    public void close() {
        curator.close();
    }
}
