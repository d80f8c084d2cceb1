#include "support/zookeeper.h"

#include "support/process.h"
#include "support/wait.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __SANITIZE_THREAD__
/* All handles of Apache's client format a server's address for the log in one static buffer. That
 * function has no symbol, so this names the call that it makes. */
const char *__tsan_default_suppressions(void);
const char *__tsan_default_suppressions(void) {
    return "race:__sprintf_chk\n";
}
#endif

/* The SHA-1 digest of "super:super", the credentials of zookeeper_nodes.c. */
#define SUPERUSER_OPTION \
    "-Dzookeeper.DigestAuthenticationProvider.superDigest=super:gG7s8t3oDEtIqF6DM9LlI/R+9Ss="

enum {
    DEFAULT_TICK_MS = 250,
    DEFAULT_SYNC_LIMIT_TICKS = 20,
    INIT_LIMIT_MS = 10000, /* for a follower to join its leader */
    /* A server answers a four-letter command at once, unless it is still starting. */
    COMMAND_TIMEOUT_S = 5,
    STARTUP_TIMEOUT_MS = 4 * TEST_TIMEOUT_MS
};

static void write_member_list(FILE *file, struct zookeeper_ensemble *ensemble, int index) {
    struct zookeeper_server *server = &ensemble->servers[index];
    for (int i = 0; i < ensemble->server_count; i++) {
        int quorum_port = ensemble->servers[i].quorum_port.number;
        int election_port = ensemble->servers[i].election_port.number;
        if (i != index) {
            server->quorum_links[i] = proxy_start_for_protocol(quorum_port, PROXY_ZOOKEEPER_QUORUM);
            server->election_links[i] =
                proxy_start_for_protocol(election_port, PROXY_ZOOKEEPER_ELECTION);
            quorum_port = proxy_get_port(server->quorum_links[i]);
            election_port = proxy_get_port(server->election_links[i]);
        }
        fprintf(file, "server.%d=127.0.0.1:%d:%d\n", i + 1, quorum_port, election_port);
    }
    char *path = format_string("%s/myid", server->directory);
    char *id = format_string("%d\n", index + 1);
    file_write(path, id);
    free(id);
    free(path);
}

static void write_config(struct zookeeper_ensemble *ensemble, int index,
                         const struct zookeeper_options *options) {
    const struct zookeeper_server *server = &ensemble->servers[index];
    char *path = format_string("%s/zoo.cfg", server->directory);
    FILE *file = fopen(path, "we");
    REQUIRE(file);
    int tick_ms = options->tick_ms ? options->tick_ms : DEFAULT_TICK_MS;
    fprintf(file,
            "dataDir=%s\nclientPortAddress=127.0.0.1\nclientPort=%d\nadmin.enableServer=false\n"
            "4lw.commands.whitelist=*\nmaxClientCnxns=0\nmaxSessionTimeout=600000\n"
            "tickTime=%d\nsyncLimit=%d\ninitLimit=%d\n",
            server->directory, server->port, tick_ms,
            options->sync_limit_ticks ? options->sync_limit_ticks : DEFAULT_SYNC_LIMIT_TICKS,
            INIT_LIMIT_MS / tick_ms + 1);
    /* Writes without fsync survive SIGKILL. An idle election backs off to 60 s by default. */
    if (!options->uses_production_settings)
        fputs("forceSync=no\npreAllocSize=1024\nfastleader.maxNotificationInterval=800\n"
              "metricsProvider.className=org.apache.zookeeper.metrics.impl.NullMetricsProvider\n",
              file);
    if (options->is_replicated)
        write_member_list(file, ensemble, index);
    fprintf(file, "%s\n", options->config ? options->config : "");
    REQUIRE(fclose(file) == 0);
    free(path);
}

