#include "cards.h"

#include "database.h"

int64_t authorize_charge(const char *reference, int64_t order_id, int64_t cents) {
    struct row row = query_row("INSERT INTO charges (reference, order_id, cents) "
                               "VALUES ($1, $2, $3) RETURNING id",
                               reference, INTEGER(order_id), INTEGER(cents), nullptr);
    return row.columns[0];
}

int64_t find_charge(const char *reference, int64_t order_id) {
    struct row row = query_row("SELECT min(id) FROM charges WHERE reference = $1 AND order_id = $2",
                               reference, INTEGER(order_id), nullptr);
    return row.failed ? -1 : row.columns[0];
}

bool find_authorized_charge(struct charge *charge) {
    struct row row = query_row(
        "SELECT id, order_id FROM charges WHERE state = 'authorized' ORDER BY id LIMIT 1", nullptr);
    *charge = (struct charge){.id = row.columns[0], .order_id = row.columns[1]};
    return row.found;
}

bool finish_charge(int64_t id, bool capture) {
    struct row row =
        query_row("UPDATE charges SET state = $2 WHERE id = $1 AND state = 'authorized'",
                  INTEGER(id), capture ? "captured" : "voided", nullptr);
    return !row.failed;
}
