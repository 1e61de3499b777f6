/* A member: immutable, and shared by the rings and ledgers that refer to it. */
#ifndef MB_MEMBER_H
#define MB_MEMBER_H

#include <stdatomic.h>

#include "core/hash/xxh3.h"

typedef enum { MB_KEY_NONE, MB_KEY_TEXT, MB_KEY_BYTES } mb_key_kind;

/* What a caller may leave unsaid. A member that the ring knows keeps it as it was. */
enum {
    MB_UNSAID_KEY = 1 << 0,
    MB_UNSAID_WEIGHT = 1 << 1,
    MB_UNSAID_ZONE = 1 << 2,
    MB_UNSAID_ALL = MB_UNSAID_KEY | MB_UNSAID_WEIGHT | MB_UNSAID_ZONE,
};

/* A member as a caller describes it. The bytes are borrowed. */
typedef struct {
    void *handle;
    mb_bytes name;
    mb_bytes key;
    mb_bytes zone; /* no zone if `data` is NULL */
    double weight;
    mb_key_kind key_kind;
    unsigned unsaid; /* those fields hold the defaults, for a newcomer */
} mb_spec;

typedef struct mb_member {
    mb_spec spec; /* `spec.key` is always the label: the bytes that place the member */
    uint64_t name_hash;
    uint64_t serial; /* no two members of a process share one */
    atomic_size_t references;
    struct mb_member *next_dead;
    uint8_t bytes[];
} mb_member;

/* A number, from 1, that this process has not given out before. */
uint64_t mb_next_serial(void);

MB_INLINE uint64_t mb_name_hash(mb_bytes name) { return mb_xxh3(name, 0); }

static inline size_t mb_member_size(const mb_spec *spec) {
    return sizeof(mb_member) + spec->name.size + spec->key.size + spec->zone.size;
}

/* NULL without memory. `spec->key` is the label. */
mb_member *mb_member_new(const mb_spec *spec);

static inline mb_member *mb_member_retain(mb_member *member) {
    atomic_fetch_add_explicit(&member->references, 1, memory_order_relaxed);
    return member;
}

/* Releasing a handle may block, so a member's last reference only puts it on the list `dead`,
 * which the caller frees with mb_members_bury once it holds no lock. */
void mb_member_release(mb_member *member, mb_member **dead);
void mb_members_bury(mb_member *dead);

#endif
