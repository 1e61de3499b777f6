/* Distributes keys that have sizes: largest first, each to the first member in its order that it
 * fits. Largest first onto the least loaded, which ignores the ring and the earlier plan, is the
 * yardstick for how level a plan can be, and the last resort. */
#include "core/work/orders.h"
#include "core/work/sized.h"

/* Keeps the best member at hand while loads change. Member m is at `winners[count + m]`. */
typedef struct {
    uint32_t *winners;
    uint32_t count;
} tournament;

typedef bool comparison(const void *context, uint32_t a, uint32_t b);

enum { MOST_REFILLS = 4, ITEM_STEPS = 100 };

/* In a ratio that has 32 bits after the point. */
#define ONE (UINT64_C(1) << 32)

MB_INLINE void play_match(const mb_sized *self, tournament games, size_t match,
                          comparison *is_better) {
    const uint32_t a = games.winners[2 * match];
    const uint32_t b = games.winners[2 * match + 1];
    games.winners[match] = is_better(self, a, b) ? a : b;
}

MB_INLINE void play_all(const mb_sized *self, tournament games, comparison *is_better) {
    for (uint32_t member = 0; member < games.count; member++) {
        games.winners[games.count + member] = member;
    }
    for (size_t match = games.count - 1; match > 0; match--) {
        play_match(self, games, match, is_better);
    }
}

/* A member that gains load only gets worse, so only the matches that it had won can change. */
MB_INLINE void give_item(mb_sized *self, tournament games, uint32_t item, uint32_t member,
                         comparison *is_better) {
    self->owners[item] = member;
    self->bins[member].load += self->sizes[item];
    for (size_t match = ((size_t)games.count + member) / 2;
         match > 0 && games.winners[match] == member; match /= 2) {
        play_match(self, games, match, is_better);
    }
}

/* Whether member a is the less loaded for its weight. Ties go to the heavier, then by name. */
MB_INLINE bool is_less_loaded(const void *context, uint32_t a, uint32_t b) {
    const mb_sized *self = context;
    const uint64_t *weights = self->planner->weights;
    const uint64_t load_a = self->bins[a].load;
    const uint64_t load_b = self->bins[b].load;
    if (weights[a] == weights[b]) {
        return load_a != load_b ? load_a < load_b : a < b;
    }
    return weights[a] > weights[b] ? !mb_product_is_less(load_b, weights[a], load_a, weights[b])
                                   : mb_product_is_less(load_a, weights[b], load_b, weights[a]);
}

MB_INLINE bool has_more_room(const void *context, uint32_t a, uint32_t b) {
    const mb_bin *bins = ((const mb_sized *)context)->bins;
    const uint64_t for_a = bins[a].aim + bins[b].load;
    const uint64_t for_b = bins[b].aim + bins[a].load;
    return for_a != for_b ? for_a > for_b : a < b;
}

static void clear_loads(mb_sized *self) {
    for (uint32_t member = 0; member < self->planner->members; member++) {
        self->bins[member].load = 0;
    }
}

static void fill_least_loaded(mb_sized *self, tournament games) {
    clear_loads(self);
    play_all(self, games, is_less_loaded);
    for (uint32_t item = 0; item < self->items && mb_planner_works(self->planner, ITEM_STEPS);
         item++) {
        give_item(self, games, item, games.winners[1], is_less_loaded);
    }
}

/* A member keeps room for half its share of what is to come. Otherwise some would fill up with
 * large items alone, and have nothing small to give when a member joins. */
static bool fits(const mb_sized *self, uint32_t item, uint32_t member) {
    const mb_planner *planner = self->planner;
    const mb_bin *bin = &self->bins[member];
    const uint64_t load = bin->load + self->sizes[item];
    return load <= bin->aim && !mb_product_is_less(2 * (bin->aim - load), planner->total_weight,
                                                   self->to_come[item], planner->weights[member]);
}

typedef struct {
    const mb_sized *sized;
    uint32_t item;
} fitting;

static bool fits_now(void *context, uint32_t member) {
    const fitting *now = context;
    return fits(now->sized, now->item, member);
}

