import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The measurement loop of the Java benchmark drivers. ../c/driver.h describes the protocol. */
final class Bench {
    private static final int WAIT_BUCKETS = 1280;
    private static final int GRANT_COUNT_OFFSET = 8;
    private static final int HELD_NS_OFFSET = 16;
    private static final VarHandle COUNTER =
        MethodHandles.byteBufferViewVarHandle(long[].class, ByteOrder.nativeOrder());

    record Job(String operation, int threads, int durationMs, int spread, int keys, int holders,
               int bodyUs, int valueSize, int waitMs, int inFlight, int processes, String name,
               String countersPath, String server) {
        static Job parse(String line) {
            String[] words = line.split(" ", 14);
            int[] n = Stream.of(words).skip(1).limit(10).mapToInt(Integer::parseInt).toArray();
            return new Job(words[0], n[0], n[1], n[2], n[3], n[4], n[5], n[6], n[7], n[8],
                           Math.max(1, n[9]), words[11], words[12], words[13]);
        }
    }

    interface Call {
        void run() throws Exception;
    }

    /** One connection of the library that is measured. */
    interface Client {
        /** Runs the job of {@code worker}, on its thread. */
        void run(Worker worker) throws Exception;

        void close();
    }

    interface Connector {
        Client connect(String server) throws Exception;
    }

    final class Worker {
        final Job job = Bench.this.job;
        final long[] waits = new long[WAIT_BUCKETS];
        int key;
        long refusalCount;
        Call finish = () -> { };
        private long entered;

        String name() {
            return job.name + key;
        }

        void body() {
            entered = System.nanoTime();
            if ((long) COUNTER.getAndAdd(counters, key * 64, 1L) >= job.holders) {
                overlaps.incrementAndGet();
            }
            if (job.bodyUs >= 1000) {
                LockSupport.parkNanos(job.bodyUs * 1000L);
            }
            while (job.bodyUs > 0 && System.nanoTime() < entered + job.bodyUs * 1000L) {
                Thread.onSpinWait();
            }
            if (job.processes > 1) {
                COUNTER.getAndAdd(counters, key * 64 + GRANT_COUNT_OFFSET, 1L);
                COUNTER.getAndAdd(counters, key * 64 + HELD_NS_OFFSET, System.nanoTime() - entered);
            }
            COUNTER.getAndAdd(counters, key * 64, -1L);
        }

        /** Waits for the other workers, and returns the nanoTime after which no call may start. */
        long startSample() throws Exception {
            start.await();
            return deadline;
        }

        void recordWait(long waitNs) {
            waits[(Float.floatToRawIntBits(waitNs + 1) >> 18) - (127 << 5)]++;
        }

        /** Repeats {@code call} for the duration of the job. */
        void repeatCall(Call call) throws Exception {
            startSample();
            for (long callStart = System.nanoTime(); callStart < deadline;
                 callStart = System.nanoTime()) {
                if (job.spread > 1) {
                    key = (int) Math.pow(job.spread, ThreadLocalRandom.current().nextDouble()) - 1;
                }
                entered = 0;
                call.run();
                recordWait((entered != 0 ? entered : System.nanoTime()) - callStart);
            }
            finish.run();
        }
    }

    private final Job job;
    private final ByteBuffer counters;
    private final CyclicBarrier start;
    private final AtomicLong overlaps = new AtomicLong();
    private long deadline;

    private Bench(Job job) throws IOException {
        this.job = job;
        start = new CyclicBarrier(job.threads * job.processes, () ->
            deadline = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(job.durationMs));
        try (var file = FileChannel.open(Path.of(job.countersPath), StandardOpenOption.READ,
                                         StandardOpenOption.WRITE)) {
            counters = file.map(FileChannel.MapMode.READ_WRITE, 0, file.size());
        }
    }

    private void run(List<Client> clients) throws InterruptedException {
        Worker[] workers = new Worker[job.threads * job.processes];
        Thread[] threads = new Thread[workers.length];
        for (int i = 0; i < workers.length; i++) {
            Client client = clients.get(i / job.threads);
            Worker worker = workers[i] = new Worker();
            worker.key = job.spread == 0 ? i : 0;
            threads[i] = new Thread(() -> {
                try {
                    client.run(worker);
                } catch (Exception e) {
                    e.printStackTrace();
                    System.exit(1);
                }
            });
            threads[i].start();
        }
        for (Thread thread : threads) {
            thread.join();
        }
        StringBuilder reply = new StringBuilder().append(overlaps).append(' ')
            .append(Stream.of(workers).mapToLong(w -> w.refusalCount).sum());
        IntStream.range(0, WAIT_BUCKETS).forEach(bucket ->
            reply.append(' ').append(Stream.of(workers).mapToLong(w -> w.waits[bucket]).sum()));
        System.out.println(reply);
    }

    private static void closeClients(List<Client> clients, int remainingCount) {
        while (clients.size() > remainingCount) {
            clients.removeLast().close();
        }
    }

    /** One JVM serves every job, to keep JIT-compiled code. "disconnect" closes its clients. */
    static void serveJobs(Connector connector) throws Exception {
        var input = new BufferedReader(new InputStreamReader(System.in));
        var clients = new ArrayList<Client>();
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            if (line.equals("disconnect")) {
                closeClients(clients, 0);
                System.out.println();
                continue;
            }
            Job job = Job.parse(line);
            closeClients(clients, job.processes);
            while (clients.size() < job.processes) {
                clients.add(connector.connect(job.server));
            }
            new Bench(job).run(clients);
        }
        System.exit(0);
    }
}
