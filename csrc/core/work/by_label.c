/* Distributes keys that have labels: each member gets its share of each label, and of all the keys.
 *
 * A member is sure of its share of a label rounded down. What that leaves of the label are its
 * extras, each of which rounds one member's share up. So the work is to choose members for the
 * extras that make the totals level. Only then are the keys of each label given out. */
#include "core/work/chains.h"
#include "core/work/tournament.h"

typedef struct {
    uint32_t keys, extras, claims;
    uint32_t first_key, first_extra, first_claim;
} label_part;

typedef struct {
    mb_planner *planner;
    const uint32_t *heaviest_first;
    uint32_t label_count;
    label_part *labels;
    uint32_t *turns; /* of the keys, label by label */
    /* The members that are the home of more of a label's keys than they are sure of. For each one
     * that gets an extra, one key fewer moves. */
    uint32_t *claims;
    uint32_t *label_of; /* by extra */
    mb_chains chains;   /* whose copies are the extras */

    uint32_t *tally;  /* by member, for one label. All 0 between labels */
    uint32_t *lineup; /* room for a list of members */
    uint32_t cursor;  /* where the last search through all members stopped */
    struct {
        uint32_t keys;
        uint64_t weight, share;
    } last; /* division is slow, and weights are often equal */
} spreader;

static uint64_t share_of(spreader *self, const label_part *label, uint32_t member) {
    const uint64_t weight = self->planner->weights[member];
    if (self->last.keys != label->keys || self->last.weight != weight) {
        self->last.keys = label->keys;
        self->last.weight = weight;
        self->last.share = mb_share_of(self->planner, label->keys, member);
    }
    return self->last.share;
}

static uint32_t sure_of(spreader *self, const label_part *label, uint32_t member) {
    return mb_share_rounded_down(share_of(self, label, member));
}

/* Whether it may get an extra. `tally` marks the members that have one. */
static bool may_round_up(spreader *self, const label_part *label, uint32_t member) {
    return !self->tally[member] &&
           mb_share_rounded_up(share_of(self, label, member)) > sure_of(self, label, member);
}

/* Adds what each member is sure of to `counts`, and returns the number that are sure of any. */
static uint32_t add_sure_keys(spreader *self, const label_part *label, uint32_t *counts,
                              uint32_t *sum) {
    uint32_t rank = 0;
    for (; rank < self->planner->members; rank++) {
        const uint32_t sure = sure_of(self, label, self->heaviest_first[rank]);
        if (!sure) {
            break;
        }
        counts[self->heaviest_first[rank]] += sure;
        *sum += sure;
    }
    return rank;
}

static void mark_extras(spreader *self, const label_part *label, uint32_t count, uint32_t mark) {
    for (uint32_t i = 0; i < count; i++) {
        self->tally[self->chains.owners[label->first_extra + i]] = mark;
    }
}

/* Where a key would rather be. With no earlier plan the ring says, so that like jobs get like
 * plans. */
static uint32_t home_of(const mb_planner *planner, uint32_t turn) {
    const uint32_t holders = mb_count_holders(planner, turn);
    if (holders) {
        return mb_holders_of(planner, turn)[holders > 1 ? turn % holders : 0];
    }
    return planner->most_holders ? MB_NOBODY : planner->first_choices[turn];
}

/* Labels are numbered again by their first turns, so that the caller's numbers do not matter. */
static void group_keys(spreader *self) {
    mb_planner *planner = self->planner;
    const uint32_t keys = planner->keys;
    uint32_t *numbers = mb_planner_array(planner, keys, sizeof *numbers); /* from 1 */
    uint32_t *by_turn = mb_planner_array(planner, keys, sizeof *by_turn);
    for (uint32_t turn = 0; turn < keys && mb_planner_works(planner, 20); turn++) {
        uint32_t *number = &numbers[planner->work->labels[planner->rows[turn]]];
        *number = *number ? *number : ++self->label_count;
        by_turn[turn] = *number - 1;
    }
    self->labels = mb_planner_array(planner, self->label_count, sizeof *self->labels);
    self->turns = numbers;
    for (uint32_t turn = 0; turn < keys && mb_planner_works(planner, 5); turn++) {
        self->labels[by_turn[turn]].keys++;
    }
    for (uint32_t i = 0, end = 0; i < self->label_count && mb_planner_works(planner, 2); i++) {
        end += self->labels[i].keys;
        self->labels[i].first_key = end;
    }
    for (uint32_t turn = keys; turn-- > 0 && mb_planner_works(planner, 10);) {
        self->turns[--self->labels[by_turn[turn]].first_key] = turn;
    }
}

/* Lists the label's claims. */
static void find_claims(spreader *self, label_part *label) {
    mb_planner *planner = self->planner;
    uint32_t homes = 0;
    for (uint32_t i = 0; i < label->keys && mb_planner_works(planner, 20); i++) {
        const uint32_t home = home_of(planner, self->turns[label->first_key + i]);
        if (home != MB_NOBODY && self->tally[home]++ == 0) {
            self->lineup[homes++] = home;
        }
    }
    for (uint32_t i = 0; i < homes; i++) {
        const uint32_t member = self->lineup[i];
        const bool has_more = self->tally[member] > sure_of(self, label, member);
        self->tally[member] = 0;
        if (has_more && may_round_up(self, label, member)) {
            self->claims[label->first_claim + label->claims++] = member;
        }
    }
}

