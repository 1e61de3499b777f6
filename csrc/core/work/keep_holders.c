/* Gives a key that has lost all of its holders one of them back, so that its data survives.
 *
 * The holder takes the place of one of the key's new owners. A chain of moves from the holder to
 * that owner keeps both level, and takes no other key from its last holder. */
#include "core/work/chains.h"
#include "core/work/quotas.h"

typedef struct {
    mb_planner *planner;
    uint32_t replicas;
    mb_quotas quotas;
    mb_chains chains;
    /* A copy is loose if it need not go to a holder. Each member has a stack of those. */
    uint32_t *top;   /* by member */
    uint32_t *below; /* by copy */

    /* One search */
    uint32_t turn;
    uint32_t *ends; /* the owners whose place the holder could take */
    uint32_t end_count;
    uint32_t *roomy; /* by pool: 1 more than a member that it reached and that has room, or 0 */
    uint32_t *pools; /* those that have such a member */
    uint32_t pool_count, pools_offered;
    uint32_t *loose; /* the loose copies that it met */
    uint32_t loose_count;
} mender;

static uint32_t *owners_of(const mender *self, uint32_t turn) {
    return self->planner->owners + (size_t)turn * self->replicas;
}

/* Whether one of the key's owners, other than `except`, had it before. */
static bool has_holder(const mender *self, uint32_t turn, uint32_t except) {
    const uint32_t *owners = owners_of(self, turn);
    for (uint32_t i = 0; i < self->replicas; i++) {
        if (owners[i] != except && mb_is_holder(self->planner, turn, owners[i])) {
            return true;
        }
    }
    return false;
}

static bool is_lost(const mender *self, uint32_t turn) {
    return mb_count_holders(self->planner, turn) && !has_holder(self, turn, MB_NOBODY);
}

static bool is_loose(const mender *self, uint32_t copy) {
    const uint32_t turn = copy / self->replicas;
    const uint32_t owner = self->planner->owners[copy];
    return !mb_is_holder(self->planner, turn, owner) || has_holder(self, turn, owner);
}

static void stack_if_loose(mender *self, uint32_t copy) {
    if (is_loose(self, copy)) {
        uint32_t *top = &self->top[self->planner->owners[copy]];
        self->below[copy] = *top;
        *top = copy;
    }
}

/* One of the member's loose copies, or MB_NOBODY. Moves leave the stacks out of date, so this may
 * miss one, which a search then finds more slowly. */
static uint32_t loose_copy_of(mender *self, uint32_t member) {
    uint32_t copy;
    while ((copy = self->top[member]) != MB_NOBODY &&
           (self->planner->owners[copy] != member || !is_loose(self, copy))) {
        self->top[member] = self->below[copy];
        stack_if_loose(self, copy);
    }
    return copy;
}

/* Moves are checked one by one, so two moves of one key might not go together. */
static bool chain_has_key(const mender *self, uint32_t last, uint32_t turn) {
    const mb_link *links = self->chains.members;
    for (uint32_t member = last; member != MB_NOBODY; member = links[member].giver) {
        if (links[member].gift != MB_NOBODY && links[member].gift / self->replicas == turn) {
            return true;
        }
    }
    return turn == self->turn;
}

static void note_reached(mender *self, uint32_t member) {
    const mb_link *link = &self->chains.members[member];
    for (uint32_t i = 0; i < self->end_count; i++) {
        self->chains.end = self->ends[i] == member ? member : self->chains.end;
    }
    const uint32_t pool = self->quotas.pool_of[member];
    if (!self->roomy[pool] && link->load < link->most) {
        self->roomy[pool] = member + 1;
        self->pools[self->pool_count++] = pool;
    }
}

static bool is_open(const mender *self, uint32_t member) {
    return self->chains.end == MB_NOBODY && !self->chains.is_marked[member];
}

/* Returns whether the search has now reached the taker. */
static bool offer_copy(mender *self, uint32_t copy, uint32_t taker) {
    const uint32_t giver = self->planner->owners[copy];
    if (!is_open(self, taker) || !mb_planner_works(self->planner, 5 * (uint64_t)self->replicas) ||
        !mb_may_move_copy(&self->quotas, owners_of(self, copy / self->replicas), self->replicas,
                          giver, taker)) {
        return false;
    }
    mb_reach(&self->chains, taker, giver, copy);
    note_reached(self, taker);
    return true;
}

/* If one member's share is rounded up, another's can be rounded down, and no copy links the two. */
static void offer_rounding(mender *self, uint32_t member) {
    const mb_link *link = &self->chains.members[member];
    const uint32_t roomy = self->roomy[self->quotas.pool_of[member]];
    if (roomy && is_open(self, member) && link->load > link->least) {
        mb_reach(&self->chains, member, roomy - 1, MB_NOBODY);
        note_reached(self, member);
    }
}

static void offer_to_ends(mender *self, uint32_t copy) {
    for (uint32_t i = 0; i < self->end_count; i++) {
        offer_copy(self, copy, self->ends[i]);
    }
}

/* Most chains end with a loose copy, so a member offers one before its turn in the search comes. */
static void try_shortcut(mender *self, uint32_t member) {
    const uint32_t copy = loose_copy_of(self, member);
    if (copy != MB_NOBODY && !chain_has_key(self, member, copy / self->replicas)) {
        offer_to_ends(self, copy);
    }
}

