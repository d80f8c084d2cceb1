/* Cached functions, over a fake database that the tests and their children share. */
#ifndef LOCKED_TESTS_CACHE_CACHED_FUNCTIONS_H
#define LOCKED_TESTS_CACHE_CACHED_FUNCTIONS_H

#include <locked/locked.h>
#include <stdatomic.h>

#define LONG_WAIT_MS 3600000 /* of long_wait_price() */

struct database {
    atomic_long price;
    atomic_int caller_count;
    atomic_int run_count;   /* of any cached body */
    atomic_bool is_blocked; /* price() has read the database, and waits while this is set */
    atomic_bool is_undecodable;
    atomic_int ttl_ms, stale_ttl_ms; /* this line and the next are options of stale_price() */
    atomic_bool is_local;
};

extern struct database *database;

struct quote {
    const double rate;
    char currency[4];
};

/* Has padding after `kind`, and is too large to be returned in registers. */
struct padded {
    char kind;
    long amounts[3];
};

struct padded get_padded(void);

long price(long item);
long cost(long item);        /* has the key of price() */
long local_price(long item); /* has it too */
long short_ttl_price(long item);
long no_wait_price(long item);
long unlimited_wait_price(long item);
long long_wait_price(long item);
long stale_price(long item); /* has the key of price(), and never waits */
void set_all_prices(long cents);
void clear_catalog(const char *name);
int set_price(long item, long cents);
void reset_prices(long first, long second);
int rename_item(const char *name);
struct quote get_quote(const char *currency);
long first_length(const char *first, const char *second);
long first_number(int first, int second);
long thousandths(double value);
long fibonacci(int n);
char *greeting(const char *name);
long price_under_locks(long item);
long price_under_inner_lock(long item);
long price_if(long item, bool cached);

/* These call `callback` or `price_callback` from their bodies. */
void change_price(long item, long cents, void (*callback)(void));
void change_all_prices(const char *catalog, void (*callback)(void));
long price_with_callback(long item);
long uncacheable_price_with_callback(long item);
long locked_price_with_callback(long item);
extern void (*price_callback)(void);

int cents_in_release_1(void);
int cents_in_release_2(void);
int cents_in_release_3(void);
int cents_in_other_file(void);

#endif
