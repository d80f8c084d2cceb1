#include "ctl/zookeeper/check_ensemble.h"

#include <inttypes.h>
#include <stdlib.h>

#include "ctl/doctor/findings.h"
#include "ctl/zookeeper/connection.h"

struct ensemble_check {
    const struct settings *settings;
    struct findings *findings;
    /* To the first server that answers. It owns the ephemeral node `probe_path`, if there is one.
     */
    struct zookeeper_connection first;
    char *probe_path;
};

static void add_request_failure(struct ensemble_check *check, const char *name, const char *remedy,
                                const struct node_request *request) {
    struct error error;
    locked_zookeeper_fail(&error, request->code, request->path);
    add_finding(check->findings, name, VERDICT_FAIL,
                error.code == ERROR_NO_PERMISSION ? remedy : "check the server's log", "%s",
                error.text);
}

static void check_session_timeout(struct ensemble_check *check, zhandle_t *handle) {
    int64_t requested_ms = check->settings->watchdog_ms;
    int negotiated_ms = zoo_recv_timeout(handle);
    if (negotiated_ms == requested_ms) {
        add_finding(check->findings, "session", VERDICT_OK, nullptr, "the timeout is %d ms",
                    negotiated_ms);
        return;
    }
    char *remedy =
        format_string("set watchdog=%d, or change the server's %s", negotiated_ms,
                      negotiated_ms < requested_ms ? "maxSessionTimeout" : "minSessionTimeout");
    add_finding(check->findings, "session", VERDICT_WARN, remedy,
                "the negotiated timeout is %d ms, although watchdog is %" PRId64, negotiated_ms,
                requested_ms);
    free(remedy);
}

/* Reads the ACL of the chroot or else of its nearest ancestor, in which the store would create it.
 */
static struct node_request get_nearest_acl(struct ensemble_check *check) {
    char *path = copy_bytes(to_bytes(get_chroot_path(check->settings)));
    struct node_request request = execute_node_request(&check->first, NODE_GET_ACL, path);
    while (request.code == ZNONODE && path[1] != '\0') {
        char *slash = strrchr(path, '/');
        slash[slash == path] = '\0';
        free_node_request(&request);
        request = execute_node_request(&check->first, NODE_GET_ACL, path);
    }
    free(path);
    return request;
}

/* The server accepts any digest, so only an ACL can reject a wrong password. */
static void check_authentication(struct ensemble_check *check, const struct node_request *acl) {
    struct findings *findings = check->findings;
    bool is_open = (acl->anonymous_permissions & (ZOO_PERM_CREATE | ZOO_PERM_DELETE)) != 0;
    if (acl->code != ZOK)
        add_request_failure(check, "login", "use the user and password of the chroot's ACL", acl);
    else if (check->settings->user == nullptr)
        add_finding(findings, "login", VERDICT_OK, nullptr,
                    "the URL has no credentials, so any client may change the locks");
    else if (strcmp(acl->path, get_chroot_path(check->settings)) != 0)
        add_finding(findings, "login", VERDICT_OK, nullptr,
                    "the first lock creates the chroot, for this user and password only");
    else if (is_open)
        add_finding(findings, "login", VERDICT_WARN,
                    "use a chroot whose ACL names only this user; Locked creates a missing one so",
                    "anyone may create or delete nodes in %s, so a wrong password goes unnoticed",
                    acl->path);
    else
        add_finding(findings, "login", VERDICT_OK, nullptr, "the ACL of %s admits this user",
                    acl->path);
}

static void check_write_access(struct ensemble_check *check, const char *parent_path) {
    char *path = format_string("%s/lockedctl-doctor-%" PRIx64,
                               strcmp(parent_path, "/") != 0 ? parent_path : "",
                               (uint64_t)zoo_client_id(check->first.handle)->client_id);
    struct node_request request = execute_node_request(&check->first, NODE_CREATE_EPHEMERAL, path);
    if (request.code == ZOK) {
        check->probe_path = path;
    } else {
        add_request_failure(check, "chroot", "grant this user the CREATE permission", &request);
        free(path);
    }
    free_node_request(&request);
}

