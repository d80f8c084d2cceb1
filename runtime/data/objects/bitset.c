#include <locked/data/bitset.h>

#include "data/command/bulk.h"
#include "data/command/scan.h"

#define PAGE_BYTES 65536
#define MESSAGE_INVALID_INDEX "a bit's index must be from 0 to 2^32 - 1"

static bool is_valid_index(int64_t index) {
    return index >= 0 && index <= UINT32_MAX;
}

enum locked_status locked_bitset_get(struct locked_object bits, int64_t index, bool *value) {
    return locked_data_run(DATA_BITSET, bits,
                           refuse_unless(is_valid_index(index), MESSAGE_INVALID_INDEX,
                                         READ("GETBIT", KEY, INTEGER(index))),
                           as_flag(value));
}

enum locked_status locked_bitset_set(struct locked_object bits, int64_t index, bool value,
                                     bool *previous) {
    struct data_command command = WRITE("SETBIT", KEY, INTEGER(index), INTEGER(value));
    return locked_data_run(DATA_BITSET, bits,
                           refuse_unless(is_valid_index(index), MESSAGE_INVALID_INDEX, command),
                           as_flag(previous));
}

struct bit_changes {
    const int64_t *indexes;
    bool value;
};

static const char *encode_change(const struct bulk *bulk, size_t index, struct locked_bytes *args,
                                 struct bulk_text *text) {
    const struct bit_changes *changes = bulk->items;
    args[0] = LITERAL("SET");
    args[1] = LITERAL("u1");
    args[2] = format_signed(changes->indexes[index], text->numbers[0]);
    args[3] = changes->value ? LITERAL("1") : LITERAL("0");
    return is_valid_index(changes->indexes[index]) ? nullptr : MESSAGE_INVALID_INDEX;
}

enum locked_status locked_bitset_set_all(struct locked_object bits, const int64_t *indexes,
                                         size_t count, bool value) {
    struct bit_changes changes = {indexes, value};
    struct bulk bulk = {"BITFIELD", true, indexes ? &changes : nullptr, count, 4, encode_change};
    return locked_data_run_bulk(DATA_BITSET, bits, bulk, locked_as_nothing());
}

enum locked_status locked_bitset_count(struct locked_object bits, int64_t *count) {
    return locked_data_run(DATA_BITSET, bits, READ("BITCOUNT", KEY), as_integer(count));
}

static bool visit_page(const struct locked_value *page, int64_t first_byte, locked_bit_fn *visit,
                       void *context) {
    for (size_t i = 0; i < page->size; i++) {
        int64_t index = (first_byte + (int64_t)i) * 8;
        for (uint8_t remaining_bits = (uint8_t)page->data[i]; remaining_bits != 0;
             remaining_bits = (uint8_t)(remaining_bits << 1), index++)
            if ((remaining_bits & 0x80) && !visit(index, context))
                return false;
    }
    return true;
}

enum locked_status locked_bitset_each(struct locked_object bits, locked_bit_fn *visit,
                                      void *context) {
    if (!visit)
        return locked_data_refuse(bits, MESSAGE_NULL_CALLBACK);
    bool has_more = true;
    for (int64_t first = 0; has_more; first += PAGE_BYTES) {
        struct locked_value page;
        enum locked_status status =
            locked_data_run(DATA_BITSET, bits,
                            READ("GETRANGE", KEY, INTEGER(first), INTEGER(first + PAGE_BYTES - 1)),
                            locked_as_value(&page));
        if (status != LOCKED_OK)
            return status;
        has_more = visit_page(&page, first, visit, context) && page.size == PAGE_BYTES;
        locked_value_free(&page);
    }
    return locked_data_succeed();
}
