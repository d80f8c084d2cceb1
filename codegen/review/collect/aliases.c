#include "review/collect/aliases.h"

#include <string.h>

#include "review/model/symbolic_value.h"

/* libclang has no cursor for the arguments of attributes, but prints them with macros expanded. */
const char *find_attribute_argument(struct collector *collector, CXCursor declaration,
                                    const char *names) {
    if (!clang_Cursor_hasAttrs(declaration))
        return nullptr;
    CXPrintingPolicy policy = clang_getCursorPrintingPolicy(declaration);
    clang_PrintingPolicy_setProperty(policy, CXPrintingPolicy_TerseOutput, 1);
    clang_PrintingPolicy_setProperty(policy, CXPrintingPolicy_SuppressInitializers, 1);
    const char *text =
        parse_copy_string(&collector->parse, clang_getCursorPrettyPrinted(declaration, policy));
    clang_PrintingPolicy_dispose(policy);
    bool takes_string = declaration.kind == CXCursor_FunctionDecl;
    struct arena scratch = {};
    size_t count;
    const char *argument = nullptr;
    for (const struct token *token = tokenize(&scratch, text, strlen(text), &count);
         token->kind != TOKEN_END && !argument; token++) {
        if (!token_is_any(token, names) || !token_is(token + 1, "(") ||
            token[2].kind != (takes_string ? TOKEN_STRING : TOKEN_WORD))
            continue;
        const char *start = token[2].text + takes_string;
        if (strcspn(start, "\"") > 0)
            argument = arena_copy(&collector->summary->arena, start, strcspn(start, "\""));
    }
    arena_free(&scratch);
    return argument;
}

static struct operation *add_forwarding_function(struct collector *collector, CXCursor declaration,
                                                 const char *name, const char *target,
                                                 bool is_static) {
    struct arena *arena = &collector->summary->arena;
    struct location location = collector_locate(collector, clang_getCursorLocation(declaration));
    collector_start_function(collector, name, location, is_static);
    struct operation *call = collector_add_operation(collector, location);
    call->callee = target;
    call->is_result_returned = true;
    for (int i = 0; i < clang_Cursor_getNumArguments(declaration); i++)
        APPEND(arena, call->argument_values, make_parameter_value(arena, (size_t)i));
    collector_enqueue_name(collector, target);
    return call;
}

static void record_alias(struct collector *collector, CXCursor declaration) {
    const char *name = collector_get_name(collector, declaration), *target;
    bool is_static = clang_getCursorLinkage(declaration) == CXLinkage_Internal;
    if ((target = find_attribute_argument(collector, declaration, " alias weakref "))) {
        add_forwarding_function(collector, declaration, name, target, is_static);
    } else if ((target = find_attribute_argument(collector, declaration, " ifunc "))) {
        struct operation *call =
            add_forwarding_function(collector, declaration, name, target, is_static);
        call->callee_value = make_local_value(&collector->summary->arena, 0);
        call->unfollowed = "is an ifunc, whose target is known only at run time";
    } else if ((target = find_attribute_argument(collector, declaration, " asm __asm__ ")) &&
               strcmp(target, name) != 0) {
        /* Other files call a definition by its asm name. */
        if (collector_has_definition(collector, name))
            add_forwarding_function(collector, declaration, target, name, is_static);
        else
            add_forwarding_function(collector, declaration, name, target, true);
    }
}

static enum CXChildVisitResult visit_declaration(CXCursor cursor, CXCursor, CXClientData data) {
    struct collector *collector = data;
    if (cursor.kind == CXCursor_FunctionDecl && clang_Cursor_hasAttrs(cursor) &&
        get_presumed_location(&collector->view.files, clang_getCursorLocation(cursor)).file)
        record_alias(collector, cursor);
    return CXChildVisit_Continue;
}

void record_aliases(struct collector *collector) {
    clang_visitChildren(clang_getTranslationUnitCursor(collector->parse.translation),
                        visit_declaration, collector);
}
