/* A private certificate authority, with a server and a client certificate that it signed. */
#ifndef LOCKED_SUPPORT_CERTIFICATES_H
#define LOCKED_SUPPORT_CERTIFICATES_H

/* Paths of PEM files. */
struct certificates {
    char *ca;
    char *server, *server_key;
    char *client, *client_key;
};

/* `server_names` are subject alternative names, such as "DNS:localhost,IP:127.0.0.1". */
struct certificates certificates_create(const char *server_names);
void certificates_free(struct certificates *certificates);

/* Lines of redis.conf for a server that uses them and requires a client certificate. Free them. */
char *certificates_config(const struct certificates *certificates);

#endif
