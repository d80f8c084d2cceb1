#include "store/zookeeper/claim_records.h"

/* With a batch, it stays below the server's packet limit. */
constexpr size_t MAX_DATA_SIZE = 256 * 1024;

static void remove_record(struct claim *claim, struct claim_record *record) {
    LL_DELETE(claim->records, record);
    free(record);
    claim->has_unwritten_records = true;
}

static bool add_record(struct claim *claim, struct claim_record header, struct locked_bytes bytes,
                       struct error *error) {
    if (locked_zookeeper_get_claim_data_size(claim) + bytes.size > MAX_DATA_SIZE)
        return locked_fail(error, LOCKED_INVALID, "the records of %s exceed %zu bytes",
                           locked_quote_key(claim->id.key->name).text, MAX_DATA_SIZE);
    struct claim_record *record = malloc(sizeof *record + bytes.size);
    if (record == nullptr)
        return locked_fail_no_memory(error);
    *record = header;
    record->record.bytes =
        (struct locked_bytes){memcpy(record->bytes, bytes.data, bytes.size), bytes.size};
    LL_PREPEND(claim->records, record);
    claim->has_unwritten_records = true;
    return true;
}

bool locked_zookeeper_change_claim_records(struct claim *claim, const struct store_request *request,
                                           nanos now, struct error *error) {
    const struct store_parameters *parameters = &request->parameters;
    struct claim_record header = {.expires_at = NEVER, .record.type = RECORD_TYPE_HOLDER};
    if (request->operation == STORE_PUT_WAIT || request->operation == STORE_REMOVE_WAIT) {
        header.id = parameters->deduplication_id;
        header.record.type = RECORD_TYPE_WAIT;
    }
    struct claim_record *old = claim->records;
    while (old != nullptr && (old->id != header.id || old->record.type != header.record.type))
        old = old->next;
    if (old != nullptr)
        remove_record(claim, old);
    if (request->operation == STORE_PUT_WAIT)
        header.expires_at = add_ms(now, parameters->ttl_ms);
    else if (request->operation == STORE_PUT_HOLDER)
        header.record.time_ms = locked_zookeeper_get_unix_time_ms() - parameters->age_ms;
    else
        return true;
    return add_record(claim, header, parameters->record, error);
}

bool locked_zookeeper_expire_claim_records(struct claim *claim, nanos now) {
    for (struct claim_record *record = claim->records, *next; record != nullptr; record = next) {
        next = record->next;
        if (now >= record->expires_at)
            remove_record(claim, record);
    }
    return claim->has_unwritten_records;
}

nanos locked_zookeeper_get_record_expiry(const struct claim *claim) {
    nanos expiry = NEVER;
    for (const struct claim_record *record = claim->records; record != nullptr;
         record = record->next)
        expiry = min_i64(expiry, record->expires_at);
    return expiry;
}

void locked_zookeeper_clear_claim_records(struct claim *claim) {
    while (claim->records != nullptr)
        remove_record(claim, claim->records);
    claim->has_unwritten_records = false;
}

size_t locked_zookeeper_get_claim_data_size(const struct claim *claim) {
    size_t size = CLIENT_ID_SIZE + DECIMAL_SIZE + sizeof ":\n";
    for (const struct claim_record *record = claim->records; record != nullptr;
         record = record->next)
        size += RECORD_HEADER_SIZE + record->record.bytes.size;
    return size;
}

char *locked_zookeeper_write_claim_data(struct claim *claim, char *out) {
    char digits[DECIMAL_SIZE];
    struct locked_bytes serial = format_unsigned(claim->id.serial, digits);
    out = stpcpy(stpcpy(out, get_claim_store(claim)->session.client_id.text), ":");
    out = stpcpy(mempcpy(out, serial.data, serial.size), "\n");
    for (const struct claim_record *record = claim->records; record != nullptr;
         record = record->next)
        out = locked_zookeeper_write_record(&record->record, out);
    claim->has_unwritten_records = false;
    return out;
}
