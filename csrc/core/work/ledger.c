/* Keeps a Balancer's accounts in step with its ring, and finds a member with room. */
#include "core/work/ledger.h"

#include <stdlib.h>

static int compare_accounts(const void *a, const void *b) {
    return mb_bytes_compare(((const mb_account *)a)->member->spec.name,
                            ((const mb_account *)b)->member->spec.name);
}

static int compare_name_to_account(const void *name, const void *account) {
    return mb_bytes_compare(*(const mb_bytes *)name,
                            ((const mb_account *)account)->member->spec.name);
}

void mb_ledger_clear(mb_ledger *ledger, mb_member **dead) {
    for (size_t i = 0; i < ledger->ids + ledger->departed; i++) {
        if (ledger->accounts[i].member) {
            mb_member_release(ledger->accounts[i].member, dead);
        }
    }
    mb_free(ledger->accounts);
    mb_free(ledger->weighted);
    mb_hot_orders_free(ledger->hot_orders);
    *ledger = (mb_ledger){.rule = ledger->rule};
}

mb_status mb_ledger_carry_over(mb_ledger *ledger, const mb_ring *ring, mb_member **dead) {
    const mb_roster *roster = &ring->roster;
    const size_t old_count = ledger->ids + ledger->departed;
    mb_ledger next = {.rule = ledger->rule, .version = ring->version, .ids = roster->ids};
    next.accounts = mb_allocate(roster->ids + old_count, sizeof *next.accounts);
    const size_t words = roster->ids / 64 + 1;
    next.weighted = next.accounts ? mb_allocate_zeroed(2 * words, sizeof *next.weighted) : NULL;
    if (!next.weighted) {
        mb_free(next.accounts);
        return MB_NO_MEMORY;
    }
    next.excluded.ids = next.weighted + words;
    for (uint32_t id = 0; id < roster->ids; id++) {
        mb_member *member = roster->seats[id].member;
        next.accounts[id] = (mb_account){.member = member ? mb_member_retain(member) : NULL};
        if (roster->seats[id].vnodes) {
            mb_set_bit(next.weighted, id);
        }
    }
    for (size_t i = 0; i < old_count; i++) {
        mb_account account = ledger->accounts[i];
        if (account.load == 0) {
            continue;
        }
        uint32_t id = mb_roster_find(roster, account.member->spec.name);
        if (id == MB_NOBODY) {
            mb_member_retain(account.member);
            next.accounts[next.ids + next.departed++] = account;
        } else {
            next.accounts[id].acquired = account.acquired;
            mb_ledger_add(&next, id, account.load);
        }
    }
    qsort(next.accounts + next.ids, next.departed, sizeof *next.accounts, compare_accounts);
    mb_ledger_clear(ledger, dead);
    *ledger = next;
    return MB_OK;
}

void mb_ledger_note_exclusions(mb_ledger *ledger, const mb_walk *walk) {
    ledger->excluded.count = walk->ring->owners - walk->available;
    ledger->excluded.load = ledger->excluded.vnodes = 0;
    for (size_t word = 0; word < walk->words; word++) {
        ledger->excluded.ids[word] = mb_walk_excludes(walk) ? walk->excluded[word] : 0;
        for (uint64_t bits = ledger->excluded.ids[word]; bits; bits &= bits - 1) {
            const size_t id = 64 * word + mb_trailing_zeros(bits);
            ledger->excluded.load += ledger->accounts[id].load;
            ledger->excluded.vnodes += walk->ring->roster.seats[id].vnodes;
        }
    }
}

void mb_ledger_recall_exclusions(const mb_ledger *ledger, mb_walk *walk) {
    memcpy(walk->excluded, ledger->excluded.ids, walk->words * sizeof *walk->excluded);
    walk->available -= ledger->excluded.count;
}

static mb_caps caps_without_excluded(const mb_ledger *ledger, const mb_walk *walk) {
    mb_caps caps = {&ledger->rule, ledger->load + 1, walk->ring->vnodes};
    if (mb_walk_excludes(walk)) {
        caps.load -= ledger->excluded.load;
        caps.vnodes -= ledger->excluded.vnodes;
    }
    return caps;
}

mb_status mb_ledger_find_room(mb_ledger *ledger, mb_walk *walk, mb_bytes key, uint32_t *id) {
    if (walk->available == 0) {
        return MB_NO_OWNER;
    }
    const mb_seat *seats = walk->ring->roster.seats;
    const mb_caps caps = caps_without_excluded(ledger, walk);
    const uint64_t position = mb_key_position(walk->ring, key);
    *id = mb_hot_orders_find_room(ledger->hot_orders, walk, position, ledger->accounts, caps);
    if (*id != MB_NOBODY) {
        return MB_OK;
    }
    mb_walk_start_at(walk, key, position);
    for (size_t passed = 0; (*id = mb_walk_next(walk)) != MB_NOBODY; passed++) {
        if (mb_has_room(caps, ledger->accounts[*id].load, seats[*id].vnodes)) {
            mb_hot_orders_count_walk(&ledger->hot_orders, walk, position, passed);
            return MB_OK;
        }
    }
    return walk->status == MB_OK ? MB_NO_OWNER : walk->status;
}

static mb_account *find_departed(const mb_ledger *ledger, mb_bytes name) {
    return bsearch(&name, ledger->accounts + ledger->ids, ledger->departed, sizeof(mb_account),
                   compare_name_to_account);
}

mb_account *mb_ledger_find(const mb_ledger *ledger, const mb_ring *ring, mb_bytes name) {
    const uint32_t id = mb_roster_find(&ring->roster, name);
    return MB_LIKELY(id != MB_NOBODY) ? &ledger->accounts[id] : find_departed(ledger, name);
}

static bool is_named(const mb_account *account, mb_bytes name) {
    return account->load && mb_bytes_equal(account->member->spec.name, name);
}

mb_account *mb_ledger_find_again(const mb_ledger *ledger, uint32_t id, mb_bytes name) {
    if (id < ledger->ids && is_named(&ledger->accounts[id], name)) {
        return &ledger->accounts[id];
    }
    mb_account *found = find_departed(ledger, name);
    for (size_t other = 0; !found && other < ledger->ids; other++) {
        found = is_named(&ledger->accounts[other], name) ? &ledger->accounts[other] : NULL;
    }
    return found;
}
