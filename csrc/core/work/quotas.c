/* Shares copies out by weight, as far as zones allow and no member gets a key twice. */
#include "core/work/quotas.h"

#include "core/ring/zones.h"

/* Copies that some members divide among themselves by weight. */
typedef struct {
    uint64_t copies, weight;
} pool;

typedef struct {
    uint64_t least, most; /* copies of all keys together */
    bool pinned;          /* to one end of that range: its members are then a pool of their own */
    uint64_t share;       /* the sum of its members' */
    pool own;
} zone_total;

typedef struct {
    mb_planner *planner;
    mb_quotas quotas;
    const uint32_t *held;
    const uint32_t *heaviest_first;
    zone_total *totals; /* by zone */
} divider;

/* The ring's own numbers depend on its history, so zones are numbered again by first member. */
static void number_zones(mb_planner *planner, mb_quotas *quotas) {
    if (planner->status == MB_OK) {
        planner->status = mb_prepare_zones(planner->walk->ring, planner->pace);
    }
    if (planner->status != MB_OK) {
        return;
    }
    const mb_zones *zones = mb_ready_zones(planner->walk->ring);
    uint32_t *numbers = mb_planner_array(planner, zones->count, sizeof *numbers); /* from 1 */
    quotas->zone_of = mb_planner_array(planner, planner->members, sizeof *quotas->zone_of);
    for (uint32_t member = 0; member < planner->members && mb_planner_works(planner, 5); member++) {
        uint32_t *number = &numbers[zones->zone_of[planner->ids[member]]];
        *number = *number ? *number : ++quotas->zones;
        quotas->zone_of[member] = *number - 1;
    }
}

/* Gives each zone the range that mb_walk_replicas does: whole rounds, and part of one more. */
static void find_ranges(mb_planner *planner, const mb_quotas *quotas) {
    uint32_t *sizes = mb_planner_array(planner, quotas->zones, sizeof *sizes);
    uint32_t *in_round = mb_planner_array(planner, (size_t)planner->members + 1, sizeof *in_round);
    if (planner->status != MB_OK) {
        return;
    }
    for (uint32_t member = 0; member < planner->members; member++) {
        in_round[sizes[quotas->zone_of[member]]++]++;
    }
    uint32_t rounds = 0;
    for (uint32_t left = planner->work->replicas; left && in_round[rounds] <= left; rounds++) {
        left -= in_round[rounds];
    }
    for (uint32_t zone = 0; zone < quotas->zones; zone++) {
        quotas->ranges[zone] =
            (mb_zone_range){MB_MIN(sizes[zone], rounds), MB_MIN(sizes[zone], rounds + 1)};
    }
}

static pool *pool_of(const divider *self, pool *common, uint32_t member) {
    zone_total *zone = &self->totals[self->quotas.zone_of[member]];
    return zone->pinned ? &zone->own : common;
}

/* A member whose part would be over one copy of every key gets just that, and leaves its pool. */
static void divide_pools(divider *self) {
    const mb_planner *planner = self->planner;
    pool common = {(uint64_t)planner->keys * planner->work->replicas, 0};
    for (uint32_t index = 0; index < self->quotas.zones; index++) {
        zone_total *zone = &self->totals[index];
        zone->share = 0;
        zone->own = (pool){zone->least, 0};
        common.copies -= zone->pinned ? zone->least : 0;
    }
    for (uint32_t member = 0; member < planner->members; member++) {
        pool_of(self, &common, member)->weight += planner->weights[member];
    }
    for (uint32_t i = 0; i < planner->members; i++) {
        const uint32_t member = self->heaviest_first[i];
        const uint64_t weight = planner->weights[member];
        const uint64_t every_key = (uint64_t)planner->keys << MB_SHARE_BITS;
        pool *from = pool_of(self, &common, member);
        uint64_t share = mb_multiply_divide(from->copies << MB_SHARE_BITS, weight, from->weight);
        if (share >= every_key) {
            share = every_key;
            from->copies -= planner->keys;
            from->weight -= weight;
        }
        self->quotas.shares[member] = share;
        self->totals[self->quotas.zone_of[member]].share += share;
    }
}

static uint64_t excess_of(const zone_total *zone) {
    const uint64_t most = zone->most << MB_SHARE_BITS;
    return !zone->pinned && zone->share > most ? zone->share - most : 0;
}

static uint64_t shortfall_of(const zone_total *zone) {
    const uint64_t least = zone->least << MB_SHARE_BITS;
    return !zone->pinned && zone->share < least ? least - zone->share : 0;
}

/* Pins the zones on the side that is further out of range, since those stay out of range whatever
 * happens to the others. False if every zone is in range. */
