#include "peers/curator.h"

struct peer curator_start(const char *class_name) {
    static const char class_path[] =
        PEERS_BUILD_DIR "/classes:" PEERS_BUILD_DIR "/zookeeper_jars/*";
    return peer_start((const char *[]){"java", "-Dstdin.encoding=UTF-8",
                                       "-Dorg.slf4j.simpleLogger.defaultLogLevel=off", "-cp",
                                       class_path, class_name, nullptr});
}
