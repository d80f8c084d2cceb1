/* The text of locked_set_label(). It is reference-counted, so that a hold shares it without an
 * allocation, and constant while it is shared. */
#ifndef LOCKED_SYNC_CONTEXT_LABEL_H
#define LOCKED_SYNC_CONTEXT_LABEL_H

#include <stdatomic.h>
#include <stdlib.h>

#include <locked/holder.h>

struct label {
    atomic_size_t reference_count;
    char text[LOCKED_MAX_LABEL_SIZE + 1];
};

/* All of these accept a NULL label. */

static inline struct label *retain_label(struct label *label) {
    if (label != nullptr)
        atomic_fetch_add_explicit(&label->reference_count, 1, memory_order_relaxed);
    return label;
}

static inline void release_label(struct label *label) {
    if (label != nullptr && atomic_fetch_sub(&label->reference_count, 1) == 1)
        free(label);
}

/* Makes `*slot` a reference to `label`, and releases the one that it had. */
static inline void assign_label(struct label **slot, struct label *label) {
    if (*slot == label)
        return;
    release_label(*slot);
    *slot = retain_label(label);
}

static inline const char *get_label_text(const struct label *label) {
    return label != nullptr ? label->text : "";
}

#endif
