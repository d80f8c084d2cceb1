#include "store/zookeeper/node_name.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define MUTEX_MARKER "lock-"
#define READ_MARKER "__READ__"
#define WRITE_MARKER "__WRIT__"
#define PERMIT_MARKER "-permit-"

constexpr size_t SEQUENCE_DIGIT_COUNT = 10;
constexpr size_t CLIENT_ID_DIGIT_COUNT = 16;

static bool is_continuation(unsigned char byte) {
    return (byte & 0xC0) == 0x80;
}

/* The size of the character at `bytes` if it stays as it is, or 0. The ranges are those of the
 * server's PathUtils.validatePath(). */
static size_t get_literal_size(const unsigned char *bytes, size_t size) {
    if (bytes[0] < 0x80)
        return bytes[0] >= ' ' && bytes[0] <= '~' && bytes[0] != '/' && bytes[0] != '%';
    if (size < 2 || !is_continuation(bytes[1]))
        return 0;
    if ((bytes[0] & 0xE0) == 0xC0)
        return ((bytes[0] & 0x1F) << 6 | (bytes[1] & 0x3F)) >= 0xA0 ? 2 : 0;
    if ((bytes[0] & 0xF0) != 0xE0 || size < 3 || !is_continuation(bytes[2]))
        return 0;
    int code = (bytes[0] & 0x0F) << 12 | (bytes[1] & 0x3F) << 6 | (bytes[2] & 0x3F);
    return (code >= 0x800 && code < 0xD800) || (code >= 0xF900 && code < 0xFFF0) ? 3 : 0;
}

static bool is_reserved_name(struct locked_bytes name) {
    return bytes_equal(name, to_bytes(".")) || bytes_equal(name, to_bytes("..")) ||
           bytes_equal(name, to_bytes("zookeeper"));
}

size_t locked_zookeeper_escape_name(struct locked_bytes name, char *node_name) {
    const unsigned char *bytes = name.data;
    char *end = node_name;
    if (name.size == 0)
        *end++ = '%';
    for (size_t i = 0; i < name.size;) {
        size_t size =
            i == 0 && is_reserved_name(name) ? 0 : get_literal_size(bytes + i, name.size - i);
        if (size == 0)
            end += snprintf(end, sizeof "%00", "%%%02X", bytes[i++]);
        end = mempcpy(end, bytes + i, size);
        i += size;
    }
    *end = '\0';
    return (size_t)(end - node_name);
}

size_t locked_zookeeper_unescape_name(const char *node_name, char *name) {
    size_t size = 0;
    if (strcmp(node_name, "%") == 0)
        return 0;
    for (const char *next = node_name; *next != '\0'; next++) {
        if (next[0] == '%' && isxdigit((unsigned char)next[1]) &&
            isxdigit((unsigned char)next[2])) {
            name[size++] = (char)strtoul((char[]){next[1], next[2], '\0'}, nullptr, 16);
            next += 2;
        } else {
            name[size++] = *next;
        }
    }
    return size;
}

static int32_t parse_sequence(const char *node_name) {
    size_t length = strlen(node_name);
    if (length < SEQUENCE_DIGIT_COUNT)
        return -1;
    const char *digits = node_name + length - SEQUENCE_DIGIT_COUNT;
    int64_t sequence = strtoll(digits, nullptr, 10);
    bool is_valid = strspn(digits, "0123456789") == SEQUENCE_DIGIT_COUNT && sequence <= INT32_MAX;
    return is_valid ? (int32_t)sequence : -1;
}

static void parse_owner(const char *node_name, struct node_info *info) {
    if (strspn(node_name, "0123456789abcdef") != CLIENT_ID_DIGIT_COUNT ||
        node_name[CLIENT_ID_DIGIT_COUNT] != '-')
        return;
    info->client_id = strtoull(node_name, nullptr, 16);
    info->serial = strtoull(node_name + CLIENT_ID_DIGIT_COUNT + 1, nullptr, 10);
}

