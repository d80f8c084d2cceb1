#include "frontend/expression_types.h"

#include <stdlib.h>
#include <string.h>

#include "frontend/flatten.h"
#include "frontend/recovery.h"
#include "support/sorted_list.h"

static const char label_prefix[] = "locked_probe_";

struct probe {
    struct value *value;
    const struct function *function;
    struct unit *unit;
    size_t start, end; /* of the expression in the probed text */
    bool failed;
};

struct prober {
    struct unit *unit;
    struct parse parse;
    LIST(struct probe) probes;
};

static void add_probes(struct prober *prober, struct unit *unit, const struct function *function) {
    struct arena *arena = &prober->unit->arena;
    EACH(annotation, function->annotations) {
        value_list values = annotation_list_typed_values(arena, annotation);
        EACH(value, values)
            if ((*value)->type.class == TYPE_UNKNOWN)
                APPEND(arena, prober->probes,
                       (struct probe){.value = *value, .function = function, .unit = unit});
    }
}

/* libclang lacks C23's storage classes in compound literals. They do not affect the type, so they
 * become spaces. */
static void write_expression(FILE *out, const struct source *source, struct span expression) {
    size_t copied = expression.begin->offset;
    bool follows_parenthesis = false;
    for (const struct token *token = expression.begin; token < expression.end; token++) {
        if (follows_parenthesis &&
            token_is_any(token, " constexpr static register thread_local _Thread_local ")) {
            fwrite(source->text + copied, 1, token->offset - copied, out);
            fprintf(out, "%*s", (int)(token->end - token->offset), "");
            copied = token->end;
        } else if (!token_is_any(token, " const volatile ")) {
            follows_parenthesis = token_is(token, "(");
        }
    }
    fwrite(source->text + copied, 1, expression.end[-1].end - copied, out);
}

/* Each expression is copied as written, so that an offset in it maps back to the annotation. */
static const char *build_probed_text(struct unit *file, void *context) {
    struct prober *prober = context;
    const struct source *source = file->source;
    struct string_builder builder;
    FILE *out = string_builder_open(&builder);
    size_t copied = 0;
    EACH(probe, prober->probes) {
        if (probe->unit->first_inclusion != file)
            continue;
        size_t body = probe->function->body.begin->end;
        fwrite(source->text + copied, 1, body - copied, out);
        copied = body;
        fprintf(out, "%s%td: (", label_prefix, probe - prober->probes.items);
        probe->start = (size_t)ftell(out);
        write_expression(out, source, probe->value->tokens);
        probe->end = (size_t)ftell(out);
        fputs(");", out);
    }
    fwrite(source->text + copied, 1, source->size - copied, out);
    return string_builder_close(&builder, &prober->unit->arena);
}

static int compare_bodies(const void *left, const void *right) {
    size_t a = ((const struct probe *)left)->function->body.begin->offset;
    size_t b = ((const struct probe *)right)->function->body.begin->offset;
    return ORDER(a, b);
}

/* A file that is included twice holds the probes of both inclusions, each valid only in its own. */
static bool is_in_probed_unit(const struct prober *prober, const struct probe *probe,
                              CXSourceLocation location) {
    struct parse view = parse_select_unit(&prober->parse, probe->unit);
    return parse_get_location(&view, location).in_unit;
}

static struct probe *find_probe(const struct prober *prober, CXSourceLocation location) {
    size_t offset = parse_get_location(&prober->parse, location).offset;
    EACH(probe, prober->probes)
        if (offset >= probe->start && offset <= probe->end &&
            is_in_probed_unit(prober, probe, location))
            return probe;
    return nullptr;
}

static void relay_errors(struct prober *prober) {
    const struct parse *parse = &prober->parse;
    unsigned count = clang_getNumDiagnostics(parse->translation);
    for (unsigned i = 0; i < count; i++) {
        CXDiagnostic diagnostic = clang_getDiagnostic(parse->translation, i);
        struct file_location position =
            parse_get_location(parse, clang_getDiagnosticLocation(diagnostic));
        struct probe *probe = find_probe(prober, clang_getDiagnosticLocation(diagnostic));
        if (probe && !probe->failed && recovery_follows(parse, diagnostic)) {
            probe->failed = true;
            diagnostics_report(&probe->unit->diagnostics,
                               probe->value->offset + position.offset - probe->start, "%s",
                               parse_copy_string(parse, clang_getDiagnosticSpelling(diagnostic)));
        }
        clang_disposeDiagnostic(diagnostic);
    }
}

