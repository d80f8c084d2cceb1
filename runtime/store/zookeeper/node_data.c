#include "store/zookeeper/node_data.h"

#include <inttypes.h>

#include "store/client_id.h"
#include "store/holder_record.h"

int64_t locked_zookeeper_get_unix_time_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * 1000 + now.tv_nsec / MILLISECOND;
}

char *locked_zookeeper_write_record(const struct node_record *record, char *out) {
    out += snprintf(out, RECORD_HEADER_SIZE, "%c%" PRId64 " %zu:", record->type, record->time_ms,
                    record->bytes.size);
    return mempcpy(out, record->bytes.data, record->bytes.size);
}

static struct locked_bytes take_bytes(struct locked_bytes *data, size_t size) {
    struct locked_bytes taken = {data->data, size};
    *data = (struct locked_bytes){(const char *)data->data + size, data->size - size};
    return taken;
}

struct locked_bytes locked_zookeeper_take_owner_id(struct locked_bytes *data) {
    const char *newline = memchr(data->data, '\n', data->size);
    if (newline == nullptr)
        return take_bytes(data, data->size);
    size_t size = (size_t)(newline - (const char *)data->data);
    return (struct locked_bytes){take_bytes(data, size + 1).data, size};
}

bool locked_zookeeper_take_record(struct locked_bytes *data, struct node_record *record) {
    char header[RECORD_HEADER_SIZE];
    char *end;
    copy_record_field(*data, header, sizeof header);
    if (header[0] == '\0')
        return false;
    record->type = (enum record_type)header[0];
    record->time_ms = max_i64(strtoll(header + 1, &end, 10), 0);
    size_t size = strtoull(end, &end, 10);
    size_t header_size = (size_t)(end - header) + 1;
    if (*end != ':' || size > data->size - header_size)
        return false;
    take_bytes(data, header_size);
    record->bytes = take_bytes(data, size);
    return true;
}

void locked_zookeeper_describe_holder(struct locked_bytes data, struct locked_holder *holder) {
    *holder = (struct locked_holder){.count = 1, .age_ms = -1};
    struct locked_bytes owner_id = locked_zookeeper_take_owner_id(&data);
    copy_record_field(owner_id, holder->id, sizeof holder->id);
    locked_decode_client_id(owner_id, holder);
    for (struct node_record record; locked_zookeeper_take_record(&data, &record);) {
        if (record.type != RECORD_TYPE_HOLDER)
            continue;
        holder->age_ms = max_i64(locked_zookeeper_get_unix_time_ms() - record.time_ms, 0);
        decode_holder_record(record.bytes, holder);
    }
}
