/* Distributes several copies of each key, in one pass that meets every quota exactly.
 *
 * The keys that are left can always meet the quotas that are left, so long as no member has more
 * quota than there are keys, and each zone's quota lies within its range times the keys. Each key
 * first does what keeps that true, and is then free to choose. So no copy is ever stranded. */
#include <stdlib.h>

#include "core/util/sort.h"
#include "core/work/orders.h"
#include "core/work/quotas.h"

/* The members or zones whose quotas may be as large as the number of keys that are left. */
typedef struct {
    const uint32_t *greatest_first; /* by the quota at the start */
    uint32_t count, watched;
    const uint64_t *at_start;
} watch_list;

typedef struct {
    mb_planner *planner;
    mb_quotas quotas;   /* what is left of them before this key */
    uint32_t *held;     /* by member: the later keys that it had in the earlier plan */
    uint32_t *upcoming; /* by member: the turn of the first of those keys */
    uint32_t *after;    /* by entry of `holders`: the member's `upcoming` once that key is dealt */
    watch_list members, zones;
    uint32_t *heaviest_zones; /* the zones, by falling weight */
    uint32_t *circles;        /* [n]: a circle that has every zone but the n heaviest */
    bool *is_outside;         /* by zone, while the circles are drawn */
    uint32_t most_skipped;    /* the n from which that circle gets no smaller */
    uint32_t to_keep;         /* how many of its holders each key keeps, if it can */
    mb_ranked *candidates;    /* room for one key's holders */

    uint32_t keys_left; /* counting this one */
    uint32_t *chosen;
    uint32_t chosen_count;
    uint32_t optional; /* this key's copies that are not owed to any one zone */
    bool *is_chosen;   /* by member */
    uint32_t *in_zone; /* by zone: how many are chosen */
    uint32_t skipped;  /* how many of the heaviest zones can take no more copies of this key */
} dealer;

static watch_list start_watching(mb_planner *planner, const uint64_t *quotas, uint32_t count) {
    uint64_t *at_start = mb_planner_array(planner, count, sizeof *at_start);
    if (at_start) {
        memcpy(at_start, quotas, count * sizeof *at_start);
    }
    return (watch_list){mb_planner_sort(planner, count, mb_greatest_first, at_start), count, 0,
                        at_start};
}

static uint32_t count_watched(watch_list *list, uint32_t keys_left) {
    while (list->watched < list->count &&
           list->at_start[list->greatest_first[list->watched]] >= keys_left) {
        list->watched++;
    }
    return list->watched;
}

/* The copies that a zone must and may get of this key. */
static mb_zone_range range_now(const dealer *self, uint32_t zone) {
    const mb_zone_range range = self->quotas.ranges[zone];
    const uint64_t quota = self->quotas.of_zone[zone];
    return (mb_zone_range){
        quota == (uint64_t)self->keys_left * range.most ? range.most : range.least,
        quota == (uint64_t)self->keys_left * range.least ? range.least : range.most};
}

static bool is_complete(const dealer *self) {
    return self->chosen_count == self->planner->work->replicas;
}

static bool zone_has_room(const dealer *self, uint32_t zone) {
    const mb_zone_range range = range_now(self, zone);
    return self->in_zone[zone] < (self->optional ? range.most : range.least);
}

/* Returns whether the search can now go on in a smaller circle. */
static bool skip_full_zones(dealer *self) {
    const uint32_t before = self->skipped;
    while (self->skipped < self->most_skipped &&
           !zone_has_room(self, self->heaviest_zones[self->skipped])) {
        self->skipped++;
    }
    return self->circles[self->skipped] != self->circles[before];
}

/* Gives the member a copy if it may have one. Returns whether to end the search: the key has all
 * its copies, or the rest are in a smaller circle. */
static bool offer(void *context, uint32_t member) {
    dealer *self = context;
    const uint32_t zone = self->quotas.zone_of[member];
    if (!self->quotas.of_member[member] || self->is_chosen[member] || !zone_has_room(self, zone)) {
        return false;
    }
    self->optional -= self->in_zone[zone] >= range_now(self, zone).least;
    self->in_zone[zone]++;
    self->is_chosen[member] = true;
    self->chosen[self->chosen_count++] = member;
    return is_complete(self) || skip_full_zones(self);
}