/* Looks through parentheses and implicit conversions, which hide that something is an array. */
static CXCursor skip_implicit_nodes(const struct parse *parse, CXCursor expression) {
    while (expression.kind == CXCursor_ParenExpr || expression.kind == CXCursor_UnexposedExpr) {
        cursor_list children = parse_list_children(parse, expression);
        if (children.count != 1)
            break;
        bool is_implicit = clang_equalRanges(clang_getCursorExtent(expression),
                                             clang_getCursorExtent(children.items[0]));
        if (expression.kind != CXCursor_ParenExpr && !is_implicit)
            break;
        expression = children.items[0];
    }
    return expression;
}

/* libclang shows an array parameter's declared type even for `id + 1`, which is a pointer. */
static bool names_object(CXCursor expression) {
    return expression.kind == CXCursor_MemberRefExpr ||
           expression.kind == CXCursor_ArraySubscriptExpr ||
           (expression.kind == CXCursor_DeclRefExpr &&
            clang_getCursorReferenced(expression).kind == CXCursor_VarDecl);
}

static void describe_expression(const struct parse *parse, CXCursor expression,
                                struct value *value) {
    expression = skip_implicit_nodes(parse, expression);
    bool is_object = names_object(expression) ||
                     (expression.kind == CXCursor_UnaryOperator && value->text[0] == '*');
    value->type = parse_expression_type(parse, clang_getCursorType(expression), value, is_object);
    value->type.member_list = flatten_struct(parse, clang_getCursorType(expression));
    value->type =
        parse_mark_unreadable(value->type, recovery_find_cause(parse, expression, DEPENDS_ON_TYPE));
    CXEvalResult result = value->type.size ? clang_Cursor_Evaluate(expression) : nullptr;
    if (!result)
        return;
    value->is_constant = clang_EvalResult_getKind(result) == CXEval_Int;
    if (value->is_constant) {
        value->constant = clang_EvalResult_getAsLongLong(result);
        const char *cause = recovery_find_cause(parse, expression, DEPENDS_ON_VALUE);
        value->type = parse_mark_unreadable(value->type, cause);
        value->is_constant = !cause;
    }
    clang_EvalResult_dispose(result);
}

static void read_label(struct prober *prober, CXCursor label) {
    const char *name = parse_get_name(&prober->parse, label);
    if (strncmp(name, label_prefix, strlen(label_prefix)) != 0)
        return;
    size_t index = strtoul(name + strlen(label_prefix), nullptr, 10);
    cursor_list children = parse_list_children(&prober->parse, label);
    if (index < prober->probes.count && !prober->probes.items[index].failed &&
        is_in_probed_unit(prober, &prober->probes.items[index], clang_getCursorLocation(label)) &&
        children.count == 1 && clang_isExpression(children.items[0].kind))
        describe_expression(&prober->parse, children.items[0], prober->probes.items[index].value);
}

static enum CXChildVisitResult visit_probed_cursor(CXCursor cursor, CXCursor parent,
                                                   CXClientData data) {
    if (cursor.kind == CXCursor_LabelStmt)
        read_label(data, cursor);
    bool is_body = cursor.kind == CXCursor_CompoundStmt && parent.kind == CXCursor_FunctionDecl;
    return is_body || cursor.kind == CXCursor_FunctionDecl ? CXChildVisit_Recurse
                                                           : CXChildVisit_Continue;
}

void probe_values(struct unit *unit, const struct scan_request *request) {
    struct prober prober = {.unit = unit};
    unit_list units = unit_list_all(unit);
    EACH(each, units)
        EACH(function, (*each)->functions)
            add_probes(&prober, *each, function);
    if (prober.probes.count == 0)
        return;

    SORT(prober.probes, compare_bodies);
    if (!parse_open(&prober.parse, unit, request, rewrite_units(unit, build_probed_text, &prober),
                    units.count > 1 ? CXTranslationUnit_DetailedPreprocessingRecord
                                    : CXTranslationUnit_None))
        return;
    prober.parse.recovery = recovery_index_diagnostics(&prober.parse);
    relay_errors(&prober);
    clang_visitChildren(clang_getTranslationUnitCursor(prober.parse.translation),
                        visit_probed_cursor, &prober);
    const char *cause = recovery_get_first_cause(&prober.parse);
    parse_close(&prober.parse);

    EACH(probe, prober.probes)
        if (!probe->failed && probe->value->type.class == TYPE_UNKNOWN)
            diagnostics_report(
                &probe->unit->diagnostics, probe->value->offset,
                "cannot tell the type of this expression%s; move it into a function",
                cause ? arena_printf(&unit->arena, " after libclang's error (%s)", cause) : "");
}
