/* Levels sized copies by moving and swapping them between pairs of members.
 *
 * Each trade lowers the total load above the limits, or else brings two members closer for their
 * aims, so trading comes to an end. */
#include "core/util/sort.h"
#include "core/work/sized_copies.h"

enum { LEAST_PATIENCE = 64 };

typedef struct mb_market {
    mb_sized_copies *plan;
    bool *is_hungry; /* by member: it was far below its aim, and now takes until it gets there */
    /* The copies that each member could give at the start of the round, largest first. */
    uint32_t *copies, *starts;
    uint32_t *ranking; /* the members, from the least load over aim */
    uint32_t *by_zone; /* the same, zone by zone */
    uint32_t *zone_ends;
    /* A member gives up after this many partners that cannot help, which keeps a round linear. The
     * last few that are overloaded can afford to ask the whole fleet. */
    uint32_t patience;
    bool traded;
} market;

static uint64_t size_of(const mb_sized_copies *plan, uint32_t copy) {
    return plan->keys.sizes[copy / plan->replicas];
}

/* Whether it is the key's last copy on a member that had the key before. */
static bool is_pinned(const mb_sized_copies *plan, uint32_t copy) {
    const uint32_t item = copy / plan->replicas;
    const uint32_t *owners = plan->owners + (size_t)item * plan->replicas;
    if (!plan->planner->most_holders) {
        return false;
    }
    const uint32_t turn = plan->keys.turns[item];
    for (uint32_t i = 0; i < plan->replicas; i++) {
        if (owners[i] != plan->owners[copy] && mb_is_holder(plan->planner, turn, owners[i])) {
            return false;
        }
    }
    return mb_is_holder(plan->planner, turn, plan->owners[copy]);
}

static bool may_move(const mb_sized_copies *plan, uint32_t copy, uint32_t giver, uint32_t taker) {
    return plan->owners[copy] == giver &&
           mb_may_move_copy(&plan->quotas, plan->owners + (copy - copy % plan->replicas),
                            plan->replicas, giver, taker) &&
           !is_pinned(plan, copy);
}

static void move(market *self, uint32_t copy, uint32_t taker) {
    const mb_sized_copies *plan = self->plan;
    mb_carry(&plan->carriers[plan->owners[copy]], size_of(plan, copy), -1);
    mb_carry(&plan->carriers[taker], size_of(plan, copy), 1);
    plan->owners[copy] = taker;
    self->traded = true;
}

static bool goes_on(const market *self) {
    return mb_planner_works(self->plan->planner, 10 + 5 * (uint64_t)self->plan->replicas);
}

/* Moves the largest copies that take neither member past its aim. Then it moves the smallest, while
 * the giver is overloaded, or while the taker is hungry and stays the less loaded of the two. */
static bool give(market *self, uint32_t giver, uint32_t taker) {
    const mb_sized_copies *plan = self->plan;
    const mb_carrier *from = &plan->carriers[giver];
    const mb_carrier *to = &plan->carriers[taker];
    const uint64_t before = from->load;
    for (uint32_t i = self->starts[giver]; i < self->starts[giver + 1] && goes_on(self); i++) {
        const uint64_t size = size_of(plan, self->copies[i]);
        const bool is_wanted = self->is_hungry[taker] || mb_is_overloaded(self->plan, from);
        if (is_wanted && from->load >= from->aim + size && to->load + size <= to->aim &&
            may_move(plan, self->copies[i], giver, taker)) {
            move(self, self->copies[i], taker);
        }
    }
    for (uint32_t i = self->starts[giver + 1]; i-- > self->starts[giver] && goes_on(self);) {
        const uint64_t size = size_of(plan, self->copies[i]);
        const bool feeds =
            self->is_hungry[taker] && to->load < to->aim && from->load > MB_MAX(from->aim, size) &&
            !mb_product_is_less(from->load - size, to->aim, to->load + size, from->aim);
        if (to->load + size > to->limit || !(feeds || mb_is_overloaded(self->plan, from))) {
            break;
        }
        if (may_move(plan, self->copies[i], giver, taker)) {
            move(self, self->copies[i], taker);
        }
    }
    return from->load < before;
}

/* An overloaded member asks the least loaded to take copies, and a hungry one asks the most loaded
 * for some. `start` moves on with each partner that helps, or else all would ask the same few. */
