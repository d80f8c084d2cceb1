/* Fails while the table in docs/settings.md differs from the runtime's, and prints the right one.
 */
#include "config/setting_table.h"
#include "unit.h"

static char *format_markdown_table(void) {
    static const char *const scopes[] = {[SCOPE_ANY] = " Any store.",
                                         [SCOPE_SERVER] = " Redis and ZooKeeper.",
                                         [SCOPE_REDIS] = "",
                                         [SCOPE_SENTINEL] = " Needs `topology=sentinel`.",
                                         [SCOPE_TLS] = " Needs `rediss://`."};
    char *table;
    size_t size;
    FILE *out = open_memstream(&table, &size);
    assert_non_null(out);
    fputs("\n| Setting | Default | Takes | Meaning |\n|---|---|---|---|\n", out);
    for (size_t i = 0; i < locked_setting_count; i++) {
        const struct setting *setting = &locked_setting_table[i];
        fprintf(out, "| `%s` | ", setting->name);
        if (setting->default_value != nullptr)
            fprintf(out, "`%s` ", setting->default_value);
        fprintf(out, "| %s | %s%s |\n", locked_describe_setting_values(setting).text,
                setting->description, scopes[setting->scope]);
    }
    fputs("\n", out);
    fclose(out);
    return table;
}

static void the_page_has_the_current_table(void **) {
    static char page[32768];
    FILE *file = fopen(SETTINGS_PAGE, "re");
    assert_non_null(file);
    page[fread(page, 1, sizeof page - 1, file)] = '\0';
    fclose(file);
    char *table = format_markdown_table();
    bool current = strstr(page, table) != nullptr;
    if (!current)
        printf("Replace the table in %s with this one:\n%s", SETTINGS_PAGE, table);
    free(table);
    assert_true(current);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_page_has_the_current_table)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
