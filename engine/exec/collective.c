/* Shuffles, votes, matches, reductions and warp barriers. A program written for 32 lanes sees each
 * aligned 32 of a wider warp as a warp of its own. */
#include "exec/internal.h"

/* Lanes at one instruction. Members may come from several, as from the two sides of a branch. */
struct participant {
    const struct instruction *instruction;
    uint64_t lanes;
};

struct collective {
    uint64_t lanes, true_votes;
    uint64_t values[MAX_LANES];
    unsigned participant_count;
    struct participant participants[MAX_LANES];
};

static bool names_members(const struct instruction *instruction) {
    return instruction->src[MEMBERS].kind != OPERAND_NONE;
}

/* Without a mask, the members are whichever lanes happen to be there. */
static uint64_t members_of(const struct thread_warp *warp, const struct instruction *instruction,
                           uint64_t lane) {
    uint64_t named = names_members(instruction)
                         ? view_get(view_of(warp, &instruction->src[MEMBERS]), lane)
                         : UINT64_MAX;
    return (named & low_bits(warp->grid->program->warp_size)) << first_peer(warp, lane);
}

static uint64_t live_members(const struct thread_warp *warp, const struct instruction *instruction,
                             uint64_t lane) {
    return warp->live & (is_on_matrices(instruction) ? groups_of(bit((unsigned)lane))
                                                     : members_of(warp, instruction, lane));
}

static struct participant participant_of(const struct thread_warp *warp,
                                         const struct instruction *instruction, uint64_t lanes) {
    return (struct participant){instruction, lanes & predicate_get(warp, &instruction->src[GUARD])};
}

static bool waits_at_same_kind(const struct split *split, const struct instruction *instruction) {
    const struct instruction *other = split->next;
    if (split->state != SPLIT_AWAITS_MEMBERS || is_on_matrices(instruction))
        return split->state == SPLIT_AWAITS_MEMBERS && other == instruction;
    return other->op == instruction->op &&
           (other->op == OP_SYNC_WARP || other->variant.any == instruction->variant.any) &&
           other->is_signed == instruction->is_signed &&
           other->element_size == instruction->element_size;
}

static uint64_t lanes_naming(const struct thread_warp *warp, struct participant participant,
                             uint64_t members) {
    uint64_t lanes = 0;
    EACH_BIT (lane, participant.lanes)
        lanes |= (uint64_t)(live_members(warp, participant.instruction, lane) == members) << lane;
    return lanes;
}

/* Gives the parked lanes that the running ones meet, and those of the running ones that lack a
 * member. A lane that waits with another mask is at another collective, even at the same address.
 */
static uint64_t find_partners(const struct thread_warp *warp, struct participant running,
                              uint64_t *lacking) {
    uint64_t partners = 0;
    while (running.lanes) {
        uint64_t members = live_members(warp, running.instruction, lowest_bit(running.lanes));
        uint64_t alike = lanes_naming(warp, running, members), waiting = 0;
        for (const struct split *each = warp->parked; each < warp->parked + warp->parked_count;
             each++)
            if (waits_at_same_kind(each, running.instruction))
                waiting |=
                    lanes_naming(warp, participant_of(warp, each->next, each->lanes), members);
        if (members & ~warp->lanes & ~waiting)
            *lacking |= alike;
        else
            partners |= waiting;
        running.lanes &= ~alike;
    }
    return partners;
}

/* Partners at the same instruction join the running lanes, and others go on from their own. */
static void take_partners(struct thread_warp *warp, uint64_t partners,
                          struct collective *collective) {
    for (uint32_t i = warp->parked_count; i-- > 0;) {
        struct split *split = &warp->parked[i];
        if (!(split->lanes & partners))
            continue;
        uint64_t others = participant_of(warp, split->next, split->lanes).lanes & ~partners;
        if (others)
            split_park(warp, (struct split){split->next, others, SPLIT_AWAITS_MEMBERS, 0});
        split->lanes &= ~others;
        if (split->next == warp->next) {
            split_absorb(warp, i);
            continue;
        }
        collective->participants[collective->participant_count++] =
            participant_of(warp, split->next++, split->lanes);
        split->state = SPLIT_READY;
    }
}

/* Parks the lanes that lack a member. False if none is left. */
static bool gather(struct thread_warp *warp, struct collective *collective) {
    struct participant running = participant_of(warp, warp->next, warp->lanes);
    uint64_t lacking = 0, partners = find_partners(warp, running, &lacking);
    if (lacking)
        split_park(warp,
                   (struct split){warp->next, lacking == running.lanes ? warp->lanes : lacking,
                                  SPLIT_AWAITS_MEMBERS, 0});
    take_partners(warp, partners, collective);
    collective->participants[0] = participant_of(warp, warp->next, warp->lanes);
    return warp->lanes != 0;
}

