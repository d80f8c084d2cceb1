#include "proxy_fixture.h"

int set_up_proxy_fixture(void **state) {
    static struct proxy_fixture fixture;
    fixture.server = server_start(nullptr);
    fixture.proxy = proxy_start(fixture.server->port);
    fixture.client = client_open(proxy_get_url(fixture.proxy), nullptr);
    *state = &fixture;
    return succeeded(add(fixture.client, "connected", "1", 0)) ? 0 : -1;
}

int tear_down_proxy_fixture(void **state) {
    struct proxy_fixture *fixture = *state;
    if (fixture->client != nullptr)
        client_close(fixture->client);
    proxy_stop(fixture->proxy);
    server_stop(fixture->server);
    return 0;
}