static void ask_partners(market *self, const uint32_t *ranking, uint32_t count, uint32_t member,
                         uint32_t *start) {
    const mb_carrier *own = &self->plan->carriers[member];
    const bool gives = mb_is_overloaded(self->plan, own);
    for (uint32_t place = *start, refusals = 0; place < count && refusals < self->patience;
         place++) {
        if (gives ? !mb_is_overloaded(self->plan, own) : own->load >= own->aim) {
            return;
        }
        const uint32_t partner = ranking[gives ? place : count - 1 - place];
        const uint32_t giver = gives ? member : partner;
        const mb_carrier *other = &self->plan->carriers[partner];
        const bool may_help = gives ? other->load < other->limit : other->load > other->aim;
        const bool helped =
            may_help && partner != member && give(self, giver, gives ? partner : member);
        *start += helped;
        /* A long list is slow to go through, and one refusal of it says much about the rest. */
        const uint32_t length = self->starts[giver + 1] - self->starts[giver];
        refusals += helped ? 0 : MB_MIN(1 + length / 64, 8);
    }
}

static void move_copies(market *self, const uint32_t *ranking, uint32_t count) {
    const mb_carrier *carriers = self->plan->carriers;
    for (uint32_t place = 0, start = 0; place < count && goes_on(self); place++) {
        if (self->is_hungry[ranking[place]] &&
            !mb_is_overloaded(self->plan, &carriers[ranking[place]])) {
            ask_partners(self, ranking, count, ranking[place], &start);
        }
    }
    for (uint32_t place = count, start = 0; place-- > 0 && goes_on(self);) {
        if (mb_is_overloaded(self->plan, &carriers[ranking[place]])) {
            ask_partners(self, ranking, count, ranking[place], &start);
        }
    }
}

typedef struct {
    uint64_t gain; /* the load that the giver loses, counted only as far as its limit */
    uint64_t cost; /* the load that moves */
    uint32_t given, taken;
} swap;

/* Improves on `best` with a swap between these two that gains more for its cost. */
static void find_swap(const market *self, uint32_t giver, uint32_t taker, swap *best) {
    const mb_sized_copies *plan = self->plan;
    const mb_carrier *to = &plan->carriers[taker];
    const uint64_t wanted = plan->carriers[giver].load - plan->carriers[giver].limit;
    uint32_t back = self->starts[taker + 1];
    for (uint32_t i = self->starts[giver + 1]; i-- > self->starts[giver] && goes_on(self);) {
        const uint64_t size = size_of(plan, self->copies[i]);
        if (!may_move(plan, self->copies[i], giver, taker)) {
            continue;
        }
        while (back > self->starts[taker] && goes_on(self) &&
               (to->load + size > to->limit + size_of(plan, self->copies[back - 1]) ||
                !may_move(plan, self->copies[back - 1], taker, giver))) {
            back--;
        }
        if (back == self->starts[taker]) {
            return;
        }
        const uint64_t returned = size_of(plan, self->copies[back - 1]);
        const uint64_t gain = size > returned ? MB_MIN(size - returned, wanted) : 0;
        if (mb_product_is_less(best->gain, size + returned, gain, best->cost)) {
            *best = (swap){gain, size + returned, self->copies[i], self->copies[back - 1]};
        }
    }
}

static void swap_copies(market *self, const uint32_t *ranking, uint32_t count) {
    const mb_sized_copies *plan = self->plan;
    for (uint32_t place = count, start = 0; place-- > 0 && goes_on(self);) {
        const uint32_t giver = ranking[place];
        const uint32_t length = self->starts[giver + 1] - self->starts[giver];
        const uint32_t end = MB_MIN(start + self->patience / MB_MIN(1 + length / 64, 8), count);
        swap best = {.cost = 1};
        for (uint32_t i = start; i < end && mb_is_overloaded(self->plan, &plan->carriers[giver]);
             i++) {
            if (plan->carriers[ranking[i]].load < plan->carriers[ranking[i]].limit) {
                find_swap(self, giver, ranking[i], &best);
            }
        }
        if (best.gain) {
            move(self, best.given, plan->owners[best.taken]);
            move(self, best.taken, giver);
            start++;
        }
    }
}

/* Within a zone every trade keeps the spread over zones, so those are tried first. */
static void hold_market(market *self, void (*trade)(market *, const uint32_t *, uint32_t)) {
    const mb_sized_copies *plan = self->plan;
    for (uint32_t zone = 0, start = 0; zone < plan->quotas.zones && goes_on(self); zone++) {
        if (self->zone_ends[zone] - start > 1) {
            trade(self, self->by_zone + start, self->zone_ends[zone] - start);
        }
        start = self->zone_ends[zone];
    }
    if (plan->optional) {
        trade(self, self->ranking, plan->planner->members);
    }
}

