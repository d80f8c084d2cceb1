import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.redisson.api.RLock;
import org.redisson.api.RateType;
import org.redisson.api.RedissonClient;

/** The lock and synchronizer operations that the Redisson driver can time. */
final class Operations {
    private Operations() {
    }

    /** Runs on the worker's thread, before the clock starts. */
    static Bench.Call prepare(RedissonClient redisson, Bench.Worker worker) {
        String name = worker.name();
        return switch (worker.job.operation()) {
            case "lock" -> makeLockCall(worker, () -> redisson.getLock(worker.name()));
            case "fair" -> makeLockCall(worker, () -> redisson.getFairLock(name));
            case "timed-lock" -> makeTimedLockCall(worker, () -> redisson.getLock(name));
            case "timed-fair" -> makeTimedLockCall(worker, () -> redisson.getFairLock(name));
            case "read" -> makeLockCall(worker, () -> redisson.getReadWriteLock(name).readLock());
            case "write" ->
                makeLockCall(worker, () -> redisson.getReadWriteLock(name).writeLock());
            case "multi" -> makeLockCall(worker, () -> redisson.getMultiLock(
                IntStream.range(0, worker.job.keys())
                    .mapToObj(i -> redisson.getLock(name + ":" + i)).toArray(RLock[]::new)));
            case "fenced" -> () -> {
                var lock = redisson.getFencedLock(name);
                expect(lock.lockAndGetToken() > 0);
                worker.body();
                lock.unlock();
            };
            case "async" -> () -> {
                RLock lock = redisson.getLock(worker.name());
                lock.lockAsync().toCompletableFuture().join();
                worker.body();
                lock.unlockAsync().toCompletableFuture().join();
            };
            case "reentry" -> {
                RLock outer = redisson.getLock(name);
                outer.lock();
                worker.finish = outer::unlock;
                yield makeLockCall(worker, () -> outer);
            }
            case "semaphore" -> {
                var semaphore = redisson.getSemaphore(name);
                semaphore.trySetPermits(worker.job.holders());
                yield () -> {
                    semaphore.acquire();
                    worker.body();
                    semaphore.release();
                };
            }
            case "limited", "permit" -> {
                var semaphore = redisson.getPermitExpirableSemaphore(name);
                semaphore.trySetPermits(worker.job.holders());
                yield () -> {
                    String permit = semaphore.acquire(30, TimeUnit.SECONDS);
                    worker.body();
                    semaphore.release(permit);
                };
            }
            case "throttled" -> {
                var limiter = redisson.getRateLimiter(name);
                limiter.trySetRate(RateType.OVERALL, 1_000_000, Duration.ofMillis(100));
                yield () -> {
                    expect(limiter.tryAcquire());
                    worker.body();
                };
            }
            case "latch" -> {
                var latch = redisson.getCountDownLatch(name);
                yield () -> {
                    expect(latch.trySetCount(1));
                    latch.countDown();
                    latch.await();
                };
            }
            default -> DataOperations.prepare(redisson, worker);
        };
    }

    private static Bench.Call makeLockCall(Bench.Worker worker, Supplier<Lock> lockSupplier) {
        return () -> {
            Lock lock = lockSupplier.get();
            lock.lock();
            try {
                worker.body();
            } finally {
                lock.unlock();
            }
        };
    }

    private static Bench.Call makeTimedLockCall(Bench.Worker worker, Supplier<Lock> lockSupplier) {
        return () -> {
            Lock lock = lockSupplier.get();
            if (lock.tryLock(worker.job.waitMs(), TimeUnit.MILLISECONDS)) {
                worker.body();
                lock.unlock();
            } else {
                worker.refusalCount++;
            }
        };
    }

    static void expect(boolean condition) {
        if (!condition) {
            throw new IllegalStateException("wrong result");
        }
    }
}
