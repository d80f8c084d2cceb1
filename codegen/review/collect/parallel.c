#include "review/collect/parallel.h"

#include <clang-c/Index.h>
#include <pthread.h>
#include <sched.h>
#include <search.h>
#include <string.h>
#include <unistd.h>

#include "review/collect/collect.h"

enum {
    STACK_SIZE = 64 << 20 /* the walk recurses as deeply as libclang's parser, which has 8 MB */
};

/* A query for a compiler's macros and headers, shared by all files with the same command line. */
struct query {
    const char *key;
    string_list command_line;
    pthread_mutex_t mutex;
    bool has_result;
    struct toolchain toolchain;
};

struct job_queue {
    const struct database *database;
    file_list files;
    LIST(struct query *) queries; /* for each file */
    bool shows_progress;
    pthread_mutex_t mutex; /* guards `started_count` and the progress line */
    size_t started_count;
};

static int compare_queries(const void *left, const void *right) {
    const struct query *a = left, *b = right;
    return strcmp(a->key, b->key);
}

static void share_queries(struct arena *arena, struct job_queue *job_queue) {
    void *tree = nullptr;
    EACH(command, job_queue->database->commands) {
        struct query *query = arena_alloc(arena, sizeof *query);
        query->command_line =
            toolchain_build_query(arena, command->compiler, command_parse(arena, command->flags));
        query->mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
        struct string_builder key;
        fputs(command->directory, string_builder_open(&key));
        EACH(word, query->command_line)
            fprintf(key.stream, "\n%s", *word);
        query->key = string_builder_close(&key, arena);
        struct query **shared = tsearch(query, &tree, compare_queries);
        APPEND(arena, job_queue->queries, shared ? *shared : query);
    }
    free_tree(tree);
}

static void read_file(struct job_queue *job_queue, size_t index) {
    const struct compile_command *command = &job_queue->database->commands.items[index];
    struct file_summary *summary = &job_queue->files.items[index];
    struct query *query = job_queue->queries.items[index];
    pthread_mutex_lock(&query->mutex);
    if (!query->has_result)
        query->toolchain =
            toolchain_run_query(&summary->arena, command->directory, query->command_line);
    query->has_result = true;
    pthread_mutex_unlock(&query->mutex);
    collect_file(job_queue->database, command, query->toolchain, summary);
}

static void *read_files(void *context) {
    struct job_queue *job_queue = context;
    pthread_mutex_lock(&job_queue->mutex);
    while (job_queue->started_count < job_queue->files.count) {
        size_t index = job_queue->started_count++;
        if (job_queue->shows_progress)
            fprintf(stderr, "\rlocked-gen: reading file %zu of %zu", index + 1,
                    job_queue->files.count);
        fflush(stderr);
        pthread_mutex_unlock(&job_queue->mutex);
        read_file(job_queue, index);
        pthread_mutex_lock(&job_queue->mutex);
    }
    pthread_mutex_unlock(&job_queue->mutex);
    return nullptr;
}

static size_t get_processor_count(void) {
    cpu_set_t set;
    return sched_getaffinity(0, sizeof set, &set) == 0 ? (size_t)CPU_COUNT(&set) : 1;
}

file_list collect_files(struct arena *arena, const struct database *database, size_t jobs) {
    size_t count = database->commands.count;
    struct job_queue job_queue = {
        .database = database,
        .files = {arena_alloc(arena, count * sizeof(struct file_summary)), count},
        .shows_progress = isatty(STDERR_FILENO),
        .mutex = PTHREAD_MUTEX_INITIALIZER};
    share_queries(arena, &job_queue);
    /* The first index sets up LLVM's globals, which is not safe from several threads. */
    clang_disposeIndex(clang_createIndex(0, 0));

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    LIST(pthread_t) threads = {};
    jobs = jobs ? jobs : get_processor_count();
    for (pthread_t thread; threads.count < jobs && threads.count < count &&
                           pthread_create(&thread, &attributes, read_files, &job_queue) == 0;)
        APPEND(arena, threads, thread);
    pthread_attr_destroy(&attributes);
    if (threads.count == 0)
        read_files(&job_queue);
    EACH(thread, threads)
        pthread_join(*thread, nullptr);
    if (job_queue.shows_progress)
        fputs("\r\033[K", stderr);
    return job_queue.files;
}
