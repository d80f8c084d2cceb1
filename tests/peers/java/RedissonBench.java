import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;

/** The benchmark driver for Redisson. A job's server is Redisson's configuration, as YAML. */
record RedissonBench(RedissonClient redisson) implements Bench.Client {
    static void main() throws Exception {
        Bench.serveJobs(server -> new RedissonBench(Redisson.create(Config.fromYAML(server))));
    }

    @Override
    public void run(Bench.Worker worker) throws Exception {
        if (worker.job.operation().equals("event-loop")) {
            new EventLoop(redisson, worker).run();
        } else {
            worker.repeatCall(Operations.prepare(redisson, worker));
        }
    }

    @Override
    public void close() {
        redisson.shutdown();
    }
}
