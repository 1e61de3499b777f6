/* The public interface of the core: open a ring, change its members, and ask it for owners.
 *
 * Compile every .c file under csrc/core with csrc on the include path, and with -ffp-contract=off
 * so that weights round alike on every CPU. examples/place_keys.c is a whole program.
 *
 * Any number of threads may ask one ring at once, but nobody else may use a ring while it is being
 * changed: give other threads an mb_copy. */
#ifndef MOBIUS_H
#define MOBIUS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__GNUC__)
#define MB_CHECKED __attribute__((warn_unused_result))
#else
#define MB_CHECKED
#endif

typedef enum {
    MB_OK,
    MB_NO_MEMORY,
    MB_INTERRUPTED, /* a pause was told to stop the work */
    MB_TOO_LONG,    /* a change needs pauses, and was given none */
    /* Opening */
    MB_BAD_SETTINGS,
    /* Changing */
    MB_TOO_MANY_VNODES,
    MB_TOO_MANY_MEMBERS,
    MB_BAD_WEIGHT,
    MB_WEIGHT_TOO_LARGE,
    MB_WEIGHTS_TOO_SMALL,
    MB_FRACTIONAL_WEIGHT,
    MB_NO_WEIGHTS,
    MB_NO_KEYS_OR_ZONES,
    MB_NOT_AT_END,
    MB_FIXED_MEMBERS,
    MB_BAD_TABLE,
    MB_REPEATED_NAME,
    MB_NAME_TAKEN,
    MB_NAME_BORROWED,
    MB_UNKNOWN_MEMBER,
    /* Asking */
    MB_NO_OWNER,
    MB_NO_ORDER,
    MB_NO_LEASE,
    MB_NOT_AN_INTEGER,
    MB_BAD_CODE_POINT,
    MB_UNSUPPORTED_COLUMN,
    MB_DAMAGED_COLUMN,
} mb_status;

/* What a status means, as a phrase that is never freed. */
const char *mb_status_text(mb_status status);

/* Borrowed bytes. Text is UTF-8, and an integer key is its decimal text. */
typedef struct {
    const uint8_t *data;
    size_t size;
} mb_bytes;

typedef struct mb_ring mb_ring;

/* The arguments of the Python class. A field left at zero takes its default. */
typedef struct {
    const char *family; /* the Python class's name: "Ring" by default */
    const char *layout; /* "xxh3" by default */
    uint64_t weight_multiplier;
    uint64_t seed;
    uint64_t probes;
    uint64_t slots;
    mb_bytes hash_tag;
} mb_settings;

/* A sentence that says which setting is wrong, and what would be right. */
typedef struct {
    char text[512];
} mb_reason;

/* Makes a ring with no members. NULL `settings` are the defaults. `reason` may be NULL, and is
 * filled in for MB_BAD_SETTINGS. */
MB_CHECKED mb_status mb_open(const mb_settings *settings, mb_ring **ring, mb_reason *reason);
/* An independent ring, in constant time. The two share their memory until either changes. */
mb_ring *mb_copy(const mb_ring *ring);
/* Takes NULL. */
void mb_close(mb_ring *ring);

/* A member. A field left at zero takes its default. The ring copies the bytes.
 *
 * If no placement key is given, a member keeps the one that it has, even after mb_set_members has
 * dropped it for a while, and a newcomer is placed by its name. In the xxh3 layouts, if that is
 * another member's key, as it is after mb_replace, the newcomer gets the first free key of
 * "name#2", "name#3" and so on. */
typedef struct {
    mb_bytes name;
    double weight; /* 1 by default */
    mb_bytes key;  /* the placement key, or `data` is NULL */
    mb_bytes zone; /* if `data` is NULL, the member is a zone of its own */
    bool drained;  /* gives it the weight 0, so that it owns nothing */
} mb_entry;

/* Each change does what the Python method of that name does, and may replace `*ring`. One that
 * fails leaves the members as they were. */
MB_CHECKED mb_status mb_add(mb_ring **ring, const mb_entry *member);
MB_CHECKED mb_status mb_remove(mb_ring **ring, mb_bytes name);
MB_CHECKED mb_status mb_set_weight(mb_ring **ring, mb_bytes name, double weight);
MB_CHECKED mb_status mb_replace(mb_ring **ring, mb_bytes old, mb_bytes successor);
MB_CHECKED mb_status mb_set_members(mb_ring **ring, const mb_entry *members, size_t count);
/* Gives a SlotMap its table: slot i goes to `members[owners[i]]`. */
MB_CHECKED mb_status mb_set_owners(mb_ring **ring, const mb_entry *members, size_t count,
                                   const uint32_t *owners, size_t slots);

/* These take a key as text. The names that they give last until the ring is changed or closed. */
MB_CHECKED mb_status mb_get(const mb_ring *ring, mb_bytes key, mb_bytes *owner);
/* `*count` is the room in `names`, and afterwards the number written. */
MB_CHECKED mb_status mb_ordered(const mb_ring *ring, mb_bytes key, mb_bytes *names, size_t *count);
MB_CHECKED mb_status mb_replicas(const mb_ring *ring, mb_bytes key, mb_bytes *names, size_t *count);

#ifdef __cplusplus
}
#endif

#endif
