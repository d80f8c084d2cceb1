/* The findings as a SARIF 2.1.0 log, for code scanning services. */
#include <ctype.h>
#include <string.h>

#include "review/report/escape.h"
#include "review/report/report.h"

static const char schema_uri[] =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

/* SARIF reads braces as placeholders, and [text](target) as a link. */
static json_t *encode_message(struct arena *arena, const char *text) {
    struct string_builder builder;
    FILE *out = string_builder_open(&builder);
    for (; *text; text++) {
        fputc(*text, out);
        if (*text == '{' || *text == '}')
            fputc(*text, out);
        else if (*text == ']' && text[1] == '(')
            fputc(' ', out);
    }
    return json_pack("{s:o}", "text", make_json_string(string_builder_close(&builder, arena)));
}

static const char *encode_uri(struct arena *arena, const char *path) {
    struct string_builder builder;
    FILE *out = string_builder_open(&builder);
    for (const unsigned char *at = (const unsigned char *)path; *at; at++)
        fprintf(out, isalnum(*at) || strchr("/-._~", *at) ? "%c" : "%%%02X", *at);
    return string_builder_close(&builder, arena);
}

static json_t *encode_location(struct arena *arena, struct location location) {
    return json_pack("{s:{s:{s:s, s:s}, s:{s:i, s:i}}}", "physicalLocation", "artifactLocation",
                     "uri", encode_uri(arena, location.file), "uriBaseId", "%SRCROOT%", "region",
                     "startLine", location.line ? location.line : 1, "startColumn",
                     location.column);
}

static json_t *encode_code_flows(struct arena *arena, note_list path) {
    json_t *steps = json_array();
    EACH(note, path) {
        json_t *location = encode_location(arena, note->location);
        json_object_set_new(location, "message", encode_message(arena, note->message));
        json_array_append_new(steps, json_pack("{s:o}", "location", location));
    }
    return json_pack("[{s:[{s:o}]}]", "threadFlows", "locations", steps);
}

static json_t *encode_result(struct arena *arena, const struct finding *finding) {
    json_t *result =
        json_pack("{s:s, s:i, s:s, s:o, s:[o]}", "ruleId", checks[finding->check].name, "ruleIndex",
                  (int)finding->check, "level", get_severity_name(finding), "message",
                  encode_message(arena, finding->message), "locations",
                  encode_location(arena, finding->location));
    if (finding->path.count > 0)
        json_object_set_new(result, "codeFlows", encode_code_flows(arena, finding->path));
    /* If any result has this property, the format requires it of all. */
    json_object_set_new(result, "suppressions",
                        finding->reason
                            ? json_pack("[{s:s, s:o}]", "kind", "inSource", "justification",
                                        make_json_string(finding->reason))
                            : json_array());
    return result;
}

void write_sarif(FILE *out, const struct report *report) {
    struct arena *arena = report->arena;
    json_t *rules = json_array(), *results = json_array(), *notifications = json_array();
    for (enum check_id check = 0; check < CHECK_COUNT; check++)
        json_array_append_new(rules,
                              json_pack("{s:s, s:{s:s}}", "id", checks[check].name,
                                        "shortDescription", "text", checks[check].description));
    EACH(finding, report->program->findings)
        json_array_append_new(results, encode_result(arena, finding));
    EACH(note, report->program->unfollowed)
        json_array_append_new(notifications,
                              json_pack("{s:s, s:o, s:[o]}", "level", "note", "message",
                                        encode_message(arena, note->message), "locations",
                                        encode_location(arena, note->location)));
    json_t *run = json_pack("{s:{s:{s:s, s:s, s:o}}, s:[{s:b, s:o}], s:o}", "tool", "driver",
                            "name", "locked-gen", "version", LOCKED_VERSION_TEXT, "rules", rules,
                            "invocations", "executionSuccessful", true,
                            "toolExecutionNotifications", notifications, "results", results);
    write_json_document(out, json_pack("{s:s, s:s, s:[o]}", "$schema", schema_uri, "version",
                                       "2.1.0", "runs", run));
}
