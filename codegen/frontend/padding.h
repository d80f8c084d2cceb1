/* Finds out whether a type has padding. Every type here is canonical. */
#ifndef CODEGEN_FRONTEND_PADDING_H
#define CODEGEN_FRONTEND_PADDING_H

#include "frontend/type_map.h"

struct field {
    const char *name; /* nullptr for an anonymous struct or union */
    CXCursor cursor;
    CXType type;
    int bit_width; /* -1 unless it is a bit-field */
};

typedef LIST(struct field) field_list;

/* What a builtin that verifies the mask rejects, misreads, or takes too long to compile. */
enum obstacle {
    OBSTACLE_MEMBER_COUNT,
    OBSTACLE_UNPRINTABLE_BIT_FIELD,
    OBSTACLE_FLEXIBLE_ARRAY,
    OBSTACLE_UNION_BIT_FIELD,
    OBSTACLE_LONG_ARRAY_IN_UNION,
    OBSTACLE_LONG_ARRAY,
    OBSTACLE_COUNT
};

struct type_summary {
    field_list fields; /* of a record; omits unnamed bit-fields, which are padding */
    bool has_padding;  /* true for every long double, whose format is left to the compiler */
    /* In Microsoft's layout, a bit-field raises the alignment of a union only for GCC. A type that
     * contains such a union counts as padded. */
    bool may_be_larger_for_gcc;
    unsigned obstacles;  /* bit n is set if it has obstacle n at any depth */
    size_t object_count; /* itself and its members at any depth, with arrays as one element */
};

struct type_summaries {
    const struct parse *parse;
    struct type_map map;
};

/* Computes the summary of each type once. */
const struct type_summary *summarize_type(struct type_summaries *summaries, CXType type);

static inline bool has_obstacle(const struct type_summary *summary, enum obstacle obstacle) {
    return summary->obstacles >> obstacle & 1;
}

/* The bits of its record that `field` certainly covers: 0 if it has padding itself. */
long long get_covered_bits(struct type_summaries *summaries, const struct field *field);

bool is_union(CXType type);
bool is_vector(CXType type);
bool is_long_double(CXType type); /* real or complex */
CXType get_atomic_value_type(CXType type);

#endif