static void start_server(struct zookeeper_ensemble *ensemble, int index) {
    struct zookeeper_server *server = &ensemble->servers[index];
    char *config_path = format_string("%s/zoo.cfg", server->directory);
    char *log_path = format_string("%s/log", server->directory);
    char *container_option = format_string("-Dznode.container.checkIntervalMs=%d",
                                           ensemble->container_check_interval_ms);
    bool is_production = ensemble->uses_production_settings;
    const char *argv[] = {"java",
                          is_production ? "-XX:TieredStopAtLevel=4" : "-XX:TieredStopAtLevel=1",
                          is_production ? "-XX:+UseG1GC" : "-XX:+UseSerialGC",
                          "-Xmx1000m",
                          "-XX:-UsePerfData", /* its file in /tmp would outlive SIGKILL */
                          "-Djava.net.preferIPv4Stack=true",
                          "-Dorg.slf4j.simpleLogger.defaultLogLevel=error",
                          SUPERUSER_OPTION,
                          container_option,
                          "-cp",
                          ZOOKEEPER_JARS,
                          "org.apache.zookeeper.server.quorum.QuorumPeerMain",
                          config_path,
                          nullptr};
    server->pid = process_start(argv, log_path);
    free(container_option);
    free(log_path);
    free(config_path);
}

char *format_zookeeper_url(const int ports[ENSEMBLE_SIZE]) {
    if (ports[1] == 0)
        return format_string("zookeeper://127.0.0.1:%d", ports[0]);
    return format_string("zookeeper://127.0.0.1:%d?addr=127.0.0.1:%d&addr=127.0.0.1:%d", ports[0],
                         ports[1], ports[2]);
}

static char *format_url(const struct zookeeper_ensemble *ensemble, bool is_proxied) {
    int ports[ENSEMBLE_SIZE] = {};
    for (int i = 0; i < ensemble->server_count; i++)
        ports[i] =
            is_proxied ? proxy_get_port(ensemble->servers[i].proxy) : ensemble->servers[i].port;
    return format_zookeeper_url(ports);
}

static char *format_hosts(const struct zookeeper_ensemble *ensemble) {
    const struct zookeeper_server *servers = ensemble->servers;
    if (ensemble->server_count == 1)
        return format_string("127.0.0.1:%d", servers->port);
    return format_string("127.0.0.1:%d,127.0.0.1:%d,127.0.0.1:%d", servers[0].port, servers[1].port,
                         servers[2].port);
}

static int get_container_check_interval_ms(const struct zookeeper_options *options) {
    if (options->container_check_interval_ms)
        return options->container_check_interval_ms;
    return options->uses_production_settings ? 60'000 : INT32_MAX;
}

struct zookeeper_ensemble *ensemble_start(const struct zookeeper_options *options) {
    static const struct zookeeper_options defaults;
    options = options ? options : &defaults;
    struct zookeeper_ensemble *ensemble = allocate_zeroed(sizeof *ensemble);
    ensemble->server_count = options->is_replicated ? ENSEMBLE_SIZE : 1;
    ensemble->uses_production_settings = options->uses_production_settings;
    ensemble->container_check_interval_ms = get_container_check_interval_ms(options);
    for (int i = 0; i < ensemble->server_count; i++) {
        struct zookeeper_server *server = &ensemble->servers[i];
        server->directory = create_temporary_directory();
        server->client_port = port_reserve();
        server->quorum_port = port_reserve();
        server->election_port = port_reserve();
        server->port = server->client_port.number;
        server->proxy = proxy_start_for_protocol(server->port, PROXY_ZOOKEEPER_CLIENT);
    }
    for (int i = 0; i < ensemble->server_count; i++) {
        write_config(ensemble, i, options);
        start_server(ensemble, i);
    }
    ensemble->url = format_url(ensemble, false);
    ensemble->proxied_url = format_url(ensemble, true);
    ensemble->hosts = format_hosts(ensemble);
    ensemble_await_serving(ensemble);
    return ensemble;
}

static void apply_to_link(struct zookeeper_server *server, int peer,
                          void (*action)(struct fault_proxy *)) {
    if (server->quorum_links[peer]) {
        action(server->quorum_links[peer]);
        action(server->election_links[peer]);
    }
}

static void apply_to_all_proxies(struct zookeeper_ensemble *ensemble,
                                 void (*action)(struct fault_proxy *)) {
    for (int i = 0; i < ensemble->server_count; i++) {
        action(ensemble->servers[i].proxy);
        for (int peer = 0; peer < ensemble->server_count; peer++)
            apply_to_link(&ensemble->servers[i], peer, action);
    }
}

