/* The report as JSON. */
#include "review/report/escape.h"
#include "review/report/report.h"

static json_t *add_location(struct location location, json_t *fields) {
    json_t *object = json_pack("{s:o, s:i, s:i}", "file", make_json_string(location.file), "line",
                               location.line, "column", location.column);
    json_object_update_new(object, fields);
    return object;
}

static json_t *encode_setting(const struct site *site, enum option_id option) {
    const struct setting *setting = &site->settings[option];
    if (!setting->is_constant)
        return *setting->text ? make_json_string(setting->text) : json_null();
    return option_rules[option].type == OPTION_BOOLEAN ? json_boolean(setting->constant)
                                                       : json_integer(setting->constant);
}

static json_t *encode_site(const struct operation *operation) {
    json_t *keys = json_array();
    EACH(key, operation->site->keys) {
        json_t *arguments = json_array();
        EACH(argument, key->arguments)
            json_array_append_new(arguments, make_json_string(*argument));
        json_array_append_new(keys, json_pack("{s:o, s:o}", "pattern",
                                              make_json_string(key->format), "args", arguments));
    }
    json_t *site = json_pack("{s:s, s:o, s:o}", "kind", get_site_kind_name(operation->site),
                             "function", make_json_string(operation->function->name), "keys", keys);
    for (enum option_id option = 0; option < OPTION_COUNT; option++)
        if (operation->site->settings[option].text)
            json_object_set_new(site, option_rules[option].name,
                                encode_setting(operation->site, option));
    return add_location(operation->location, site);
}

static json_t *encode_pattern_name(const struct pattern *pattern) {
    return json_pack("{s:s, s:o}", "kind", get_pattern_kind_name(pattern), "pattern",
                     make_json_string(get_first_key(pattern)->format));
}

static json_t *encode_shared_key(const struct shared_key *shared) {
    json_t *functions = json_array();
    EACH(key, shared->users)
        json_array_append_new(functions, make_json_string((*key)->operation->function->name));
    return json_pack("{s:s, s:o, s:o}", "kind", get_pattern_kind_name(shared->pattern), "pattern",
                     make_json_string(shared->users.items[0]->format), "functions", functions);
}

static json_t *encode_notes(note_list notes) {
    json_t *array = json_array();
    EACH(note, notes)
        json_array_append_new(
            array, add_location(note->location,
                                json_pack("{s:o}", "message", make_json_string(note->message))));
    return array;
}

static json_t *encode_finding(const struct finding *finding) {
    json_t *fields =
        json_pack("{s:s, s:s, s:o, s:o}", "check", checks[finding->check].name, "severity",
                  get_severity_name(finding), "message", make_json_string(finding->message), "path",
                  encode_notes(finding->path));
    if (finding->reason)
        json_object_set_new(fields, "reason", make_json_string(finding->reason));
    return add_location(finding->location, fields);
}

void write_json(FILE *out, const struct report *report) {
    const struct program *program = report->program;
    json_t *sites = json_array(), *keys = json_array(), *order = json_array();
    json_t *findings[] = {[GROUP_ERROR] = json_array(),
                          [GROUP_WARNING] = json_array(),
                          [GROUP_ACCEPTED] = json_array()};
    EACH(site, report->sites)
        json_array_append_new(sites, encode_site(*site));
    EACH(shared, report->keys)
        json_array_append_new(keys, encode_shared_key(shared));
    EACH(edge, program->order)
        json_array_append_new(
            order, json_pack("{s:o, s:o, s:b}", "held", encode_pattern_name(edge->held), "taken",
                             encode_pattern_name(edge->taken), "faulty", edge->has_finding));
    EACH(finding, program->findings)
        json_array_append_new(findings[get_finding_group(finding)], encode_finding(finding));
    json_t *document =
        json_pack("{s:o, s:o, s:o, s:b, s:o, s:o, s:o, s:o}", "annotations", sites, "keys", keys,
                  "order", order, "order_is_complete", !program->is_order_truncated, "findings",
                  findings[GROUP_ERROR], "warnings", findings[GROUP_WARNING], "accepted",
                  findings[GROUP_ACCEPTED], "unfollowed", encode_notes(program->unfollowed));
    write_json_document(out, document);
}
