/* A record is the numbers below as little-endian 64-bit integers; the wait's id and the two
 * functions, each with a NUL; and the awaited name. */
#include "sync/engine/wait_edge.h"

#include <endian.h>

#include "store/holder_record.h"

#define EDGE_VERSION 1

enum {
    FIELD_VERSION,
    FIELD_SEQUENCE,
    FIELD_PRIORITY,
    FIELD_REQUESTED_TYPE,
    FIELD_MAX_HELD_PERMITS,
    FIELD_KEY_OFFSET,
    FIELD_HELD_TYPE,
    FIELD_HELD_PERMITS,
    FIELD_COUNT
};

static constexpr size_t HEADER_SIZE = FIELD_COUNT * sizeof(uint64_t);

static void write_number(struct locked_bytes record, size_t index, int64_t number) {
    uint64_t encoded = htole64((uint64_t)number);
    memcpy((char *)record.data + index * sizeof encoded, &encoded, sizeof encoded);
}

static uint64_t read_number(struct locked_bytes record, size_t index) {
    uint64_t encoded;
    memcpy(&encoded, (const char *)record.data + index * sizeof encoded, sizeof encoded);
    return le64toh(encoded);
}

struct locked_bytes locked_encode_wait_edge(const struct wait_edge *edge) {
    const struct wait *wait = &edge->wait;
    const struct locked_bytes texts[] = {to_bytes(wait->id), wait->function,
                                         edge->holding_function};
    size_t size = HEADER_SIZE + wait->name.size;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        size += texts[i].size + 1;
    char *data = calloc(1, size);
    struct locked_bytes record = {data, size};
    if (data == nullptr)
        return record;
    const int64_t numbers[FIELD_COUNT] = {[FIELD_VERSION] = EDGE_VERSION,
                                          [FIELD_SEQUENCE] = edge->sequence,
                                          [FIELD_PRIORITY] = wait->priority,
                                          [FIELD_REQUESTED_TYPE] = wait->requested_type,
                                          [FIELD_MAX_HELD_PERMITS] = wait->max_held_permits,
                                          [FIELD_KEY_OFFSET] = (int64_t)wait->key_offset,
                                          [FIELD_HELD_TYPE] = edge->held_type,
                                          [FIELD_HELD_PERMITS] = edge->held_permits};
    for (size_t i = 0; i < FIELD_COUNT; i++)
        write_number(record, i, numbers[i]);
    char *end = data + HEADER_SIZE;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        end = (char *)mempcpy(end, texts[i].data, texts[i].size) + 1;
    memcpy(end, wait->name.data, wait->name.size);
    return record;
}

void locked_set_edge_sequence(struct locked_bytes record, int64_t sequence) {
    write_number(record, FIELD_SEQUENCE, sequence);
}

static bool has_valid_header(struct locked_bytes record) {
    return record.size >= HEADER_SIZE && read_number(record, FIELD_VERSION) == EDGE_VERSION &&
           read_number(record, FIELD_REQUESTED_TYPE) < HOLD_TYPE_COUNT &&
           read_number(record, FIELD_HELD_TYPE) < HOLD_TYPE_COUNT &&
           read_number(record, FIELD_HELD_PERMITS) <= INT32_MAX &&
           read_number(record, FIELD_SEQUENCE) <= INT64_MAX / 2;
}

bool locked_decode_wait_edge(struct locked_bytes record, struct wait_edge *edge) {
    if (!has_valid_header(record))
        return false;
    *edge = (struct wait_edge){
        .wait = {.priority = (int64_t)read_number(record, FIELD_PRIORITY),
                 .requested_type = (enum hold_type)read_number(record, FIELD_REQUESTED_TYPE),
                 .max_held_permits = (int64_t)read_number(record, FIELD_MAX_HELD_PERMITS),
                 .key_offset = read_number(record, FIELD_KEY_OFFSET)},
        .sequence = (int64_t)read_number(record, FIELD_SEQUENCE),
        .held_type = (enum hold_type)read_number(record, FIELD_HELD_TYPE),
        .held_permits = (int64_t)read_number(record, FIELD_HELD_PERMITS)};
    struct locked_bytes rest = {(const char *)record.data + HEADER_SIZE, record.size - HEADER_SIZE};
    copy_record_field(take_record_field(&rest), edge->wait.id, sizeof edge->wait.id);
    edge->wait.function = take_record_field(&rest);
    edge->holding_function = take_record_field(&rest);
    edge->wait.name = rest;
    return edge->wait.key_offset <= rest.size;
}