/* Sets each member's bounds in extras, and its load as if all of its claims were granted. */
static void count_extras(spreader *self) {
    mb_planner *planner = self->planner;
    uint32_t *sure = mb_planner_array(planner, planner->members, sizeof *sure);
    uint32_t extras = 0;
    uint32_t claims = 0;
    for (uint32_t i = 0; i < self->label_count && mb_planner_works(planner, 50); i++) {
        label_part *label = &self->labels[i];
        uint32_t sum = 0;
        add_sure_keys(self, label, sure, &sum);
        label->extras = label->keys - sum;
        label->first_extra = extras;
        label->first_claim = claims;
        find_claims(self, label);
        extras += label->extras;
        claims += label->claims;
    }
    self->label_of = mb_planner_array(planner, extras, sizeof *self->label_of);
    uint32_t *owners = mb_planner_array(planner, extras, sizeof *owners);
    self->chains = mb_new_chains(planner, owners, extras, self->label_count);
    for (uint32_t member = 0; member < planner->members && mb_planner_works(planner, 50);
         member++) {
        const uint64_t share = mb_share_of(planner, planner->keys, member);
        mb_link *link = &self->chains.members[member];
        link->least = MB_MAX(mb_share_rounded_down(share), sure[member]) - sure[member];
        link->most = MB_MAX(mb_share_rounded_up(share), sure[member]) - sure[member];
    }
    for (uint32_t i = 0; i < claims && mb_planner_works(planner, 2); i++) {
        self->chains.members[self->claims[i]].load++;
    }
}

/* Least for the member that is furthest below its bounds. */
static mb_ranked fullness_of(const spreader *self, uint32_t member) {
    const mb_link *link = &self->chains.members[member];
    return (mb_ranked){2 * ((uint64_t)MB_MAX_COPIES + link->load) - link->least - link->most,
                       member};
}

/* Where there are more claims than extras, the fullest members go without. */
static void grant_claims(spreader *self, const label_part *label, mb_ranked *room) {
    mb_heap fullest_first = {room, label->claims, {0}};
    for (uint32_t i = 0; i < label->claims; i++) {
        room[i] = fullness_of(self, self->claims[label->first_claim + i]);
        room[i].key = ~room[i].key;
    }
    if (label->claims > label->extras) {
        mb_heap_arrange(&fullest_first);
    }
    while (fullest_first.count > label->extras) {
        self->chains.members[mb_heap_pop(&fullest_first).item].load--;
    }
    for (size_t i = 0; i < fullest_first.count; i++) {
        self->chains.owners[label->first_extra + i] = room[i].item;
    }
}

/* The extras that nobody claims go to the members that are furthest below their bounds. */
static void give_unclaimed(spreader *self, const label_part *label, mb_tournament games) {
    mark_extras(self, label, label->claims, 1);
    uint32_t benched = 0;
    for (uint32_t given = label->claims; given < label->extras;) {
        const uint32_t member = mb_winner(games).item;
        mb_enter(games, member, (mb_ranked){MB_BENCHED, member});
        self->lineup[benched++] = member;
        if (may_round_up(self, label, member)) {
            self->chains.owners[label->first_extra + given++] = member;
            self->chains.members[member].load++;
        }
    }
    mark_extras(self, label, label->claims, 0);
    for (uint32_t i = 0; i < benched; i++) {
        mb_enter(games, self->lineup[i], fullness_of(self, self->lineup[i]));
    }
    mb_planner_works(self->planner, 100 * (uint64_t)benched);
}

static void give_extras(spreader *self) {
    mb_planner *planner = self->planner;
    const uint32_t members = planner->members;
    mb_ranked *room = mb_planner_array(planner, members, sizeof *room);
    const mb_tournament games = {
        mb_planner_array(planner, 2 * (size_t)members, sizeof *games.nodes), members};
    for (uint32_t i = 0; i < self->label_count && mb_planner_works(planner, 10); i++) {
        const label_part *label = &self->labels[i];
        for (uint32_t extra = 0; extra < label->extras; extra++) {
            self->label_of[label->first_extra + extra] = i;
        }
        grant_claims(self, label, room);
        mb_planner_works(planner, 50 * (uint64_t)label->claims);
    }
    for (uint32_t member = 0; member < members && mb_planner_works(planner, 50); member++) {
        mb_enter(games, member, fullness_of(self, member));
    }
    for (uint32_t i = 0; i < self->label_count && mb_planner_works(planner, 2); i++) {
        if (self->labels[i].claims < self->labels[i].extras) {
            give_unclaimed(self, &self->labels[i], games);
        }
    }
}

/* An unclaimed extra can go anywhere, and a claimed one to a member whose claim was not granted. */
static bool is_free(void *context, uint32_t extra) {
    const spreader *self = context;
    const label_part *label = &self->labels[self->label_of[extra]];
    return label->claims > label->extras || extra - label->first_extra >= label->claims;
}

