/* The report and the diff, for a terminal. */
#include "review/report/escape.h"
#include "review/report/report.h"

static void write_location(FILE *out, struct location location) {
    write_escaped_text(out, location.file);
    fprintf(out, ":%u", location.line);
}

static void write_diagnostic(FILE *out, struct location location, const char *severity,
                             const char *message) {
    write_location(out, location);
    fprintf(out, ":%u: %s: ", location.column, severity);
    write_escaped_text(out, message);
    fputc('\n', out);
}

static void write_site(FILE *out, struct arena *arena, const struct operation *operation) {
    fputs("  ", out);
    write_location(out, operation->location);
    fprintf(out, ": %s ", get_site_kind_name(operation->site));
    write_escaped_text(out, operation->function->name);
    EACH(key, operation->site->keys) {
        fputs("\n      key ", out);
        write_escaped_text(out, describe_key(arena, key));
    }
    fputs("\n     ", out);
    for (enum option_id option = 0; option < OPTION_COUNT; option++) {
        const char *text = format_setting(arena, operation->site, option);
        if (text) {
            fprintf(out, " %s=", option_rules[option].name);
            write_escaped_text(out, text);
        }
    }
    fputc('\n', out);
}

static void write_shared_key(FILE *out, const struct shared_key *shared) {
    fprintf(out, "  %s '", get_pattern_kind_name(shared->pattern));
    write_escaped_text(out, shared->users.items[0]->format);
    fputs("':", out);
    EACH(key, shared->users) {
        fputs(key == shared->users.items ? " " : ", ", out);
        write_escaped_text(out, (*key)->operation->function->name);
    }
    fputc('\n', out);
}

static void write_order(FILE *out, const struct program *program) {
    EACH(edge, program->order) {
        fprintf(out, "  %s '", get_pattern_kind_name(edge->held));
        write_escaped_text(out, get_first_key(edge->held)->format);
        fprintf(out, "' -> %s '", get_pattern_kind_name(edge->taken));
        write_escaped_text(out, get_first_key(edge->taken)->format);
        fputs("'\n", out);
    }
    if (program->is_order_truncated)
        fputs("  (and more)\n", out);
}

static void write_finding(FILE *out, struct arena *arena, const struct finding *finding) {
    write_diagnostic(out, finding->location,
                     finding->reason ? "accepted" : get_severity_name(finding),
                     arena_printf(arena, "%s [%s]", finding->message, checks[finding->check].name));
    if (finding->reason)
        write_diagnostic(out, finding->location, "note",
                         arena_printf(arena, "accepted because: %s", finding->reason));
    else
        EACH(note, finding->path)
            write_diagnostic(out, note->location, "note", note->message);
}

static void write_group(FILE *out, const struct report *report, enum finding_group group) {
    EACH(finding, report->program->findings)
        if (get_finding_group(finding) == group)
            write_finding(out, report->arena, finding);
}

void write_findings(FILE *out, const struct report *report) {
    write_group(out, report, GROUP_WARNING);
    write_group(out, report, GROUP_ERROR);
}

static void write_heading(FILE *out, const char *title, size_t count) {
    if (count > 0)
        fprintf(out, "\n%s\n", title);
}

void write_text(FILE *out, const struct report *report) {
    const struct program *program = report->program;
    fputs("Annotations\n", out);
    EACH(site, report->sites)
        write_site(out, report->arena, *site);
    write_heading(out, "Keys, and the functions that share them", program->patterns.count);
    EACH(shared, report->keys)
        write_shared_key(out, shared);
    write_heading(out, "Lock order", program->order.count);
    write_order(out, program);
    write_heading(out, "Not followed", program->unfollowed.count);
    EACH(note, program->unfollowed)
        write_diagnostic(out, note->location, "note", note->message);
    static const char *const titles[GROUP_COUNT] = {
        [GROUP_ERROR] = "Findings", [GROUP_WARNING] = "Warnings", [GROUP_ACCEPTED] = "Accepted"};
    for (enum finding_group group = GROUP_COUNT;
         group-- > 0;) { /* errors last, to stay on screen */
        write_heading(out, titles[group], report->finding_counts[group]);
        write_group(out, report, group);
    }
    fprintf(out, "\n%s\n", format_summary(report));
}

static void write_lines(FILE *out, char sign, string_list lines, unsigned done, unsigned count) {
    for (unsigned i = done; i < done + count; i++) {
        fputc(sign, out);
        write_escaped_text(out, lines.items[i]);
        fputc('\n', out);
    }
}

void write_diff(FILE *out, const struct diff *diff) {
    fputs("--- ", out);
    write_escaped_text(out, diff->name);
    fputs("\t(original)\n+++ ", out);
    write_escaped_text(out, diff->name);
    fputs("\t(woven)\n", out);
    struct diff_row done = {};
    unsigned removed = 0, added = 0;
    EACH(row, diff->rows) {
        removed += !row->is_same && row->before;
        added += !row->is_same && row->after;
        bool is_last = row == diff->rows.items + diff->rows.count - 1;
        if ((row->is_same || is_last) && removed + added > 0) {
            /* An empty range is given by the line before it. */
            fprintf(out, "@@ -%u,%u +%u,%u @@\n", done.before + (removed > 0), removed,
                    done.after + (added > 0), added);
            write_lines(out, '-', diff->before, done.before, removed);
            write_lines(out, '+', diff->after, done.after, added);
            removed = added = 0;
        }
        if (row->is_same)
            done = *row;
    }
}
