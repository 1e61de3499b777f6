/* The leases of a Balancer: consistent hashing with bounded loads (Mirrokni, Thorup and
 * Zadimoghaddam, arXiv 1608.01350). */
#ifndef MB_LEDGER_H
#define MB_LEDGER_H

#include "core/work/hot_orders.h"

/* With costs up to this, a sum of 2^63 would take more leases than memory can hold. */
#define MB_MAX_COST (UINT64_C(1) << 32)

/* It starts as {.rule = ...}, and follows whichever snapshot it is next used with. The caller keeps
 * threads apart, and buries `dead` afterwards. */
typedef struct {
    mb_cap_rule rule;
    uint64_t version;
    uint64_t load;        /* on members that can take more: those present, with a weight */
    mb_account *accounts; /* one for each id, then those of departed members by name */
    size_t ids, departed;
    uint64_t *weighted; /* a bit for each id whose load counts */
    mb_hot_orders *hot_orders;
    /* The members that were last excluded, kept up to date in case they are excluded again. */
    struct {
        uint64_t *ids; /* a bit for each */
        uint32_t count;
        uint64_t load, vnodes;
    } excluded;
} mb_ledger;

MB_CHECKED mb_status mb_ledger_carry_over(mb_ledger *ledger, const mb_ring *ring, mb_member **dead);

MB_INLINE mb_status mb_ledger_follow(mb_ledger *ledger, const mb_ring *ring, mb_member **dead) {
    return MB_LIKELY(ledger->version == ring->version) ? MB_OK
                                                       : mb_ledger_carry_over(ledger, ring, dead);
}

void mb_ledger_clear(mb_ledger *ledger, mb_member **dead);

/* The next five need a ledger that has followed the ring. */

/* The key's owner if that has room. Otherwise MB_NOBODY, and mb_ledger_find_room has to say. */
MB_INLINE uint32_t mb_ledger_try_owner(const mb_ledger *ledger, const mb_ring *ring, mb_bytes key) {
    const uint32_t id = mb_ring_owner(ring, key);
    return id != MB_NOBODY && mb_has_room((mb_caps){&ledger->rule, ledger->load + 1, ring->vnodes},
                                          ledger->accounts[id].load, ring->roster.seats[id].vnodes)
               ? id
               : MB_NOBODY;
}

/* Takes note of whom an open walk excludes. */
void mb_ledger_note_exclusions(mb_ledger *ledger, const mb_walk *walk);
/* Makes a newly opened walk exclude those last noted, in place of reading their names again. */
void mb_ledger_recall_exclusions(const mb_ledger *ledger, mb_walk *walk);

/* The first member in the key's order that has room. The walk is open, and its exclusions, if it
 * has any, are those last noted. */
MB_CHECKED mb_status mb_ledger_find_room(mb_ledger *ledger, mb_walk *walk, mb_bytes key,
                                         uint32_t *id);

/* A member's account, or NULL if it has none. */
mb_account *mb_ledger_find(const mb_ledger *ledger, const mb_ring *ring, mb_bytes name);

/* The same without a ring, so that ending a lease needs no memory and cannot fail. It is quick if
 * the member has left, or `id` is still its id. */
mb_account *mb_ledger_find_again(const mb_ledger *ledger, uint32_t id, mb_bytes name);

MB_INLINE void mb_ledger_add(mb_ledger *ledger, uint32_t id, uint64_t cost) {
    ledger->accounts[id].load += cost;
    ledger->load += mb_bit(ledger->weighted, id) ? cost : 0;
    ledger->excluded.load += mb_bit(ledger->excluded.ids, id) ? cost : 0;
}

/* The account has a lease of this cost. */
MB_INLINE void mb_ledger_subtract(mb_ledger *ledger, mb_account *account, uint64_t cost) {
    const size_t id = (size_t)(account - ledger->accounts);
    account->load -= cost;
    if (MB_LIKELY(id < ledger->ids)) {
        ledger->load -= mb_bit(ledger->weighted, (uint32_t)id) ? cost : 0;
        ledger->excluded.load -= mb_bit(ledger->excluded.ids, (uint32_t)id) ? cost : 0;
        if (MB_UNLIKELY(ledger->hot_orders)) {
            mb_hot_orders_note_release(ledger->hot_orders, (uint32_t)id);
        }
    }
}

#endif
