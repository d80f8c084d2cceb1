/* Parses lockedctl's command line. The tables `commands` and `flags` drive both the parser and the
 * help text. */
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include <locked/log.h>

#include "config/url.h"
#include "core/bytes.h"
#include "ctl/inspectors.h"
#include "ctl/output.h"
#include "ctl/process/signal_relay.h"
#include "ctl/url_source.h"

static constexpr int64_t MAX_DURATION_MS = 999999999999;
static constexpr int GETOPT_OPERAND =
    1; /* getopt_long()'s result for an operand, given the "-" in `short_flags` */

enum operand_rule {
    OPERAND_NONE,
    OPERAND_OPTIONAL,
    OPERAND_REQUIRED
};

static const struct command {
    const char *name;
    const char *operands;
    int (*run)(const struct arguments *arguments);
    enum operand_rule operand;
    bool takes_program;
    const char *flags; /* the `code` of each flag that it accepts */
    const char *summary;
    bool uses_idempotency_records;
} commands[] = {
    {"list", "[PATTERN]", execute_list, OPERAND_OPTIONAL, false, "juo",
     "List held keys, their holders and waiter counts", false},
    {"show", "KEY", execute_show, OPERAND_REQUIRED, false, "ju", "Describe one key in full", false},
    {"watch", "[PATTERN]", execute_watch, OPERAND_OPTIONAL, false, "jui",
     "Print each change of holders or waiters", false},
    {"unlock", "KEY", execute_unlock, OPERAND_REQUIRED, false, "juy",
     "Force-release a lock, after confirmation", false},
    {"record", "KEY", execute_record, OPERAND_REQUIRED, false, "ju",
     "Describe the IDEMPOTENT record of one key", true},
    {"records", "[PATTERN]", execute_records, OPERAND_OPTIONAL, false, "ju",
     "List running and incomplete IDEMPOTENT records", true},
    {"clear", "KEY", execute_clear, OPERAND_REQUIRED, false, "juy",
     "Remove an IDEMPOTENT record, after confirmation", true},
    {"run", "KEY -- CMD [ARG]...", execute_run, OPERAND_REQUIRED, true, "unwmlMfE",
     "Run CMD under a lock; stop it if the lock is lost", false},
    {"doctor", "", execute_doctor, OPERAND_NONE, false, "ju",
     "Check that the store is configured safely for locks", false},
    {"sandbox", "-- CMD [ARG]...", execute_sandbox, OPERAND_NONE, true, "",
     "Run CMD with a private, temporary redis-server", false},
};

static const char short_flags[] = "-:hynE:";

static const struct flag {
    int code;
    const char *name;
    const char *value; /* the placeholder in the help text; nullptr if the flag takes no value */
    const char *summary;
} flags[] = {
    {'j', "json", nullptr, "print JSON"},
    {'u', "url-file", "FILE", "read the URL from FILE instead of LOCKED_URL"},
    {'o', "older-than", "MS", "list the holders that have held a key this long"},
    {'i', "interval", "MS", "polling interval (default 250)"},
    {'y', "yes", nullptr, "do not ask for confirmation"},
    {'n', "nonblock", nullptr, "fail at once if the lock is held"},
    {'w', "wait", "MS", "acquisition timeout (default: none)"},
    {'m', "mode", "MODE", "exclusive (default), fair, read or write"},
    {'l', "at-least", "MS", "keep the key this long, even if CMD ends sooner"},
    {'M', "at-most", "MS", "stop CMD after this long"},
    {'f', "fenced", nullptr, "give CMD a fencing token in LOCKED_TOKEN"},
    {'E', "conflict-exit-code", "N", "exit with N if the lock is not acquired (default 1)"},
    {'h', "help", nullptr, "print this help"},
    {'V', "version", nullptr, "print the version"},
};

struct command_line {
    char **argv;
    const struct command *command;
    struct arguments arguments;
    bool is_flag_set[COUNT_OF(flags)];
    bool help_requested;
    bool version_requested;
};

static bool accepts_flag(const struct command *command, const struct flag *flag) {
    return flag->code == 'h' || strchr(command->flags, flag->code) != nullptr;
}

static void print_flag(const struct flag *flag) {
    char usage[64];
    snprintf(usage, sizeof usage, "--%s %s", flag->name, flag->value != nullptr ? flag->value : "");
    if (strchr(short_flags, flag->code) != nullptr)
        printf("  -%c, %-24s%s\n", flag->code, usage, flag->summary);
    else
        printf("      %-24s%s\n", usage, flag->summary);
}