/* Offers a copy to the few members that matter most: the chain's ends, and its own holders. */
static void look_at(mender *self, uint32_t copy) {
    const mb_planner *planner = self->planner;
    const uint32_t turn = copy / self->replicas;
    const uint32_t owner = planner->owners[copy];
    if (chain_has_key(self, owner, turn)) {
        return;
    }
    if (is_loose(self, copy)) {
        self->loose[self->loose_count++] = copy;
        offer_to_ends(self, copy);
    }
    for (uint32_t i = 0; i < mb_count_holders(planner, turn); i++) {
        const uint32_t holder = mb_holders_of(planner, turn)[i];
        if (offer_copy(self, copy, holder)) {
            try_shortcut(self, holder);
        }
    }
}

/* Makes one offer to the whole fleet. False if there is none left to make. */
static bool widen_search(mender *self) {
    mb_planner *planner = self->planner;
    const bool uses_room = self->pools_offered < self->pool_count;
    if ((!uses_room && !self->loose_count) || !mb_planner_works(planner, planner->members)) {
        return false;
    }
    const uint32_t copy = uses_room ? MB_NOBODY : self->loose[--self->loose_count];
    self->pools_offered = self->pool_count;
    for (uint32_t member = 0; member < planner->members; member++) {
        if (uses_room) {
            offer_rounding(self, member);
        } else {
            offer_copy(self, copy, member);
        }
    }
    return true;
}

static void search(mender *self) {
    mb_chains *chains = &self->chains;
    for (uint32_t looks = 1; chains->end == MB_NOBODY; looks++) {
        for (uint32_t i = 0; i < self->end_count; i++) {
            offer_rounding(self, self->ends[i]);
        }
        const uint32_t copy = mb_next_copy(chains);
        if (copy != MB_NOBODY) {
            look_at(self, copy);
        }
        /* Widening is slow and makes chains longer, so it waits until as much time is spent. */
        const bool is_due = copy == MB_NOBODY || looks % (self->planner->members + 64) == 0;
        if (is_due && chains->end == MB_NOBODY && !widen_search(self) && copy == MB_NOBODY) {
            return;
        }
    }
}

static bool give_back(mender *self, uint32_t turn, uint32_t holder) {
    mb_chains *chains = &self->chains;
    const uint32_t *owners = owners_of(self, turn);
    self->turn = turn;
    self->end_count = self->loose_count = 0;
    for (self->pools_offered = 0; self->pool_count;) {
        self->roomy[self->pools[--self->pool_count]] = 0;
    }
    for (uint32_t i = 0; i < self->replicas; i++) {
        if (mb_may_move_copy(&self->quotas, owners, self->replicas, owners[i], holder)) {
            self->ends[self->end_count++] = owners[i];
            if (chains->is_marked[owners[i]]) { /* what led nowhere before may lead here */
                mb_clear_marks(chains);
            }
        }
    }
    if (!self->end_count || !mb_start_chain(chains, holder)) {
        return false;
    }
    note_reached(self, holder);
    search(self);
    if (!mb_finish_chain(chains)) {
        return false;
    }
    uint32_t place = 0;
    while (owners[place] != chains->end) {
        place++;
    }
    mb_move_copy(chains, turn * self->replicas + place, holder);
    return true;
}

static void prepare(mender *self) {
    mb_planner *planner = self->planner;
    const uint32_t copies = planner->keys * self->replicas;
    self->quotas = mb_find_quotas(planner, NULL);
    self->chains = mb_new_chains(planner, planner->owners, copies, 0);
    self->ends = mb_planner_array(planner, self->replicas, sizeof *self->ends);
    self->roomy = mb_planner_array(planner, (size_t)self->quotas.zones + 1, sizeof *self->roomy);
    self->pools = mb_planner_array(planner, (size_t)self->quotas.zones + 1, sizeof *self->pools);
    self->loose = mb_planner_array(planner, copies, sizeof *self->loose);
    self->top = mb_planner_array(planner, planner->members, sizeof *self->top);
    self->below = mb_planner_array(planner, copies, sizeof *self->below);
    mb_list_copies(&self->chains, NULL, NULL);
    for (uint32_t member = 0; member < planner->members && mb_planner_works(planner, 5); member++) {
        mb_link *link = &self->chains.members[member];
        link->load = link->listed;
        link->least = mb_share_rounded_down(self->quotas.shares[member]);
        link->most = mb_share_rounded_up(self->quotas.shares[member]);
        self->top[member] = MB_NOBODY;
    }
    const uint64_t steps = 10 * (uint64_t)self->replicas;
    for (uint32_t copy = 0; copy < copies && mb_planner_works(planner, steps); copy++) {
        stack_if_loose(self, copy);
    }
}

/* Returns whether it mended any key, which may have opened a way for others. */
static bool mend_keys(mender *self) {
    mb_planner *planner = self->planner;
    const uint64_t steps = 10 * (uint64_t)self->replicas;
    bool mended = false;
    for (uint32_t turn = 0; turn < planner->keys && mb_planner_works(planner, steps); turn++) {
        if (!is_lost(self, turn)) {
            continue;
        }
        if (!self->loose) {
            prepare(self);
        }
        bool is_back = false;
        for (uint32_t i = 0; i < mb_count_holders(planner, turn) && !is_back &&
                             mb_planner_works(planner, steps * self->replicas);
             i++) {
            is_back = give_back(self, turn, mb_holders_of(planner, turn)[i]);
        }
        mended |= is_back;
    }
    return mended;
}

void mb_keep_holders(mb_planner *planner) {
    mender self = {.planner = planner, .replicas = planner->work->replicas};
    /* With one copy before and one now, the plan already keeps as many keys as any can. */
    if (planner->most_holders > (self.replicas == 1)) {
        while (mend_keys(&self)) {
            mb_clear_marks(&self.chains);
        }
    }
}