static void rank_members(market *self) {
    const mb_sized_copies *plan = self->plan;
    mb_planner *planner = plan->planner;
    const uint32_t members = planner->members;
    const uint32_t *zone_of = plan->quotas.zone_of;
    mb_ranked *entries = mb_allocate(members, sizeof *entries);
    if (!entries) {
        planner->status = MB_NO_MEMORY;
        return;
    }
    memset(self->zone_ends, 0, ((size_t)plan->quotas.zones + 1) * sizeof *self->zone_ends);
    for (uint32_t member = 0; member < members && mb_planner_works(planner, 50); member++) {
        const mb_carrier *carrier = &plan->carriers[member];
        entries[member] =
            (mb_ranked){mb_multiply_divide(carrier->load, UINT64_C(1) << 24, carrier->aim), member};
        self->zone_ends[zone_of[member] + 1]++;
    }
    if (planner->status == MB_OK) {
        planner->status = mb_sort(&entries, members, planner->pace);
    }
    for (uint32_t zone = 0; zone < plan->quotas.zones; zone++) {
        self->zone_ends[zone + 1] += self->zone_ends[zone];
    }
    for (uint32_t place = 0; place < members && mb_planner_works(planner, 5); place++) {
        const uint32_t member = self->ranking[place] = entries[place].item;
        self->by_zone[self->zone_ends[zone_of[member]]++] = member;
    }
    mb_free(entries);
}

static void list_copies(market *self) {
    const mb_sized_copies *plan = self->plan;
    mb_planner *planner = plan->planner;
    const uint32_t copies = plan->keys.items * plan->replicas;
    /* Each list is filled from its end. One that lacks its pinned copies is then moved up. */
    for (uint32_t member = 0, end = 0; member < planner->members; member++) {
        end += plan->carriers[member].copies;
        self->starts[member] = end;
    }
    for (uint32_t copy = copies; copy-- > 0 && goes_on(self);) {
        if (!is_pinned(plan, copy)) {
            self->copies[--self->starts[plan->owners[copy]]] = copy;
        }
    }
    uint32_t listed = 0;
    for (uint32_t member = 0, end = 0; member < planner->members; member++) {
        end += plan->carriers[member].copies;
        const uint32_t length = end - self->starts[member];
        memmove(self->copies + listed, self->copies + self->starts[member],
                length * sizeof *self->copies);
        self->starts[member] = listed;
        listed += length;
    }
    self->starts[planner->members] = listed;
}

/* Also marks the members that have become hungry. */
static bool has_work(market *self) {
    mb_planner *planner = self->plan->planner;
    uint32_t overloaded = 0;
    bool some_hunger = false;
    for (uint32_t member = 0; member < planner->members && mb_planner_works(planner, 2); member++) {
        const mb_carrier *carrier = &self->plan->carriers[member];
        self->is_hungry[member] |= carrier->load < carrier->aim - carrier->aim / 4;
        overloaded += mb_is_overloaded(self->plan, carrier);
        some_hunger |= self->is_hungry[member] && mb_with_margin(carrier->load) < carrier->aim;
    }
    self->patience = LEAST_PATIENCE + (overloaded ? planner->members / overloaded : 0);
    return (overloaded || some_hunger) && planner->status == MB_OK;
}

/* NULL on failure. */
static market *open_market(mb_sized_copies *plan) {
    mb_planner *planner = plan->planner;
    const size_t members = planner->members;
    market self = {.plan = plan};
    self.is_hungry = mb_planner_array(planner, members, sizeof *self.is_hungry);
    self.starts = mb_planner_array(planner, members + 1, sizeof *self.starts);
    self.ranking = mb_planner_array(planner, members, sizeof *self.ranking);
    self.by_zone = mb_planner_array(planner, members, sizeof *self.by_zone);
    self.zone_ends =
        mb_planner_array(planner, (size_t)plan->quotas.zones + 1, sizeof *self.zone_ends);
    self.copies =
        mb_planner_array(planner, (size_t)plan->keys.items * plan->replicas, sizeof *self.copies);
    market *lasting = mb_planner_array(planner, 1, sizeof self);
    return lasting ? memcpy(lasting, &self, sizeof self) : NULL;
}

bool mb_trade_copies(mb_sized_copies *plan) {
    market *self = plan->market = plan->market ? plan->market : open_market(plan);
    if (!self) {
        return false;
    }
    memset(self->is_hungry, 0, plan->planner->members * sizeof *self->is_hungry);
    bool has_traded = false;
    for (self->traded = true; self->traded && has_work(self); has_traded |= self->traded) {
        self->traded = false;
        rank_members(self);
        list_copies(self);
        hold_market(self, move_copies);
        if (!self->traded) { /* swaps move the most load, so they wait until no move helps */
            hold_market(self, swap_copies);
        }
    }
    return has_traded;
}
