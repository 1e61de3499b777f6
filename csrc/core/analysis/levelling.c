/* Levelling by load tries to bring every member under a cap, which is its fair share times the peak
 * that is aimed at. If that fails, it searches for the lowest peak that it can reach. */
#include "core/analysis/levelling.h"

#include "core/util/host.h"

/* A hair under 2%, so that a peak which is summed in another order is still within 2%. */
#define CLOSE_ENOUGH (1.02 - 1e-9)
#define SEARCH_PRECISION 1.002
/* Where level is out of reach, a peak that is lower by less than this is not worth any move. */
#define LEAST_GAIN 1.005

enum { SLOT_STEPS = 3, MOVE_STEPS = 30, GRADES = 1 << 16 };

mb_status mb_level_by_count(const mb_levelling *job, uint32_t *quotas, const uint32_t *order) {
    uint32_t *owners = job->owners;
    for (uint32_t i = 0; i < job->slots; i++) {
        uint32_t *owner = &owners[order ? order[i] : i];
        if (quotas[*owner]) {
            quotas[*owner]--;
        } else {
            *owner = MB_NOBODY;
        }
        if (!mb_keep_looping(job->pace, i, SLOT_STEPS)) {
            return MB_INTERRUPTED;
        }
    }
    for (uint32_t i = 0, taker = 0; i < job->slots; i++) {
        uint32_t *owner = &owners[order ? order[i] : i];
        if (*owner == MB_NOBODY) {
            while (!quotas[taker]) {
                taker++;
            }
            quotas[taker]--;
            *owner = taker;
        }
        if (!mb_keep_looping(job->pace, i, SLOT_STEPS)) {
            return MB_INTERRUPTED;
        }
    }
    return MB_OK;
}

/* Finds the member with the most room. Node 1 has the winner, node n has the winner of nodes 2n and
 * 2n + 1, and the last `members` nodes are the members themselves. */
typedef struct {
    double room;
    uint32_t member;
} entrant;

static void enter(entrant *tournament, uint32_t members, uint32_t member, double room) {
    size_t node = (size_t)members + member;
    tournament[node] = (entrant){room, member};
    for (node /= 2; node > 0; node /= 2) {
        const entrant *pair = &tournament[2 * node];
        tournament[node] = pair[pair[1].room > pair[0].room];
    }
}

typedef struct {
    double first_load; /* before any move */
    double room;       /* its cap less its load, so negative while it is over the cap */
    double spare;      /* its cap less the slots that it is sure to keep */
    float next_load;   /* of the slot that find_next_loads met last */
    double left;       /* what it would still have to shed, while a way to do so is priced */
    uint64_t run_price, scattered_price;
} account;

typedef struct {
    mb_levelling job; /* on a copy of the owners */
    const double *loads, *fair;
    uint32_t *heaviest; /* the slots that have any load, the heaviest first */
    float *next_loads;  /* for each of those, the load of its owner's next one, or 0 */
    uint32_t loaded;
    account *accounts;
    entrant *by_room, *by_spare;
    uint32_t over; /* how many members are over their caps */
} leveller;

/* Loads that differ by less than about 1% may share a grade. The heaviest have the lowest. */
static size_t grade_of(double load) {
    uint64_t bits;
    memcpy(&bits, &load, sizeof bits);
    return GRADES - 1 - (size_t)MB_MIN(bits >> 46, GRADES - 1);
}

/* A counting sort, which needs an eighth of the memory that mb_sort would. */
static mb_status sort_heaviest_first(leveller *level) {
    const mb_levelling *job = &level->job;
    uint32_t *starts = mb_allocate_zeroed(GRADES, sizeof *starts);
    mb_status status = starts ? MB_OK : MB_NO_MEMORY;
    for (uint32_t slot = 0; slot < job->slots && status == MB_OK; slot++) {
        starts[grade_of(level->loads[slot])] += level->loads[slot] > 0;
        status = mb_keep_looping(job->pace, slot, SLOT_STEPS) ? MB_OK : MB_INTERRUPTED;
    }
    for (size_t grade = 0; grade < GRADES && status == MB_OK; grade++) {
        level->loaded += starts[grade];
        starts[grade] = level->loaded - starts[grade];
    }
    for (uint32_t slot = 0; slot < job->slots && status == MB_OK; slot++) {
        if (level->loads[slot] > 0) {
            level->heaviest[starts[grade_of(level->loads[slot])]++] = slot;
        }
        status = mb_keep_looping(job->pace, slot, SLOT_STEPS) ? MB_OK : MB_INTERRUPTED;
    }
    mb_free(starts);
    return status;
}

