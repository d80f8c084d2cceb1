#include "review/collect/suppression.h"

#include <ctype.h>
#include <string.h>

const char suppression_keyword[] = "locked-accept";

struct reader {
    struct diagnostics *diagnostics;
    const struct commented_file *file;
    struct file_summary *summary;
    LIST(struct operation *) operations; /* in the file, sorted by location */
    LIST(struct operation *) unread;     /* those that are, or may depend on, unread code */
};

static int compare_operations(const void *left, const void *right) {
    const struct operation *const *a = left, *const *b = right;
    return compare_locations(&(*a)->location, &(*b)->location);
}

static void list_operations(struct reader *reader) {
    EACH(function, reader->summary->functions)
        EACH(operation, (*function)->operations)
            if (strcmp((*operation)->location.file, reader->file->name) == 0)
                APPEND(reader->diagnostics->arena, reader->operations, *operation);
    SORT(reader->operations, compare_operations);
    EACH(operation, reader->operations)
        if ((*operation)->unread || (*operation)->callee_value)
            APPEND(reader->diagnostics->arena, reader->unread, *operation);
}

/* The text up to the end of the comment or the next keyword in it, on one line. */
static const char *read_reason(struct arena *arena, const char *at, const char *end) {
    char *reason = arena_alloc(arena, (size_t)(end - at) + 1), *out = reason;
    for (bool starts_line = false; at < end; at++) {
        if (!strncmp(at, "*/", 2) || !strncmp(at, suppression_keyword, strlen(suppression_keyword)))
            break;
        starts_line = *at == '\n' || (starts_line && strchr(" \t*/", *at));
        if (!starts_line && !isspace((unsigned char)*at))
            *out++ = *at;
        else if (out > reason && out[-1] != ' ')
            *out++ = ' ';
    }
    if (out > reason && out[-1] == ' ')
        out[-1] = '\0';
    return reason;
}

/* The tokens that a comment applies to: its line if it follows code, and otherwise what follows it
 * up to the end of the statement or the start of a body. */
static struct span find_subject(const struct source *source, const struct token *next,
                                size_t offset) {
    size_t line_start = offset - (source_get_position(source, offset).column - 1);
    const struct token *first = source_find_token(source, line_start), *end = next;
    if (first < next)
        return (struct span){first, next};
    while (end->kind != TOKEN_END && !token_is_any(end, " ; { } "))
        end = token_skip_group(end);
    return (struct span){next, end};
}

static size_t find_first_operation(const struct reader *reader, const struct token *token) {
    struct position position = source_get_position(reader->file->source, token->offset);
    const struct operation *key =
        &(struct operation){.location = {reader->file->name, position.line, position.column}};
    return LOWER_BOUND(&key, reader->operations, compare_operations);
}

static void set_reason(struct reader *reader, struct operation *operation, enum check_id check,
                       const char *reason) {
    if (!operation->reasons)
        operation->reasons = arena_alloc(&reader->summary->arena, CHECK_COUNT * sizeof(char *));
    operation->reasons[check] = reason;
}

/* Returns whether `subject` has an operation. */
static bool attach_reason(struct reader *reader, struct span subject, enum check_id check,
                          const char *reason) {
    size_t first = find_first_operation(reader, subject.begin),
           end = find_first_operation(reader, subject.end);
    for (size_t i = first; i < end && i < reader->operations.count; i++)
        set_reason(reader, reader->operations.items[i], check, reason);
    return end > first;
}

/* Unread code is located by its line alone. A comment before a definition covers all of it. */
static void accept_unread_code(struct reader *reader, struct span subject, const char *reason) {
    const struct source *source = reader->file->source;
    unsigned first = source_get_position(source, subject.begin->offset).line,
             last = source_get_position(source, subject.end[-(subject.end > subject.begin)].offset)
                        .line;
    EACH(entry, reader->unread) {
        unsigned line = (*entry)->location.line, function_line = (*entry)->function->location.line;
        if ((line >= first && line <= last + token_is(subject.end, "{")) ||
            (function_line >= first && function_line <= last))
            set_reason(reader, *entry, CHECK_UNREAD, reason);
    }
}

static const char *list_check_names(struct arena *arena) {
    const char *names = checks[0].name;
    for (enum check_id check = 1; check < CHECK_COUNT; check++)
        names = arena_printf(arena, "%s%s %s", names, check == CHECK_COUNT - 1 ? " or" : ",",
                             checks[check].name);
    return names;
}

static void read_comment(struct reader *reader, const struct token *next, const char *at) {
    const struct source *source = reader->file->source;

    size_t offset = (size_t)(at - source->text);
    char name[16] = "";
    int length = 0;
    sscanf(arena_copy(reader->diagnostics->arena, at, strnlen(at, 64)) +
               strlen(suppression_keyword),
           " ( %15[a-z-] ) :%n", name, &length);
    enum check_id check = 0;
    while (check < CHECK_COUNT && strcmp(checks[check].name, name) != 0)
        check++;
    const char *reason =
        read_reason(&reader->summary->arena, at + strlen(suppression_keyword) + length,
                    source->text + next->offset);
    struct span subject = find_subject(source, next, offset);
    const char *error = nullptr;
    if (check == CHECK_COUNT || length == 0 || !*reason)
        error = arena_printf(reader->diagnostics->arena,
                             "write this as locked-accept(CHECK): REASON, where CHECK is %s",
                             list_check_names(reader->diagnostics->arena));
    else if (check == CHECK_UNREAD) /* with another compiler, there may be nothing to accept */
        accept_unread_code(reader, subject, reason);
    else if (!attach_reason(reader, subject, check, reason) && token_is_code(subject.begin))
        error = "there is nothing here to accept; put this comment right before an annotation or a "
                "call that the finding names";
    if (error && reader->file->is_checked)
        diagnostics_add(reader->diagnostics, source, offset, error);
}

void read_suppressions(struct diagnostics *diagnostics, const struct commented_file *file,
                       struct file_summary *summary) {
    const struct source *source = file->source;
    struct reader reader = {.diagnostics = diagnostics, .file = file, .summary = summary};
    for (const char *at = source->text; (at = strstr(at, suppression_keyword));
         at += strlen(suppression_keyword)) {
        size_t offset = (size_t)(at - source->text);
        const struct token *next = source_find_token(source, offset);
        const char *after = at + strlen(suppression_keyword);
        bool is_in_token =
            next->offset == offset || (next > source->tokens && next[-1].end > offset);
        if (is_in_token || !strchr("(:", after[strspn(after, " ")]))
            continue;
        if (reader.operations.count == 0)
            list_operations(&reader);
        read_comment(&reader, next, at);
    }
}
