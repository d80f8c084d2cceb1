#include "ctl/doctor/findings.h"

#include <stdarg.h>
#include <stdlib.h>

#include "core/bytes.h"
#include "ctl/output.h"

static const char *const verdict_names[] = {
    [VERDICT_OK] = "ok", [VERDICT_WARN] = "warn", [VERDICT_FAIL] = "fail"};

static json_t *string_to_json(const char *text) {
    return text != nullptr ? bytes_to_json(to_bytes(text)) : json_null();
}

static void print_finding(const char *server, const char *check, enum verdict verdict,
                          const char *detail, const char *remedy) {
    printf("%-6s%-13s", verdict_names[verdict], check);
    if (server != nullptr) {
        print_bytes(stdout, to_bytes(server));
        fputs(": ", stdout);
    }
    print_bytes(stdout, to_bytes(detail));
    if (remedy != nullptr) {
        printf("\n%-19s", "      remedy:");
        char *text =
            escape_bytes(to_bytes(remedy), ""); /* single backslashes, so it can be pasted */
        fputs(text, stdout);
        free(text);
    }
    putchar('\n');
    fflush(stdout);
}

void add_finding(struct findings *findings, const char *check, enum verdict verdict,
                 const char *remedy, const char *format, ...) {
    char detail[2 * ERROR_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);
    findings->has_failure = findings->has_failure || verdict == VERDICT_FAIL;
    if (findings->json_array == nullptr)
        print_finding(findings->server, check, verdict, detail, remedy);
    else
        json_array_append_new(
            findings->json_array,
            check_allocation(json_pack("{ss so ss so so}", "check", check, "server",
                                       string_to_json(findings->server), "verdict",
                                       verdict_names[verdict], "detail", string_to_json(detail),
                                       "remedy", string_to_json(remedy))));
}