static void delete_probe(struct ensemble_check *check) {
    struct node_request request =
        execute_node_request(&check->first, NODE_DELETE, check->probe_path);
    if (request.code == ZOK)
        add_finding(check->findings, "chroot", VERDICT_OK, nullptr, "created and deleted a node");
    else
        add_request_failure(check, "chroot", "grant this user the DELETE permission", &request);
    free_node_request(&request);
    free(check->probe_path);
}

static int count_voters(const char *config) {
    int count = 0;
    for (; (config = strstr(config, ":participant")) != nullptr; config++)
        count++;
    return count;
}

static void add_ensemble_finding(struct ensemble_check *check, int voter_count) {
    if (voter_count < 3)
        add_finding(check->findings, "ensemble", VERDICT_WARN, "run three or five servers", "%s",
                    voter_count < 2 ? "a standalone server: locks are unavailable while it is down"
                                    : "two servers: locks are unavailable while either is down");
    else if (check->settings->address_count == 1)
        add_finding(check->findings, "ensemble", VERDICT_WARN,
                    "list the others with addr=, unless this name resolves to all of them",
                    "the URL names one of %d voting servers", voter_count);
    else
        add_finding(check->findings, "ensemble", VERDICT_OK, nullptr,
                    "%d voting servers, of which %d may fail", voter_count, (voter_count - 1) / 2);
}

static void check_ensemble_size(struct ensemble_check *check) {
    struct node_request config =
        execute_node_request(&check->first, NODE_GET_DATA, ZOO_CONFIG_NODE);
    if (config.code == ZOK)
        add_ensemble_finding(check, count_voters(config.data.data));
    else
        add_finding(check->findings, "ensemble", VERDICT_WARN,
                    "check that the ensemble has three or five servers",
                    "cannot read " ZOO_CONFIG_NODE ": %s", zerror(config.code));
    free_node_request(&config);
}

static void check_first_server(struct ensemble_check *check) {
    check->findings->server = nullptr;
    check_ensemble_size(check);
    struct node_request acl = get_nearest_acl(check);
    check_authentication(check, &acl);
    if (acl.code == ZOK)
        check_write_access(check, acl.path);
    free_node_request(&acl);
}

/* Clients on servers of different ensembles would not exclude each other. */
static void check_membership(struct ensemble_check *check,
                             struct zookeeper_connection *connection) {
    struct node_request probe = execute_node_request(connection, NODE_GET_DATA, check->probe_path);
    if (probe.code == ZNONODE)
        add_finding(check->findings, "ensemble", VERDICT_FAIL,
                    "list only the servers of one ensemble",
                    "it does not share its data with %s:%d, so a lock can have two holders",
                    check->first.settings.addresses->host, check->first.settings.addresses->port);
    else if (probe.code != ZOK)
        add_request_failure(check, "ensemble", "give all servers the same settings", &probe);
    free_node_request(&probe);
}

/* Returns whether the server at `address` answers. */
static bool check_address(struct ensemble_check *check, struct address *address, bool is_first) {
    struct zookeeper_connection connection = {.settings = *check->settings};
    connection.settings.addresses = address;
    connection.settings.address_count = 1;
    struct error error;
    if (!synchronize_connection(&connection, &error)) {
        add_finding(check->findings, "connection", VERDICT_FAIL,
                    error.transient ? "check the host and port, that the server runs and has a "
                                      "quorum, and any firewall"
                                    : "check the URL's user and password",
                    "%s", error.text);
        return false;
    }
    add_finding(check->findings, "connection", VERDICT_OK, nullptr, "opened a session");
    check_session_timeout(check, connection.handle);
    if (is_first) {
        check->first = connection;
        check_first_server(check);
        return true;
    }
    if (check->probe_path != nullptr)
        check_membership(check, &connection);
    close_connection(&connection);
    return true;
}

bool check_ensemble(const struct target *target, struct findings *findings) {
    struct ensemble_check check = {.settings = &target->settings, .findings = findings};
    bool is_reachable = false;
    for (size_t i = 0; i < target->settings.address_count; i++) {
        struct address *address = &target->settings.addresses[i];
        char *name = format_string(strchr(address->host, ':') != nullptr ? "[%s]:%d" : "%s:%d",
                                   address->host, address->port);
        findings->server = name;
        is_reachable = check_address(&check, address, !is_reachable) || is_reachable;
        findings->server = nullptr;
        free(name);
    }
    if (check.probe_path != nullptr)
        delete_probe(&check);
    close_connection(&check.first);
    return is_reachable;
}
