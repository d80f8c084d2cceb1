#include "simulation/trace.h"

#include "simulation/scheduler.h"

#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

FILE *trace_output;

static uint64_t trace_hash;
static char failure_prefix[32];

static void write_line(FILE *output, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

static void write_line(FILE *output, const char *format, va_list arguments) {
    nanos elapsed = get_virtual_time() - START_TIME;
    fprintf(output, "%" PRId64 ".%06" PRId64 " ", elapsed / SECOND, elapsed % SECOND / MICROSECOND);
    vfprintf(output, format, arguments);
    fputc('\n', output);
}

void write_trace_line(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_line(trace_output, format, arguments);
    va_end(arguments);
}

void begin_trace(uint32_t seed) {
    trace_hash = 0;
    snprintf(failure_prefix, sizeof failure_prefix, "seed %" PRIu32 " failed: ", seed);
}

void add_to_trace_hash(uint64_t value) {
    trace_hash = (trace_hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    trace_hash ^= trace_hash >> 32;
}

uint64_t get_trace_hash(void) {
    return trace_hash;
}

void fail_simulation(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs(failure_prefix, stdout);
    write_line(stdout, format, arguments);
    va_end(arguments);
    fflush(nullptr);
    _exit(1);
}

static void report_crash(int) {
    static const char message[] = "crash\n";
    if (write(STDOUT_FILENO, failure_prefix, strlen(failure_prefix)) < 0 ||
        write(STDOUT_FILENO, message, sizeof message - 1) < 0)
        _exit(2);
    _exit(1);
}

void install_crash_handler(void) {
    signal(SIGABRT, report_crash);
    signal(SIGSEGV, report_crash);
}
