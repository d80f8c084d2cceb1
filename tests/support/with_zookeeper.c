/* with_zookeeper COMMAND [ARGUMENT...]: runs a command with LOCKED_URL set to a temporary ZooKeeper
 * server, and exits with its status. */
#include "support/support.h"
#include "support/zookeeper.h"

int main(int argc, char **argv) {
    REQUIRE(argc > 1);
    struct zookeeper_ensemble *ensemble = ensemble_start(nullptr);
    set_locked_url(ensemble->url, nullptr);
    int status = process_wait(process_start((const char *const *)argv + 1, nullptr));
    ensemble_stop(ensemble);
    return status;
}
