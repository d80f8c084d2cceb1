/* Interprets the instructions of .eh_frame that define the canonical frame address (CFA). */
#include "core/frame_size.h"

#include <string.h>

#if defined __x86_64__ && defined __LP64__
#define IS_X86_64 true
#else
#define IS_X86_64 false
#endif

/* DWARF's register numbers on x86-64. */
enum {
    REGISTER_RBP = 6,
    REGISTER_RSP = 7
};

/* The last three have an operand in their low six bits. */
enum {
    DW_CFA_NOP = 0x00,
    DW_CFA_ADVANCE_LOC1 = 0x02,
    DW_CFA_ADVANCE_LOC2 = 0x03,
    DW_CFA_ADVANCE_LOC4 = 0x04,
    DW_CFA_REMEMBER_STATE = 0x0a,
    DW_CFA_RESTORE_STATE = 0x0b,
    DW_CFA_DEF_CFA = 0x0c,
    DW_CFA_DEF_CFA_REGISTER = 0x0d,
    DW_CFA_DEF_CFA_OFFSET = 0x0e,
    DW_CFA_GNU_ARGS_SIZE = 0x2e,
    DW_CFA_ADVANCE_LOC = 0x40,
    DW_CFA_OFFSET = 0x80,
    DW_CFA_RESTORE = 0xc0
};

struct cfa_rule {
    uintptr_t register_number, offset;
};

struct interpreter {
    const uint8_t *cursor;
    uintptr_t location, target; /* instructions of the function; the rule is for `target` */
    struct cfa_rule rule, saved_rule;
    int saved_rule_count; /* compilers save at most one */
};

/* libgcc exports this without a header. */
struct table_bases {
    uintptr_t text, data, function;
};
const uint8_t *find_fde(uintptr_t instruction,
                        struct table_bases *bases) __asm__("_Unwind_Find_FDE");

static uint32_t read_integer(struct interpreter *interpreter, size_t size) {
    uint32_t value = 0;
    memcpy(&value, interpreter->cursor, size);
    interpreter->cursor += size;
    return value;
}

static uintptr_t read_leb128(struct interpreter *interpreter) {
    uintptr_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
        uint8_t byte = *interpreter->cursor++;
        value |= (uintptr_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
}

/* False if the instruction is not supported. */
static bool run_instruction(struct interpreter *interpreter) {
    uint8_t opcode = *interpreter->cursor++;
    unsigned operation = opcode < DW_CFA_ADVANCE_LOC ? opcode : opcode & 0xc0U;
    switch (operation) {
    case DW_CFA_ADVANCE_LOC:
        interpreter->location += opcode & 0x3fU;
        return true;
    case DW_CFA_ADVANCE_LOC1:
    case DW_CFA_ADVANCE_LOC2:
    case DW_CFA_ADVANCE_LOC4:
        interpreter->location += read_integer(interpreter, 1U << (operation - DW_CFA_ADVANCE_LOC1));
        return true;
    case DW_CFA_REMEMBER_STATE:
        interpreter->saved_rule = interpreter->rule;
        return ++interpreter->saved_rule_count == 1;
    case DW_CFA_RESTORE_STATE:
        interpreter->rule = interpreter->saved_rule;
        return --interpreter->saved_rule_count == 0;
    case DW_CFA_DEF_CFA:
        interpreter->rule.register_number = read_leb128(interpreter);
        [[fallthrough]];
    case DW_CFA_DEF_CFA_OFFSET:
        interpreter->rule.offset = read_leb128(interpreter);
        return true;
    case DW_CFA_DEF_CFA_REGISTER:
        interpreter->rule.register_number = read_leb128(interpreter);
        return true;
    case DW_CFA_OFFSET:
    case DW_CFA_GNU_ARGS_SIZE:
        read_leb128(interpreter);
        return true;
    default:
        return operation == DW_CFA_NOP || operation == DW_CFA_RESTORE;
    }
}

/* The cursor is at the augmentation data of the CIE or FDE `record`, which its instructions follow.
 */
static bool run_record(struct interpreter *interpreter, const uint8_t *record) {
    uint32_t length;
    memcpy(&length, record, sizeof length);
    uintptr_t augmentation_size = read_leb128(interpreter);
    interpreter->cursor += augmentation_size;
    while (interpreter->cursor < record + sizeof length + length &&
           interpreter->location <= interpreter->target)
        if (!run_instruction(interpreter))
            return false;
    return true;
}

/* Expects what assemblers write: augmentation data, and 4-byte pc-relative addresses. */
static bool run_table(struct interpreter *interpreter, const uint8_t *fde) {
    interpreter->cursor = fde + 4;
    const uint8_t *cie = fde + 4 - read_integer(interpreter, 4);
    const char *augmentation = (const char *)cie + 9;
    intptr_t function_offset = (int32_t)read_integer(interpreter, 4);
    if (*augmentation != 'z' ||
        (uintptr_t)fde + 8 + (uintptr_t)function_offset != interpreter->location)
        return false;
    /* After its NUL, one byte each for two alignment factors and the return address's column. */
    interpreter->cursor = cie + 9 + strlen(augmentation) + 4;
    if (!run_record(interpreter, cie))
        return false;
    interpreter->cursor = fde + 16;
    return run_record(interpreter, fde);
}

uintptr_t locked_compute_frame_end(struct _Unwind_Context *context) {
    struct table_bases bases;
    /* A return address follows its call, but a signal precedes the instruction it interrupts. */
    int is_interrupted = 0;
    uintptr_t instruction = _Unwind_GetIPInfo(context, &is_interrupted);
    struct interpreter interpreter = {.target = instruction - !is_interrupted};
    const uint8_t *fde = IS_X86_64 ? find_fde(interpreter.target, &bases) : nullptr;
    if (fde == nullptr)
        return 0;
    interpreter.location = bases.function;
    if (!run_table(&interpreter, fde))
        return 0;
    if (interpreter.rule.register_number == REGISTER_RBP)
        return _Unwind_GetGR(context, REGISTER_RBP) + interpreter.rule.offset;
    return interpreter.rule.register_number == REGISTER_RSP
               ? _Unwind_GetCFA(context) + interpreter.rule.offset
               : 0;
}