static void print_command_help(const struct command *command) {
    printf("Usage: lockedctl %s [OPTION]... %s\n%s.\n\n", command->name, command->operands,
           command->summary);
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        if (accepts_flag(command, &flags[i]))
            print_flag(&flags[i]);
    }
}

static void print_help(void) {
    puts("Usage: lockedctl COMMAND [OPTION]...\nInspect and manage locks in the store at "
         "LOCKED_URL.\n");
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        printf("  %-8s%-21s%s\n", commands[i].name, commands[i].operands, commands[i].summary);
    puts("\nKeys are written without the prefix. A PATTERN is a glob, such as 'order:*'.\n"
         "'lockedctl COMMAND --help' lists a command's options; --version prints the version.\n\n"
         "Exit codes: 0 success, 1 not held, not confirmed, busy or a check failed,\n"
         "2 bad input, 69 store unavailable, 75 lock lost; otherwise CMD's own.");
}

static int parse_number(const struct flag *flag, int64_t min, int64_t max, int64_t *number) {
    if (locked_parse_number(to_bytes(optarg), min, max, number))
        return EXIT_OK;
    return print_error(EXIT_USAGE, "--%s takes %s from %" PRId64 " to %" PRId64, flag->name,
                       strcmp(flag->value, "MS") == 0 ? "milliseconds" : "a number", min, max);
}

static int parse_mode(enum locked_mode *mode) {
    static const char *const names[] = {[LOCKED_EXCLUSIVE] = "exclusive",
                                        [LOCKED_FAIR] = "fair",
                                        [LOCKED_READ] = "read",
                                        [LOCKED_WRITE] = "write"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        *mode = (enum locked_mode)i;
        if (strcmp(optarg, names[i]) == 0)
            return EXIT_OK;
    }
    return print_error(EXIT_USAGE, "--mode takes exclusive, fair, read or write");
}

static int apply_flag(struct command_line *line, const struct flag *flag) {
    struct arguments *arguments = &line->arguments;
    switch (flag->code) {
    case 'i':
        return parse_number(flag, 1, MAX_DURATION_MS, &arguments->interval_ms);
    case 'o':
        return parse_number(flag, 0, MAX_DURATION_MS, &arguments->min_age_ms);
    case 'w':
        return parse_number(flag, 0, MAX_DURATION_MS, &arguments->lock.wait);
    case 'l':
        return parse_number(flag, 1, MAX_DURATION_MS, &arguments->lock.at_least);
    case 'M':
        return parse_number(flag, 1, MAX_DURATION_MS, &arguments->lock.at_most);
    case 'E':
        return parse_number(flag, 0, UINT8_MAX, &arguments->busy_exit_code);
    case 'm':
        return parse_mode(&arguments->lock.mode);
    case 'u':
        arguments->url_file = optarg;
        break;
    case 'n':
        arguments->lock.wait = 0;
        break;
    default:
        arguments->json |= flag->code == 'j';
        arguments->yes |= flag->code == 'y';
        arguments->lock.fenced |= flag->code == 'f';
        line->help_requested |= flag->code == 'h';
        line->version_requested |= flag->code == 'V';
    }
    return EXIT_OK;
}

static int parse_flag(struct command_line *line, int code, const char *argument) {
    if (code == ':')
        return print_error(EXIT_USAGE, "%s needs a value", argument);
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        line->is_flag_set[i] |= flags[i].code == code;
        if (flags[i].code == code)
            return apply_flag(line, &flags[i]);
    }
    if (optopt != 0 && strncmp(argument, "--", 2) == 0)
        return print_error(EXIT_USAGE, "%.*s takes no value", (int)strcspn(argument, "="),
                           argument);
    /* What follows "=" may be a URL with its password. */
    return print_error(EXIT_USAGE, "unknown option %.*s; see --help", (int)strcspn(argument, "="),
                       argument);
}

static int parse_command(struct command_line *line, const char *name) {
    if (strcmp(name, "help") == 0) {
        line->help_requested = true;
        return EXIT_OK;
    }
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(name, commands[i].name) == 0) {
            line->command = &commands[i];
            return EXIT_OK;
        }
    }
    return print_error(EXIT_USAGE, "unknown command %.*s; see --help", (int)strcspn(name, ":"),
                       name);
}

