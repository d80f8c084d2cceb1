#include "support/certificates.h"

#include "support/process.h"
#include "support/require.h"

#include <stdlib.h>

static const char issue_script[] =
    "set -e; cd \"$0\"\n"
    "issue() {\n"
    "    name=$1; shift\n"
    "    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 30 \\\n"
    "        -subj \"/CN=test $name\" -keyout \"$name.key\" -out \"$name.crt\" \"$@\"\n"
    "}\n"
    "leaf='-CA ca.crt -CAkey ca.key -addext basicConstraints=critical,CA:FALSE'\n"
    "issue ca\n"
    "issue server $leaf -addext \"subjectAltName=$1\"\n"
    "issue client $leaf\n";

struct certificates certificates_create(const char *server_names) {
    char *directory = create_temporary_directory();
    char *log_path = format_string("%s/log", directory);
    const char *argv[] = {"/bin/sh", "-c", issue_script, directory, server_names, nullptr};
    if (process_wait(process_start(argv, log_path)) != 0)
        exit_with_error("openssl failed:\n%s", file_read(log_path));
    struct certificates certificates = {
        .ca = format_string("%s/ca.crt", directory),
        .server = format_string("%s/server.crt", directory),
        .server_key = format_string("%s/server.key", directory),
        .client = format_string("%s/client.crt", directory),
        .client_key = format_string("%s/client.key", directory),
    };
    free(log_path);
    free(directory);
    return certificates;
}

void certificates_free(struct certificates *certificates) {
    free(certificates->ca);
    free(certificates->server);
    free(certificates->server_key);
    free(certificates->client);
    free(certificates->client_key);
}

char *certificates_config(const struct certificates *certificates) {
    return format_string("tls-ca-cert-file %s\ntls-cert-file %s\ntls-key-file %s\n",
                         certificates->ca, certificates->server, certificates->server_key);
}
