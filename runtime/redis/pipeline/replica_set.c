#include "redis/pipeline/replica_set.h"

/* Another Sentinel may have promoted a replica that this one does not list. It announces that
 * within two hello periods. */
#define UNLISTED_TIMEOUT (5 * SECOND)

static void add_member(struct replica_set *set, struct replica_member member) {
    if (set->member_count < MAX_FOLLOWERS)
        set->members[set->member_count++] = member;
}

void locked_replica_set_add_followers(struct replica_set *set, struct follower_reports reports,
                                      nanos now) {
    for (int i = 0; i < set->member_count; i++) {
        struct replica_member *member = &set->members[i];
        int lag_seconds = 0;
        if (locked_info_remove_follower(&reports, member->address.id, &lag_seconds))
            member->disconnected_since = 0;
        else if (member->disconnected_since == 0)
            member->disconnected_since = now;
        if (member->disconnected_since == 0 && lag_seconds < SILENT_LAG_SECONDS)
            member->missing_since = 0;
        else if (member->missing_since == 0)
            member->missing_since = now;
    }
    for (int i = 0; i < reports.count; i++)
        if (reports.items[i].lag_seconds < SILENT_LAG_SECONDS)
            add_member(set, (struct replica_member){.address = reports.items[i].address});
}

static const struct listed_replica *find_listed(struct replica_listing listing, uint32_t id) {
    for (size_t i = 0; i < listing.count; i++)
        if (listing.items[i].address.id == id)
            return &listing.items[i];
    return nullptr;
}

static bool has_member(const struct replica_set *set, uint32_t id) {
    for (int i = 0; i < set->member_count; i++)
        if (set->members[i].address.id == id)
            return true;
    return false;
}

/* Whether `member` can neither acknowledge nor be promoted. `listed` may be nullptr. */
static bool is_gone(const struct replica_member *member, const struct listed_replica *listed,
                    nanos now) {
    if (member->missing_since == 0)
        return false;
    if (listed == nullptr)
        return now - member->missing_since >= UNLISTED_TIMEOUT;
    return listed->state == LISTED_DOWN ||
           (listed->state == LISTED_SYNCHRONIZING && listed->refreshed_at > member->missing_since);
}

/* Whether `member` is a former connection of the replica at its address, or another replica that
 * Sentinel does not know. The one that Sentinel may promote is then still attached. */
static bool is_superseded(const struct replica_member *members, int member_count,
                          const struct replica_member *member,
                          const struct listed_replica *listed) {
    if (member->disconnected_since == 0 || listed == nullptr ||
        listed->state != LISTED_SYNCHRONIZED || !listed->is_link_up ||
        listed->refreshed_at <= member->disconnected_since)
        return false;
    for (int i = 0; i < member_count; i++)
        if (members[i].address.id == member->address.id && members[i].missing_since == 0)
            return true;
    return false;
}

static void add_listed_members(struct replica_set *set, struct replica_listing listing, nanos now) {
    int down_count = 0;
    set->has_promoted = false;
    for (size_t i = 0; i < listing.count; i++) {
        const struct listed_replica *listed = &listing.items[i];
        down_count += listed->state == LISTED_DOWN;
        set->has_promoted |= listed->state == LISTED_PROMOTED;
        if ((listed->state == LISTED_SYNCHRONIZED || listed->state == LISTED_PROMOTED) &&
            !has_member(set, listed->address.id))
            add_member(set,
                       (struct replica_member){.address = listed->address, .missing_since = now});
    }
    if (listing.has_quorum)
        set->down_count = down_count;
}

void locked_replica_set_apply_listing(struct replica_set *set, struct replica_listing listing,
                                      nanos now) {
    add_listed_members(set, listing, now);
    int kept_count = 0;
    for (int i = 0; i < set->member_count; i++) {
        struct replica_member member = set->members[i];
        const struct listed_replica *listed = find_listed(listing, member.address.id);
        member.is_listed = listed != nullptr;
        if (listed != nullptr && listed->run_id != 0)
            member.run_id = listed->run_id;
        if (!listing.has_quorum || !(is_gone(&member, listed, now) ||
                                     is_superseded(set->members, kept_count, &member, listed)))
            set->members[kept_count++] = member;
    }
    set->member_count = kept_count;
}

/* Sentinel lists a former primary under its old address, and under the one that it announces. */
static bool is_duplicate(const struct replica_set *set, const struct replica_member *member) {
    for (const struct replica_member *other = set->members; other < member; other++)
        if (member->run_id != 0 && other->run_id == member->run_id &&
            other->address.id != member->address.id)
            return true;
    return false;
}

int locked_replica_set_count_required(const struct replica_set *set) {
    /* By address form: members that only the primary lists, and those that only Sentinel lists. */
    int unlisted[ADDRESS_FORM_COUNT] = {}, unmatched[ADDRESS_FORM_COUNT] = {}, count = 0;
    for (int i = 0; i < set->member_count; i++) {
        const struct replica_member *member = &set->members[i];
        if (is_duplicate(set, member))
            continue;
        count++;
        unlisted[member->address.form] += !member->is_listed;
        unmatched[member->address.form] += member->is_listed && member->missing_since != 0;
    }
    if (set->has_promoted)
        return count;
    /* A replica is two members if Sentinel resolves the host name that it announces, or if the
     * primary hides its address. Only their numbers can be compared then. */
    int64_t resolved_count = min_i64(unlisted[ADDRESS_HOST_NAME], unmatched[ADDRESS_NUMERIC]);
    int64_t hidden_count =
        min_i64(unlisted[ADDRESS_HIDDEN],
                unmatched[ADDRESS_NUMERIC] + unmatched[ADDRESS_HOST_NAME] + set->down_count);
    return count - (int)(resolved_count + hidden_count);
}
