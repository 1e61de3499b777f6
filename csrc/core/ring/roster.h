/* The members of a ring, by id and by name. An id stays the same while the table is edited. */
#ifndef MB_ROSTER_H
#define MB_ROSTER_H

#include "core/hash/murmur.h"
#include "core/ring/member.h"
#include "core/util/hash_table.h"

/* A member's place in one ring. A vacant seat has no member and no vnodes. */
typedef struct {
    mb_member *member;
    uint64_t vnodes; /* in a scheme without a table, units of weight */
    uint64_t listed; /* rises in the order of listing; if vacant, the next vacant id */
    union {          /* what a rendezvous layout works out once for each member */
        struct {
            uint64_t salt, reciprocal;
        } weighted;
        mb_murmur prefix;
    } draw;
} mb_seat;

typedef struct {
    mb_seat *seats;
    void **handles;      /* the members' handles again, packed for lookups */
    mb_hash_table index; /* from a name's hash to its id */
    uint32_t count;
    uint32_t ids; /* every id is below this */
    uint32_t capacity;
    uint32_t first_vacant; /* meaningful while count < ids */
} mb_roster;

/* MB_NOBODY if the name is not there. */
uint32_t mb_roster_find(const mb_roster *roster, mb_bytes name);

/* Makes sure that the roster can grow to `count` members without failing. */
MB_CHECKED mb_status mb_roster_reserve(mb_roster *roster, size_t count);
/* Takes a reference to the member, and gives it the id that was vacated last, or else the next. */
uint32_t mb_roster_put(mb_roster *roster, mb_seat seat);
void mb_roster_drop(mb_roster *roster, uint32_t id, mb_member **dead);

MB_CHECKED mb_status mb_roster_copy(mb_roster *copy, const mb_roster *roster);
void mb_roster_clear(mb_roster *roster, mb_member **dead);

/* In bytes, with the members. */
size_t mb_roster_size(const mb_roster *roster);

/* The ids in the order of listing, for the caller to free. NULL without memory. */
uint32_t *mb_roster_listing(const mb_roster *roster);

static inline mb_bytes mb_roster_name(const mb_roster *roster, uint32_t id) {
    return roster->seats[id].member->spec.name;
}

#endif
