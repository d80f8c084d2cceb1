#include "emit/padding_mask.h"

static const struct {
    const char *name;
    bool opens_block, closes_block;
} macros[] = {[MASK_KEEP] = {.name = "LOCKED_KEEP"},
              [MASK_KEEP_BITS] = {.name = "LOCKED_KEEP_BITS"},
              [MASK_KEEP_BIT_INT] = {.name = "LOCKED_KEEP_BIT_INT"},
              [MASK_KEEP_LONG_DOUBLE] = {.name = "LOCKED_KEEP_LONG_DOUBLE"},
              [MASK_KEEP_VECTOR] = {.name = "LOCKED_KEEP_VECTOR"},
              [MASK_KEEP_LONG_DOUBLE_VECTOR] = {.name = "LOCKED_KEEP_LONG_DOUBLE_VECTOR"},
              [MASK_KEEP_BIT_VECTOR] = {.name = "LOCKED_KEEP_BIT_VECTOR"},
              [MASK_ASSERT_UNPADDED] = {.name = "LOCKED_ASSERT_UNPADDED"},
              [MASK_ASSERT_FLEXIBLE] = {.name = "LOCKED_ASSERT_FLEXIBLE"},
              [MASK_ASSERT_VERIFIABLE] = {.name = "LOCKED_ASSERT_VERIFIABLE"},
              [MASK_ASSERT_SIZE] = {.name = "LOCKED_ASSERT_SIZE"},
              [MASK_HASH_REFERENCE] = {.name = "LOCKED_HASH_REFERENCE"},
              [MASK_VERIFY_MEMBERS] = {.name = "LOCKED_VERIFY_MEMBERS"},
              [MASK_BEGIN_WIDTH_CHECK] = {.name = "LOCKED_BEGIN_WIDTH_CHECK", .opens_block = true},
              [MASK_END_WIDTH_CHECK] = {.name = "LOCKED_END_WIDTH_CHECK", .closes_block = true},
              [MASK_BEGIN_PART_CHECK] = {.name = "LOCKED_BEGIN_PART_CHECK", .opens_block = true},
              [MASK_END_PART_CHECK] = {.name = "LOCKED_END_PART_CHECK", .closes_block = true},
              [MASK_BEGIN_ARRAY] = {.name = "LOCKED_BEGIN_ARRAY", .opens_block = true},
              [MASK_END_ARRAY] = {.name = "LOCKED_END_ARRAY", .closes_block = true},
              [MASK_BEGIN_ATOMIC] = {.name = "LOCKED_BEGIN_ATOMIC", .opens_block = true},
              [MASK_END_ATOMIC] = {.name = "LOCKED_END_ATOMIC", .closes_block = true}};

static void write_steps(struct line_writer *writer, unsigned line, size_t indent,
                        const struct mask_plan *plan) {
    EACH(step, plan->steps) {
        auto macro = macros[step->operation];
        if (macro.closes_block) {
            indent -= INDENT_WIDTH;
            write_line(writer, line, indent, "%s", macro.name);
            continue;
        }
        write_line(writer, line, indent, "%s(%s)%s", macro.name, step->arguments,
                   macro.opens_block ? "" : ";");
        indent += macro.opens_block ? INDENT_WIDTH : 0;
    }
}

void write_padding_mask(struct line_writer *writer, unsigned line, size_t indent,
                        const struct mask_plan *plan) {
    if (plan->is_masked)
        write_line(writer, line, indent,
                   "LOCKED_BEGIN_MASK(locked_cached) /* so that no padding is stored */");
    EACH(name, plan->macro_names) {
        write_line(writer, ANY_LINE, 0, "#pragma push_macro(\"%s\")", *name);
        write_line(writer, ANY_LINE, 0, "#undef %s", *name);
    }
    write_steps(writer, line, indent + (plan->is_masked ? INDENT_WIDTH : 0), plan);
    EACH(name, plan->macro_names)
        write_line(writer, ANY_LINE, 0, "#pragma pop_macro(\"%s\")", *name);
    if (plan->is_masked)
        write_line(writer, line, indent, "LOCKED_END_MASK");
}
