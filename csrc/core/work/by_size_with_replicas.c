/* Distributes several copies of keys that have sizes. Largest first onto the least loaded members,
 * which ignores the ring and the earlier plan, is the yardstick that sets each member's limit. The
 * plan itself keeps what it can, deals out the rest, and then trades copies until it is level. */
#include "core/work/orders.h"
#include "core/work/sized_copies.h"
#include "core/work/tournament.h"

enum {
    SHAKE = 10,
    FEWEST_REFILLS = 3,
    MOST_REFILLS = 200,
    COPIES_TO_REFILL = 100000,
    SPARE_CHOICES = 2,
    COPY_STEPS = 100
};

/* In a ratio that has 32 bits after the point. */
#define ONE (UINT64_C(1) << 32)
/* More than any load. */
#define BOUNDLESS (UINT64_C(1) << 61)

typedef struct {
    mb_sized_copies plan;
    /* The best member is the least loaded for its weight if `by_weight`, or else the roomiest. */
    bool by_weight;
    uint64_t
        *lightness; /* by member: the least weight over its own, with 63 bits after the point */
    uint32_t *heaviest_first;
    uint32_t *ranks; /* by member: its place in that list, which stands for it in the tournaments */
    mb_tournament *in_zones, of_zones;
    uint32_t *places; /* by member: in its zone's tournament */
    uint32_t *owed_zones, owed_count;
    bool has_dealt;   /* whether any copy could not stay where it was */
    uint32_t refills; /* so far */

    /* One key */
    uint32_t item;
    uint32_t *chosen, chosen_count;
    uint32_t optional;
    bool *is_chosen;   /* by member */
    uint32_t *in_zone; /* by zone */
    uint32_t choices_left;
    uint32_t *last_asked; /* by member: 1 more than the last item that it was offered */
    uint64_t to_come;     /* the sizes of the later keys that have no holders */
} packer;

static uint64_t score_of(const packer *self, uint32_t member) {
    const mb_carrier *carrier = &self->plan.carriers[member];
    if (self->is_chosen[member]) {
        return MB_BENCHED;
    }
    if (!self->by_weight) {
        return BOUNDLESS + carrier->load - carrier->aim;
    }
    return mb_multiply_high(8 * carrier->load, self->lightness[member]);
}

static void update_score(packer *self, uint32_t member) {
    const mb_quotas *quotas = &self->plan.quotas;
    const uint32_t zone = quotas->zone_of[member];
    mb_enter(self->in_zones[zone], self->places[member],
             (mb_ranked){score_of(self, member), self->ranks[member]});
    if (self->plan.optional) {
        const bool is_full = self->in_zone[zone] >= quotas->ranges[zone].most;
        mb_enter(self->of_zones, zone,
                 is_full ? (mb_ranked){MB_BENCHED, 0} : mb_winner(self->in_zones[zone]));
    }
}

static void update_scores(packer *self) {
    mb_planner *planner = self->plan.planner;
    for (uint32_t member = 0; member < planner->members && mb_planner_works(planner, COPY_STEPS);
         member++) {
        update_score(self, member);
    }
}

static void clear_loads(packer *self) {
    mb_planner *planner = self->plan.planner;
    for (uint32_t member = 0; member < planner->members && mb_planner_works(planner, 1); member++) {
        mb_carrier *carrier = &self->plan.carriers[member];
        carrier->load = carrier->huge_load = carrier->copies = carrier->huge_copies = 0;
    }
}

/* False at the end of the items, or on failure. */
static bool begin_key(packer *self, uint32_t item) {
    const mb_sized_copies *plan = &self->plan;
    if (item == plan->planner->keys ||
        !mb_planner_works(plan->planner, COPY_STEPS * (uint64_t)plan->replicas)) {
        return false;
    }
    self->item = item;
    self->chosen = plan->owners + (size_t)item * plan->replicas;
    self->chosen_count = 0;
    self->optional = plan->optional;
    return true;
}

/* Gives the member a copy of the key, if its zone may have another. */
static void choose(packer *self, uint32_t member) {
    const uint32_t zone = self->plan.quotas.zone_of[member];
    const mb_zone_range range = self->plan.quotas.ranges[zone];
    if (!self->is_chosen[member] &&
        self->in_zone[zone] < (self->optional ? range.most : range.least)) {
        self->optional -= self->in_zone[zone]++ >= range.least;
        self->is_chosen[member] = true;
        self->chosen[self->chosen_count++] = member;
    }
}

