#include "peers/redisson.h"

#include "support/support.h"

#define CODEC "codec: !<org.redisson.client.codec.StringCodec> {}"

struct peer redisson_start(const char *class_name, const char *argument) {
    static const char class_path[] = PEERS_BUILD_DIR "/classes:" PEERS_BUILD_DIR "/jars/*";
    return peer_start((const char *[]){"java", "-cp", class_path, class_name, argument, nullptr});
}

struct peer redisson_start_previous(const char *class_name, const char *argument) {
    static const char class_path[] = PEERS_BUILD_DIR "/classes:" PEERS_BUILD_DIR "/previous_jars/*";
    return peer_start((const char *[]){"java", "-cp", class_path, class_name, argument, nullptr});
}

char *make_redisson_config(const struct deployment *deployment, bool sharded) {
    int port = deployment_get_port(deployment, 0);
    switch (deployment->kind) {
    case DEPLOY_SINGLE:
        return format_string("{" CODEC ", singleServerConfig: {address: 'redis://127.0.0.1:%d'}}",
                             port);
    case DEPLOY_TLS: /* the test CA is not in the JVM trust store */
        return format_string("{" CODEC ", sslVerificationMode: NONE, "
                             "singleServerConfig: {address: 'rediss://127.0.0.1:%d'}}",
                             port);
    case DEPLOY_REPLICATED:
        return format_string("{" CODEC ", replicatedServersConfig: "
                             "{nodeAddresses: ['redis://127.0.0.1:%d', 'redis://127.0.0.1:%d']}}",
                             port, deployment_get_port(deployment, 1));
    case DEPLOY_CLUSTER:
        return format_string("{" CODEC ", clusterServersConfig: {shardedSubscriptionMode: '%s', "
                             "nodeAddresses: ['redis://127.0.0.1:%d']}}",
                             sharded ? "AUTO" : "OFF", port);
    default:
        exit_with_error("Redisson is not set up for a deployment of kind %s",
                        deployment_get_name(deployment->kind));
    }
}
