/* Each field is text that ends with a NUL. The transfer functions describe the format once: they
 * write a field when encoding, and assign it when decoding. */
#include "review/model/call_encoding.h"

#include <string.h>

struct codec {
    struct file_summary *summary;
    FILE *out; /* NULL when decoding */
    const char *next, *end;
    bool is_malformed;
};

static const char *read_field(struct codec *codec) {
    codec->is_malformed |= codec->next >= codec->end;
    if (codec->is_malformed)
        return "";
    const char *field = codec->next;
    codec->next += strlen(field) + 1;
    return field;
}

/* A prefix distinguishes the empty string from NULL. */
static void transfer_optional_string(struct codec *codec, const char **text) {
    if (codec->out) {
        fprintf(codec->out, "%s%s%c", *text ? "=" : "", *text ? *text : "", '\0');
        return;
    }
    const char *field = read_field(codec);
    *text = *field ? field + 1 : nullptr;
}

static void transfer_string(struct codec *codec, const char **text) {
    transfer_optional_string(codec, text);
    codec->is_malformed |= !*text;
}

static long long transfer_number(struct codec *codec, long long number) {
    if (!codec->out)
        return strtoll(read_field(codec), nullptr, 10);
    fprintf(codec->out, "%lld%c", number, '\0');
    return number;
}

#define TRANSFER_NUMBER(codec, field) \
    ((field) = (typeof(field))transfer_number(codec, (long long)(field)))

/* When decoding, returns a zeroed object for a NULL `object`. */
static void *provide_object(struct codec *codec, void *object, size_t size) {
    return object ? object : arena_alloc(&codec->summary->arena, size);
}

static void *transfer_count(struct codec *codec, void *items, size_t *count, size_t item_size) {
    TRANSFER_NUMBER(codec, *count);
    if (!codec->out && (codec->is_malformed || *count > (size_t)(codec->end + 1 - codec->next))) {
        codec->is_malformed = true;
        *count = 0;
    }
    return *count > 0 ? provide_object(codec, items, *count * item_size) : items;
}

#define TRANSFER_LIST(codec, list, transfer_item)                                                \
    do {                                                                                         \
        (list).items = transfer_count(codec, (list).items, &(list).count, sizeof *(list).items); \
        EACH(item, list)                                                                         \
            transfer_item(codec, item);                                                          \
    } while (0)

static void transfer_location(struct codec *codec, struct location *location) {
    transfer_string(codec, &location->file);
    TRANSFER_NUMBER(codec, location->line);
    TRANSFER_NUMBER(codec, location->column);
}

static void transfer_operation(struct codec *codec, struct operation **entry) {
    struct operation *operation = *entry = provide_object(codec, *entry, sizeof **entry);
    transfer_location(codec, &operation->location);
    transfer_optional_string(codec, &operation->callee);
    transfer_optional_string(codec, &operation->callee_value);
    TRANSFER_LIST(codec, operation->argument_values, transfer_optional_string);
    TRANSFER_NUMBER(codec, operation->is_result_returned);
    if (transfer_number(codec, returns_minus_one(operation))) {
        operation->site = provide_object(codec, operation->site, sizeof *operation->site);
        operation->site->returns_minus_one = true;
    }
    if (transfer_number(codec, operation->reasons != nullptr)) {
        operation->reasons =
            provide_object(codec, operation->reasons, CHECK_COUNT * sizeof *operation->reasons);
        transfer_optional_string(codec, &operation->reasons[CHECK_PREDICATE]);
    }
}

static void transfer_function(struct codec *codec, struct function_summary **entry) {
    struct function_summary *function = *entry = provide_object(codec, *entry, sizeof **entry);
    function->file = codec->summary;
    transfer_string(codec, &function->name);
    transfer_location(codec, &function->location);
    TRANSFER_NUMBER(codec, function->is_static);
    transfer_optional_string(codec, &function->predicate_evidence);
    TRANSFER_NUMBER(codec, function->returns_number);
    TRANSFER_LIST(codec, function->operations, transfer_operation);
    EACH(operation, function->operations)
        (*operation)->function = function;
}

static void transfer_selector(struct codec *codec, struct selector *selector) {
    transfer_optional_string(codec, &selector->member);
    TRANSFER_NUMBER(codec, selector->index);
}

static void transfer_table_entry(struct codec *codec, struct table_entry *entry) {
    TRANSFER_LIST(codec, entry->selectors, transfer_selector);
    TRANSFER_NUMBER(codec, entry->has_unknown_position);
    transfer_optional_string(codec, &entry->value);
}

static void transfer_table(struct codec *codec, struct function_table *table) {
    table->file = codec->summary;
    transfer_string(codec, &table->name);
    TRANSFER_NUMBER(codec, table->is_static);
    TRANSFER_LIST(codec, table->entries, transfer_table_entry);
}

static void transfer_summary(struct codec *codec) {
    TRANSFER_LIST(codec, codec->summary->functions, transfer_function);
    TRANSFER_LIST(codec, codec->summary->tables, transfer_table);
    TRANSFER_LIST(codec, codec->summary->address_taken, transfer_string);
}

struct encoded_calls encode_calls(struct arena *arena, struct file_summary *summary) {
    struct string_builder builder;
    transfer_summary(&(struct codec){.summary = summary, .out = string_builder_open(&builder)});
    const char *bytes = string_builder_close(&builder, arena);
    return (struct encoded_calls){bytes, builder.size};
}

bool decode_calls(struct encoded_calls encoded, struct file_summary *summary) {
    struct codec codec = {
        .summary = summary, .next = encoded.bytes, .end = encoded.bytes + encoded.size};
    transfer_summary(&codec);
    return !codec.is_malformed && codec.next == codec.end;
}