static uint32_t when_it_has_quota(void *context, uint32_t member) {
    const dealer *self = context;
    return self->quotas.of_member[member] ? 0 : MB_NEVER;
}

/* The same, if keeping the later keys that it holds would leave the member short of its quota. */
static bool offer_if_short(void *context, uint32_t member) {
    const dealer *self = context;
    return self->quotas.of_member[member] > self->held[member] && offer(context, member);
}

static uint32_t when_it_may_be_short(void *context, uint32_t member) {
    const dealer *self = context;
    const uint64_t quota = self->quotas.of_member[member];
    return quota > self->held[member] ? 0 : quota ? self->upcoming[member] : MB_NEVER;
}

typedef bool offering(void *context, uint32_t member);

static void offer_to_holders(dealer *self, uint32_t turn, offering *make_offer) {
    const mb_planner *planner = self->planner;
    for (uint32_t i = planner->holder_starts[turn]; i < planner->holder_starts[turn + 1]; i++) {
        make_offer(self, planner->holders[i]);
    }
}

static void offer_in_order(dealer *self, uint32_t turn, bool only_short) {
    mb_search search = {.ends = only_short ? offer_if_short : offer,
                        .next_chance = only_short ? when_it_may_be_short : when_it_has_quota,
                        .context = self,
                        .now = turn,
                        .is_second_kind = only_short};
    for (bool more = true; more && !is_complete(self);) {
        search.circle = self->circles[self->skipped];
        more = mb_search_order(self->planner, turn, &search) != MB_NOBODY;
    }
}

static int compare_candidates(const void *a, const void *b) {
    const mb_ranked *first = a;
    const mb_ranked *second = b;
    if (first->key != second->key) {
        return first->key > second->key ? -1 : 1;
    }
    return (first->item > second->item) - (first->item < second->item);
}

/* Without this, members that join together would take every copy of the first keys, and leave those
 * keys with no member that has their data. Holders that have least to give up are asked first. */
static void keep_some_holders(dealer *self, uint32_t turn) {
    const mb_planner *planner = self->planner;
    uint32_t kept = 0;
    uint32_t count = 0;
    for (uint32_t i = planner->holder_starts[turn]; i < planner->holder_starts[turn + 1]; i++) {
        const uint32_t member = planner->holders[i];
        if (self->is_chosen[member]) {
            kept++;
        } else {
            const uint64_t quota = self->quotas.of_member[member];
            self->candidates[count++] =
                (mb_ranked){(quota << MB_SHARE_BITS) / (self->held[member] + 1), member};
        }
    }
    if (kept < self->to_keep && mb_planner_works(self->planner, 100 * (uint64_t)count)) {
        qsort(self->candidates, count, sizeof *self->candidates, compare_candidates);
        for (uint32_t i = 0; i < count && kept < self->to_keep; i++) {
            offer(self, self->candidates[i].item);
            kept += self->is_chosen[self->candidates[i].item];
        }
    }
}

static void deal_key(dealer *self, uint32_t turn) {
    mb_planner *planner = self->planner;
    const mb_quotas *quotas = &self->quotas;
    self->keys_left = planner->keys - turn;
    self->chosen = planner->owners + (size_t)turn * planner->work->replicas;
    self->chosen_count = self->skipped = 0;
    self->optional = planner->work->replicas;
    for (uint32_t i = planner->holder_starts[turn]; i < planner->holder_starts[turn + 1]; i++) {
        self->held[planner->holders[i]]--;
        self->upcoming[planner->holders[i]] = self->after[i];
    }
    for (uint32_t i = count_watched(&self->zones, self->keys_left); i-- > 0;) {
        self->optional -= range_now(self, self->zones.greatest_first[i]).least;
    }
    for (uint32_t i = count_watched(&self->members, self->keys_left); i-- > 0;) {
        const uint32_t member = self->members.greatest_first[i];
        if (quotas->of_member[member] == self->keys_left) {
            offer(self, member);
        }
    }
    offer_to_holders(self, turn, offer_if_short);
    keep_some_holders(self, turn);
    offer_in_order(self, turn, true);
    offer_to_holders(self, turn, offer);
    offer_in_order(self, turn, false);
    for (uint32_t i = 0; i < self->chosen_count; i++) {
        const uint32_t member = self->chosen[i];
        quotas->of_member[member]--;
        quotas->of_zone[quotas->zone_of[member]]--;
        self->is_chosen[member] = false;
        self->in_zone[quotas->zone_of[member]] = 0;
    }
}

