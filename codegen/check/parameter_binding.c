#include "check/parameter_binding.h"

#include <string.h>

#include "lexer/words.h"

/* Plurals become singular, and "id" is left out because it says nothing about whose id it is. */
static void add_words(struct arena *arena, string_list *words, const char *text) {
    string_list all_words = split_words(arena, text);
    EACH(word, all_words) {
        size_t size = strlen(*word);
        size -= size > 2 && (*word)[size - 1] == 's';
        const char *singular = arena_copy(arena, *word, size);
        if (strcmp(singular, "id") != 0)
            APPEND(arena, *words, singular);
    }
}

static string_list list_words(struct arena *arena, const char *text) {
    string_list words = {};
    add_words(arena, &words, text);
    return words;
}

static bool contains_word(string_list words, const char *expected) {
    EACH(word, words)
        if (strcasecmp(*word, expected) == 0)
            return true;
    return false;
}

static bool have_common_word(string_list a, string_list b) {
    EACH(word, a)
        if (contains_word(b, *word))
            return true;
    return false;
}

struct binding {
    struct unit *unit;
    const struct function *function;
    const struct key *key;
    size_t bound_count;      /* of parameters, across all keys */
    string_list *parameters; /* the words of each */
    bool has_fingerprint; /* a key such as "order:%s" then takes a request id, and not the order */
};

/* An unbound parameter that a word of the key names, unless a bound one explains that word. */
static const char *find_named_unbound_parameter(const struct binding *binding,
                                                string_list key_words) {
    EACH(word, key_words) {
        bool is_explained = false;
        EACH(segment, binding->key->segments)
            is_explained |= segment->type != SEGMENT_TEXT &&
                            contains_word(binding->parameters[segment->argument], *word);
        for (size_t i = binding->bound_count; i < binding->function->parameters.count; i++)
            if (!is_explained && contains_word(binding->parameters[i], *word))
                return binding->function->parameters.items[i].name;
    }
    return nullptr;
}

/* The words right before a conversion. */
static string_list get_label_words(const struct binding *binding, const struct segment *segment) {
    bool has_label = segment > binding->key->segments.items && segment[-1].type == SEGMENT_TEXT;
    return list_words(&binding->unit->arena, has_label ? segment[-1].text : "");
}

/* As "user:%ld:order:%ld" on (order_id, user_id), where each label names the other's parameter. */
static const char *find_swapped_parameter(const struct binding *binding,
                                          const struct segment *segment) {
    string_list label = get_label_words(binding, segment),
                own = binding->parameters[segment->argument];
    if (have_common_word(label, own))
        return nullptr;
    EACH(other, binding->key->segments) {
        if (other <= segment || other->type == SEGMENT_TEXT)
            continue;
        string_list others = binding->parameters[other->argument];
        if (have_common_word(label, others) &&
            have_common_word(get_label_words(binding, other), own) &&
            !have_common_word(get_label_words(binding, other), others))
            return binding->function->parameters.items[other->argument].name;
    }
    return nullptr;
}

static void check_key(const struct binding *binding) {
    string_list words = {};
    EACH(segment, binding->key->segments)
        if (segment->type == SEGMENT_TEXT)
            add_words(&binding->unit->arena, &words, segment->text);
    const char *unbound =
        binding->has_fingerprint ? nullptr : find_named_unbound_parameter(binding, words);

    EACH(segment, binding->key->segments) {
        if (segment->type == SEGMENT_TEXT)
            continue;
        const char *intended = find_swapped_parameter(binding, segment);
        if (!intended && !have_common_word(words, binding->parameters[segment->argument]))
            intended = unbound;
        if (intended) {
            const char *bound = binding->function->parameters.items[segment->argument].name;
            diagnostics_report(
                &binding->unit->diagnostics, segment->offset,
                "'%s' would take '%s' by its position, but the key seems to mean '%s'; say "
                "which with args=, as in args=(%s%s)",
                segment->text, bound, intended, intended, binding->bound_count > 1 ? ", ..." : "");
            return;
        }
    }
}

void check_binding(struct unit *unit, const struct function *function,
                   const struct annotation *annotation) {
    size_t count = function->parameters.count;
    struct binding binding = {unit,
                              function,
                              nullptr,
                              annotation->args.count,
                              arena_alloc(&unit->arena, count * sizeof(string_list)),
                              annotation->kind == KIND_IDEMPOTENT};
    for (size_t i = 0; i < count; i++)
        binding.parameters[i] = list_words(&unit->arena, function->parameters.items[i].name);
    EACH(key, annotation->keys) {
        binding.key = key;
        check_key(&binding);
    }
}