static void take_values(const struct thread_warp *warp, struct participant participant,
                        struct collective *collective) {
    const struct operand *operand = &participant.instruction->src[0];
    collective->lanes |= participant.lanes;
    if (participant.instruction->op == OP_VOTE) {
        collective->true_votes |= predicate_get(warp, operand) & participant.lanes;
    } else if (operand->kind != OPERAND_NONE) {
        struct view values = view_of(warp, operand);
        EACH_BIT (lane, participant.lanes)
            collective->values[lane] = view_get(values, lane);
    }
}

/* The lane to read from, by PTX's rule; negative when it is out of range. */
static int source_lane(enum shuffle mode, int own, uint32_t b, uint32_t c, uint32_t width) {
    uint32_t reach = mode == SHUFFLE_INDEX || width > GROUP ? width : GROUP;
    int distance = (int)(b & (reach - 1)), segment = (int)(c >> 8 & (width - 1));
    int first = own & segment, bound = first | ((int)(c & (width - 1)) & ~segment);
    int source = mode == SHUFFLE_UP     ? own - distance
                 : mode == SHUFFLE_DOWN ? own + distance
                 : mode == SHUFFLE_XOR  ? own ^ distance
                                        : first | (distance & ~segment);
    return (mode == SHUFFLE_UP ? source >= bound : source <= bound) ? source : -1;
}

/* PTX leaves an inactive lane's value undefined; 0 is the same on every machine. */
static uint64_t value_of(const struct collective *collective, uint64_t lane) {
    return collective->lanes >> lane & 1 ? collective->values[lane] : 0;
}

static void shuffle(struct thread_warp *warp, struct participant participant,
                    const struct collective *collective) {
    const struct instruction *instruction = participant.instruction;
    struct view b = view_of(warp, &instruction->src[1]), c = view_of(warp, &instruction->src[2]);
    struct view result = view_of(warp, &instruction->dst[0]);
    uint32_t width = warp->grid->program->warp_size;
    uint64_t in_range = 0;
    EACH_BIT (lane, participant.lanes) {
        unsigned first = (unsigned)lane & ~(width - 1);
        int source = source_lane(instruction->variant.shuffle, (int)(lane - first),
                                 *view_lane(b, lane), *view_lane(c, lane), width);
        in_range |= (uint64_t)(source >= 0) << lane;
        *view_lane(result, lane) =
            (uint32_t)value_of(collective, source < 0 ? lane : first + (unsigned)source);
    }
    predicate_set(warp, &instruction->dst[1], participant.lanes, in_range);
}

/* Of 8 by 8 halves, four lanes to a row. */
static void transpose(struct thread_warp *warp, struct participant participant,
                      const struct collective *collective) {
    EACH_BIT (lane, participant.lanes) {
        uint64_t row = lane % GROUP / 4, from = lane - lane % GROUP + lane % 4 * 8 + row / 2;
        uint64_t low = value_of(collective, from) >> row % 2 * 16,
                 high = value_of(collective, from + 4) >> row % 2 * 16;
        view_set(view_of(warp, &participant.instruction->dst[0]), lane, high << 16 | (uint16_t)low);
    }
}

static void vote(struct thread_warp *warp, struct participant participant,
                 const struct collective *collective) {
    const struct instruction *instruction = participant.instruction;
    uint64_t outcome = 0;
    EACH_BIT (lane, participant.lanes) {
        uint64_t voters = members_of(warp, instruction, lane) & collective->lanes;
        uint64_t cast = collective->true_votes & voters;
        bool all = cast == voters, any = cast != 0;
        if (instruction->dst[0].kind == OPERAND_REGISTER)
            view_set(view_of(warp, &instruction->dst[0]), lane, cast >> first_peer(warp, lane));
        if (instruction->variant.vote == VOTE_ANY
                ? any
                : all || (instruction->variant.vote == VOTE_UNIFORM && !any))
            outcome |= bit((unsigned)lane);
    }
    predicate_set(warp, &instruction->dst[0], participant.lanes, outcome);
    predicate_set(warp, &instruction->dst[1], participant.lanes, outcome);
}

static uint64_t lanes_with(const struct collective *collective, uint64_t members, uint64_t value) {
    uint64_t same = 0;
    EACH_BIT (member, members)
        same |= (uint64_t)(collective->values[member] == value) << member;
    return same;
}

/* A uniform register has one value, so the lanes whose guard fails get it too. */
static void broadcast_first(struct thread_warp *warp, struct participant participant,
                            const struct collective *collective) {
    struct view result = view_of(warp, &participant.instruction->dst[0]);
    uint64_t disagree = predicate_get(warp, &participant.instruction->src[1]);
    for (uint64_t left = participant.lanes; left;) {
        uint64_t lanes = left & groups_of(bit(lowest_bit(left))),
                 value = collective->values[lowest_bit(left)];
        disagree |= lanes & ~lanes_with(collective, lanes, value);
        EACH_BIT (lane, lanes | (warp->lanes & groups_of(lanes)))
            view_set(result, lane, value);
        left &= ~lanes;
    }
    predicate_set(warp, &participant.instruction->dst[1], participant.lanes, disagree);
}

