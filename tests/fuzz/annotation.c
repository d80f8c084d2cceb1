/* Any file parses, or gets errors that point into it. What follows a form feed represents the
 * annotations' options after macro expansion, which can differ from them in any way. */
#include "annotation/annotation.h"
#include "fuzz.h"

static void check_keys(const struct annotation *annotation) {
    EACH(key, annotation->keys)
        EACH(segment, key->segments)
            FUZZ_ASSERT(segment->type == SEGMENT_TEXT || !strchr("np", segment->letter));
}

static void parse_annotation_at(struct diagnostics *diagnostics, const struct token *name,
                                const char *expanded) {
    struct span options = {name + 2, name[1].partner};
    size_t error_count = diagnostics->errors.count;
    struct annotation annotation = annotation_parse(
        diagnostics, name, expanded ? expanded : span_to_string(diagnostics->arena, options));
    if (diagnostics->errors.count == error_count)
        check_keys(&annotation);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct arena arena = {};
    const char *text = (const char *)data, *form_feed = memchr(text, '\f', size);
    size_t file_size = form_feed ? (size_t)(form_feed - text) : size;
    const char *expanded =
        form_feed ? arena_copy(&arena, form_feed + 1, size - file_size - 1) : nullptr;
    const struct source *source = source_create(&arena, "input.c", text, file_size);
    struct diagnostics diagnostics = {.arena = &arena, .source = source};
    for (size_t i = 0; i < source->token_count; i++)
        if (annotation_starts_at(&source->tokens[i]))
            parse_annotation_at(&diagnostics, &source->tokens[i], expanded);

    EACH(error, diagnostics.errors)
        FUZZ_ASSERT(error->offset <= source->size && error->message[0] != '\0');
    struct string_builder printed;
    diagnostics_print(&diagnostics, string_builder_open(&printed));
    string_builder_close(&printed, &arena);
    arena_free(&arena);
    return 0;
}