/* Adds the load of the copies that were chosen after the first `loaded`. */
static void end_key(packer *self, uint32_t loaded) {
    const uint64_t size = self->plan.keys.sizes[self->item];
    for (uint32_t i = 0; i < self->chosen_count; i++) {
        const uint32_t member = self->chosen[i];
        self->is_chosen[member] = false;
        self->in_zone[self->plan.quotas.zone_of[member]] = 0;
        mb_carry(&self->plan.carriers[member], i < loaded ? 0 : size, 1);
    }
}

/* Gives the key's other copies to the best members that zones allow, and ends it. */
static void complete_key(packer *self, uint32_t loaded) {
    const mb_sized_copies *plan = &self->plan;
    for (uint32_t benched = 0, owed = 0; self->chosen_count < plan->replicas;) {
        while (owed < self->owed_count && self->in_zone[self->owed_zones[owed]] >=
                                              plan->quotas.ranges[self->owed_zones[owed]].least) {
            owed++;
        }
        const bool is_owed = owed < self->owed_count;
        const uint32_t best =
            mb_winner(is_owed ? self->in_zones[self->owed_zones[owed]] : self->of_zones).item;
        const uint32_t count = self->chosen_count;
        choose(self, self->heaviest_first[best]);
        /* The members that are chosen leave the tournaments only once they are in the way. */
        for (; self->chosen_count == count && benched < count; benched++) {
            update_score(self, self->chosen[benched]);
        }
    }
    end_key(self, loaded);
    for (uint32_t i = 0; i < plan->replicas; i++) {
        update_score(self, self->chosen[i]);
    }
}

static void take_yardstick(packer *self) {
    self->by_weight = true;
    clear_loads(self);
    update_scores(self);
    for (uint32_t item = 0; item < self->plan.keys.items && begin_key(self, item); item++) {
        complete_key(self, 0);
    }
    self->by_weight = false;
}

static uint64_t limit_for(uint64_t load) { return mb_with_margin(MB_MIN(load, BOUNDLESS)); }

/* A member whose share is less than its one key in the yardstick leaves less for all the others. */
static void set_aims(packer *self) {
    const mb_sized_copies *plan = &self->plan;
    mb_planner *planner = plan->planner;
    uint64_t loads = 0;
    uint64_t aims = 0;
    for (uint32_t member = 0; member < planner->members && mb_planner_works(planner, 50);
         member++) {
        mb_carrier *carrier = &plan->carriers[member];
        carrier->aim = mb_multiply_divide(plan->keys.total, plan->quotas.shares[member],
                                          (uint64_t)planner->keys << MB_SHARE_BITS);
        if (carrier->copies > 1 || carrier->load <= carrier->aim) {
            loads += carrier->load / plan->replicas; /* divided, so that the sums cannot overflow */
            aims += carrier->aim / plan->replicas;
        }
    }
    for (uint32_t member = 0; member < planner->members && mb_planner_works(planner, 50);
         member++) {
        mb_carrier *carrier = &plan->carriers[member];
        carrier->aim = 1 + mb_multiply_divide(carrier->aim, MB_MIN(loads, aims), MB_MAX(aims, 1));
    }
}

/* No member may be 2% busier for its weight than the yardstick's busiest. That would say little
 * where one huge key or one small zone sets the peak, so the same holds for load over aim, among
 * the members with several copies. The yardstick is within both limits. */
