/* The annotated functions that the idempotency suites call. */
#ifndef LOCKED_TESTS_IDEMPOTENCY_SUBJECTS_H
#define LOCKED_TESTS_IDEMPOTENCY_SUBJECTS_H

#include <locked/locked.h>
#include <stdatomic.h>

#define TTL_MS 600000
#define REFUSED (-1)

/* Shared with child processes. */
struct ledger {
    atomic_int run_count;
    atomic_bool may_return;
};

extern struct ledger *ledger;

/* If set, the next body resets and calls it. */
extern void (*_Atomic body_callback)(void);

/* Unless noted, each has the key "charge:<id>", and returns the number of its run. */

long charge(const char *id, long cents); /* waits for ever; a negative `cents` is not recorded */
long try_charge(const char *id, long cents);             /* wait=0 */
long charge_or_resume(const char *id, long cents);       /* on_incomplete=run, wait=0 */
long charge_with_ttl(const char *id, long ttl_ms);       /* wait=0 */
long charge_pair(const char *first, const char *second); /* "pair:<first>:<second>" */
long charge_padded(const char *id);                      /* pads `id` to 8 bytes */
void notify(const char *id, int channel);

/* Each also locks "account" with wait=0. */
long charge_then_lock(const char *id, long cents); /* on_incomplete=run */
long lock_then_charge(const char *id, long cents);
long lock_then_cache_then_charge(const char *id, long cents);
long charge_in_block(const char *id, long cents); /* in the inner of two LOCKED_BLOCKs */

/* Each has a LOCKED_BLOCK on "account" with wait=0. */
long charge_before_block(const char *id, long cents); /* excludes negative `cents` */
long read_balance_in_block(void);                     /* CACHED */
long write_balance_before_block(void);                /* evicts it */

/* Each also admits one call for each TTL_MS. */
long charge_then_throttle(const char *id);
long throttle_then_charge(const char *id);

/* As later releases might define charge(). */
long renamed_charge(const char *request, int amount);
double charge_as_real(const char *id, long cents);

struct payment {
    char kind;
    long cents;
    char currency[8];
    unsigned char card[4];
    unsigned flags : 3;
    const char *memo;
    struct {
        short quantity;
        double price;
    } items[2];
};

long pay_by_value(const char *id, struct payment payment);
long pay_by_pointer(const char *id, const struct payment *payment,
                    int attempt); /* ignores `attempt` */
long pay_bytes(const char *id, const void *data, size_t size);

/* Returns a copy of `text`, for free(). Its codec cannot encode "unencodable". */
char *echo(const char *id, const char *text);

#endif
