/* The report as one page that runs no script and loads nothing. */
#include <string.h>

#include "review/report/escape.h"
#include "review/report/report.h"

static const char page_head[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src "
    "'unsafe-inline'\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<title>Lock review</title>\n";

static const char style_sheet[] = {
#embed "report.css" suffix(, 0)
};

static int compare_name_to_copy(const void *name, const void *copy) {
    return strcmp(name, ((const struct woven_copy *)copy)->diff->name);
}

static void write_element(FILE *out, const char *tag, const char *text) {
    fprintf(out, "<%s>", tag);
    write_escaped_html(out, text);
    fprintf(out, "</%s>", tag);
}

/* As a link, if the page shows that file. */
static void write_location(FILE *out, const struct report *report, struct location location) {
    const struct woven_copy *copy = FIND(location.file, report->copies, compare_name_to_copy);
    if (copy)
        fprintf(out, "<a href=\"#f%td-%u\">", copy - report->copies.items, location.line);
    write_escaped_html(out, location.file);
    fprintf(out, ":%u%s", location.line, copy ? "</a>" : "");
}

static void write_notes(FILE *out, const struct report *report, const char *tag, note_list notes) {
    fprintf(out, "<%s>\n", tag);
    EACH(note, notes) {
        fputs("<li>", out);
        write_location(out, report, note->location);
        fputs(": ", out);
        write_escaped_html(out, note->message);
        fputs("</li>\n", out);
    }
    fprintf(out, "</%s>\n", tag);
}

static void write_finding(FILE *out, const struct report *report, const struct finding *finding) {
    static const char *const classes[GROUP_COUNT] = {
        [GROUP_ERROR] = "error", [GROUP_WARNING] = "warning", [GROUP_ACCEPTED] = "accepted"};
    const char *class = classes[get_finding_group(finding)];
    fprintf(out, "<div class=\"finding %s\">\n<p><b>%s: %s</b> at ", class, class,
            checks[finding->check].name);
    write_location(out, report, finding->location);
    fputs("<br>", out);
    write_escaped_html(out, finding->message);
    fputs("</p>\n", out);
    if (finding->reason)
        write_element(out, "blockquote", finding->reason);
    write_notes(out, report, "ol", finding->path);
    fputs("</div>\n", out);
}

static void write_all_findings(FILE *out, const struct report *report) {
    fprintf(out, "<h2 id=\"findings\">Findings</h2>\n%s",
            report->program->findings.count ? "" : "<p>None.</p>\n");
    for (enum finding_group group = 0; group < GROUP_COUNT; group++)
        EACH(finding, report->program->findings)
            if (get_finding_group(finding) == group)
                write_finding(out, report, finding);
    if (report->program->unfollowed.count > 0) {
        fputs("<h2>Not followed</h2>\n", out);
        write_notes(out, report, "ul", report->program->unfollowed);
    }
}

static const enum option_id columns[] = {OPTION_MODE, OPTION_WAIT, OPTION_LEASE, OPTION_FAIL};

static void write_settings(FILE *out, struct arena *arena, const struct site *site) {
    bool is_written[OPTION_COUNT] = {};
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        const char *text = format_setting(arena, site, columns[i]);
        fputs("<td>", out);
        write_element(out, "code", text ? text : "");
        fputs("</td>", out);
        is_written[columns[i]] = true;
    }
    fputs("<td>", out);
    for (enum option_id option = 0; option < OPTION_COUNT; option++) {
        const char *text = is_written[option] ? nullptr : format_setting(arena, site, option);
        if (text) {
            write_element(out, "code",
                          arena_printf(arena, "%s=%s", option_rules[option].name, text));
            fputs("<br>", out);
        }
    }
    fputs("</td>", out);
}

/* Each argument is an element of its own, so that the cell wraps only between them. */
static void write_key(FILE *out, struct arena *arena, const struct site_key *key) {
    fprintf(out, "<a href=\"#k%zu\">", key->pattern->index);
    write_element(out, "code", key->format);
    fputs("</a>", out);
    for (size_t i = 0; i < key->arguments.count; i++) {
        fputc(' ', out);
        write_element(out, "code",
                      arena_printf(arena, "%s%s%s", i == 0 ? "(" : "", key->arguments.items[i],
                                   i + 1 < key->arguments.count ? "," : ")"));
    }
    fputs("<br>", out);
}

