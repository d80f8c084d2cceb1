#include "review/report/report.h"

#include <string.h>

const struct site_key *get_first_key(const struct pattern *pattern) {
    return pattern->uses.items[0];
}

const char *get_pattern_kind_name(const struct pattern *pattern) {
    return annotation_kinds[get_namespace_kind(get_first_key(pattern)->operation->site->kind)].name;
}

static bool is_same_function(const struct operation *a, const struct operation *b) {
    return strcmp(a->location.file, b->location.file) == 0 &&
           strcmp(a->function->name, b->function->name) == 0;
}

static void add_shared_keys(struct report *report, const struct pattern *pattern) {
    size_t first = report->keys.count;
    EACH(key, pattern->uses) {
        size_t index = first;
        while (index < report->keys.count &&
               strcmp(report->keys.items[index].users.items[0]->notation, (*key)->notation) != 0)
            index++;
        if (index == report->keys.count)
            APPEND(report->arena, report->keys,
                   (struct shared_key){.pattern = pattern, .is_first = index == first});
        struct shared_key *shared = &report->keys.items[index];
        size_t count = shared->users.count;
        if (count == 0 ||
            !is_same_function(shared->users.items[count - 1]->operation, (*key)->operation))
            APPEND(report->arena, shared->users, *key);
    }
}

const char *get_site_kind_name(const struct site *site) {
    return site->api_name ? site->api_name : annotation_kinds[site->kind].name;
}

const char *format_setting(struct arena *arena, const struct site *site, enum option_id option) {
    const struct setting *setting = &site->settings[option];
    if (!setting->is_constant)
        return setting->text && !*setting->text ? "(returns)" : setting->text;
    if (option_rules[option].type == OPTION_BOOLEAN)
        return setting->constant ? "true" : "false";
    return arena_printf(arena, "%lld", setting->constant);
}

static int compare_texts(const char *a, const char *b) {
    return strcmp(a ? a : "", b ? b : "");
}

/* One location has several sites if other flags give it other values. */
static int compare_sites(const void *left, const void *right) {
    const struct operation *first = *(struct operation *const *)left,
                           *second = *(struct operation *const *)right;
    const struct site *a = first->site, *b = second->site;
    int order = compare_locations(&first->location, &second->location);
    if (order == 0)
        order = ORDER(a->keys.count, b->keys.count);
    for (size_t i = 0; order == 0 && i < a->keys.count; i++)
        order = strcmp(a->keys.items[i].format, b->keys.items[i].format);
    for (enum option_id option = 0; order == 0 && option < OPTION_COUNT; option++) {
        order = ORDER(a->settings[option].constant, b->settings[option].constant);
        if (order == 0)
            order = compare_texts(a->settings[option].text, b->settings[option].text);
    }
    return order;
}

static int compare_diffs(const void *left, const void *right) {
    const struct diff *a = *(const struct diff *const *)left,
                      *b = *(const struct diff *const *)right;
    int order = strcmp(a->name, b->name);
    return order ? order : strcmp(a->woven, b->woven);
}

static void list_woven_copies(struct report *report) {
    LIST(const struct diff *) diffs = {};
    EACH(file, report->program->files)
        EACH(diff, file->diffs)
            APPEND(report->arena, diffs, diff);
    SORT_DISTINCT(diffs, compare_diffs);
    size_t number = 0;
    EACH(diff, diffs) {
        const char *name = (*diff)->name;
        number = diff > diffs.items && strcmp(diff[-1]->name, name) == 0 ? number + 1 : 1;
        if (number > 1)
            name = arena_printf(report->arena, "%s.%zu", name, number);
        APPEND(report->arena, report->copies, (struct woven_copy){name, *diff});
    }
}

enum finding_group get_finding_group(const struct finding *finding) {
    return finding->reason ? GROUP_ACCEPTED : finding->is_warning ? GROUP_WARNING : GROUP_ERROR;
}

const char *get_severity_name(const struct finding *finding) {
    return finding->is_warning ? "warning" : "error";
}

struct report make_report(struct arena *arena, const struct program *program) {
    struct report report = {.arena = arena, .program = program};
    EACH(function, program->functions)
        EACH(operation, (*function)->operations)
            if ((*operation)->site)
                APPEND(arena, report.sites, *operation);
    SORT_DISTINCT(report.sites, compare_sites);
    EACH(pattern, program->patterns)
        add_shared_keys(&report, pattern);
    EACH(file, program->files)
        report.file_count += file == program->files.items || strcmp(file[-1].name, file->name) != 0;
    list_woven_copies(&report);
    EACH(finding, program->findings)
        report.finding_counts[get_finding_group(finding)]++;
    return report;
}

static const char *get_plural_suffix(size_t count) {
    return count == 1 ? "" : "s";
}

const char *format_summary(const struct report *report) {
    size_t sites = report->sites.count, errors = report->finding_counts[GROUP_ERROR],
           warnings = report->finding_counts[GROUP_WARNING];
    return arena_printf(report->arena,
                        "%zu annotation%s in %zu file%s: %zu finding%s, %zu accepted, %zu not "
                        "followed, %zu warning%s",
                        sites, get_plural_suffix(sites), report->file_count,
                        get_plural_suffix(report->file_count), errors, get_plural_suffix(errors),
                        report->finding_counts[GROUP_ACCEPTED], report->program->unfollowed.count,
                        warnings, get_plural_suffix(warnings));
}
