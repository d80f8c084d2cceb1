#include "ctl/inspect/format.h"

#include <inttypes.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include "core/bytes.h"
#include "core/clock.h"
#include "ctl/output.h"

#define ROW_PREFIX_FORMAT "%-9s  %8s  %7s  %-*s  "

enum client_kind {
    CLIENT_C,
    CLIENT_JAVA,
    CLIENT_CURATOR,
    CLIENT_UNKNOWN
};

/* The parts of an owner id: "<host>/<pid>/<random>:<serial>" from C, or "<UUID>:<thread>" from
 * Redisson. Either may have a suffix. A reservation has "reserved" in place of the serial. A holder
 * from Curator has the name of its node, "_c_<UUID>-<marker><sequence>". */
struct owner_info {
    enum client_kind client;
    struct locked_bytes host_or_client_id;
    json_int_t pid_or_thread;
};

struct duration {
    char text[32];
};

static struct owner_info parse_owner_id(struct holder holder) {
    static const char *const expressions[] = {
        [CLIENT_C] = "^([A-Za-z0-9.-]*)/([0-9]{1,10})/[0-9a-f]{16}:([0-9]+(:.*)?|reserved)$",
        [CLIENT_JAVA] = "^([0-9a-f]{8}-[0-9a-f-]{27}):([0-9]{1,18})(:.*)?$",
        [CLIENT_CURATOR] = "^(_c_[0-9a-f-]{36})-[A-Za-z_-]+([0-9]{10})$"};
    static regex_t patterns[CLIENT_UNKNOWN];
    const char *id = holder.id.data;
    for (enum client_kind client = CLIENT_C; client < CLIENT_UNKNOWN; client++) {
        regex_t *pattern = &patterns[client];
        regmatch_t matches[3];
        if ((pattern->re_nsub > 0 || regcomp(pattern, expressions[client], REG_EXTENDED) == 0) &&
            regexec(pattern, id, COUNT_OF(matches), matches, 0) == 0)
            return (struct owner_info){client,
                                       {id, (size_t)matches[1].rm_eo},
                                       strtoll(id + matches[2].rm_so, nullptr, 10)};
    }
    return (struct owner_info){.client = CLIENT_UNKNOWN};
}

static json_t *ttl_to_json(int64_t ms) {
    return ms >= 0 ? json_integer(ms) : json_null();
}

static json_t *text_to_json(const char *text) {
    return text[0] != '\0' ? bytes_to_json(to_bytes(text)) : json_null();
}

static json_t *description_to_json(const struct locked_holder *description) {
    return json_pack("{ss so sI so so so so}", "client", "c", "host",
                     text_to_json(description->host), "pid", (json_int_t)description->pid,
                     "function", text_to_json(description->function), "file",
                     text_to_json(description->file), "line",
                     description->line > 0 ? json_integer(description->line) : json_null(), "label",
                     text_to_json(description->label));
}

static json_t *holder_to_json(const struct key_state *state, size_t index) {
    struct holder holder = state->holders[index];
    struct locked_holder description = state->holders[index].description;
    struct owner_info owner = parse_owner_id(holder);
    json_t *value = check_allocation(
        json_pack("{so so}", "id", bytes_to_json(holder.id), "ttl_ms", ttl_to_json(holder.ttl_ms)));
    if (owner.client == CLIENT_C)
        json_object_update_new(value, json_pack("{ss so sI}", "client", "c", "host",
                                                bytes_to_json(owner.host_or_client_id), "pid",
                                                owner.pid_or_thread));
    if (owner.client == CLIENT_JAVA)
        json_object_update_new(
            value, json_pack("{ss sI}", "client", "java", "thread", owner.pid_or_thread));
    if (owner.client == CLIENT_CURATOR)
        json_object_update_new(
            value, json_pack("{ss so}", "client", "java", "host", text_to_json(description.host)));
    if (description.age_ms >= 0)
        json_object_set_new(value, "age_ms", json_integer(description.age_ms));
    if (description.age_ms >= 0 && description.pid != 0)
        json_object_update_new(value, description_to_json(&description));
    return value;
}

