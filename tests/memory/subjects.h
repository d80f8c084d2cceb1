/* Annotated functions for the tests of memory://. Each calls `body`, which may be NULL, and returns
 * 0, or -1 if it was refused. */
#ifndef LOCKED_MEMORY_SUBJECTS_H
#define LOCKED_MEMORY_SUBJECTS_H

#include "integration/fixture/actors.h"

#include <locked/testing.h>

static constexpr int64_t HOUR_MS = INT64_C(3600) * 1000;
static constexpr int64_t YEAR_MS = HOUR_MS * 24 * 365;

typedef void test_body(void);

int lock_order(long order_id, test_body *body);         /* "order:%ld", waits forever */
int lock_accounts(long from, long to, test_body *body); /* "account:%ld" twice */
int lock_with_lease(test_body *body);                   /* "leased", for an hour */
int lock_at_most(test_body *body);                      /* "bounded", for at most an hour */
int lock_at_least(test_body *body);                     /* "job", for at least an hour */
int read_config(test_body *body);                       /* "config" */
int limit_lot(test_body *body);                         /* "lot", 2 permits */
int throttle_api(test_body *body);                      /* "api", once an hour */
int throttle_or_run(test_body *body);                   /* the same, with on_outage=run */

/* Returns how often its body has run. Cached for an hour. */
long get_cached_run_count(long id);
void evict_run_count(long id);

#endif
