/* Levels a plan of sized keys by moving and swapping single keys between members.
 *
 * Each trade leaves both members less loaded than the giver was, so trading comes to an end. */
#include "core/work/sized.h"

#include "core/util/sort.h"

/* A member gives up after this many partners that cannot help, which keeps a round linear. */
enum { MOST_REFUSALS = 64 };

typedef struct {
    mb_sized *sized;
    bool only_looks; /* the first trade ends the round, and is not made */
    bool traded;
    /* Where in the ranking a search for partners starts. It moves on with each partner that helps,
     * or else every member would ask the same few. */
    uint32_t start;
    uint32_t donors;
} trading_round;

/* Items are numbered by falling size, so the numbers in a list fall. */
static void move_item(mb_sized *self, uint32_t item, uint32_t to) {
    const uint32_t from = self->owners[item];
    uint64_t steps = 20;
    uint32_t *link = &self->smallest[from];
    for (; *link != item; steps += 20) {
        link = &self->next[*link];
    }
    *link = self->next[item];
    /* Items often arrive in rising size, so the search goes on from the last if it can. */
    const uint32_t last = self->last_added[to];
    link = last > item && self->owners[last] == to ? &self->next[last] : &self->smallest[to];
    for (; *link != MB_NOBODY && *link > item; steps += 20) {
        link = &self->next[*link];
    }
    self->next[item] = *link;
    *link = self->last_added[to] = item;
    self->owners[item] = to;
    self->bins[from].load -= self->sizes[item];
    self->bins[to].load += self->sizes[item];
    mb_planner_works(self->planner, steps);
}

static bool goes_on(const trading_round *round) {
    return !(round->only_looks && round->traded) && mb_planner_works(round->sized->planner, 30);
}

static void trade(trading_round *round, uint32_t item, uint32_t to) {
    round->traded = true;
    if (!round->only_looks) {
        move_item(round->sized, item, to);
    }
}

/* Whether the taker, with `more` load, is less loaded for its weight than the giver is now. */
static bool ends_less_loaded(const mb_sized *self, uint32_t taker, uint64_t more, uint32_t giver) {
    const uint64_t *weights = self->planner->weights;
    return mb_product_is_less(self->bins[taker].load + more, weights[giver], self->bins[giver].load,
                              weights[taker]);
}

/* Moves the giver's smallest item, if the taker ends less loaded than the giver was. If the move is
 * only for the taker's sake, the taker must not end more loaded than the giver ends. */
static bool move_smallest(trading_round *round, uint32_t giver, uint32_t taker, bool for_taker) {
    const mb_sized *self = round->sized;
    const uint64_t *weights = self->planner->weights;
    const uint32_t item = self->smallest[giver];
    const uint64_t given = self->bins[giver].load;
    const uint64_t taken = self->bins[taker].load + self->sizes[item];
    const bool helps = taken <= self->bins[taker].ceiling &&
                       (for_taker ? !mb_product_is_less(given - self->sizes[item], weights[taker],
                                                        taken, weights[giver])
                                  : ends_less_loaded(self, taker, self->sizes[item], giver));
    if (helps) {
        trade(round, item, taker);
    }
    return helps;
}

static bool wants_move(const mb_bin *bin, bool takes) {
    return takes ? bin->load < bin->aim : bin->load > bin->limit;
}

/* A member gives items to the least loaded, or takes them from the most loaded. */
static void ask_partners(trading_round *round, uint32_t member, bool takes) {
    const mb_sized *self = round->sized;
    const uint32_t partners = takes ? round->donors : self->planner->members;
    const mb_bin *own = &self->bins[member];
    for (uint32_t place = round->start, refusals = 0;
         place < partners && refusals < MOST_REFUSALS && wants_move(own, takes); place++) {
        const uint32_t partner = takes ? self->donors[place] : self->ranking[place].item;
        const mb_bin *bin = &self->bins[partner];
        bool helped = false;
        while (goes_on(round) && wants_move(own, takes) &&
               (takes ? bin->load > bin->aim && move_smallest(round, partner, member, true)
                      : bin->load < bin->aim && move_smallest(round, member, partner, false))) {
            helped = true;
        }
        round->start += helped;
        refusals += !helped;
    }
}

typedef struct {
    uint64_t gain; /* the load that the giver loses, counted only as far as its limit */
    uint32_t given, taken;
} swap;

/* Improves on `best` with a swap between these two: the most gain, then the smallest item given.
 * The giver throws in the item `extra`, which is its smallest or MB_NOBODY. */
