#include "frontend/boolean_names.h"

#include <string.h>

#include "lexer/token.h"
#include "lexer/words.h"

static bool ends_with(const char *text, const char *suffix) {
    size_t size = strlen(text), suffix_size = strlen(suffix);
    return size >= suffix_size && strcmp(text + size - suffix_size, suffix) == 0;
}

bool is_boolean_type_name(struct arena *arena, const char *name) {
    string_list words = split_words(arena, name);
    while (words.count > 0 && text_is_any(words.items[words.count - 1], " t type "))
        words.count--;
    const char *last = words.count > 0 ? words.items[words.count - 1] : "";
    return ends_with(last, "bool") || ends_with(last, "boolean");
}

bool is_predicate_name(struct arena *arena, const char *name) {
    string_list words = split_words(arena, name);
    for (size_t i = 0; i < words.count; i++) {
        /* In set_is_paid, the predicate is the object of another verb. */
        if (text_is_any(words.items[i], " set update assert ensure require count "))
            return false;
        if (text_is_any(words.items[i], " is has contains exists equals ") ||
            (i == 0 && words.count > 1 && text_is_any(words.items[i], " can may should ")))
            return true;
    }
    return false;
}

bool is_truth_constant_name(struct arena *arena, const char *name, long long value) {
    string_list words = split_words(arena, name);
    const char *last = words.count > 0 ? words.items[words.count - 1] : "";
    if (value == 0)
        return text_is_any(last, " false no ");
    EACH(word, words)
        if (text_is_any(*word, " not no err error "))
            return false;
    return value == 1 && text_is_any(last, " true yes ok okay success succeeded good found valid "
                                           "done pass passed allowed granted accepted ");
}

bool is_failure_label(struct arena *arena, const char *name) {
    string_list words = split_words(arena, name);
    EACH(word, words) {
        if (text_is_any(*word, " no not skip "))
            return false;
        if (text_is_any(*word, " err error fail failed failure "))
            return true;
    }
    return false;
}