static void set_limits(packer *self) {
    mb_planner *planner = self->plan.planner;
    mb_carrier *carriers = self->plan.carriers;
    const uint64_t *weights = planner->weights;
    uint32_t busiest = 0;
    uint64_t peak = ONE;
    for (uint32_t member = 0; member < planner->members && mb_planner_works(planner, 50);
         member++) {
        const mb_carrier *carrier = &carriers[member];
        if (mb_product_is_less(carriers[busiest].load, weights[member], carrier->load,
                               weights[busiest])) {
            busiest = member;
        }
        if (carrier->copies > 1) {
            peak = MB_MAX(peak, mb_multiply_divide(carrier->load, ONE, carrier->aim));
        }
    }
    for (uint32_t member = 0; member < planner->members && mb_planner_works(planner, 80);
         member++) {
        mb_carrier *carrier = &carriers[member];
        const uint64_t by_aim = limit_for(mb_multiply_divide(carrier->aim, peak, ONE));
        carrier->promised = limit_for(
            mb_multiply_divide(carriers[busiest].load, weights[member], weights[busiest]));
        carrier->promised = MB_MAX(carrier->promised, carrier->load); /* despite rounding */
        carrier->limit = MB_MIN(carrier->promised, by_aim);
        carrier->limit = MB_MAX(carrier->limit, carrier->copies > 1 ? carrier->load : 0);
        carrier->aim = MB_MAX(MB_MIN(carrier->aim, carrier->limit), 1);
    }
}

/* Holders are asked from a different one for each key, in case there are more than it can keep. */
static void choose_holders(packer *self) {
    const mb_planner *planner = self->plan.planner;
    const uint32_t turn = self->plan.keys.turns[self->item];
    const uint32_t count = mb_count_holders(planner, turn);
    for (uint32_t i = 0; i < count; i++) {
        choose(self, mb_holders_of(planner, turn)[(self->item + i) % count]);
    }
}

/* A member keeps room for half its share of what is to come, as in by_size.c. */
static bool choose_if_it_fits(void *context, uint32_t member) {
    packer *self = context;
    const mb_sized_copies *plan = &self->plan;
    const mb_carrier *carrier = &plan->carriers[member];
    const uint64_t size = plan->keys.sizes[self->item];
    const uint64_t load = carrier->load + size;
    if (self->last_asked[member] == self->item + 1) {
        return false;
    }
    self->last_asked[member] = self->item + 1;
    if (!size ||
        (load <= carrier->aim && !mb_product_is_less(2 * (carrier->aim - load), plan->keys.total,
                                                     self->to_come, carrier->aim))) {
        choose(self, member);
    }
    return self->chosen_count == plan->replicas || --self->choices_left == 0;
}

/* Keys stay with their holders. A key with none tries the first few members in its order, which
 * also keeps members from always sharing their keys with the same few others. */
static void keep_and_deal(packer *self) {
    const mb_sized_copies *plan = &self->plan;
    clear_loads(self);
    for (uint32_t item = 0; begin_key(self, item); item++) {
        choose_holders(self);
        self->to_come += self->chosen_count ? 0 : plan->keys.sizes[item];
        for (uint32_t i = self->chosen_count; i < plan->replicas; i++) {
            self->chosen[i] = MB_NOBODY;
        }
        end_key(self, 0);
    }
    update_scores(self);
    for (uint32_t item = 0; begin_key(self, item); item++) {
        if (self->chosen[plan->replicas - 1] != MB_NOBODY) {
            continue;
        }
        self->has_dealt = true;
        uint32_t kept = 0;
        for (; self->chosen[kept] != MB_NOBODY; kept++) {
            choose(self, self->chosen[kept]);
        }
        self->to_come -= kept ? 0 : plan->keys.sizes[item];
        if (!kept || !plan->keys.sizes[item]) {
            self->choices_left = plan->replicas + SPARE_CHOICES;
            mb_search_order(plan->planner, plan->keys.turns[item],
                            &(mb_search){.ends = choose_if_it_fits, .context = self});
        }
        complete_key(self, kept);
    }
}

/* Whether a refill leaves a copy with its owner. Later refills also shake a few loose by a hash,
 * or else each would end in the same plan as the last. */
static bool stays(const packer *self, uint32_t member) {
    if (self->refills > 2 && mb_xxh3_pair(self->item, member, self->refills) % SHAKE == 0) {
        return false;
    }
    mb_carrier after = self->plan.carriers[member];
    mb_carry(&after, self->plan.keys.sizes[self->item], 1);
    return !mb_is_overloaded(&self->plan, &after);
}

/* Chooses one of the key's holders: a present owner that has room, or else the roomiest of all. */
static void choose_one_holder(packer *self, const uint32_t *owners) {
    const mb_planner *planner = self->plan.planner;
    const uint32_t turn = self->plan.keys.turns[self->item];
    uint32_t best = MB_NOBODY;
    for (uint32_t i = 0; i < mb_count_holders(planner, turn); i++) {
        const uint32_t holder = mb_holders_of(planner, turn)[i];
        best = best == MB_NOBODY || score_of(self, holder) < score_of(self, best) ? holder : best;
    }
    for (uint32_t i = 0; i < self->plan.replicas; i++) {
        if (stays(self, owners[i]) && mb_is_holder(planner, turn, owners[i])) {
            best = owners[i];
        }
    }
    if (best != MB_NOBODY) {
        choose(self, best);
    }
}

