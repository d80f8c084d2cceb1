#include "frontend/attributes.h"

#include <string.h>

#include "frontend/recovery.h"

constexpr size_t MAX_ATTRIBUTE_NAME_SIZE = 128; /* with its namespace and white space */

static void apply_attribute(const struct token *name, struct function *function) {
    if (token_is_any(name, " _Noreturn noreturn __noreturn__ "))
        function->unsupported_attribute = "noreturn";
    else if (token_is_any(name, " naked __naked__ "))
        function->unsupported_attribute = "naked";
    else if (token_is_any(name, " always_inline __always_inline__ "))
        function->is_always_inline = true;
    else if (token_is_any(name, " returns_nonnull __returns_nonnull__ "))
        function->returns_nonnull = true;
}

/* The token at `location`, where it is spelled. For gnu::name, the name. */
static struct token read_attribute_name(const struct parse *parse, CXSourceLocation location) {
    CXToken *tokens;
    unsigned count;
    clang_tokenize(parse->translation, clang_getRange(location, location), &tokens, &count);
    struct token first = {.text = ""};
    if (count > 0)
        first.text =
            parse_copy_string(parse, clang_getTokenSpelling(parse->translation, tokens[0]));
    clang_disposeTokens(parse->translation, tokens, count);

    CXFile file;
    unsigned offset;
    clang_getSpellingLocation(location, &file, nullptr, nullptr, &offset);
    if (!file || !token_is_any(&first, " gnu __gnu__ clang _Clang "))
        return first;
    size_t size, token_count;
    const char *text = clang_getFileContents(parse->translation, file, &size) + offset;
    size -= offset;
    const struct token *scoped =
        tokenize(&parse->unit->arena, text,
                 size < MAX_ATTRIBUTE_NAME_SIZE ? size : MAX_ATTRIBUTE_NAME_SIZE, &token_count);
    return token_count >= 4 ? scoped[3] : first;
}

static bool has_noreturn_type(const struct parse *parse, CXCursor definition) {
    const char *type =
        parse_copy_string(parse, clang_getTypeSpelling(clang_getCursorType(definition)));
    const char *suffix = "__attribute__((noreturn))";
    return strlen(type) > strlen(suffix) && !strcmp(type + strlen(type) - strlen(suffix), suffix) &&
           clang_getCursorResultType(definition).kind != CXType_Pointer;
}

/* GCC merges calls of a function with one of these. libclang ignores them, with a warning. */
static void find_ignored_attributes(const struct parse *parse, CXCursor definition,
                                    struct function *function) {
    static const char *const names[] = {"unsequenced", "reproducible"};
    CXCursor declarations[] = {clang_getCanonicalCursor(definition), definition};
    for (size_t i = 0; i < COUNT_OF(declarations); i++)
        for (size_t j = 0; j < COUNT_OF(names); j++)
            if (recovery_find_warning(parse, declarations[i], "-Wunknown-attributes", names[j]))
                function->unsupported_attribute = names[j];
}

void describe_attributes(const struct parse *parse, CXCursor definition,
                         struct function *function) {
    if (has_noreturn_type(parse, definition))
        function->unsupported_attribute = "noreturn";
    find_ignored_attributes(parse, definition, function);
    cursor_list children = parse_list_children(parse, definition);
    EACH(child, children) {
        if (child->kind == CXCursor_PureAttr) {
            function->unsupported_attribute = "pure";
        } else if (child->kind == CXCursor_ConstAttr) {
            function->unsupported_attribute = "const";
        } else if (child->kind == CXCursor_UnexposedAttr) { /* most have no cursor kind */
            struct token name = read_attribute_name(parse, clang_getCursorLocation(*child));
            apply_attribute(&name, function);
        }
    }
}