void ensemble_stop(struct zookeeper_ensemble *ensemble) {
    for (int i = 0; i < ensemble->server_count; i++) {
        struct zookeeper_server *server = &ensemble->servers[i];
        ensemble_kill(ensemble, i);
        port_release(server->client_port);
        port_release(server->quorum_port);
        port_release(server->election_port);
        free(server->directory);
    }
    apply_to_all_proxies(ensemble, proxy_stop);
    free(ensemble->url);
    free(ensemble->proxied_url);
    free(ensemble->hosts);
    free(ensemble);
}

char *ensemble_run_command(struct zookeeper_ensemble *ensemble, int server, const char *command) {
    int fd =
        ensemble->servers[server].is_paused ? -1 : port_connect(ensemble->servers[server].port);
    if (fd < 0)
        return allocate_zeroed(1);
    struct timeval timeout = {.tv_sec = COMMAND_TIMEOUT_S};
    REQUIRE(setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) == 0);
    send(fd, command, strlen(command), MSG_NOSIGNAL);
    return read_and_close(fdopen(fd, "r"));
}

static bool reports_text(struct zookeeper_ensemble *ensemble, int server, const char *text) {
    char *status = ensemble_run_command(ensemble, server, "srvr");
    bool is_found = strstr(status, text) != nullptr;
    free(status);
    return is_found;
}

bool ensemble_is_serving(struct zookeeper_ensemble *ensemble, int server) {
    return reports_text(ensemble, server, "\nMode: ");
}

/* -1 if there is none, or more than one. */
static int get_only_leader(struct zookeeper_ensemble *ensemble) {
    int leader = -1, leader_count = 0;
    for (int i = 0; i < ensemble->server_count; i++)
        if (reports_text(ensemble, i, ensemble->server_count > 1 ? "Mode: leader" : "Mode: ")) {
            leader = i;
            leader_count++;
        }
    return leader_count == 1 ? leader : -1;
}

int ensemble_find_leader(struct zookeeper_ensemble *ensemble) {
    int leader = -1;
    WAIT_UNTIL((leader = get_only_leader(ensemble)) >= 0);
    return leader;
}

static char *read_log(const struct zookeeper_server *server) {
    char *path = format_string("%s/log", server->directory);
    char *text = file_read(path);
    free(path);
    return text;
}

static void await_server(struct zookeeper_ensemble *ensemble, int index) {
    const struct zookeeper_server *server = &ensemble->servers[index];
    int64_t start_ms = get_time_ms();
    while (!ensemble_is_serving(ensemble, index)) {
        int status = 0;
        if (waitpid(server->pid, &status, WNOHANG) != 0)
            exit_with_error("ZooKeeper server %d ended with wait status %#x. Its output:\n%s",
                            index, (unsigned)status, read_log(server));
        if (get_time_ms() - start_ms > STARTUP_TIMEOUT_MS)
            exit_with_error("ZooKeeper server %d does not serve. Its output:\n%s", index,
                            read_log(server));
        sleep_ms(50); /* each probe costs the server a thread */
    }
}

void ensemble_await_serving(struct zookeeper_ensemble *ensemble) {
    for (int i = 0; i < ensemble->server_count; i++)
        if (ensemble->servers[i].pid && !ensemble->servers[i].is_paused)
            await_server(ensemble, i);
}

void ensemble_kill(struct zookeeper_ensemble *ensemble, int server) {
    if (ensemble->servers[server].pid)
        process_kill(ensemble->servers[server].pid);
    ensemble->servers[server].pid = 0;
    ensemble->servers[server].is_paused = false;
}

void ensemble_restart(struct zookeeper_ensemble *ensemble, int server) {
    ensemble_kill(ensemble, server);
    start_server(ensemble, server);
}

void ensemble_pause(struct zookeeper_ensemble *ensemble, int server) {
    process_pause(ensemble->servers[server].pid);
    ensemble->servers[server].is_paused = true;
}

void ensemble_resume(struct zookeeper_ensemble *ensemble, int server) {
    process_resume(ensemble->servers[server].pid);
    ensemble->servers[server].is_paused = false;
}

void ensemble_isolate(struct zookeeper_ensemble *ensemble, int server) {
    for (int peer = 0; peer < ensemble->server_count; peer++) {
        apply_to_link(&ensemble->servers[server], peer, proxy_discard_traffic);
        apply_to_link(&ensemble->servers[peer], server, proxy_discard_traffic);
    }
}

void ensemble_heal(struct zookeeper_ensemble *ensemble) {
    apply_to_all_proxies(ensemble, proxy_clear_faults);
}