/* Later items are smaller and have less after them, so once one fits, so do all the rest. */
static uint32_t first_that_fits(void *context, uint32_t member) {
    const fitting *now = context;
    uint32_t low = now->item;
    for (uint32_t high = now->sized->items; low < high;) {
        const uint32_t middle = low + (high - low) / 2;
        if (fits(now->sized, middle, member)) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return low;
}

/* Whether an item that was shed goes back where it was. */
static bool goes_home(const mb_sized *self, uint32_t item, uint32_t roomiest, bool is_wanted) {
    const uint32_t home = self->homes[item];
    const mb_bin *bin = &self->bins[home];
    const uint64_t size = self->sizes[item];
    const bool has_most_room =
        bin->aim + self->bins[roomiest].load == self->bins[roomiest].aim + bin->load;
    if (bin->load + size <= bin->aim || has_most_room) {
        return true;
    }
    return bin->load + size <= bin->limit &&
           (!is_wanted || self->bins[roomiest].load + size > self->bins[roomiest].aim);
}

/* `wanted` is the load that has to move for the underfed to reach their aims. */
static void place_ownerless(mb_sized *self, tournament games, uint64_t wanted) {
    mb_planner *planner = self->planner;
    uint64_t to_come = 0;
    for (uint32_t item = self->items; item-- > 0 && mb_planner_works(planner, 2);) {
        self->to_come[item] = to_come;
        to_come += self->owners[item] == MB_NOBODY ? self->sizes[item] : 0;
    }
    mb_forget_refusals(planner);
    play_all(self, games, has_more_room);
    for (uint32_t item = 0; item < self->items && mb_planner_works(planner, ITEM_STEPS); item++) {
        if (self->owners[item] != MB_NOBODY) {
            continue;
        }
        uint32_t member = games.winners[1];
        if (self->homes[item] != MB_NOBODY && goes_home(self, item, member, wanted > 0)) {
            member = self->homes[item];
        } else {
            wanted -= MB_MIN(wanted, self->sizes[item]);
            if (fits(self, item, member)) {
                const mb_search search = {.ends = fits_now,
                                          .next_chance = first_that_fits,
                                          .context = &(fitting){self, item},
                                          .now = item};
                member = mb_search_order(planner, self->turns[item], &search);
            }
        }
        if (member != MB_NOBODY) {
            give_item(self, games, item, member, has_more_room);
        }
    }
}

static uint32_t first_holder(const mb_planner *planner, uint32_t turn) {
    return mb_count_holders(planner, turn) ? *mb_holders_of(planner, turn) : MB_NOBODY;
}

static void keep_with_holders(mb_sized *self) {
    clear_loads(self);
    for (uint32_t item = 0; item < self->items && mb_planner_works(self->planner, 20); item++) {
        self->homes[item] = MB_NOBODY;
        self->owners[item] = self->starts[item];
        if (self->owners[item] != MB_NOBODY) {
            self->bins[self->owners[item]].load += self->sizes[item];
        }
    }
}

static void shed(mb_sized *self, uint32_t item) {
    self->homes[item] = self->owners[item];
    self->bins[self->owners[item]].load -= self->sizes[item];
    self->owners[item] = MB_NOBODY;
}

/* Each member sheds what it can without falling below its aim, and then its smallest item if it is
 * still over its limit. Returns how far the underfed members were below their aims. */
static uint64_t shed_excess(mb_sized *self) {
    mb_planner *planner = self->planner;
    uint64_t wanted = 0;
    for (uint32_t member = 0; member < planner->members; member++) {
        const mb_bin *bin = &self->bins[member];
        wanted += mb_is_underfed(bin) ? bin->aim - bin->load : 0;
    }
    for (uint32_t item = 0; item < self->items && mb_planner_works(planner, 5); item++) {
        const mb_bin *bin = &self->bins[self->owners[item]];
        if (bin->load - self->sizes[item] >= bin->aim) {
            shed(self, item);
        }
    }
    for (uint32_t item = self->items; item-- > 0 && mb_planner_works(planner, 5);) {
        const uint32_t owner = self->owners[item];
        if (owner != MB_NOBODY && self->bins[owner].load > self->bins[owner].limit) {
            shed(self, item);
        }
    }
    return wanted;
}

/* Fills the members again, largest first. An item stays if its owner has room for it beside the
 * larger ones, so a large item that has to move pushes out smaller ones, which fit more easily. */
static void refill(mb_sized *self, tournament games) {
    clear_loads(self);
    play_all(self, games, is_less_loaded);
    for (uint32_t item = 0; item < self->items && mb_planner_works(self->planner, ITEM_STEPS);
         item++) {
        const mb_bin *bin = &self->bins[self->owners[item]];
        const bool stays = bin->load + self->sizes[item] <= bin->limit;
        give_item(self, games, item, stays ? self->owners[item] : games.winners[1], is_less_loaded);
    }
}

/* An item that is larger than the heaviest member's share takes that member out of the sums. */
static void set_aims(mb_sized *self, uint64_t total) {
    mb_planner *planner = self->planner;
    const uint32_t *heaviest_first =
        mb_planner_sort(planner, planner->members, mb_greatest_first, planner->weights);
    if (!heaviest_first) {
        return;
    }
    uint64_t weight = planner->total_weight;
    for (uint32_t i = 0; i < self->items; i++) {
        const uint64_t heaviest = planner->weights[heaviest_first[i]];
        if (!mb_product_is_less(total, heaviest, self->sizes[i], weight)) {
            break; /* at the last member if not before, since its share is all that is left */
        }
        total -= self->sizes[i];
        weight -= heaviest;
    }
    for (uint32_t member = 0; member < planner->members; member++) {
        self->bins[member].aim = mb_multiply_divide(total, planner->weights[member], weight);
    }
}

/* Sets the bounds from the yardstick, whose loads are in the bins. Limits allow twice the excess of
 * its busiest member that has several items, and never less than the 2% that is promised. */
static void set_limits(mb_sized *self, uint64_t total) {
    mb_planner *planner = self->planner;
    uint32_t *counts = mb_planner_array(planner, planner->members, sizeof *counts);
    for (uint32_t item = 0; item < self->items && mb_planner_works(planner, 5); item++) {
        counts[self->owners[item]]++;
    }
    bool is_tight = true;
    uint64_t excess = ONE / 51;
    for (uint32_t member = 0; member < planner->members && mb_planner_works(planner, 60);
         member++) {
        mb_bin *bin = &self->bins[member];
        const uint64_t share =
            mb_multiply_divide(total, planner->weights[member], planner->total_weight);
        bin->ceiling = share + self->sizes[0];
        bin->promised = MB_MIN(bin->ceiling, share + share / 51);
        is_tight &= bin->load <= share + share / 99;
        if (counts[member] > 1 && bin->load > bin->aim + bin->aim / 99) {
            const uint64_t over = MB_MIN(bin->load - bin->aim, bin->aim);
            excess = MB_MAX(excess, mb_multiply_divide(2 * over, ONE, MB_MAX(bin->aim, 1)));
        }
    }
    for (uint32_t member = 0; member < planner->members && mb_planner_works(planner, 30);
         member++) {
        mb_bin *bin = &self->bins[member];
        bin->promised = is_tight ? bin->promised : bin->ceiling;
        bin->limit = MB_MIN(bin->promised, bin->aim + mb_multiply_divide(bin->aim, excess, ONE));
    }
}

static bool breaks_promise(const mb_sized *self) {
    for (uint32_t member = 0; member < self->planner->members; member++) {
        const mb_bin *bin = &self->bins[member];
        if (bin->load > bin->promised) {
            return true;
        }
    }
    return false;
}

/* A result keeps the promises and allows no trade, which is why feeding it back moves nothing. */
static void level_items(mb_sized *self, tournament games) {
    keep_with_holders(self);
    place_ownerless(self, games, 0);
    if (breaks_promise(self) || mb_can_trade(self)) {
        place_ownerless(self, games, shed_excess(self));
        mb_trade_until_level(self);
    }
    for (int attempt = 0; attempt < MOST_REFILLS && breaks_promise(self); attempt++) {
        refill(self, games);
        place_ownerless(self, games, shed_excess(self));
        mb_trade_until_level(self);
    }
    if (breaks_promise(self)) {
        fill_least_loaded(self, games);
        mb_trade_until_level(self);
    }
}

/* The sum of the sizes of the items that had holders, and are now with none of them. */
static uint64_t size_without_holder(const mb_sized *self) {
    uint64_t sum = 0;
    for (uint32_t item = 0; item < self->items && mb_planner_works(self->planner, 20); item++) {
        if (self->starts[item] != MB_NOBODY &&
            !mb_is_holder(self->planner, self->turns[item], self->owners[item])) {
            sum += self->sizes[item];
        }
    }
    return sum;
}

/* Starts each item with its least loaded holder. Those with no choice are counted first. */
static void choose_among_holders(mb_sized *self) {
    mb_planner *planner = self->planner;
    clear_loads(self);
    for (int has_choice = 0; has_choice < 2; has_choice++) {
        for (uint32_t item = 0; item < self->items && mb_planner_works(planner, 20); item++) {
            const uint32_t count = mb_count_holders(planner, self->turns[item]);
            const uint32_t *holders = mb_holders_of(planner, self->turns[item]);
            if (count && (count > 1) == has_choice && mb_planner_works(planner, count)) {
                uint32_t *start = &self->starts[item];
                for (uint32_t i = 1; i < count; i++) {
                    *start = is_less_loaded(self, holders[i], *start) ? holders[i] : *start;
                }
                self->bins[*start].load += self->sizes[item];
            }
        }
    }
}

/* The specified rule looks only at a key's first holder. After a plan with replicas that can move
 * a key away from all of them for no need, so a second plan is tried, and the better one kept. */
static void try_other_holders(mb_sized *self, tournament games) {
    const uint64_t lost = size_without_holder(self);
    uint32_t *first_plan = self->owners;
    self->owners = mb_planner_array(self->planner, self->items, sizeof *self->owners);
    if (lost && self->owners) {
        choose_among_holders(self);
        level_items(self, games);
    }
    if (!lost || size_without_holder(self) >= lost) {
        self->owners = first_plan;
    }
}

static void plan_items(mb_sized *self, uint64_t total) {
    mb_planner *planner = self->planner;
    const tournament games = {
        mb_planner_array(planner, 2 * (size_t)planner->members, sizeof *games.winners),
        planner->members};
    self->owners = mb_planner_array(planner, self->items, sizeof *self->owners);
    self->homes = mb_planner_array(planner, self->items, sizeof *self->homes);
    self->starts = mb_planner_array(planner, self->items, sizeof *self->starts);
    self->to_come = mb_planner_array(planner, self->items, sizeof *self->to_come);
    self->bins = mb_planner_array(planner, planner->members, sizeof *self->bins);
    set_aims(self, total);
    for (uint32_t item = 0; item < self->items && mb_planner_works(planner, 20); item++) {
        self->starts[item] = first_holder(planner, self->turns[item]);
    }
    if (planner->status != MB_OK) {
        return;
    }
    fill_least_loaded(self, games);
    set_limits(self, total);
    level_items(self, games);
    if (planner->most_holders > 1) {
        try_other_holders(self, games);
    }
}

void mb_plan_by_size(mb_planner *planner) {
    mb_sized self = {.planner = planner};
    const uint32_t keys = planner->keys;
    const mb_sizes sorted = mb_sort_by_size(planner);
    self.items = sorted.items;
    self.turns = sorted.turns;
    self.sizes = sorted.sizes;
    if (self.items) {
        plan_items(&self, sorted.total);
        mb_free(self.ranking);
    }
    for (uint32_t i = 0; i < keys && mb_planner_works(planner, 20); i++) {
        const uint32_t turn = self.turns[i];
        const uint32_t owner = i < self.items ? self.owners[i] : first_holder(planner, turn);
        planner->owners[turn] = owner != MB_NOBODY ? owner : planner->first_choices[turn];
    }
}
