/* Keeps the earlier leaders, fills the gaps greedily, and then levels by chains of moves.
 *
 * A level choice always exists: leading 1 / replicas of each key that it holds would give every
 * member its exact share, and a flow in fractions can be rounded to one in whole numbers. */
#include "core/work/leaders.h"

#include "core/work/chains.h"

typedef struct {
    mb_planner *planner;
    const mb_copies *plan;
    mb_leadership *result;
    uint32_t *pairs;   /* `replicas` for each key */
    uint32_t *holders; /* the members of those pairs */
    uint32_t *earlier; /* by key: its earlier leader if that still holds it, or MB_NOBODY */
    mb_chains chains;  /* whose copies are the keys */
} election;

static const uint32_t *holders_of(const election *self, uint32_t key) {
    return self->holders + (size_t)key * self->result->replicas;
}

/* Takes the pairs of one key, and returns whether they are sound. */
static bool add_key(election *self, const mb_ranked *run, uint32_t length) {
    const mb_copies *plan = self->plan;
    mb_leadership *result = self->result;
    uint32_t *holders = self->holders + (size_t)result->keys * result->replicas;
    uint32_t *pairs = self->pairs + (size_t)result->keys * result->replicas;
    uint32_t count = 0;
    for (; count < length && run[count].item < plan->copies; count++) {
        pairs[count] = run[count].item;
        holders[count] = plan->owners[pairs[count]];
        if (count && holders[count] == holders[count - 1]) {
            result->repeated = pairs[count];
            return false;
        }
    }
    if (count == 0) {
        return true; /* the key has gone */
    }
    if (result->keys == 0) {
        result->replicas = count;
        result->chosen[0] = pairs[0];
    }
    if (count != result->replicas) {
        result->odd = pairs[0];
        result->odd_copies = count;
        return false;
    }
    uint32_t *earlier = &self->earlier[result->keys++];
    *earlier = MB_NOBODY;
    for (uint32_t i = count, place = 0; i < length && *earlier == MB_NOBODY; i++) {
        const uint32_t leader = plan->owners[run[i].item];
        while (place + 1 < count && holders[place] < leader) {
            place++;
        }
        *earlier = holders[place] == leader ? leader : MB_NOBODY;
    }
    return true;
}

static bool list_keys(election *self) {
    mb_planner *planner = self->planner;
    const mb_copies *plan = self->plan;
    self->pairs = mb_planner_array(planner, plan->copies, sizeof *self->pairs);
    self->holders = mb_planner_array(planner, plan->copies, sizeof *self->holders);
    self->earlier = mb_planner_array(planner, plan->copies, sizeof *self->earlier);
    mb_ranked *sorted = mb_sort_keys(planner, plan->keys, NULL, plan->count);
    bool is_sound = true;
    for (uint32_t start = 0, end = 1;
         start < plan->count && is_sound && mb_planner_works(planner, 50); end++) {
        if (plan->count - end > 16) { /* pairs come in an order that the cache cannot foresee */
            MB_PREFETCH(&plan->keys[sorted[end + 16].item]);
            MB_PREFETCH(&plan->owners[sorted[end + 16].item]);
            MB_PREFETCH(plan->keys[sorted[end + 8].item].data);
        }
        if (end == plan->count || sorted[end].key != sorted[start].key ||
            !mb_bytes_equal(plan->keys[sorted[end].item], plan->keys[sorted[start].item])) {
            is_sound = add_key(self, sorted + start, end - start);
            start = end;
        }
    }
    mb_free(sorted);
    return is_sound && planner->status == MB_OK;
}

/* A key with no leader goes to the holder that needs the greatest part of its remaining chances. */
static void choose_greedily(election *self) {
    mb_planner *planner = self->planner;
    const uint32_t replicas = self->result->replicas;
    const uint64_t steps = 5 * (uint64_t)replicas;
    mb_link *links = self->chains.members;
    int64_t *needs =
        mb_planner_array(planner, planner->members, sizeof *needs); /* times replicas */
    int64_t *chances = mb_planner_array(planner, planner->members, sizeof *chances);
    for (uint32_t key = 0; key < self->result->keys && mb_planner_works(planner, steps); key++) {
        for (uint32_t i = 0; i < replicas; i++) {
            needs[holders_of(self, key)[i]]++;
            chances[holders_of(self, key)[i]] += self->earlier[key] == MB_NOBODY;
        }
        if (self->earlier[key] != MB_NOBODY) {
            links[self->earlier[key]].load++;
        }
    }
    for (uint32_t member = 0; member < planner->members && mb_planner_works(planner, 10);
         member++) {
        links[member].least = (uint32_t)(needs[member] / replicas);
        links[member].most = (uint32_t)((needs[member] + replicas - 1) / replicas);
        needs[member] -= (int64_t)links[member].load * replicas;
    }
    for (uint32_t key = 0; key < self->result->keys && mb_planner_works(planner, steps); key++) {
        uint32_t best = self->earlier[key];
        if (best == MB_NOBODY) {
            const uint32_t *holders = holders_of(self, key);
            best = holders[0];
            for (uint32_t i = 1; i < replicas; i++) {
                const uint32_t other = holders[i];
                best = needs[other] * chances[best] > needs[best] * chances[other] ? other : best;
            }
            for (uint32_t i = 0; i < replicas; i++) {
                chances[holders[i]]--;
            }
            needs[best] -= replicas;
            links[best].load++;
        }
        self->chains.owners[key] = best;
    }
}

static bool is_free(void *context, uint32_t key) {
    const election *self = context;
    return self->earlier[key] == MB_NOBODY;
}

static void offer_key(void *context, uint32_t key, bool only_free) {
    election *self = context;
    bool found = !mb_planner_works(self->planner, 5 * (uint64_t)self->result->replicas);
    for (uint32_t i = 0; i < self->result->replicas && !found; i++) {
        found = mb_offer_copy(&self->chains, key, holders_of(self, key)[i]);
    }
}

static void move_directly(void *context) {
    election *self = context;
    mb_chains *chains = &self->chains;
    const uint32_t replicas = self->result->replicas;
    for (uint32_t key = 0; key < chains->copies && mb_planner_works(self->planner, replicas);
         key++) {
        for (uint32_t i = 0; i < replicas && mb_gives(chains, chains->owners[key]); i++) {
            if (mb_takes(chains, holders_of(self, key)[i])) {
                mb_hand_over(chains, key, holders_of(self, key)[i]);
            }
        }
    }
}

mb_status mb_choose_leaders(const mb_copies *plan, mb_leadership *result, mb_pace *pace) {
    mb_planner planner = {.pace = pace, .members = plan->members};
    election self = {.planner = &planner, .plan = plan, .result = result};
    *result = (mb_leadership){.chosen = result->chosen, .repeated = MB_NOBODY, .odd = MB_NOBODY};
    if (list_keys(&self) && result->replicas) {
        self.chains = mb_new_chains(&planner, result->chosen, result->keys, 0);
        choose_greedily(&self);
        mb_level(&self.chains, &(mb_moves){&self, is_free, offer_key, move_directly});
        for (uint32_t key = 0; key < result->keys && mb_planner_works(&planner, result->replicas);
             key++) {
            size_t place = (size_t)key * result->replicas;
            while (self.holders[place] != result->chosen[key]) {
                place++;
            }
            result->chosen[key] = self.pairs[place];
        }
    }
    return mb_planner_end(&planner);
}