/* Fills the members again, largest first. A copy stays if its owner has room for it beside the
 * larger ones, so a large copy that has to move pushes out smaller ones, which fit more easily. */
static void refill(packer *self) {
    const mb_sized_copies *plan = &self->plan;
    uint32_t *owners = mb_planner_array(plan->planner, plan->replicas, sizeof *owners);
    clear_loads(self);
    update_scores(self);
    for (uint32_t item = 0; item < plan->keys.items && begin_key(self, item); item++) {
        memcpy(owners, self->chosen, plan->replicas * sizeof *owners);
        choose_one_holder(self, owners);
        for (uint32_t i = 0; i < plan->replicas; i++) {
            if (stays(self, owners[i])) {
                choose(self, owners[i]);
            }
        }
        complete_key(self, 0);
    }
}

/* The load that members have above the most that they may, counted as far as BOUNDLESS. */
static uint64_t total_overload(const mb_sized_copies *plan) {
    mb_planner *planner = plan->planner;
    uint64_t sum = 0;
    for (uint32_t member = 0; member < planner->members && mb_planner_works(planner, 2); member++) {
        const mb_carrier *carrier = &plan->carriers[member];
        sum += carrier->load - MB_MIN(carrier->load, mb_most_load(plan, carrier));
        sum = MB_MIN(sum, BOUNDLESS);
    }
    return sum;
}

static void set_up_tournaments(packer *self) {
    mb_sized_copies *plan = &self->plan;
    mb_planner *planner = plan->planner;
    const uint32_t members = planner->members;
    const uint32_t zones = plan->quotas.zones;
    mb_ranked *nodes = mb_planner_array(planner, 2 * ((size_t)members + zones), sizeof *nodes);
    const uint32_t *heaviest_first = self->heaviest_first =
        mb_planner_sort(planner, members, mb_greatest_first, planner->weights);
    self->in_zones = mb_planner_array(planner, zones, sizeof *self->in_zones);
    self->places = mb_planner_array(planner, members, sizeof *self->places);
    self->ranks = mb_planner_array(planner, members, sizeof *self->ranks);
    self->lightness = mb_planner_array(planner, members, sizeof *self->lightness);
    self->owed_zones = mb_planner_array(planner, plan->replicas, sizeof *self->owed_zones);
    for (uint32_t rank = 0; rank < members && mb_planner_works(planner, 50); rank++) {
        const uint32_t member = heaviest_first[rank];
        self->ranks[member] = rank;
        self->places[member] = self->in_zones[plan->quotas.zone_of[member]].count++;
        self->lightness[member] =
            mb_multiply_divide(UINT64_C(1) << 63, planner->weights[heaviest_first[members - 1]],
                               planner->weights[member]);
    }
    plan->optional = plan->replicas;
    self->of_zones = (mb_tournament){nodes, zones};
    for (size_t zone = 0, used = zones; zone < zones && mb_planner_works(planner, 50); zone++) {
        self->in_zones[zone].nodes = nodes + 2 * used;
        used += self->in_zones[zone].count;
        if (plan->quotas.ranges[zone].least) {
            self->owed_zones[self->owed_count++] = (uint32_t)zone;
            plan->optional -= plan->quotas.ranges[zone].least;
        }
    }
}

/* False if the members that held anything cannot carry even one copy of every key that was held. */
static bool might_keep_holders(const mb_sized_copies *plan) {
    mb_planner *planner = plan->planner;
    bool *is_counted = mb_planner_array(planner, planner->members, sizeof *is_counted);
    uint64_t held = 0;
    uint64_t room = 0;
    for (uint32_t item = 0; item < plan->keys.items && mb_planner_works(planner, 20); item++) {
        const uint32_t turn = plan->keys.turns[item];
        bool is_huge = false;
        for (uint32_t i = 0; i < mb_count_holders(planner, turn); i++) {
            const uint32_t holder = mb_holders_of(planner, turn)[i];
            const mb_carrier empty = {.limit = plan->carriers[holder].limit,
                                      .promised = plan->carriers[holder].promised};
            room += is_counted[holder] || room > BOUNDLESS ? 0 : mb_most_load(plan, &empty);
            is_counted[holder] = true;
            is_huge |= plan->keys.sizes[item] > empty.limit;
        }
        held += mb_count_holders(planner, turn) && !is_huge ? plan->keys.sizes[item] : 0;
    }
    return held <= room;
}