static void find_swap(const mb_sized *self, uint32_t giver, uint32_t extra, uint32_t taker,
                      swap *best) {
    const uint64_t *sizes = self->sizes;
    const mb_bin *bin = &self->bins[taker];
    const uint64_t wanted = self->bins[giver].load - self->bins[giver].limit;
    uint32_t taken = self->smallest[taker];
    for (uint32_t given = extra == MB_NOBODY ? self->smallest[giver] : self->next[extra];
         given != MB_NOBODY; given = self->next[given]) {
        const uint64_t size = sizes[given] + (extra == MB_NOBODY ? 0 : sizes[extra]);
        while (taken != MB_NOBODY && bin->load + size - sizes[taken] > bin->limit &&
               mb_planner_works(self->planner, 20)) {
            taken = self->next[taken];
        }
        if (taken == MB_NOBODY || !mb_planner_works(self->planner, 20)) {
            return;
        }
        const uint64_t gain = size > sizes[taken] ? MB_MIN(size - sizes[taken], wanted) : 0;
        const bool is_better =
            gain > best->gain || (gain && gain == best->gain && given > best->given);
        if (is_better && ends_less_loaded(self, taker, size - sizes[taken], giver)) {
            *best = (swap){gain, given, taken};
        }
    }
}

/* Returns whether it found a swap. */
static bool swap_away(trading_round *round, uint32_t giver, uint32_t extra) {
    const mb_sized *self = round->sized;
    swap best = {0};
    const uint32_t end = MB_MIN(round->start + MOST_REFUSALS, self->planner->members);
    for (uint32_t place = round->start; place < end && goes_on(round); place++) {
        const uint32_t taker = self->ranking[place].item;
        if (self->bins[taker].load < self->bins[taker].limit) {
            find_swap(self, giver, extra, taker, &best);
        }
    }
    if (best.gain) {
        const uint32_t taker = self->owners[best.taken];
        round->start++;
        trade(round, best.given, taker);
        trade(round, best.taken, giver);
        if (extra != MB_NOBODY) {
            trade(round, extra, taker);
        }
    }
    return best.gain > 0;
}

static void rank_members(mb_sized *self) {
    mb_planner *planner = self->planner;
    for (uint32_t member = 0; member < planner->members && mb_planner_works(planner, 2); member++) {
        const mb_bin *bin = &self->bins[member];
        self->ranking[member] = (mb_ranked){(UINT64_C(1) << 62) + bin->load - bin->aim, member};
    }
    if (planner->status == MB_OK) {
        planner->status = mb_sort(&self->ranking, planner->members, planner->pace);
    }
}

/* Returns whether it found a trade. Swaps move the most load, so they wait until no move helps. */
static bool play_round(mb_sized *self, bool only_looks) {
    const uint32_t members = self->planner->members;
    trading_round round = {.sized = self, .only_looks = only_looks};
    rank_members(self);
    for (uint32_t place = members; place > 0 && goes_on(&round); place--) {
        ask_partners(&round, self->ranking[place - 1].item, false);
    }
    round.start = 0;
    for (uint32_t place = members; place > 0 && goes_on(&round); place--) {
        const uint32_t member = self->ranking[place - 1].item;
        if (self->bins[member].load > self->bins[member].aim &&
            self->next[self->smallest[member]] != MB_NOBODY) {
            self->donors[round.donors++] = member;
        }
    }
    for (uint32_t place = 0; place < members && goes_on(&round); place++) {
        if (mb_is_underfed(&self->bins[self->ranking[place].item])) {
            ask_partners(&round, self->ranking[place].item, true);
        }
    }
    if (round.traded) {
        return true;
    }
    for (uint32_t place = members; place > 0 && goes_on(&round); place--) {
        const uint32_t giver = self->ranking[place - 1].item;
        /* If all its items are small, there is no smaller one to take: it gives two for one. */
        if (self->bins[giver].load > self->bins[giver].limit &&
            !swap_away(&round, giver, MB_NOBODY)) {
            swap_away(&round, giver, self->smallest[giver]);
        }
    }
    return round.traded;
}

/* False on failure. */
static bool list_items(mb_sized *self) {
    mb_planner *planner = self->planner;
    if (!self->next && planner->status == MB_OK) {
        self->next = mb_planner_array(planner, self->items, sizeof *self->next);
        self->smallest = mb_planner_array(planner, planner->members, sizeof *self->smallest);
        self->last_added = mb_planner_array(planner, planner->members, sizeof *self->last_added);
        self->ranking = mb_allocate(planner->members, sizeof *self->ranking);
        if (!self->ranking && planner->status == MB_OK) {
            planner->status = MB_NO_MEMORY;
        }
        self->donors = mb_planner_array(planner, planner->members, sizeof *self->donors);
    }
    for (uint32_t member = 0; member < planner->members && mb_planner_works(planner, 1); member++) {
        self->smallest[member] = MB_NOBODY;
    }
    for (uint32_t item = 0; item < self->items && mb_planner_works(planner, 5); item++) {
        self->next[item] = self->smallest[self->owners[item]];
        self->smallest[self->owners[item]] = item;
    }
    return planner->status == MB_OK;
}

bool mb_can_trade(mb_sized *self) { return list_items(self) && play_round(self, true); }

void mb_trade_until_level(mb_sized *self) {
    for (bool more = list_items(self); more;) {
        more = play_round(self, false);
    }
}
