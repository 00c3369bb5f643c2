/* Special registers. */
#include "decode/decoder.h"

/* Which of "NAME.x", "NAME.y" and "NAME.z" is under the cursor, or -1. */
static int axis_of(const struct decoder *d, const char *name) {
    const char *text = d->in.token->text;
    size_t length = strlen(name);
    if (strncmp(text, name, length) != 0 || text[length] != '.' || text[length + 1] < 'x' ||
        text[length + 1] > 'z' || text[length + 2])
        return -1;
    return text[length + 1] - 'x';
}

static int special_here(const struct decoder *d) {
    static const struct {
        const char *name;
        enum special special;
    } vectors[] = {{"%tid", SPECIAL_THREAD},
                   {"%ctaid", SPECIAL_BLOCK},
                   {"%cluster_ctaid", SPECIAL_IN_CLUSTER},
                   {"%cluster_nctaid", SPECIAL_CLUSTER_DIM},
                   {"%clusterid", SPECIAL_CLUSTER},
                   {"%nclusterid", SPECIAL_CLUSTERS}},
      specials[] = {{"%laneid", SPECIAL_LANE},
                    {"%warpid", SPECIAL_WARP},
                    {"%smid", SPECIAL_SM},
                    {"%clock", SPECIAL_CLOCK},
                    {"%clock64", SPECIAL_CLOCK},
                    {"%clock_hi", SPECIAL_CLOCK_HIGH},
                    {"%globaltimer", SPECIAL_TIME},
                    {"%globaltimer_lo", SPECIAL_TIME},
                    {"%globaltimer_hi", SPECIAL_TIME_HIGH},
                    {"%nsmid", SPECIAL_SMS},
                    {"%nwarpid", SPECIAL_WARP_SLOTS},
                    {"%gridid", SPECIAL_GRID},
                    {"%dynamic_smem_size", SPECIAL_DYNAMIC_SHARED},
                    {"%total_smem_size", SPECIAL_TOTAL_SHARED},
                    {"%lanemask_eq", SPECIAL_LANE_BIT},
                    {"%lanemask_lt", SPECIAL_LANES_BELOW},
                    {"%lanemask_le", SPECIAL_LANES_UP_TO},
                    {"%lanemask_gt", SPECIAL_LANES_ABOVE},
                    {"%lanemask_ge", SPECIAL_LANES_FROM},
                    {"%envreg1", SPECIAL_WORKSPACE_HIGH},
                    {"%envreg2", SPECIAL_WORKSPACE_LOW},
                    {"%cluster_ctarank", SPECIAL_RANK},
                    {"%cluster_nctarank", SPECIAL_RANKS}};
    for (size_t i = 0; i < COUNT_OF(vectors); i++)
        if (axis_of(d, vectors[i].name) >= 0)
            return (int)vectors[i].special + axis_of(d, vectors[i].name);
    for (size_t i = 0; i < COUNT_OF(specials); i++)
        if (reader_sees(&d->in, specials[i].name))
            return (int)specials[i].special;
    return -1;
}

/* Whether the name under the cursor is the prefix, a number below `count`, and the suffix. */
static bool sees_numbered(const struct decoder *d, const char *prefix, unsigned count,
                          const char *suffix) {
    for (unsigned i = 0; i < count; i++) {
        char name[32] = "";
        text_append(name, sizeof name, "%s%u%s", prefix, i, suffix);
        if (reader_sees(&d->in, name))
            return true;
    }
    return false;
}

/* The driver's other registers, the performance monitors and the graph that is running. */
static bool sees_zero(const struct decoder *d) {
    return sees_numbered(d, "%envreg", 32, "") || sees_numbered(d, "%pm", 8, "") ||
           sees_numbered(d, "%pm", 8, "_64") || reader_sees(&d->in, "%current_graph_exec");
}

struct operand read_special(struct decoder *d, enum special special, unsigned bits) {
    d->l->program->uses_workspace |=
        special == SPECIAL_WORKSPACE_HIGH || special == SPECIAL_WORKSPACE_LOW;
    d->l->program->uses_reserved_shared |= special == SPECIAL_RESERVED_SHARED;
    d->l->program->uses_cluster |= special >= SPECIAL_RANK && special != SPECIAL_HAS_CLUSTERS;
    struct operand value = new_variable(d->l, bits == 64 ? 64 : 32);
    add_instruction(d->l, (struct ir_instruction){.op = OP_SPECIAL,
                                                  .variant.special = (uint8_t)special,
                                                  .dst = {value},
                                                  .steps = "i",
                                                  .source = d->out.source});
    return value;
}

/* Cooperative groups keep the state of tiles wider than a warp at offset 1. */
static bool accept_reserved_place(struct decoder *d, struct operand *place) {
    static const struct {
        const char *name;
        uint32_t offset;
    } places[] = {{"%reserved_smem_offset_begin", 0},
                  {"%reserved_smem_offset_0", 0},
                  {"%reserved_smem_offset_1", RESERVED_SHARED / 4},
                  {"%reserved_smem_offset_end", RESERVED_SHARED},
                  {"%reserved_smem_offset_cap", RESERVED_SHARED},
                  {"%aggr_smem_size", RESERVED_SHARED}};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        if (reader_accept(&d->in, places[i].name)) {
            struct operand start = read_special(d, SPECIAL_RESERVED_SHARED, 32);
            *place = COMPUTE(d, 32, LANE_ADD_32, "i", start, immediate(d, places[i].offset));
            return true;
        }
    }
    return false;
}

/* Dimensions are operands in hardware too; the rest take an instruction to read. */
struct operand special_register(struct decoder *d, unsigned bits) {
    int block_axis = axis_of(d, "%ntid"), grid_axis = axis_of(d, "%nctaid");
    int special = special_here(d);
    if (block_axis >= 0 || grid_axis >= 0) {
        struct constant dimension = {block_axis >= 0 ? CONSTANT_BLOCK_DIM : CONSTANT_GRID_DIM,
                                     (uint64_t)(block_axis >= 0 ? block_axis : grid_axis), 4,
                                     false};
        d->in.token++;
        return new_constant(d->l, dimension, bits == 64);
    }
    struct operand place;
    if (special < 0 && bits < 64 && accept_reserved_place(d, &place))
        return place;
    if (special < 0 ? !sees_zero(d) : special < SPECIAL_LANE && bits == 64)
        refuse_operand(d, NULL, "a register or a number");
    d->in.token++;
    return special < 0 ? new_literal(d->l, 0, bits == 64)
                       : read_special(d, (enum special)special, bits);
}
