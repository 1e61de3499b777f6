/* What a layout is: the rules that say where members and keys go. layouts/registry.c has them all.
 */
#ifndef MB_LAYOUT_H
#define MB_LAYOUT_H

#include "core/ring/roster.h"
#include "core/util/scratch.h"

typedef struct mb_layout mb_layout;
typedef struct mb_scheme mb_scheme;

/* Checked settings, fixed for a ring's life. One that the layout lacks is 0, or 1 for `probes`. */
typedef struct {
    const mb_layout *layout;
    const mb_scheme *scheme;
    uint64_t seed;
    uint32_t multiplier;
    uint32_t probes;
    uint32_t slots;
    bool tagged;
    uint8_t tag[2];
    double least_full_weight; /* the layout's, or 0 for a chosen multiplier or a stored ring */
} mb_options;

/* What the ketama layouts need to know of all the members together. */
typedef struct {
    uint32_t members;
    uint32_t weighted_members; /* those whose weight is not 0 */
    uint64_t total_weight;
} mb_fleet;

enum {
    MB_TAKES_MULTIPLIER = 1 << 0,
    MB_TAKES_SEED = 1 << 1,
    MB_TAKES_PROBES = 1 << 2,
    MB_TAKES_SLOTS = 1 << 3,
    MB_TAKES_HASH_TAG = 1 << 4,
    MB_TAKES_WEIGHTS = 1 << 5,
    MB_TAKES_FRACTIONS = 1 << 6,
};

/* Who gets a position, or a score, that two members share. */
typedef enum {
    MB_MORE_VNODES,
    MB_FIRST_LISTED,
    MB_LAST_LISTED,
    MB_SHORTER_LABEL,
    MB_GREATER_NAME,
} mb_tie_rule;

typedef enum {
    MB_AS_GIVEN,
    MB_AS_STR,           /* Python's str(key), so that bytes become b'...' */
    MB_AS_STR_OR_VALUE,  /* the same, but a subclass of str, such as an Enum, is its value */
    MB_AS_STR_LOW_BYTES, /* str(key), and then only the low byte of each code point */
} mb_spelling;

#define MB_CARRIED_BYTES 96

/* One member's vnodes from `first` up to `end`. `fleet` is all zeros unless `whole_fleet`. */
typedef struct {
    mb_bytes label;
    uint64_t seed;
    const mb_fleet *fleet;
    size_t first, end;
    void *carried; /* MB_CARRIED_BYTES that last from one run of the member to its next */
} mb_vnode_run;

/* The number of vnodes of a member whose weight is above 0. */
typedef double mb_count_formula(const mb_options *options, const mb_fleet *fleet, double weight);
/* Writes vnode i's position at `positions[i]`, where those before the run are written already. It
 * gives the same ones each time, since removal looks for them again. */
typedef void mb_place_formula(const mb_vnode_run *run, uint64_t *positions);
/* For up to MB_BLOCK keys. */
typedef void mb_hash_formula(const mb_bytes *keys, size_t count, uint64_t seed,
                             uint64_t *positions);
/* For up to MB_BLOCK keys whose numbers may not fit in 64 bits: each number modulo `slots`. */
typedef void mb_remainder_formula(const mb_bytes *keys, size_t count, uint32_t slots,
                                  uint64_t *remainders);

struct mb_layout {
    const char *family; /* the public class */
    const char *name;
    const mb_scheme *scheme;
    unsigned takes;
    uint32_t default_multiplier;
    double max_weight;        /* 0 if only the limit on vnodes bounds it; `whole_fleet` needs one */
    double least_full_weight; /* a new fleet of lighter members would be uneven, and is refused */
    mb_tie_rule ties;
    bool is_native; /* mobius's own, with no other system to agree with */

    /* Members */
    mb_count_formula *count_vnodes;
    mb_place_formula *place_vnodes; /* only for schemes with vnodes */
    bool short_label;               /* a name loses a trailing ":11211" */
    bool whole_fleet; /* a member's vnodes depend on the others, so each change rebuilds */

    /* Keys */
    mb_spelling spelling;
    bool (*takes_key)(mb_bytes key);       /* if set, other keys are MB_NOT_AN_INTEGER */
    const char *fixed_tag;                 /* a hash_tag that it always has */
    mb_bytes (*hashed_part)(mb_bytes key); /* in place of the usual rule for a tag */
    mb_hash_formula *hash_keys;
    mb_remainder_formula *reduce_keys; /* in place of `hash_keys` */
    bool hashes_by_xxh3; /* keys and vnodes alike, so fast paths may inline the hash */

    /* Positions */
    bool narrow;        /* they have 32 bits, which formulas put in the top half of 64 */
    bool after;         /* a key passes a vnode that it hits exactly */
    bool anticlockwise; /* formulas invert every bit, so that the table is searched as usual */
    unsigned hash_bits; /* for a table of slots: the hash is below 2^this. 0 if that is too large to
                           matter */
    uint32_t fixed_slots; /* if not 0, the only number of slots that the table may have */
};

/* The bytes that place a member. */
mb_bytes mb_layout_label(const mb_layout *layout, const mb_spec *spec);

bool mb_layout_prefers(const mb_layout *layout, const mb_seat *a, const mb_seat *b);

static inline bool mb_layout_follows_listing(const mb_layout *layout) {
    return layout->ties == MB_FIRST_LISTED || layout->ties == MB_LAST_LISTED;
}

/* Rewrites a key, which is UTF-8 text unless it is `binary`, as the layout spells it. */
MB_CHECKED mb_status mb_layout_spell(const mb_layout *layout, mb_bytes *key, bool binary,
                                     mb_scratch *scratch);

MB_INLINE uint64_t mb_widened(uint32_t number) { return (uint64_t)number << 32; }

/* A position at the layout's own width. */
static inline uint64_t mb_layout_number(const mb_layout *layout, uint64_t position) {
    return layout->narrow ? position >> 32 : position;
}

/* The same as users see it, which is what the original system's hash gives. */
static inline uint64_t mb_layout_shown(const mb_layout *layout, uint64_t position) {
    return mb_layout_number(layout, layout->anticlockwise ? ~position : position);
}

#endif
