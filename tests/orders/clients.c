#include "orders/clients.h"

#include <curl/curl.h>
#include <jansson.h>
#include <string.h>

#include "faults/prng.h"
#include "support/support.h"

static constexpr int CLIENT_COUNT = 4;
static constexpr int COPY_COUNT = 2;
static constexpr int RETRY_DELAY_MS = 50;

struct response {
    long status; /* 0 if there was none */
    bool is_retryable;
    char error[32];
    json_int_t charge;
};

struct request {
    const char *method;
    char path[48], body[96], key[48];
    bool is_retried;
    int first_instances[COPY_COUNT];
    struct response responses[COPY_COUNT];
};

static struct client {
    struct task *task;
    struct prng prng;
    PGconn *database;
    atomic_int finished_count;
} clients[CLIENT_COUNT];

static const struct service *target;
static atomic_bool stopping, duplicates_orders = true;

/* Like a load balancer, drops the requests of an instance that has become unhealthy. */
static int abort_if_unhealthy(void *context, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
    const struct instance *instance = context;
    return !instance->is_healthy;
}

static void parse_body(const char *text, struct response *response) {
    json_t *body = json_loads(text, 0, nullptr);
    const char *error = "";
    if (json_unpack(body, "{s?s, s?I}", "error", &error, "charge", &response->charge) != 0)
        exit_with_error("response %ld has an invalid body: %s", response->status, text);
    snprintf(response->error, sizeof response->error, "%s", error);
    json_decref(body);
}

static struct response send_request(const struct request *request,
                                    const struct instance *instance) {
    char text[512] = "";
    FILE *stream = fmemopen(text, sizeof text, "w");
    char *url = format_string("http://127.0.0.1:%d%s", instance->port.number, request->path);
    char *key_header = format_string("Idempotency-Key: %s", request->key);
    struct curl_slist *headers = curl_slist_append(nullptr, "Content-Type: application/json");
    headers = curl_slist_append(headers, key_header);
    CURL *curl = curl_easy_init();
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request->body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, stream);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, abort_if_unhealthy);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, instance);
    CURLcode code = curl_easy_perform(curl);
    fclose(stream);

    struct response response = {.is_retryable = true};
    if (code == CURLE_OK) {
        curl_off_t retry_after = 0;
        curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &response.status);
        curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &retry_after);
        response.is_retryable = retry_after > 0 && response.status != 429;
        parse_body(text, &response);
    }
    curl_easy_cleanup(curl);
    curl_slist_free_all(headers);
    free(key_header);
    free(url);
    return response;
}

static int send_copy(void *argument, int copy) {
    struct request *request = argument;
    for (int i = request->first_instances[copy];; i++) {
        const struct instance *instance = &target->instances[i % INSTANCE_COUNT];
        if (!instance->is_healthy)
            continue;
        request->responses[copy] = send_request(request, instance);
        if (!request->responses[copy].is_retryable || !request->is_retried)
            return 0;
        sleep_ms(RETRY_DELAY_MS);
    }
}

/* Returns the number of copies. */
static int send_copies(struct client *client, struct request *request, bool is_duplicated) {
    for (int i = 0; i < COPY_COUNT; i++)
        request->first_instances[i] = draw_random(&client->prng, INSTANCE_COUNT);
    request->is_retried = is_duplicated;
    int count = is_duplicated ? COPY_COUNT : 1;
    tasks_run(count, send_copy, request);
    return count;
}

[[noreturn]] static void reject_response(const struct request *request,
                                         const struct response *response) {
    exit_with_error("violation: %s %s %s got %ld %s", request->method, request->path, request->body,
                    response->status, response->error);
}

static bool place_order(struct client *client, const char *id) {
    const char *item = draw_random(&client->prng, 2) ? "1" : "2";
    char quantity[] = {(char)('1' + draw_random(&client->prng, 9)), '\0'};
    struct request request = {.method = "PUT"};
    snprintf(request.path, sizeof request.path, "/orders/%s", id);
    snprintf(request.body, sizeof request.body, "{\"customer\":%s,\"item\":%s,\"quantity\":%s}", id,
             item, quantity);
    int count = send_copies(client, &request, duplicates_orders);
    bool is_confirmed = false;
    for (const struct response *response = request.responses; count-- > 0; response++) {
        if (response->status == 200)
            is_confirmed = true;
        else if (!response->is_retryable && response->status != 429)
            reject_response(&request, response);
    }
    if (is_confirmed)
        PQclear(execute_sql(client->database, "INSERT INTO confirmed_orders VALUES ($1, $2, $3)",
                            id, item, quantity, nullptr));
    return is_confirmed;
}

/* Returns false if a response asks for a new key. */
static bool pay_order(struct client *client, const char *id, int attempt) {
    struct request request = {.method = "POST", .path = "/payments"};
    snprintf(request.key, sizeof request.key, "%s-%d", id, attempt);
    snprintf(request.body, sizeof request.body, "{\"order\":%s}", id);
    int count = send_copies(client, &request, true);
    bool is_final = true;
    for (const struct response *response = request.responses; count-- > 0; response++) {
        if (response->status == 202) {
            char *charge = format_string("%lld", response->charge);
            PQclear(execute_sql(client->database,
                                "INSERT INTO confirmed_charges VALUES ($1, $2, $3)", charge,
                                request.key, id, nullptr));
            free(charge);
        } else if (strcmp(response->error, "payment_incomplete") == 0) {
            PQclear(execute_sql(client->database, "INSERT INTO incomplete_payments VALUES ($1)",
                                request.key, nullptr));
            is_final = false;
        } else if (strcmp(response->error, "order_not_open") != 0) {
            reject_response(&request, response);
        }
    }
    return is_final;
}

/* A quarter of the orders are left to expire. */
static int run_client(void *, int index) {
    struct client *client = &clients[index];
    client->database = connect_postgres(&target->postgres);
    for (; !stopping; client->finished_count++) {
        char *id = format_string("%d", 1 + index + CLIENT_COUNT * client->finished_count);
        if (place_order(client, id) && draw_random(&client->prng, 4) > 0) {
            for (int attempt = 1; !pay_order(client, id, attempt);)
                attempt++;
        }
        free(id);
        sleep_ms(draw_random(&client->prng, 100));
    }
    PQfinish(client->database);
    return 0;
}

void start_clients(const struct service *service, uint32_t seed) {
    REQUIRE(curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK);
    target = service;
    for (int i = 0; i < CLIENT_COUNT; i++) {
        clients[i].prng = seed_prng(seed, 1 + i);
        clients[i].task = task_start(run_client, nullptr, i);
    }
}

void stop_clients(void) {
    stopping = true;
    for (int i = 0; i < CLIENT_COUNT; i++) {
        WAIT_UNTIL(task_is_done(clients[i].task));
        task_join(clients[i].task);
    }
    curl_global_cleanup();
}

void set_order_duplication(bool enabled) {
    if (atomic_exchange(&duplicates_orders, enabled) != enabled)
        wait_for_current_orders();
}

void wait_for_current_orders(void) {
    int counts[CLIENT_COUNT];
    for (int i = 0; i < CLIENT_COUNT; i++)
        counts[i] = clients[i].finished_count;
    for (int i = 0; i < CLIENT_COUNT; i++)
        WAIT_UNTIL(clients[i].finished_count > counts[i]);
}
