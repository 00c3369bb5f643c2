/* Instructions on predicates, which hold a bit for each lane. */
#include "exec/internal.h"

void exec_logic(struct thread_warp *warp, const struct instruction *instruction, uint64_t enabled) {
    uint64_t value =
        combine_lanes(instruction->variant.logic, predicate_get(warp, &instruction->src[0]),
                      predicate_get(warp, &instruction->src[1]));
    predicate_set(warp, &instruction->dst[0], enabled, value);
}

static uint64_t lanes_with_bit(struct view values, uint64_t lanes, unsigned place) {
    uint64_t found = 0;
    EACH_BIT (lane, lanes)
        found |= (uint64_t)(*view_lane(values, lane) >> place & 1) << lane;
    return found;
}

/* A register stands for its sign. */
void exec_look_up(struct thread_warp *warp, const struct instruction *instruction,
                  uint64_t enabled) {
    uint64_t in[3];
    for (unsigned i = 0; i < 3; i++) {
        const struct operand *source = &instruction->src[i];
        in[i] = source->kind == OPERAND_PREDICATE
                    ? predicate_get(warp, source)
                    : lanes_with_bit(view_of(warp, source), enabled, 31);
    }
    for (unsigned i = 0; i < 2 && enabled; i++) {
        uint64_t value = 0;
        EACH_BIT (row, uniform_value(warp, &instruction->src[3]) >> 8 * i & 0xFF)
            value |= (row & 4 ? in[0] : ~in[0]) & (row & 2 ? in[1] : ~in[1]) &
                     (row & 1 ? in[2] : ~in[2]);
        predicate_set(warp, &instruction->dst[i], enabled, value);
    }
}

/* The bits of a word in which the mask in src 1 stands for predicates: the first 7 of one byte. */
static uint32_t chosen_bits(const struct thread_warp *warp, const struct instruction *instruction) {
    return uniform_value(warp, &instruction->src[1]) & 0x7F7F7F7FU;
}

void exec_pack_predicates(struct thread_warp *warp, const struct instruction *instruction,
                          uint64_t enabled) {
    const uint64_t *predicates = warp->predicates + instruction->src[2].index;
    uint32_t chosen = chosen_bits(warp, instruction);
    EACH_BIT (lane, enabled) {
        uint32_t word = *view_lane(view_of(warp, &instruction->src[0]), lane) & ~chosen;
        EACH_BIT (place, chosen)
            word |= (uint32_t)(predicates[place % 8] >> lane & 1) << place;
        view_set(view_of(warp, &instruction->dst[0]), lane, word);
    }
}

void exec_unpack_predicates(struct thread_warp *warp, const struct instruction *instruction,
                            uint64_t enabled) {
    EACH_BIT (place, chosen_bits(warp, instruction)) {
        struct operand predicate = {instruction->dst[0].index + place % 8, OPERAND_PREDICATE, AS_IS,
                                    false};
        predicate_set(
            warp, &predicate, enabled,
            lanes_with_bit(view_of(warp, &instruction->src[0]), enabled, (unsigned)place));
    }
}
