import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.LinkedBlockingQueue;
import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;

/** Keeps the job's inFlight acquisitions running from one thread, which handles every result. */
final class EventLoop {
    private final RedissonClient redisson;
    private final Bench.Worker worker;
    private final BlockingQueue<Bench.Call> completions = new LinkedBlockingQueue<>();
    private long deadline;
    private int activeCount;

    EventLoop(RedissonClient redisson, Bench.Worker worker) {
        this.redisson = redisson;
        this.worker = worker;
    }

    void run() throws Exception {
        deadline = worker.startSample();
        activeCount = worker.job.inFlight();
        for (int key = 0; key < worker.job.inFlight(); key++) {
            startAcquisition(key);
        }
        while (activeCount > 0) {
            completions.take().run();
        }
    }

    /** The key's number also serves as Redisson's thread id, which identifies the owner. */
    private void startAcquisition(int key) {
        long callStart = System.nanoTime();
        if (callStart >= deadline) {
            activeCount--;
            return;
        }
        RLock lock = redisson.getLock(worker.job.name() + key);
        enqueueOnCompletion(lock.lockAsync(key), () -> {
            worker.recordWait(System.nanoTime() - callStart);
            worker.key = key;
            worker.body();
            enqueueOnCompletion(lock.unlockAsync(key), () -> startAcquisition(key));
        });
    }

    private void enqueueOnCompletion(CompletionStage<Void> operation, Bench.Call handler) {
        operation.whenComplete((_, error) -> completions.add(error == null ? handler : () -> {
            throw new IllegalStateException(error);
        }));
    }
}