/* All of a label's extras can go to the same members, so a search offers only one of them. */
static void offer_extra(void *context, uint32_t extra, bool only_free) {
    spreader *self = context;
    mb_planner *planner = self->planner;
    const label_part *label = &self->labels[self->label_of[extra]];
    if (!mb_mark(&self->chains, planner->members + self->label_of[extra])) {
        return;
    }
    const bool only_claims = only_free && label->claims > label->extras;
    const uint32_t count = only_claims ? label->claims : planner->members;
    mark_extras(self, label, label->extras, 1);
    uint32_t asked = 0;
    for (bool found = false; asked < count && !found; asked++) {
        self->cursor = self->cursor + 1 < count ? self->cursor + 1 : 0;
        const uint32_t member =
            only_claims ? self->claims[label->first_claim + self->cursor] : self->cursor;
        found = !self->chains.is_marked[member] && may_round_up(self, label, member) &&
                mb_offer_copy(&self->chains, extra, member);
    }
    mark_extras(self, label, label->extras, 0);
    mb_planner_works(planner, 10 * (uint64_t)asked + 2 * (uint64_t)label->extras);
}

static void move_directly(void *context) {
    spreader *self = context;
    mb_planner *planner = self->planner;
    mb_chains *chains = &self->chains;
    uint32_t takers = 0;
    for (uint32_t member = 0; member < planner->members; member++) {
        if (mb_takes(chains, member)) {
            self->lineup[takers++] = member;
        }
    }
    for (uint32_t i = 0, next = 0; i < self->label_count && takers; i++) {
        const label_part *label = &self->labels[i];
        if (!mb_planner_works(planner, 10 + 10 * (uint64_t)label->keys)) {
            return;
        }
        mark_extras(self, label, label->extras, 1);
        uint32_t unasked = takers;
        for (uint32_t extra = label->first_extra; extra < label->first_extra + label->extras;
             extra++) {
            const uint32_t giver = chains->owners[extra];
            for (; unasked && chains->owners[extra] == giver && mb_gives(chains, giver);
                 unasked--) {
                next = next ? next - 1 : takers - 1;
                const uint32_t taker = self->lineup[next];
                if (may_round_up(self, label, taker)) {
                    mb_hand_over(chains, extra, taker);
                    self->tally[giver] = 0;
                    self->tally[taker] = 1;
                }
                if (!mb_takes(chains, taker)) {
                    self->lineup[next] = self->lineup[--takers];
                }
            }
        }
        mark_extras(self, label, label->extras, 0);
    }
}

/* `tally` has each member's free seats. */
static void offer_seat(spreader *self, uint32_t turn, uint32_t member) {
    if (self->planner->owners[turn] == MB_NOBODY && member != MB_NOBODY && self->tally[member]) {
        self->planner->owners[turn] = member;
        self->tally[member]--;
    }
}

static void seat_keys(spreader *self, const label_part *label) {
    mb_planner *planner = self->planner;
    const uint32_t *turns = self->turns + label->first_key;
    uint32_t sum = 0;
    mark_extras(self, label, label->extras, 1);
    const uint32_t sure = add_sure_keys(self, label, self->tally, &sum);
    for (uint32_t i = 0; i < label->keys && mb_planner_works(planner, 20); i++) {
        offer_seat(self, turns[i], home_of(planner, turns[i]));
    }
    for (uint32_t i = 0; i < label->keys && mb_planner_works(planner, 20); i++) {
        for (uint32_t n = 0; n < mb_count_holders(planner, turns[i]); n++) {
            offer_seat(self, turns[i], mb_holders_of(planner, turns[i])[n]);
        }
    }
    for (uint32_t i = 0; i < label->keys && mb_planner_works(planner, 10); i++) {
        offer_seat(self, turns[i], planner->first_choices[turns[i]]);
    }
    for (uint32_t i = 0, place = 0; i < label->keys && mb_planner_works(planner, 10);) {
        offer_seat(self, turns[i],
                   place < sure ? self->heaviest_first[place]
                                : self->chains.owners[label->first_extra + place - sure]);
        if (planner->owners[turns[i]] == MB_NOBODY) {
            place++;
        } else {
            i++;
        }
    }
}

void mb_plan_by_label(mb_planner *planner) {
    spreader self = {.planner = planner};
    self.heaviest_first =
        mb_planner_sort(planner, planner->members, mb_greatest_first, planner->weights);
    self.claims = mb_planner_array(planner, planner->keys, sizeof *self.claims);
    self.tally = mb_planner_array(planner, planner->members, sizeof *self.tally);
    self.lineup = mb_planner_array(planner, planner->members, sizeof *self.lineup);
    group_keys(&self);
    count_extras(&self);
    give_extras(&self);
    mb_level(&self.chains, &(mb_moves){&self, is_free, offer_extra, move_directly});
    for (uint32_t i = 0; i < self.label_count && mb_planner_works(planner, 20); i++) {
        seat_keys(&self, &self.labels[i]);
    }
}
