import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.redisson.api.RedissonClient;
import org.redisson.api.TransactionOptions;
import org.redisson.api.options.LocalCachedMapOptions;

/** Data operations. Each call writes a value to a per-thread object and reads it back. */
final class DataOperations {
    private DataOperations() {
    }

    // The delayed queue has no replacement in the open-source edition.
    @SuppressWarnings("deprecation")
    static Bench.Call prepare(RedissonClient redisson, Bench.Worker worker) {
        String name = worker.name();
        String value = "v".repeat(worker.job.valueSize());
        return switch (worker.job.operation()) {
            case "bucket" -> {
                var bucket = redisson.<String>getBucket(name);
                yield () -> {
                    bucket.set(value);
                    expectSameLength(value, bucket.get());
                };
            }
            case "atomic" -> {
                var counter = redisson.getAtomicLong(name);
                yield () -> Operations.expect(counter.addAndGet(1) == counter.get());
            }
            case "map" -> {
                var map = redisson.<String, String>getMap(name);
                yield () -> {
                    map.fastPut("field", value);
                    expectSameLength(value, map.get("field"));
                };
            }
            case "set" -> {
                var set = redisson.<String>getSet(name);
                yield () -> Operations.expect(set.add(value) && set.remove(value));
            }
            case "sorted" -> {
                var set = redisson.<String>getScoredSortedSet(name);
                yield () -> {
                    set.add(1.5, value);
                    expectSameLength(value, set.pollFirst());
                };
            }
            case "list" -> {
                var list = redisson.<String>getList(name);
                list.add(value);
                yield () -> {
                    list.fastSet(0, value);
                    expectSameLength(value, list.get(0));
                };
            }
            case "queue" -> {
                var queue = redisson.<String>getQueue(name);
                yield () -> {
                    queue.offer(value);
                    expectSameLength(value, queue.poll());
                };
            }
            case "deque" -> {
                var deque = redisson.<String>getDeque(name);
                yield () -> {
                    deque.offerFirst(value);
                    expectSameLength(value, deque.pollLast());
                };
            }
            case "blocking" -> {
                var queue = redisson.<String>getBlockingQueue(name);
                yield () -> {
                    queue.offer(value);
                    expectSameLength(value, queue.take());
                };
            }
            case "delayed" -> {
                var due = redisson.<String>getBlockingQueue(name);
                var delayed = redisson.getDelayedQueue(due);
                worker.finish = delayed::destroy;
                yield () -> {
                    delayed.offer(value, 0, TimeUnit.MILLISECONDS);
                    expectSameLength(value, due.take());
                };
            }
            case "bitset" -> {
                var bits = redisson.getBitSet(name);
                yield () -> {
                    bits.set(1000);
                    Operations.expect(bits.get(1000));
                };
            }
            case "geo" -> {
                var geo = redisson.<String>getGeo(name);
                yield () -> {
                    geo.add(13.4, 52.5, value);
                    Operations.expect(geo.pos(value).get(value).getLatitude() > 52);
                };
            }
            case "bloom" -> {
                var filter = redisson.<String>getBloomFilter(name);
                filter.tryInit(100_000, 0.01);
                yield () -> {
                    filter.add(value);
                    Operations.expect(filter.contains(value));
                };
            }
            case "topic" -> {
                var topic = redisson.getTopic(name);
                var delivered = new Semaphore(0);
                topic.addListener(String.class, (channel, message) -> delivered.release());
                worker.finish = topic::removeAllListeners;
                yield () -> {
                    topic.publish(value);
                    delivered.acquire();
                };
            }
            case "local-map", "cached-local" -> {
                var map = redisson.getLocalCachedMap(
                    LocalCachedMapOptions.<String, String>name(name));
                map.fastPut("field", value);
                worker.finish = map::destroy;
                yield () -> expectSameLength(value, map.get("field"));
            }
            case "transaction" -> () -> {
                var transaction = redisson.createTransaction(TransactionOptions.defaults());
                var bucket = transaction.<String>getBucket(name);
                bucket.get();
                bucket.set(value);
                transaction.commit();
            };
            case "cached" -> { // equivalent to a hit in Spring's cache with a TTL
                var cache = redisson.<Integer, String>getMapCache(name);
                cache.fastPut(worker.key, value, 1, TimeUnit.MINUTES);
                worker.finish = cache::destroy;
                yield () -> expectSameLength(value, cache.get(worker.key));
            }
            default -> throw new IllegalArgumentException(worker.job.operation());
        };
    }

    private static void expectSameLength(String written, String read) {
        Operations.expect(read.length() == written.length());
    }
}
