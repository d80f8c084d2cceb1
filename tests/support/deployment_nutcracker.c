#include "support/deployment_parts.h"

#include "support/process.h"
#include "support/wait.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void write_config(const struct deployment *deployment, const char *path) {
    FILE *file = fopen(path, "we");
    REQUIRE(file);
    fprintf(file, "locks:\n  listen: 127.0.0.1:%d\n  redis: true\n  hash_tag: \"{}\"\n",
            deployment->nutcracker_port.number);
    /* The default hash puts keys that differ only in their last character on one server. */
    fputs("  hash: md5\n", file);
    if (deployment->nodes[0]->password)
        fprintf(file, "  redis_auth: %s\n", deployment->nodes[0]->password);
    fputs("  servers:\n", file);
    for (int i = 0; i < deployment->node_count; i++)
        fprintf(file, "   - 127.0.0.1:%d:1 node%d\n", deployment_get_port(deployment, i), i);
    REQUIRE(fclose(file) == 0);
}

void start_nutcracker(struct deployment *deployment) {
    deployment->nutcracker_port = port_reserve();
    deployment->nutcracker_stats_port = port_reserve();
    char *config = format_string("%s/nutcracker.yml", deployment->nodes[0]->directory);
    char *log_path = format_string("%s/nutcracker.log", deployment->nodes[0]->directory);
    char *stats_port = format_string("%d", deployment->nutcracker_stats_port.number);
    write_config(deployment, config);
    /* Debian's build logs to /var/log by default. */
    const char *argv[] = {"nutcracker", "-c",        config, "-o",       log_path,
                          "-a",         "127.0.0.1", "-s",   stats_port, nullptr};
    deployment->nutcracker = process_start(argv, log_path);
    int probe = -1;
    POLL_UNTIL((probe = port_connect(deployment->nutcracker_port.number)) >= 0, TEST_TIMEOUT_MS,
               exit_with_error("nutcracker did not start:\n%s", file_read(log_path)))
    close(probe);
    free(stats_port);
    free(log_path);
    free(config);
}