static void write_sites(FILE *out, const struct report *report) {
    fputs("<h2 id=\"annotations\">Annotations</h2>\n<div class=\"wide\"><table class=\"list\">\n"
          "<tr><th>Function</th><th>Kind</th><th>Keys</th><th>Mode</th><th>Wait</th>"
          "<th>Lease</th><th>On refusal</th><th>Other</th></tr>\n",
          out);
    EACH(entry, report->sites) {
        const struct operation *operation = *entry;
        fputs("<tr><td>", out);
        write_escaped_html(out, operation->function->name);
        fputs("<br><small>", out);
        write_location(out, report, operation->location);
        fprintf(out, "</small></td><td>%s</td><td>", get_site_kind_name(operation->site));
        EACH(key, operation->site->keys)
            write_key(out, report->arena, key);
        fputs("</td>", out);
        write_settings(out, report->arena, operation->site);
        fputs("</tr>\n", out);
    }
    fputs("</table></div>\n", out);
}

static void write_patterns(FILE *out, const struct report *report) {
    fputs("<h2 id=\"keys\">Keys</h2>\n<div class=\"wide\"><table class=\"list\">\n"
          "<tr><th>Key</th><th>Kind</th><th>Functions that share it</th></tr>\n",
          out);
    EACH(shared, report->keys) {
        if (shared->is_first)
            fprintf(out, "<tr id=\"k%zu\"><td>", shared->pattern->index);
        else
            fputs("<tr><td>", out);
        write_element(out, "code", shared->users.items[0]->format);
        fprintf(out, "</td><td>%s</td><td>", get_pattern_kind_name(shared->pattern));
        EACH(key, shared->users) {
            write_escaped_html(out, (*key)->operation->function->name);
            fputs(" <small>", out);
            write_location(out, report, (*key)->operation->location);
            fputs("</small><br>", out);
        }
        fputs("</td></tr>\n", out);
    }
    fputs("</table></div>\n", out);
}

static void write_side(FILE *out, string_list lines, unsigned number, const char *change) {
    if (number == 0) {
        fputs("<td></td><td></td>", out);
        return;
    }
    fprintf(out, "<td>%u</td><td%s>", number, change);
    write_escaped_html(out, lines.items[number - 1]);
    fputs("</td>", out);
}

static void write_copy(FILE *out, const struct report *report, const struct woven_copy *copy) {
    enum {
        MAX_OPEN = 20 /* with more files than this, laying them all out makes the page slow */
    };
    const struct diff *diff = copy->diff;
    fputs(report->copies.count <= MAX_OPEN ? "<details open>" : "<details>", out);
    write_element(out, "summary", copy->name);
    fputs("\n<div class=\"wide\"><table class=\"code\">\n<colgroup><col style=\"width:4em\"><col "
          "style=\"width:38%\">"
          "<col style=\"width:4em\"><col></colgroup>\n"
          "<tr><th></th><th>Original</th><th></th><th>Woven</th></tr>\n",
          out);
    EACH(row, diff->rows) {
        if (row->before)
            fprintf(out, "<tr id=\"f%td-%u\">", copy - report->copies.items, row->before);
        else
            fputs("<tr>", out);
        write_side(out, diff->before, row->before, row->is_same ? "" : " class=\"removed\"");
        write_side(out, diff->after, row->after, row->is_same ? "" : " class=\"added\"");
        fputs("</tr>\n", out);
    }
    fputs("</table></div></details>\n", out);
}

void write_html(FILE *out, const struct report *report) {
    fprintf(out, "%s<style>\n%s</style>\n</head>\n<body>\n<h1>Lock review</h1>\n", page_head,
            style_sheet);
    write_element(out, "p", format_summary(report));
    fputs("\n<nav><a href=\"#findings\">Findings</a><a href=\"#order\">Lock order</a>"
          "<a href=\"#annotations\">Annotations</a><a href=\"#keys\">Keys</a>"
          "<a href=\"#code\">Woven code</a></nav>\n",
          out);
    write_all_findings(out, report);
    fputs("<h2 id=\"order\">Lock order</h2>\n", out);
    write_svg(out, report);
    write_sites(out, report);
    write_patterns(out, report);
    fputs("<h2 id=\"code\">Woven code</h2>\n", out);
    EACH(copy, report->copies)
        write_copy(out, report, copy);
    fputs("</body>\n</html>\n", out);
}
