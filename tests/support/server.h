/* A real redis-server, private to the test, with a side connection for inspecting it.
 * The environment variable LOCKED_TEST_SERVER names another binary, such as valkey-server. */
#ifndef LOCKED_SUPPORT_SERVER_H
#define LOCKED_SUPPORT_SERVER_H

#include "support/port.h"

#include <hiredis/hiredis.h>
#include <pthread.h>
#include <stdbool.h>
#include <sys/types.h>

/* Test servers are new, so every test URL has this unless its settings give another value. */
#define NO_RESTART_GRACE "restart_grace=0"

struct test_server_options {
    const char *config;   /* more lines of redis.conf */
    const char *password; /* of the default user; letters and digits, since it goes into the URLs */
    bool tls;             /* the port speaks TLS; `config` names the certificates */
    bool cluster;
    bool sentinel;
};

/* Read-only for tests. */
struct test_server {
    int port;
    pid_t pid; /* 0 while it is down */
    char *directory;
    char *socket_path;
    char *log_path;
    char *url;      /* redis://127.0.0.1:port?restart_grace=0 */
    char *unix_url; /* unix:///path?restart_grace=0 */

    char *password;
    bool sentinel;
    struct reserved_port reserved, reserved_bus;
    pthread_mutex_t side_mutex;
    redisContext *side;
};

/* Returns once the server answers. `options` may be NULL. It keeps nothing on disk by default. */
struct test_server *server_start(const struct test_server_options *options);
void server_stop(struct test_server *server); /* and frees it */

void server_kill(struct test_server *server);    /* its port stays reserved, and refuses */
void server_restart(struct test_server *server); /* on the same port; kills it first if it is up */
void server_pause(struct test_server *server);
void server_resume(struct test_server *server);

/* Sets LOCKED_URL to `url` with more `settings`, such as "watchdog=1000&prefix=a:", or NULL. */
void set_locked_url(const char *url, const char *settings);
/* The same URL as text to free. */
char *add_url_settings(const char *url, const char *settings);

/* Commands on the side connection, from any thread, in hiredis's format: spaces in the format
 * separate arguments, and %s, %b and %lld fill them. */

/* Any reply, for freeReplyObject(); NULL if the server does not answer. */
redisReply *server_call(struct test_server *server, const char *format, ...);

/* These end the process on an error reply, or none. */
void server_execute(struct test_server *server, const char *format, ...);
/* An integer, a number in a string, the length of an array, or 0 for nil. */
long long server_get_integer(struct test_server *server, const char *format, ...);
/* The number of keys, without the records that a hold or wait gets if it lasts for a second. */
long long server_count_keys(struct test_server *server);
/* The number of subscribed channels, without the channel of key tracking, to which a client
 * subscribes once one of its holds has lasted for 300 ms. */
long long server_count_channels(struct test_server *server);
/* The reply as text, with a space between the elements of an array and "" for nil. It lasts until
 * this thread's next call of server_get_text() or server_get_info(), and must be under 64 KiB. */
const char *server_get_text(struct test_server *server, const char *format, ...);

/* One field of INFO, "" if absent. */
const char *server_get_info(struct test_server *server, const char *field);
long long server_get_info_integer(struct test_server *server, const char *field);

/* How often a command, in lower case, has run; calls from scripts count too. */
long long server_count_commands(struct test_server *server, const char *command);
/* EVAL and EVALSHA together. */
long long server_count_scripts(struct test_server *server);

#endif