static bool has_lost_key(const mb_sized_copies *plan) {
    mb_planner *planner = plan->planner;
    const uint64_t steps = 20 * (uint64_t)plan->replicas;
    for (uint32_t item = 0; item < plan->keys.items && mb_planner_works(planner, steps); item++) {
        const uint32_t turn = plan->keys.turns[item];
        bool is_lost = mb_count_holders(planner, turn) > 0;
        for (size_t i = 0; i < plan->replicas; i++) {
            is_lost &=
                !mb_is_holder(planner, turn, plan->owners[(size_t)item * plan->replicas + i]);
        }
        if (is_lost) {
            return true;
        }
    }
    return false;
}

/* Makes the present plan the result. */
static void publish(const mb_sized_copies *plan) {
    mb_planner *planner = plan->planner;
    const size_t replicas = plan->replicas;
    for (uint32_t item = 0; item < planner->keys && mb_planner_works(planner, 20); item++) {
        memcpy(planner->owners + plan->keys.turns[item] * replicas, plan->owners + item * replicas,
               replicas * sizeof *plan->owners);
    }
}

/* Returns whether it got a plan that overloads nobody. If not, it has published the nearest. */
static bool level_by_refills(packer *self) {
    mb_sized_copies *plan = &self->plan;
    /* Small jobs are the hardest to pack, and can afford the most tries. */
    const uint32_t affordable = COPIES_TO_REFILL / (plan->planner->keys * plan->replicas);
    const uint32_t most_refills = MB_MIN(FEWEST_REFILLS + affordable, MOST_REFILLS);
    uint64_t least = UINT64_MAX;
    for (self->refills = 0; self->refills <= most_refills; self->refills++) {
        plan->is_lenient = false;
        if (self->refills) {
            refill(self);
        }
        mb_trade_copies(plan);
        plan->is_lenient = true;
        const uint64_t overload = total_overload(plan);
        if (!overload) {
            return true;
        }
        if (overload < least) {
            least = overload;
            publish(plan);
        }
        if (!self->refills && !might_keep_holders(plan)) {
            break;
        }
    }
    return false;
}

/* A result overloads nobody and allows no trade, when lenient, so feeding it back moves nothing.
 * The exception is that no key loses its last holder for that. Such a result is the nearest that
 * was found, and feeding it back goes on from there, since its new owners are then holders too. */
static void level(packer *self) {
    mb_sized_copies *plan = &self->plan;
    plan->is_lenient = true;
    if ((self->has_dealt || total_overload(plan) || mb_trade_copies(plan)) &&
        !level_by_refills(self)) {
        take_yardstick(self);
        if (has_lost_key(plan)) {
            return;
        }
    }
    mb_trade_copies(plan);
    publish(plan);
}

void mb_plan_by_size_with_replicas(mb_planner *planner) {
    packer self = {.plan = {.planner = planner, .replicas = planner->work->replicas}};
    mb_sized_copies *plan = &self.plan;
    const size_t replicas = plan->replicas;
    plan->keys = mb_sort_by_size(planner);
    plan->quotas = mb_find_quotas(planner, NULL);
    plan->owners = mb_planner_array(planner, planner->keys * replicas, sizeof *plan->owners);
    plan->carriers = mb_planner_array(planner, planner->members, sizeof *plan->carriers);
    self.is_chosen = mb_planner_array(planner, planner->members, sizeof *self.is_chosen);
    self.in_zone = mb_planner_array(planner, plan->quotas.zones, sizeof *self.in_zone);
    self.last_asked = mb_planner_array(planner, planner->members, sizeof *self.last_asked);
    set_up_tournaments(&self);
    take_yardstick(&self);
    set_aims(&self);
    set_limits(&self);
    keep_and_deal(&self);
    level(&self);
}