static int parse_operand(struct command_line *line, char **argument) {
    const struct command *command = line->command;
    if (command == nullptr)
        return parse_command(line, *argument);
    if (command->operand != OPERAND_NONE && line->arguments.operand == nullptr)
        line->arguments.operand = *argument;
    else if (command->takes_program) /* a second "--" is left after `run -- "$key"` */
        line->arguments.program = strcmp(*argument, "--") != 0 ? argument : nullptr;
    else
        return print_error(EXIT_USAGE, "too many arguments; usage: lockedctl %s %s", command->name,
                           command->operands);
    return EXIT_OK;
}

static int parse_command_line(struct command_line *line, int argc, char **argv) {
    struct option options[COUNT_OF(flags) + 1] = {};
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        options[i] =
            (struct option){flags[i].name, flags[i].value != nullptr, nullptr, flags[i].code};
    int result = EXIT_OK;
    while (result == EXIT_OK && line->arguments.program == nullptr) {
        char **argument = &argv[optind];
        int code = getopt_long(argc, argv, short_flags, options, nullptr);
        if (code == -1)
            break;
        result = code == GETOPT_OPERAND ? parse_operand(line, argument)
                                        : parse_flag(line, code, *argument);
    }
    for (int i = optind; i < argc && result == EXIT_OK && line->arguments.program == nullptr; i++)
        result = parse_operand(line, &argv[i]);
    return result;
}

static int dispatch_to_store(const struct command_line *line, const char *url) {
    const struct scheme *scheme = locked_find_scheme(url);
    /* The URL parser reports an unknown scheme. */
    enum store_type store_type = scheme != nullptr ? scheme->store_type : STORE_REDIS;
    if (store_type == STORE_MEMORY)
        return print_error(EXIT_USAGE,
                           "memory:// is private to one process, so lockedctl cannot see or take "
                           "its locks; `lockedctl sandbox` starts a temporary server");
    if (store_type != STORE_REDIS && line->command->uses_idempotency_records)
        return print_error(EXIT_USAGE,
                           "%s is not available with %s, which has no IDEMPOTENT records",
                           line->command->name, locked_get_store_name(store_type));
    if (find_inspector(store_type) == nullptr)
        return execute_zookeeper_program(url, line->argv);
    struct arguments arguments = line->arguments;
    arguments.url = url;
    return line->command->run(&arguments);
}

static int run_with_url(const struct command_line *line) {
    struct error error;
    char *url = read_url(line->arguments.url_file, &error);
    int exit_code = url != nullptr ? dispatch_to_store(line, url) : report_failure(&error);
    free(url);
    return exit_code;
}

static int run_command(const struct command_line *line) {
    const struct command *command = line->command;
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        if (line->is_flag_set[i] && !accepts_flag(command, &flags[i]))
            return print_error(EXIT_USAGE, "%s has no option --%s", command->name, flags[i].name);
    }
    if ((command->operand == OPERAND_REQUIRED && line->arguments.operand == nullptr) ||
        (command->takes_program && line->arguments.program == nullptr))
        return print_error(EXIT_USAGE, "usage: lockedctl %s %s", command->name, command->operands);
    return strchr(command->flags, 'u') != nullptr ? run_with_url(line)
                                                  : command->run(&line->arguments);
}

static int dispatch_command_line(const struct command_line *line) {
    if (line->version_requested)
        puts("lockedctl " LOCKED_VERSION_TEXT);
    else if (line->help_requested && line->command != nullptr)
        print_command_help(line->command);
    else if (line->help_requested)
        print_help();
    else if (line->command == nullptr)
        return print_error(EXIT_USAGE, "missing command; see --help");
    else
        return run_command(line);
    return EXIT_OK;
}

/* Every error that the library logs also fails a call, which the commands report themselves. */
static void ignore_log(const char *, void *) {
}

int main(int argc, char **argv) {
    struct command_line line = {.argv = argv,
                                .arguments = {.interval_ms = 250,
                                              .min_age_ms = -1,
                                              .busy_exit_code = EXIT_NEGATIVE,
                                              .lock = LOCKED_DEFAULTS}};
    line.arguments.lock.wait = LOCKED_FOREVER;
    locked_set_log(ignore_log, nullptr);
    int result = parse_command_line(&line, argc, argv);
    if (result == EXIT_OK)
        result = dispatch_command_line(&line);
    if (fflush(stdout) != 0 || ferror(stdout))
        return print_error(EXIT_OUTPUT, "cannot write the output: %s", strerror(errno));
    raise_received_signal(result);
    return result;
}