static void count_held(dealer *self) {
    mb_planner *planner = self->planner;
    const uint32_t *starts = planner->holder_starts;
    self->held = mb_planner_array(planner, planner->members, sizeof *self->held);
    self->upcoming = mb_planner_array(planner, planner->members, sizeof *self->upcoming);
    self->after = mb_planner_array(planner, starts[planner->keys], sizeof *self->after);
    for (uint32_t turn = planner->keys;
         turn-- > 0 &&
         mb_planner_works(planner, 2 + 3 * (uint64_t)mb_count_holders(planner, turn));) {
        for (uint32_t i = starts[turn]; i < starts[turn + 1]; i++) {
            const uint32_t member = planner->holders[i];
            self->held[member]++;
            self->after[i] = self->upcoming[member];
            self->upcoming[member] = turn;
        }
    }
}

static bool is_inside(void *context, uint32_t member) {
    const dealer *self = context;
    return !self->is_outside[self->quotas.zone_of[member]];
}

/* Once the heavy zones have their copies of a key, a search for the rest should not have to pass
 * their members. So the light zones get circles of their own. */
static void draw_circles(dealer *self) {
    mb_planner *planner = self->planner;
    const mb_quotas *quotas = &self->quotas;
    const uint32_t most = MB_MIN(planner->work->replicas, quotas->zones - 1);
    uint64_t *bulks = mb_planner_array(planner, quotas->zones, sizeof *bulks);
    self->circles = mb_planner_array(planner, (size_t)most + 1, sizeof *self->circles);
    self->is_outside = mb_planner_array(planner, quotas->zones, sizeof *self->is_outside);
    uint64_t bulk = 0;
    for (uint32_t member = 0; member < planner->members && mb_planner_works(planner, 5); member++) {
        bulks[quotas->zone_of[member]] += mb_bulk_of(planner, member);
        bulk += mb_bulk_of(planner, member);
    }
    self->heaviest_zones = mb_planner_sort(planner, quotas->zones, mb_greatest_first, bulks);
    for (uint32_t skipped = 1; skipped <= most && mb_planner_works(planner, 5); skipped++) {
        self->is_outside[self->heaviest_zones[skipped - 1]] = true;
        bulk -= bulks[self->heaviest_zones[skipped - 1]];
        self->circles[skipped] = self->circles[skipped - 1];
        if (mb_is_worth_a_circle(planner, bulk)) {
            self->circles[skipped] = mb_draw_circle(planner, is_inside, self);
            self->most_skipped = skipped;
        }
    }
}

void mb_plan_replicas(mb_planner *planner) {
    dealer self = {.planner = planner};
    count_held(&self);
    self.quotas = mb_find_quotas(planner, self.held);
    self.members = start_watching(planner, self.quotas.of_member, planner->members);
    self.zones = start_watching(planner, self.quotas.of_zone, self.quotas.zones);
    self.is_chosen = mb_planner_array(planner, planner->members, sizeof *self.is_chosen);
    self.in_zone = mb_planner_array(planner, self.quotas.zones, sizeof *self.in_zone);
    self.candidates = mb_planner_array(planner, planner->members, sizeof *self.candidates);
    if (!self.members.at_start || !self.zones.at_start) {
        return;
    }
    draw_circles(&self);
    uint64_t may_stay = 0;
    for (uint32_t member = 0; member < planner->members && mb_planner_works(planner, 2); member++) {
        may_stay += MB_MIN(self.quotas.of_member[member], self.held[member]);
    }
    self.to_keep = (uint32_t)MB_MAX(1, may_stay / planner->keys);
    for (uint32_t turn = 0; turn < planner->keys; turn++) {
        const uint64_t watched = (uint64_t)self.members.watched + self.zones.watched;
        if (!mb_planner_works(planner, 30 * (uint64_t)planner->work->replicas + 5 * watched)) {
            return;
        }
        deal_key(&self, turn);
    }
}