static void match(struct thread_warp *warp, struct participant participant,
                  const struct collective *collective) {
    const struct instruction *instruction = participant.instruction;
    uint64_t agreed = 0;
    EACH_BIT (lane, participant.lanes) {
        uint64_t members = members_of(warp, instruction, lane) & collective->lanes;
        uint64_t same = lanes_with(collective, members, collective->values[lane]);
        agreed |= (uint64_t)(same == members) << lane;
        if (instruction->variant.vote == VOTE_ALL && same != members)
            same = 0;
        view_set(view_of(warp, &instruction->dst[0]), lane, same >> first_peer(warp, lane));
    }
    predicate_set(warp, &instruction->dst[1], participant.lanes, agreed);
}

static void reduce(struct thread_warp *warp, struct participant participant,
                   const struct collective *collective) {
    const struct instruction *instruction = participant.instruction;
    uint64_t reduced = 0, total = 0; /* neighbours mostly have the same members */
    EACH_BIT (lane, participant.lanes) {
        uint64_t members =
            (members_of(warp, instruction, lane) & collective->lanes) | bit((unsigned)lane);
        if (members != reduced) {
            total = collective->values[lowest_bit(members)];
            EACH_BIT (member, members & (members - 1))
                total = atomic_combine(instruction->variant.atomic, instruction->element_size,
                                       instruction->is_signed, total, collective->values[member]);
            reduced = members;
        }
        view_set(view_of(warp, &instruction->dst[0]), lane, total);
    }
}

static void elect(struct thread_warp *warp, struct participant participant,
                  const struct collective *collective) {
    const struct instruction *instruction = participant.instruction;
    uint64_t leaders = 0;
    EACH_BIT (lane, participant.lanes) {
        unsigned leader = lowest_bit((members_of(warp, instruction, lane) & collective->lanes) |
                                     bit((unsigned)lane));
        leaders |= (uint64_t)(leader == lane) << lane;
        view_set(view_of(warp, &instruction->dst[0]), lane, leader - first_peer(warp, lane));
    }
    predicate_set(warp, &instruction->dst[1], participant.lanes, leaders);
}

static void answer(struct thread_warp *warp, struct participant participant,
                   const struct collective *collective) {
    enum shuffle mode = participant.instruction->variant.shuffle;
    switch (participant.instruction->op) {
    case OP_SHUFFLE:
        (mode == SHUFFLE_TRANSPOSE ? transpose
         : mode == SHUFFLE_FIRST   ? broadcast_first
                                   : shuffle)(warp, participant, collective);
        break;
    case OP_VOTE: vote(warp, participant, collective); break;
    case OP_MATCH: match(warp, participant, collective); break;
    case OP_REDUCE: reduce(warp, participant, collective); break;
    case OP_ELECT: elect(warp, participant, collective); break;
    default: break; /* a warp barrier only waits */
    }
}

/* In each group, only the lanes with the first one's mask go on. The rest issue it again. */
static void keep_first_mask(struct thread_warp *warp, const struct instruction *instruction) {
    uint64_t others = 0;
    EACH_BIT (lane, warp->lanes) {
        unsigned first = lowest_bit(warp->lanes & groups_of(bit((unsigned)lane)));
        others |=
            (uint64_t)(members_of(warp, instruction, lane) != members_of(warp, instruction, first))
            << lane;
    }
    if (others)
        split_park(warp, (struct split){instruction, others, SPLIT_READY, 0});
}

bool exec_collective(struct thread_warp *warp, const struct instruction *instruction,
                     uint64_t enabled, struct access *access) {
    struct collective collective;
    if (instruction->op == OP_SYNC_WARP && instruction->variant.is_exclusive)
        keep_first_mask(warp, instruction);
    collective.lanes = collective.true_votes = 0;
    collective.participant_count = 1;
    collective.participants[0] = (struct participant){instruction, enabled};
    if (warp->lanes != warp->live && (names_members(instruction) || is_on_matrices(instruction)) &&
        !gather(warp, &collective)) {
        splits_settle(warp);
        return false;
    }
    if (is_on_matrices(instruction)) {
        exec_matrix(warp, instruction, collective.participants[0].lanes, access);
        return true;
    }
    for (unsigned i = 0; i < collective.participant_count; i++)
        take_values(warp, collective.participants[i], &collective);
    for (unsigned i = 0; i < collective.participant_count; i++)
        answer(warp, collective.participants[i], &collective);
    if (instruction->op == OP_SHUFFLE && instruction->variant.shuffle != SHUFFLE_FIRST) {
        access->kind = ACCESS_SHUFFLE;
        access->lanes = collective.lanes;
    }
    return true;
}