/* `text` is "<cost>-of-<limit>-". */
static void parse_permit(const char *text, struct node_info *info) {
    char *end;
    int64_t cost = strtoll(text, &end, 10);
    if (cost < 1 || cost > INT32_MAX || strncmp(end, "-of-", strlen("-of-")) != 0)
        return;
    info->role = ROLE_PERMIT;
    info->cost = (int32_t)cost;
    info->limit = (int32_t)strtoll(end + strlen("-of-"), nullptr, 10);
}

/* Whether a number follows `marker`. */
static bool has_sorting_marker(const char *node_name, const char *marker) {
    const char *match = strstr(node_name, marker);
    return match != nullptr && isdigit((unsigned char)match[strlen(marker)]);
}

struct node_info locked_zookeeper_parse_node(const char *node_name) {
    struct node_info info = {.sequence = parse_sequence(node_name)};
    parse_owner(node_name, &info);
    const char *permit = strstr(node_name, PERMIT_MARKER);
    if (strstr(node_name, READ_MARKER) != nullptr)
        info.role = ROLE_READER;
    else if (permit != nullptr)
        parse_permit(permit + strlen(PERMIT_MARKER), &info);
    if (has_sorting_marker(node_name, MUTEX_MARKER))
        info.style |= STYLE_MUTEX;
    if (has_sorting_marker(node_name, info.role == ROLE_READER ? READ_MARKER : WRITE_MARKER))
        info.style |= STYLE_READ_WRITE;
    return info;
}

/* Each Curator class sorts by the text after its marker. '!' sorts before every digit, so the class
 * that a name is not for always waits for it. */
void locked_zookeeper_format_node(const struct node_info *info, char node_name[NODE_NAME_SIZE]) {
    const char *marker = info->role == ROLE_READER ? READ_MARKER : WRITE_MARKER;
    char *end = node_name + snprintf(node_name, NODE_NAME_SIZE, "%016" PRIx64 "-%" PRIu64,
                                     info->client_id, info->serial);
    size_t capacity = NODE_NAME_SIZE - (size_t)(end - node_name);
    if (info->role == ROLE_PERMIT)
        (void)snprintf(end, capacity, PERMIT_MARKER "%" PRId32 "-of-%" PRId32 "-", info->cost,
                       info->limit);
    else if (info->style == STYLE_MUTEX)
        (void)snprintf(end, capacity, "-%s!" MUTEX_MARKER, marker);
    else if (info->style == STYLE_READ_WRITE)
        (void)snprintf(end, capacity, "-" MUTEX_MARKER "!%s", marker);
    else
        (void)snprintf(end, capacity, "-" MUTEX_MARKER "%010" PRId32 "%s%010" PRId32,
                       info->sequence, marker, info->sequence);
}

/* During Curator's downgrade a reader has the sequence number of its writer, and sorts after it. */
static int compare_children(const void *left, const void *right) {
    const struct node_info *a = &((const struct child_node *)left)->info;
    const struct node_info *b = &((const struct child_node *)right)->info;
    return a->sequence != b->sequence ? (a->sequence > b->sequence) - (a->sequence < b->sequence)
                                      : (int)a->role - (int)b->role;
}

struct child_list *locked_zookeeper_sort_children(char *const *names, size_t count) {
    size_t size = sizeof(struct child_list) + count * sizeof(struct child_node);
    for (size_t i = 0; i < count; i++)
        size += strlen(names[i]) + 1;
    struct child_list *list = malloc(size);
    if (list == nullptr)
        return nullptr;
    list->count = count;
    char *text = (char *)&list->nodes[count];
    for (size_t i = 0; i < count; i++) {
        list->nodes[i] = (struct child_node){locked_zookeeper_parse_node(names[i]), text};
        text = stpcpy(text, names[i]) + 1;
    }
    qsort(list->nodes, count, sizeof *list->nodes, compare_children);
    return list;
}
