#include "lexer/words.h"

#include <ctype.h>

static bool starts_word(const char *at) {
    return isupper((unsigned char)*at) &&
           (islower((unsigned char)at[-1]) || islower((unsigned char)at[1]));
}

string_list split_words(struct arena *arena, const char *text) {
    string_list words = {};
    for (const char *at = text; *at;) {
        const char *start = at++;
        if (!isalpha((unsigned char)*start))
            continue;
        while (isalpha((unsigned char)*at) && !starts_word(at))
            at++;
        char *word = arena_copy(arena, start, (size_t)(at - start));
        for (char *letter = word; *letter; letter++)
            *letter = (char)tolower((unsigned char)*letter);
        APPEND(arena, words, word);
    }
    return words;
}
