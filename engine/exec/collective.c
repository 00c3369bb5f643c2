/* Shuffles, votes, matches, reductions and warp barriers. A program written for 32 lanes sees each
 * aligned 32 of a wider warp as a warp of its own. */
#include "exec/members.h"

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

bool exec_collective(struct thread_warp *warp, const struct instruction *instruction,
                     uint64_t enabled, struct access *access) {
    struct collective collective;
    if (!gather_members(warp, (struct participant){instruction, enabled}, &collective))
        return false;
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