static bool pin_zones(divider *self) {
    uint64_t excess = 0;
    uint64_t shortfall = 0;
    for (uint32_t index = 0; index < self->quotas.zones; index++) {
        excess += excess_of(&self->totals[index]);
        shortfall += shortfall_of(&self->totals[index]);
    }
    for (uint32_t index = 0; index < self->quotas.zones; index++) {
        zone_total *zone = &self->totals[index];
        if (excess >= shortfall ? excess_of(zone) : shortfall_of(zone)) {
            zone->least = zone->most = excess >= shortfall ? zone->most : zone->least;
            zone->pinned = true;
        }
    }
    return excess || shortfall;
}

/* Members that already hold the copy are rounded up first, and then those nearest to it. */
static uint64_t claim_to_round_up(const void *context, uint32_t member) {
    const divider *self = context;
    const uint64_t one = UINT64_C(1) << MB_SHARE_BITS;
    const uint64_t share = self->quotas.shares[member];
    return ~((self->held[member] > mb_share_rounded_down(share) ? one : 0) + share % one);
}

static void round_shares(divider *self) {
    mb_planner *planner = self->planner;
    const mb_quotas *quotas = &self->quotas;
    const uint32_t *claims = mb_planner_sort(planner, planner->members, claim_to_round_up, self);
    if (!claims) {
        return;
    }
    uint64_t left = (uint64_t)planner->keys * planner->work->replicas;
    for (uint32_t member = 0; member < planner->members; member++) {
        quotas->of_member[member] = mb_share_rounded_down(self->quotas.shares[member]);
        quotas->of_zone[quotas->zone_of[member]] += quotas->of_member[member];
        left -= quotas->of_member[member];
    }
    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t i = 0; i < planner->members && left; i++) {
            const uint32_t member = claims[i];
            const uint32_t zone = quotas->zone_of[member];
            const uint64_t goal = pass == 0 ? self->totals[zone].least : self->totals[zone].most;
            if (quotas->of_zone[zone] < goal &&
                quotas->of_member[member] < mb_share_rounded_up(self->quotas.shares[member])) {
                quotas->of_member[member]++;
                quotas->of_zone[zone]++;
                left--;
            }
        }
    }
}

mb_quotas mb_find_quotas(mb_planner *planner, const uint32_t *held) {
    divider self = {.planner = planner, .held = held};
    mb_quotas *quotas = &self.quotas;
    number_zones(planner, quotas);
    if (!quotas->zone_of) {
        return *quotas;
    }
    quotas->ranges = mb_planner_array(planner, quotas->zones, sizeof *quotas->ranges);
    quotas->of_zone = mb_planner_array(planner, quotas->zones, sizeof *quotas->of_zone);
    quotas->of_member = mb_planner_array(planner, planner->members, sizeof *quotas->of_member);
    self.totals = mb_planner_array(planner, quotas->zones, sizeof *self.totals);
    quotas->shares = mb_planner_array(planner, planner->members, sizeof *quotas->shares);
    self.heaviest_first =
        mb_planner_sort(planner, planner->members, mb_greatest_first, planner->weights);
    find_ranges(planner, quotas);
    for (uint32_t zone = 0; zone < quotas->zones && mb_planner_works(planner, 5); zone++) {
        self.totals[zone].least = (uint64_t)planner->keys * quotas->ranges[zone].least;
        self.totals[zone].most = (uint64_t)planner->keys * quotas->ranges[zone].most;
    }
    for (bool more = true; more && mb_planner_works(planner, 60 * (uint64_t)planner->members);) {
        divide_pools(&self);
        more = pin_zones(&self);
    }
    quotas->pool_of = mb_planner_array(planner, planner->members, sizeof *quotas->pool_of);
    for (uint32_t member = 0; member < planner->members && mb_planner_works(planner, 2); member++) {
        const uint32_t zone = quotas->zone_of[member];
        quotas->pool_of[member] = self.totals[zone].pinned ? zone : quotas->zones;
    }
    if (held) {
        round_shares(&self);
    }
    return *quotas;
}

bool mb_may_move_copy(const mb_quotas *quotas, const uint32_t *owners, uint32_t replicas,
                      uint32_t giver, uint32_t taker) {
    const uint32_t from = quotas->zone_of[giver];
    const uint32_t to = quotas->zone_of[taker];
    uint32_t in_from = 0;
    uint32_t in_to = 0;
    for (uint32_t i = 0; i < replicas; i++) {
        if (owners[i] == taker) {
            return false;
        }
        in_from += quotas->zone_of[owners[i]] == from;
        in_to += quotas->zone_of[owners[i]] == to;
    }
    return from == to || (in_from > quotas->ranges[from].least && in_to < quotas->ranges[to].most);
}