json_t *key_state_to_json(const struct key_state *state) {
    json_t *holders = check_allocation(json_array());
    for (size_t i = 0; i < state->holder_count; i++)
        json_array_append_new(holders, holder_to_json(state, i));
    json_t *value = check_allocation(json_pack(
        "{so ss so so sI so}", "key", bytes_to_json(state->key), "kind", get_kind_name(state),
        "mode", state->kind == KEY_LOCK ? bytes_to_json(to_bytes(state->mode)) : json_null(),
        "ttl_ms", ttl_to_json(state->ttl_ms), "waiters", (json_int_t)state->waiter_count, "holders",
        holders));
    if (state->kind == KEY_COUNTER)
        json_object_set_new(value, "count", json_integer(state->limit));
    if (state->kind == KEY_PERMITS || state->kind == KEY_RATE) {
        json_object_set_new(value, "used", json_integer(state->used));
        json_object_set_new(value, "limit", json_integer(state->limit));
    }
    if (state->kind == KEY_RATE)
        json_object_set_new(value, "per_ms", json_integer(state->per_ms));
    if (state->agreeing_server_count > 0 && state->kind != KEY_FREE)
        json_object_set_new(value, "servers",
                            json_integer((json_int_t)state->agreeing_server_count));
    return value;
}

static struct duration format_duration(int64_t ms) {
    if (ms == TTL_OF_SESSION)
        return (struct duration){"session"};
    struct duration duration = {"for ever"};
    int64_t minutes = ms / 60000;
    if (minutes >= 60)
        snprintf(duration.text, sizeof duration.text, "%" PRId64 "h%02dm", minutes / 60,
                 (int)(minutes % 60));
    else if (minutes >= 1)
        snprintf(duration.text, sizeof duration.text, "%dm%02ds", (int)minutes,
                 (int)(ms / 1000 % 60));
    else if (ms >= 0)
        snprintf(duration.text, sizeof duration.text, "%.1fs", (double)ms / 1000);
    return duration;
}

static char *format_holder(const struct key_state *state, size_t index) {
    struct holder holder = state->holders[index];
    struct owner_info owner = parse_owner_id(holder);
    struct locked_holder description = state->holders[index].description;
    if (state->kind == KEY_PERMITS && description.pid != 0)
        return format_string("%s pid %" PRId64, description.host, description.pid);
    if (owner.client == CLIENT_UNKNOWN)
        return escape_bytes(holder.id, "\\");
    if (owner.client == CLIENT_CURATOR) {
        char *host = escape_bytes(to_bytes(description.host), "\\");
        char *name = format_string("Java %s", host);
        free(host);
        return name;
    }
    const char *label = holder.is_retained ? "kept after " : "";
    if (strcmp(strrchr(holder.id.data, ':'), ":reserved") == 0)
        label = "reserved for waiter ";
    return format_string("%s%.*s %s %lld", owner.client == CLIENT_JAVA ? "Java " : label,
                         (int)owner.host_or_client_id.size,
                         (const char *)owner.host_or_client_id.data,
                         owner.client == CLIENT_JAVA ? "thread" : "pid", owner.pid_or_thread);
}

static char *format_holder_summary(const struct key_state *state) {
    char *first = format_holder(state, 0);
    if (state->holder_count == 1)
        return first;
    char *summary = format_string("%s +%zu", first, state->holder_count - 1);
    free(first);
    return summary;
}

static char *format_summary(const struct key_state *state) {
    switch (state->kind) {
    case KEY_PERMITS:
        return format_string("%" PRId64 " of %" PRId64 " taken", state->used, state->limit);
    case KEY_RATE:
        return format_string("%" PRId64 " of %" PRId64 " in %" PRId64 " ms", state->used,
                             state->limit, state->per_ms);
    case KEY_COUNTER:
        return format_string("%" PRId64, state->limit);
    default:
        return state->holder_count > 0 ? format_holder_summary(state) : format_string("-");
    }
}

static void print_field(FILE *out, const char *label, struct locked_bytes value) {
    fprintf(out, "%-9s", label);
    print_bytes(out, value);
    fputc('\n', out);
}

/* The function and its source location, unescaped; empty for a plain call. */
static char *format_site(const struct locked_holder *description) {
    return description->function[0] == '\0' ? format_string("%s", "")
                                            : format_string("%s() at %s:%d", description->function,
                                                            description->file, description->line);
}

