#include "store/client_id.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <sys/random.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "store/holder_record.h"

bool locked_generate_client_id(struct client_id *client_id, struct error *error) {
    struct utsname system;
    if (getentropy(&client_id->random, sizeof client_id->random) != 0 || uname(&system) != 0)
        return locked_fail(error, LOCKED_UNAVAILABLE, "cannot generate a client id: %s",
                           strerror(errno));
    /* A brace would change a key's cluster slot, and colons and slashes delimit the id's parts. */
    for (char *c = system.nodename; *c != '\0'; c++)
        if (!isascii(*c) || (!isalnum(*c) && *c != '.'))
            *c = '-';
    client_id->size =
        (size_t)snprintf(client_id->text, sizeof client_id->text, "%.64s/%d/%016" PRIx64,
                         system.nodename, (int)getpid(), client_id->random);
    return true;
}

void locked_decode_client_id(struct locked_bytes id, struct locked_holder *holder) {
    char text[CLIENT_ID_SIZE], host[sizeof holder->host], pid[11], random[17];
    copy_record_field(id, text, sizeof text);
    if (sscanf(text, "%64[A-Za-z0-9.-]/%10[0-9]/%16[0-9a-f]", host, pid, random) != 3 ||
        strlen(random) != sizeof random - 1)
        return;
    copy_record_field(to_bytes(host), holder->host, sizeof holder->host);
    holder->pid = strtoll(pid, nullptr, 10);
}