static mb_status find_next_loads(leveller *level, const uint32_t *owners) {
    for (uint32_t place = level->loaded; place-- > 0;) {
        const uint32_t slot = level->heaviest[place];
        account *its = &level->accounts[owners[slot]];
        level->next_loads[place] = its->next_load;
        its->next_load = (float)level->loads[slot];
        if (!mb_keep_looping(level->job.pace, place, MOVE_STEPS)) {
            return MB_INTERRUPTED;
        }
    }
    return MB_OK;
}

static void add_room(leveller *level, uint32_t member, double more) {
    account *its = &level->accounts[member];
    level->over -= its->room < 0;
    its->room += more;
    level->over += its->room < 0;
    enter(level->by_room, level->job.members, member, its->room);
}

static void move(leveller *level, uint32_t slot, uint32_t taker) {
    add_room(level, level->job.owners[slot], level->loads[slot]);
    add_room(level, taker, -level->loads[slot]);
    level->job.owners[slot] = taker;
}

/* Prices two ways for each member to get under its cap: giving up its highest slots, which keeps
 * ranges few, and giving up its heaviest, which keeps moves few. A move and a range each cost 1. */
static mb_status price_both_ways(leveller *level) {
    const mb_levelling *job = &level->job;
    for (uint32_t slot = job->slots, over = level->over; over && slot-- > 0;) {
        account *its = &level->accounts[job->owners[slot]];
        if (its->left > 0) {
            const bool starts_range = !its->run_price || job->owners[slot + 1] != job->owners[slot];
            its->run_price += starts_range ? 2 : 1;
            its->left -= level->loads[slot];
            over -= its->left <= 0;
        }
        if (!mb_keep_looping(job->pace, slot, SLOT_STEPS)) {
            return MB_INTERRUPTED;
        }
    }
    for (uint32_t member = 0; member < job->members; member++) {
        level->accounts[member].left = -level->accounts[member].room;
    }
    for (uint32_t i = 0, over = level->over; over && i < level->loaded; i++) {
        account *its = &level->accounts[job->owners[level->heaviest[i]]];
        if (its->left > 0) {
            its->scattered_price += 2;
            its->left -= level->loads[level->heaviest[i]];
            over -= its->left <= 0;
        }
        if (!mb_keep_looping(job->pace, i, MOVE_STEPS)) {
            return MB_INTERRUPTED;
        }
    }
    return MB_OK;
}

/* Members whose loads are alike give their highest slots to one taker, until it has its share. */
static mb_status shed_runs(leveller *level, double peak) {
    const mb_levelling *job = &level->job;
    uint32_t taker = level->by_room[1].member;
    for (uint32_t slot = job->slots; level->over && slot-- > 0;) {
        const account *its = &level->accounts[job->owners[slot]];
        const bool sheds = its->room < 0 && its->run_price < its->scattered_price;
        if (sheds) {
            if (level->accounts[taker].room - level->loads[slot] <
                (peak - 1) * level->fair[taker]) {
                taker = level->by_room[1].member;
            }
            if (level->loads[slot] <= level->accounts[taker].room) {
                move(level, slot, taker);
            }
        }
        if (!mb_keep_going(job->pace, sheds ? MOVE_STEPS : SLOT_STEPS)) {
            return MB_INTERRUPTED;
        }
    }
    return MB_OK;
}

/* Returns a member that can hold `load` if it sheds its lighter slots, or MB_NOBODY. */
static uint32_t find_taker(leveller *level, double load) {
    uint32_t member = level->by_room[1].member;
    if (level->accounts[member].spare >= load) {
        return member;
    }
    /* `spare` falls with nearly every slot, so an entry is brought up to date only when it wins. */
    for (member = level->by_spare[1].member;
         level->by_spare[1].room > level->accounts[member].spare;
         member = level->by_spare[1].member) {
        enter(level->by_spare, level->job.members, member, level->accounts[member].spare);
    }
    return level->accounts[member].spare >= load ? member : MB_NOBODY;
}

/* Whether a member that is over its cap does better to give the idlest this slot than its next. If
 * the slot does not quite fit, the idlest has to shed lighter ones in turn, so the gain must be
 * clear. */
static bool is_best_to_shed(const leveller *level, double excess, double load, double next_load) {
    const account *idlest = &level->accounts[level->by_room[1].member];
    if (next_load >= excess) {
        return false;
    }
    const double overflow = load - idlest->room;
    const double gain = MB_MIN(load, excess) - overflow;
    return overflow <= 0 || (gain > MB_MAX(next_load, overflow) && load <= idlest->spare);
}