static void print_description(FILE *out, const struct locked_holder *description) {
    if (description->age_ms >= 0)
        print_field(out, "  age", to_bytes(format_duration(description->age_ms).text));
    char *site = format_site(description);
    if (site[0] != '\0')
        print_field(out, "  in", to_bytes(site));
    if (description->label[0] != '\0')
        print_field(out, "  label", to_bytes(description->label));
    free(site);
}

void print_key_details(FILE *out, const struct key_state *state) {
    print_field(out, "key", state->key);
    print_field(out, "name", state->name);
    print_field(out, "mode", to_bytes(state->mode));
    if (state->kind != KEY_LOCK && state->kind <= KEY_COUNTER) {
        char *summary = format_summary(state);
        print_field(out, "state", to_bytes(summary));
        free(summary);
    }
    if (state->kind != KEY_FREE)
        fprintf(out, "left     %s\n", format_duration(state->ttl_ms).text);
    if (state->kind != KEY_FREE && state->agreeing_server_count > 0)
        fprintf(out, "servers  %zu\n", state->agreeing_server_count);
    fprintf(out, "waiters  %" PRId64 "\n", state->waiter_count);
    for (size_t i = 0; i < state->holder_count; i++) {
        struct locked_holder description = state->holders[i].description;
        char *name = format_holder(state, i);
        fprintf(out, "holder   %s (%s)\n", name, format_duration(state->holders[i].ttl_ms).text);
        print_description(out, &description);
        free(name);
    }
}

void print_table_header(int width) {
    printf(ROW_PREFIX_FORMAT "KEY\n", "MODE", "LEFT", "WAITERS", width, "HOLDER");
}

/* The key is the last column, because its display width is unknown. */
void print_table_row(const struct key_state *state, int width) {
    char *mode = escape_bytes(to_bytes(state->mode), "\\");
    char *waiter_count = format_string("%" PRId64, state->waiter_count);
    char *summary = format_summary(state);
    printf(ROW_PREFIX_FORMAT, mode, format_duration(state->ttl_ms).text, waiter_count, width,
           summary);
    print_bytes(stdout, state->key);
    putchar('\n');
    free(summary);
    free(waiter_count);
    free(mode);
}

int get_holder_column_width(const struct key_state *state) {
    char *summary = format_summary(state);
    int width = (int)strlen(summary);
    free(summary);
    return width;
}

enum {
    COLUMN_HOLDER,
    COLUMN_SITE,
    COLUMN_LABEL,
    COLUMN_COUNT
};

static char *format_cell(const char *text) {
    return escape_bytes(to_bytes(text[0] != '\0' ? text : "-"), "\\");
}

/* Widens `widths` to the holder's cells, and with `prints` also prints its row. */
static void format_age_row(const struct key_state *state, size_t index, int widths[COLUMN_COUNT],
                           bool prints) {
    struct locked_holder description = state->holders[index].description;
    char *site = format_site(&description);
    char *cells[COLUMN_COUNT] = {format_holder(state, index), format_cell(site),
                                 format_cell(description.label)};
    if (prints)
        printf("%8s  %-9s  ",
               description.age_ms >= 0 ? format_duration(description.age_ms).text : "-",
               state->mode);
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        widths[i] = (int)max_i64(widths[i], (int64_t)strlen(cells[i]));
        if (prints)
            printf("%-*s  ", widths[i], cells[i]);
        free(cells[i]);
    }
    free(site);
    if (prints) {
        print_bytes(stdout, state->key);
        putchar('\n');
    }
}

static void format_age_rows(const struct key_state *states, size_t count, int64_t min_age_ms,
                            int widths[COLUMN_COUNT], bool prints) {
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < states[i].holder_count; j++)
            if (is_holder_older(&states[i], j, min_age_ms))
                format_age_row(&states[i], j, widths, prints);
}

void print_age_table(const struct key_state *states, size_t count, int64_t min_age_ms) {
    int widths[COLUMN_COUNT] = {(int)strlen("HOLDER"), (int)strlen("FUNCTION"),
                                (int)strlen("LABEL")};
    format_age_rows(states, count, min_age_ms, widths, false);
    printf("%8s  %-9s  %-*s  %-*s  %-*s  KEY\n", "AGE", "MODE", widths[COLUMN_HOLDER], "HOLDER",
           widths[COLUMN_SITE], "FUNCTION", widths[COLUMN_LABEL], "LABEL");
    format_age_rows(states, count, min_age_ms, widths, true);
}
