#include "ctl/output.h"

#include <stdarg.h>
#include <stdlib.h>
#include <strings.h>

#include "core/bytes.h"
#include "core/escape.h"

static constexpr int MESSAGE_SIZE = 1024;

/* Does not allocate, because it also reports a failed allocation. */
int print_error(int exit_code, const char *format, ...) {
    char raw[MESSAGE_SIZE];
    char escaped[ESCAPED_SIZE(MESSAGE_SIZE)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);
    locked_escape_text(to_bytes(raw), "", escaped, sizeof escaped);
    fprintf(stderr, "lockedctl: %s\n", escaped);
    return exit_code;
}

static int status_to_exit_code(enum locked_status status) {
    switch (status) {
    case LOCKED_BUSY:
        return EXIT_NEGATIVE;
    case LOCKED_INVALID:
        return EXIT_USAGE;
    case LOCKED_LOST:
        return EXIT_LOST;
    default:
        return EXIT_UNAVAILABLE;
    }
}

int report_failure(const struct error *error) {
    return print_error(status_to_exit_code(error->status), "%s", error->text);
}

int report_last_error(void) {
    return print_error(status_to_exit_code(locked_last_status()), "%s", locked_last_error());
}

int ask_for_confirmation(const char *question) {
    fprintf(stderr, "%s [y/N] ", question);
    char answer[16];
    if (fgets(answer, sizeof answer, stdin) == nullptr) {
        fputc('\n', stderr);
        return print_error(EXIT_NEGATIVE,
                           "no answer, so nothing changed; --yes skips the question");
    }
    answer[strcspn(answer, " \r\n")] = '\0';
    if (strcasecmp(answer, "y") == 0 || strcasecmp(answer, "yes") == 0)
        return EXIT_OK;
    return print_error(EXIT_NEGATIVE, "nothing changed");
}

void *check_allocation(void *allocated) {
    if (allocated == nullptr)
        exit(print_error(EXIT_UNAVAILABLE, "out of memory"));
    return allocated;
}

char *copy_bytes(struct locked_bytes bytes) {
    char *copy = check_allocation(malloc(bytes.size + 1));
    *(char *)mempcpy(copy, bytes.data, bytes.size) = '\0';
    return copy;
}

void *reserve_item(void *items, size_t count, size_t item_size) {
    bool is_full = (count & (count - 1)) == 0; /* capacities are powers of two */
    return is_full ? check_allocation(reallocarray(items, count > 0 ? 2 * count : 1, item_size))
                   : items;
}

char *format_string(const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    return check_allocation(size >= 0 ? text : nullptr);
}

char *escape_bytes(struct locked_bytes bytes, const char *special) {
    char *text = check_allocation(malloc(ESCAPED_SIZE(bytes.size)));
    locked_escape_text(bytes, special, text, ESCAPED_SIZE(bytes.size));
    return text;
}

void print_bytes(FILE *out, struct locked_bytes bytes) {
    char *text = escape_bytes(bytes, "\\");
    fputs(text, out);
    free(text);
}

json_t *bytes_to_json(struct locked_bytes bytes) {
    json_t *string = json_stringn(bytes.data, bytes.size);
    if (string != nullptr)
        return string;
    char *text = escape_bytes(bytes, "\\");
    string = check_allocation(json_string(text));
    free(text);
    return string;
}

void print_json(json_t *value) {
    char *text = check_allocation(json_dumps(check_allocation(value), JSON_ENSURE_ASCII));
    for (const char *at = text; *at != '\0'; at++) {
        if (*at == '\x7f') /* DEL is the only control character that jansson does not escape */
            fputs("\\u007F", stdout);
        else
            putchar(*at);
    }
    free(text);
    json_decref(value);
}