/* Settles who has a slot, once all heavier ones are settled. False if nobody can hold it. */
static bool settle(leveller *level, uint32_t place) {
    const uint32_t slot = level->heaviest[place];
    const double load = level->loads[slot];
    uint32_t holder = level->job.owners[slot];
    const account *its = &level->accounts[holder];
    if (its->room < 0 &&
        (load > its->spare || is_best_to_shed(level, -its->room, load, level->next_loads[place]))) {
        holder = find_taker(level, load);
        if (holder == MB_NOBODY) {
            return false;
        }
        move(level, slot, holder);
    }
    level->accounts[holder].spare -= load;
    return true;
}

/* Starts again from `owners`. It has reached the peak if it leaves `over` at 0. */
static mb_status aim_at(leveller *level, const uint32_t *owners, double peak) {
    const mb_levelling *job = &level->job;
    memcpy(job->owners, owners, job->slots * sizeof *owners);
    level->over = 0;
    for (uint32_t member = 0; member < job->members; member++) {
        account *its = &level->accounts[member];
        const double cap = peak * level->fair[member];
        *its =
            (account){.first_load = its->first_load, .spare = cap, .left = its->first_load - cap};
        add_room(level, member, cap - its->first_load);
        enter(level->by_spare, job->members, member, cap);
        if (!mb_keep_going(job->pace, MOVE_STEPS)) {
            return MB_INTERRUPTED;
        }
    }
    mb_status status = price_both_ways(level);
    status = status == MB_OK ? shed_runs(level, peak) : status;
    for (uint32_t i = 0; status == MB_OK && level->over && i < level->loaded && settle(level, i);
         i++) {
        status = mb_count_steps(job->pace, MOVE_STEPS);
    }
    return status;
}

/* Leaves the best table that it finds in `level`, given that `owners` has this `peak`. */
static mb_status search(leveller *level, const uint32_t *owners, double aim, double peak) {
    mb_status status = aim_at(level, owners, aim);
    if (status != MB_OK || !level->over) {
        return status;
    }
    double reached = peak;
    for (double missed = aim; status == MB_OK && missed * SEARCH_PRECISION < reached;) {
        const double middle = (missed + reached) / 2;
        status = aim_at(level, owners, middle);
        *(level->over ? &missed : &reached) = middle;
    }
    return status == MB_OK ? aim_at(level, owners, reached * LEAST_GAIN < peak ? reached : peak)
                           : status;
}

static mb_status level_loads(leveller *level, uint32_t *owners) {
    mb_levelling *job = &level->job;
    double heaviest = 0;
    for (uint32_t slot = 0; slot < job->slots; slot++) {
        level->accounts[owners[slot]].first_load += level->loads[slot];
        heaviest = MB_MAX(heaviest, level->loads[slot]);
        if (!mb_keep_looping(job->pace, slot, SLOT_STEPS)) {
            return MB_INTERRUPTED;
        }
    }
    double peak = 0;
    double largest_share = 0;
    for (uint32_t member = 0; member < job->members; member++) {
        peak = MB_MAX(peak, level->accounts[member].first_load / level->fair[member]);
        largest_share = MB_MAX(largest_share, level->fair[member]);
    }
    const double least = heaviest / largest_share;
    const double aim = least > CLOSE_ENOUGH ? least * CLOSE_ENOUGH : CLOSE_ENOUGH;
    /* The margins are for rounding: a table that was levelled before must be left alone. */
    if (peak <= aim * (1 + 1e-10)) {
        return MB_OK;
    }
    job->owners = mb_allocate(job->slots, sizeof *job->owners);
    level->heaviest = mb_allocate(job->slots, sizeof *level->heaviest);
    level->next_loads = mb_allocate(job->slots, sizeof *level->next_loads);
    mb_status status = job->owners && level->heaviest && level->next_loads
                           ? sort_heaviest_first(level)
                           : MB_NO_MEMORY;
    status = status == MB_OK ? find_next_loads(level, owners) : status;
    status = status == MB_OK ? search(level, owners, aim, peak * (1 + 1e-10)) : status;
    if (status == MB_OK) {
        memcpy(owners, job->owners, job->slots * sizeof *owners);
    }
    mb_free(job->owners);
    mb_free(level->heaviest);
    mb_free(level->next_loads);
    return status;
}

mb_status mb_level_by_load(const mb_levelling *job, const double *loads, const double *fair) {
    const size_t nodes = 2 * (size_t)job->members;
    leveller level = {.job = *job,
                      .loads = loads,
                      .fair = fair,
                      .accounts = mb_allocate_zeroed(job->members, sizeof(account)),
                      .by_room = mb_allocate_zeroed(nodes, sizeof(entrant)),
                      .by_spare = mb_allocate_zeroed(nodes, sizeof(entrant))};
    const mb_status status = level.accounts && level.by_room && level.by_spare
                                 ? level_loads(&level, job->owners)
                                 : MB_NO_MEMORY;
    mb_free(level.accounts);
    mb_free(level.by_room);
    mb_free(level.by_spare);
    return status;
}
